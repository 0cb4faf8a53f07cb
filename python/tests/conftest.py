"""Tests run the command as the wheel holds it, and must find no other Java."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from routetuner import _command

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    installed = _command.LAUNCHER.parents[1]
    if (installed / "runtime").is_dir():
        return installed
    import bundle

    made = tmp_path_factory.mktemp("package") / "home"
    bundle.write_home(ROOT / "ops/target/routetuner", made)
    return made


@pytest.fixture(scope="session")
def command(home, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_command, "LAUNCHER", home / "bin/routetuner")
        patch.setenv("JAVA_HOME", os.devnull)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("ROUTETUNER_JAVA_OPTS", f"-Droutetuner.lockFolder={tmp_path_factory.mktemp('locks')}")
        yield _command.LAUNCHER


@pytest.fixture(scope="session")
def weights():
    return np.random.default_rng(0).normal(size=(16, 4)).astype(np.float32)


@pytest.fixture(scope="session")
def model(weights):
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["/head/logits:0"])],
        "classifier",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 16])],
        [helper.make_tensor_value_info("/head/logits:0", onnx.TensorProto.FLOAT, ["batch", 4])],
        [numpy_helper.from_array(weights, "w")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.fixture(scope="session")
def samples(weights):
    """The model gets one row of each sample's four wrong."""
    rows = np.random.default_rng(1).normal(size=(12, 4, 16)).astype(np.float32)
    return [{"x": x, "label": ((x @ weights).argmax(-1) + [1, 0, 0, 0]) % 4, "file": "é.wav"} for x in rows]
