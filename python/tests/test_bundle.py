import subprocess
import sys
import zipfile
from pathlib import Path

import bundle
import pytest


def test_holds_only_this_platform_s_libraries(home):
    (jar,) = home.glob("lib/onnxruntime-*.jar")
    native = [name.rpartition("/")[2] for name in zipfile.ZipFile(jar).namelist() if "/native/" in name]
    assert sorted(filter(None, native)) == ["libonnxruntime.so", "libonnxruntime4j_jni.so"]
    assert (home / "lib/tensorrt-10/tensorrt-linux-x86_64.jar").is_file()
    assert not (home / "share").exists()


def test_says_that_a_build_needs_a_jdk(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(RuntimeError, match="needs a JDK 17 or later"):
        bundle.jlink()


def test_a_type_checker_knows_each_keyword(home, tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "routetuner").mkdir()
    for source in Path(bundle.__file__).parent.glob("routetuner/*.py"):
        (tmp_path / "routetuner" / source.name).symlink_to(source)
    (tmp_path / "routetuner/_keywords.pyi").write_text(bundle.keyword_stub(home))
    (tmp_path / "user.py").write_text(
        "import routetuner\n"
        "result = routetuner.tune('m', data_set=[{}], metric=lambda o, s: 1, keep=0.9, tuning_time_out=60)\n"
        "route: str = result.winner.route + routetuner.tune(dry_run=True)\n"
        "routetuner.check('m', revalidate=True)\n"
        "routetuner.tune('m', tuning_time_out='soon')\n"
        "routetuner.check('m', revalidated=True)\n"
    )
    cache = Path(bundle.__file__).parents[1] / "ops/target/mypy-wheel"
    mypy = [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={cache}", "user.py"]
    said = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True).stdout
    assert {line.partition(": ")[0] for line in said.splitlines() if ": error:" in line} == {"user.py:5", "user.py:6"}


def test_the_extra_names_the_onnx_runtime_that_the_command_has(home):
    (jar,) = home.glob("lib/onnxruntime-*.jar")
    minor = jar.stem.removeprefix("onnxruntime-").rpartition(".")[0]
    assert f'"onnxruntime=={minor}.*"' in (Path(bundle.__file__).parents[1] / "pyproject.toml").read_text()
