"""Turns the built package into what the wheel holds of it: the launcher, the libraries and a Java runtime."""

import os
import platform
import re
import runpy
import shutil
import subprocess
import zipfile
from pathlib import Path

# All of Java SE, since a user's validator may need any of it.
MODULES = (
    "java.se,jdk.crypto.ec,jdk.httpserver,jdk.management,jdk.net,jdk.security.auth,jdk.security.jgss,"
    "jdk.unsupported,jdk.zipfs"
)
NATIVE = re.compile(r"\.(so|dll|dylib|jnilib|a)$|\.dSYM/")
# Each library spells a platform in its own way.
MACHINES = {"x86_64": "x86.64|x64|amd64", "aarch64": "aarch64"}

TYPES = {"bool": "bool", "int": "int", "float": "float", "path": "str | PathLike[str]", "str": "str | float"}
# These also take what the package turns into a file.
ANY_VALUE = {"onnx", "data_set", "hold_out", "calibration_data", "artifact_store"}
# These are in the signatures.
DECLARED = {"metric", "dry_run", "help_build_route"}


def jlink() -> Path:
    java_home = os.environ.get("JAVA_HOME")
    found = shutil.which("jlink", path=f"{java_home}/bin" if java_home else None)
    if not found:
        raise RuntimeError(
            "Building routetuner from source needs a JDK 17 or later, with jlink. Install one, as with"
            " 'apt install openjdk-17-jdk-headless', or set JAVA_HOME. What is installed then needs no Java."
        )
    return Path(found)


def write_home(package: Path, home: Path) -> None:
    """Nothing is compressed here, since the wheel's own compression does better on whole files."""
    (home / "bin").mkdir(parents=True)
    shutil.copy(package / "bin/routetuner", home / "bin")
    for folder, _, names in os.walk(package / "lib", followlinks=True):
        for jar in (Path(folder, name) for name in names):
            _copy_for_this_machine(jar, home / jar.relative_to(package))
    options = ["--strip-java-debug-attributes", "--no-header-files", "--no-man-pages"]
    subprocess.run([jlink(), "--add-modules", MODULES, *options, "--output", home / "runtime"], check=True)


def keyword_stub(home: Path) -> str:
    """The types of the keywords, from the command's own list of its flags."""
    by_keyword = runpy.run_path(str(Path(__file__).parent / "routetuner/_flags.py"))["by_keyword"]
    lines = ["from os import PathLike", "from typing import TypedDict"]
    for command in ("tune", "check"):
        listing = subprocess.check_output([home / "bin/routetuner", command, "--listFlags"], encoding="utf-8")
        lines += ["", f"class {command.title()}Flags(TypedDict, total=False):"]
        for keyword, flag in by_keyword(listing).items():
            if keyword not in DECLARED:
                hint = "object" if flag.repeatable or keyword in ANY_VALUE else TYPES[flag.type] + " | None"
                if flag.value_optional:
                    hint = "str | PathLike[str] | bool | None"
                lines += [f"    {keyword}: {hint}", f"    {flag.description!r}"]
    return "\n".join(lines) + "\n"


def _copy_for_this_machine(jar: Path, copy: Path) -> None:
    ours = re.compile(rf"linux[-/]({MACHINES[platform.machine()]})/", re.IGNORECASE)
    copy.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(jar) as source, zipfile.ZipFile(copy, "w") as target:
        for entry in source.infolist():
            if not NATIVE.search(entry.filename) or ours.search(entry.filename):
                target.writestr(zipfile.ZipInfo(entry.filename, entry.date_time), source.read(entry))
