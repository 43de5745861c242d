"""The Go and Rust examples, over TLS."""

import json
import os
import shutil
import subprocess

import pytest
from conftest import DELIVERIES, ROOT, cli


def go_example(folder):
    """Builds against Debian's gRPC sources, so that it needs no module proxy."""
    source = shutil.copytree(ROOT / "clients/go", folder / "go/src/example.com/arcwright")
    environment = os.environ | {"GO111MODULE": "off", "GOPATH": f"{folder}/go:/usr/share/gocode"}
    subprocess.run(["go", "build", "-o", folder / "example"], cwd=source, env=environment, check=True)
    return [folder / "example"]


def rust_example(_):
    return ["cargo", "run", "--quiet", "--locked", "--example", "learn_and_query", "--"]


@pytest.mark.parametrize("example", [go_example, rust_example])
def test_an_example_gives_the_programs_answer(example, start, tmp_path):
    _, address = start("serve", "--store=store")
    command = [*example(tmp_path), address, tmp_path / "secrets", DELIVERIES, "late"]
    printed = subprocess.check_output([*command, "season=winter", "distance_km=12"], text=True, cwd=ROOT)
    cli("learn", DELIVERIES, "-o", tmp_path / "model.json")
    query = ["query", tmp_path / "model.json", "--target=late", "--given=season=winter", "--given=distance_km=12"]
    expected = json.loads(cli(*query, "--json"))["posteriors"][0]["probabilities"]
    assert {state: float(it) for state, it in map(str.split, printed.splitlines())} == expected
    refused = subprocess.run([*command, "season=monsoon"], capture_output=True, text=True, cwd=ROOT, check=False)
    assert refused.returncode == 1
    assert "monsoon" in refused.stderr
