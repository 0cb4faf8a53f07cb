"""`load`, on the engine and the receipt that release 0.1.0 saved."""

import hashlib
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import routetuner
from routetuner._onnxruntime import _cpu
from routetuner._tensorrt import Range, profile_for

RELEASED = Path(__file__).parents[2] / "schemas/released/0.1.0/receipt.zip"


@pytest.fixture
def saved(tmp_path):
    """Gives the engine as if it were tuned here, after changing the given parts of its receipt."""
    zipfile.ZipFile(RELEASED).extractall(tmp_path)
    file = tmp_path / "m.plan.receipt.json"
    receipt = json.loads(file.read_text())
    receipt["machine"] |= {"device": f"{_cpu()}, 96 cores", "onnxruntime": onnxruntime.__version__}

    def change(**parts):
        changed = {key: receipt[key] | part if isinstance(part, dict) else part for key, part in parts.items()}
        file.write_text(json.dumps(receipt | changed))
        return tmp_path / "m.plan"

    return change


def assert_gives_the_reference(engine, folder):
    (output,) = engine({"x": np.fromfile(folder / "x.bin", np.float32).reshape(1, 64)}).values()
    np.testing.assert_allclose(output.ravel(), np.fromfile(folder / "y.bin", np.float32), atol=1e-4)


def test_applies_the_run_settings(saved, tmp_path):
    settings = {"threads": "2", "execution": "parallel", "arena": "off", "mem_pattern": "off", "spinning": "off"}
    engine = routetuner.load(saved(runSettings=settings))
    assert_gives_the_reference(engine, tmp_path)
    options = engine._session._session.get_session_options()
    assert options.graph_optimization_level == onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    assert (options.intra_op_num_threads, options.execution_mode) == (2, onnxruntime.ExecutionMode.ORT_PARALLEL)
    assert (options.enable_cpu_mem_arena, options.enable_mem_pattern) == (False, False)
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


def test_opens_the_zip_of_a_large_engine(saved, tmp_path):
    with zipfile.ZipFile(tmp_path / "zip", "w") as bundle:
        bundle.write(tmp_path / "m.plan", "model.onnx")
    digest = hashlib.sha256((tmp_path / "zip").replace(tmp_path / "m.plan").read_bytes()).hexdigest()
    engine = routetuner.load(saved(engine={"sha256": digest}, runSettings={"container": "zip"}))
    assert_gives_the_reference(engine, tmp_path)


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"engine": {"sha256": "0" * 64}}, "not the engine that its receipt describes"),
        ({"formatVersion": 2}, "needs a later routetuner"),
        ({"machine": {"backend": "tpu"}}, "needs a later routetuner"),
        ({"machine": None}, "damaged"),
        ({"runSettings": {"threads": "many"}}, "damaged"),
        ({"machine": {"device": "Z80, 1 core"}}, "tuned on 'Z80, 1 core'"),
        ({"machine": {"backend": "tensorrt"}, "runSettings": {"engine_host_code": "allowed"}}, "allow_host_code"),
    ],
)
def test_refuses_what_the_receipt_does_not_vouch_for(saved, parts, words):
    with pytest.raises(routetuner.RequestError, match=words):
        routetuner.load(saved(**parts))


def test_needs_the_receipt(saved, tmp_path):
    engine = saved()
    with pytest.raises(routetuner.RequestError, match="has no receipt"):
        routetuner.load(engine.replace(tmp_path / "alone.plan"))


def test_warns_of_another_library_and_allows_another_device_on_request(saved, tmp_path):
    with pytest.warns(UserWarning, match=r"pip install 'onnxruntime==1\.2\.3\.\*'"):
        engine = routetuner.load(saved(machine={"onnxruntime": "1.2.3", "device": "Z80"}), allow_other_device=True)
    assert_gives_the_reference(engine, tmp_path)


def test_says_what_to_install(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(routetuner.MachineError, match=r"tensorrt-cu12==10\.6\.0\.\*"):
        routetuner.load(saved(machine={"backend": "tensorrt", "tensorrt": "10.6.0.26"}))


def test_converts_inputs_only_where_no_more_than_rounding_is_lost(saved):
    engine = routetuner.load(saved())
    row = np.arange(128.0)[None, ::2]
    expected = engine({"x": row.astype(np.float32)})
    for same in (row, row.astype(">f4"), row.astype(int).tolist()):
        np.testing.assert_equal(engine({"x": same, "label": None}), expected)
    for inputs, words in [
        ({"x": np.full((1, 64), 2**24 + 1)}, "cannot hold"),
        ({"x": np.full((1, 64), "1")}, "is text"),
        ({"x": row[0]}, "rank"),
        ({"X": row}, r"needs the inputs \['x'\]"),
    ]:
        with pytest.raises(routetuner.RequestError, match=words):
            engine(inputs)


def test_picks_the_profile_that_takes_every_input():
    def profile(*sizes):
        return dict.fromkeys("ab", Range(*((size, 8) for size in sizes)))

    profiles = [profile(1, 2, 8), profile(4, 6, 16)]
    shapes = [dict.fromkeys("ab", (size, 8)) for size in (1, 4, 5, 6, 7, 9, 16)]
    assert [profile_for(profiles, each, nearest=False) for each in shapes] == [0, 0, 0, 1, 0, 1, 1]
    assert [profile_for(profiles, each, nearest=True) for each in shapes] == [0, 0, 1, 1, 1, 1, 1]
    for a, b in [((1, 8), (16, 8)), ((17, 8), (17, 8)), ((4,), (4,))]:
        with pytest.raises(routetuner.RequestError, match=r"It takes a from \(1, 8\) to \(8, 8\)"):
            profile_for(profiles, {"a": a, "b": b}, nearest=True)
