"""Builds the command, and puts it into the wheel."""

import platform
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommandHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        bundle = runpy.run_path(str(root / "python/bundle.py"))
        if sys.platform != "linux" or platform.machine() not in bundle["MACHINES"]:
            raise RuntimeError("routetuner needs Linux, on x86-64 or AArch64.")
        bundle["jlink"]()
        # The checkout's launcher builds whatever has changed.
        subprocess.run([root / "routetuner", "--version"], check=True)
        if version == "editable":
            return
        self._folder = tempfile.TemporaryDirectory()
        home, stub = Path(self._folder.name, "home"), Path(self._folder.name, "_keywords.pyi")
        bundle["write_home"](root / "ops/target/routetuner", home)
        stub.write_text(bundle["keyword_stub"](home), encoding="utf-8")
        build_data["force_include"] |= {str(path): f"routetuner/{path.name}" for path in (home, stub)}
        # Not manylinux, since the runtime needs whichever C library its JDK was built for.
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._folder.cleanup()
