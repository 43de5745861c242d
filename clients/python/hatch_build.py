"""Generates `arcwright.v1` from the repository's proto/ whenever the package is built."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateStubs(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if (root / "PKG-INFO").exists():
            return  # A source distribution holds the stubs already.
        contract, source = root.parent.parent / "proto", root / "src"
        stubs = source / "arcwright/v1"
        shutil.rmtree(stubs, ignore_errors=True)
        outputs = [f"--{plugin}_out={source}" for plugin in ("python", "grpc_python", "mypy", "mypy_grpc")]
        files = sorted(contract.rglob("*.proto"))
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", f"-I{contract}", *outputs, *files], check=True)
        (stubs / "__init__.py").touch()
