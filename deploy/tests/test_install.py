"""Installs what is committed, outside the checkout, and runs the main job with it."""

import json
import os
import shutil
import sys
import tomllib

import pytest
from engines import DELIVERIES, PROGRAM, ROOT, local_model, run

# The workspace's profile for tests, which a packaged crate does not carry. With it, and the checkout's own build
# folder, the dependencies that `cargo test` compiled are used again.
PROFILE = ["opt-level=1", "debug=false", 'package."*".debug-assertions=false', "build-override.opt-level=0"]
QUICKLY = ["--debug", *(f"--config=profile.dev.{setting}" for setting in PROFILE)]


@pytest.fixture(autouse=True)
def build_folder(monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", os.environ.get("CARGO_TARGET_DIR", str(ROOT / "target")))


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


def assert_runs_the_main_job(program, folder):
    shutil.copy(DELIVERIES, folder)
    run(program, "learn", "deliveries.csv", "-o", "model.json", "-o", "model.html", cwd=folder)
    assert (folder / "model.json").read_text() == local_model(folder, DELIVERIES)
    assert "<svg" in (folder / "model.html").read_text()
    predict = ["predict", "model.json", "deliveries.csv", "--target=late", "-o", "-"]
    assert run(program, *predict, cwd=folder) == run(PROGRAM, *predict, cwd=folder)


def test_cargo_installs_from_a_git_url(clone, tmp_path):
    run("cargo", "install", "--locked", f"--git={clone.as_uri()}", f"--root={tmp_path}", *QUICKLY, cwd=tmp_path)
    shutil.rmtree(clone)
    assert_runs_the_main_job(tmp_path / "bin/arcwright", tmp_path)


def test_cargo_installs_from_the_packaged_crates(clone, tmp_path):
    run("cargo", "package", "--workspace", "--locked", "--no-verify", f"--target-dir={tmp_path}/made", cwd=clone)
    shutil.rmtree(clone)
    (crates := tmp_path / "crates").mkdir()
    for archive in (tmp_path / "made/package").glob("*.crate"):
        run("tar", "--extract", "--touch", f"--file={archive}", cwd=crates)
    folders = {tomllib.loads((it / "Cargo.toml").read_text())["package"]["name"]: it for it in crates.iterdir()}
    assert all((folder / "LICENSE").is_file() for folder in folders.values())
    program = folders.pop("arcwright")
    # These stand in for the registry. The lock then changes only in where they come from.
    patches = [f"--config=patch.crates-io.{name}.path={json.dumps(str(it))}" for name, it in folders.items()]
    run("cargo", "fetch", *patches, cwd=program)
    run("cargo", "install", "--locked", "--path=.", f"--root={tmp_path}", *patches, *QUICKLY, cwd=program)
    shutil.rmtree(crates)
    assert_runs_the_main_job(tmp_path / "bin/arcwright", tmp_path)


MAIN_JOB = """
import sys, arcwright, pyarrow.csv
with arcwright.local(program=sys.argv[1]) as client:
    model = client.learn(table := pyarrow.csv.read_csv(sys.argv[2]))
    model.save("model.json")
    assert model.predict(table, "late")["late_predicted"].null_count == 0
"""


@pytest.mark.parametrize("versions", ["newest", "oldest"])
def test_the_wheel_works_in_a_new_environment(clone, tmp_path, versions):
    # `build` makes the wheel from the source distribution, so both are tried.
    run(sys.executable, "-m", "build", f"--outdir={tmp_path}", clone / "clients/python")
    needs = tomllib.loads((clone / "clients/python/pyproject.toml").read_text())["project"]["dependencies"]
    shutil.rmtree(clone)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pins = [need.replace(">=", "==") for need in needs] if versions == "oldest" else []
    run(tmp_path / "venv/bin/pip", "install", "--no-compile", *tmp_path.glob("*.whl"), *pins)
    run(tmp_path / "venv/bin/python", "-I", "-c", MAIN_JOB, PROGRAM, DELIVERIES, cwd=tmp_path)
    assert (tmp_path / "model.json").read_text() == local_model(tmp_path, DELIVERIES)
