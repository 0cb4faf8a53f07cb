import itertools
from pathlib import Path

import numpy as np
import pytest
import routetuner
from routetuner import _arrays
from routetuner._arguments import Arguments


@pytest.fixture
def spell(command, tmp_path):
    return lambda **keywords: Arguments("tune", tmp_path).spell(keywords)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"tuning_time_out": 60, "backend": "onnxruntime"}, ["--tuningTimeOut=60", "--backend=onnxruntime"]),
        ({"no_tf32": True, "allow_matching_nan": True, "fp16": False}, ["--noTF32", "--allowMatchingNaN"]),
        ({"continue_": True, "seed": None, "input_io_formats": "a"}, ["--continue", "--inputIOFormats=a"]),
        ({"seed": np.int64(0), "hold_out": 0.5}, ["--seed=0", "--holdOut=0.5"]),
        ({"save_engine": Path("-a b"), "device": [0, 1]}, ["--saveEngine=-a b", "--device=0", "--device=1"]),
        ({"plugins": ["a.so"], "help_build_route": True}, ["--staticPlugins=a.so", "--helpBuildRoute"]),
        ({"shapes": {"a,b:0": (1, 8), "n": ()}}, ["--shapes='a,b:0':1x8", "--shapes='n':scalar"]),
        ({"load_inputs": {"x": Path("x.npy")}}, ["--loadInputs='x':x.npy"]),
        ({"validator_command": {"snr": "./snr.py"}}, ["--validatorCommand=snr=./snr.py"]),
        ({"mem_pool_size": {"workspace": 512}}, ["--memPoolSize=workspace:512"]),
        (
            {"profile": [{"opt_shapes": "x:1"}, {"opt_shapes": {"x": [8]}}]},
            ["--profile=0", "--optShapes=x:1", "--profile=1", "--optShapes='x':8"],
        ),
    ],
)
def test_spells_keywords_as_flags(spell, keywords, words):
    assert spell(**keywords) == words


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"tuning_timeout": 1}, "Did you mean 'tuning_time_out'"),
        ({"saveEngine": "a"}, "Did you mean 'save_engine'"),
        ({"fp16": "false"}, "True or False"),
        ({"save_engine": True}, "takes a value"),
        ({"backend": ["a", "b"]}, "not a list"),
        ({"shapes": {"x": 8}}, "Give a shape"),
        ({"profile": 0}, "a dict of keywords"),
        ({"onnx": object()}, "onnx.ModelProto"),
        ({"data_set": [(1, 2)]}, r"data_set\[0\] is a tuple"),
        ({"data_set": [{"x": 1}, {"x": [[1], [1, 2]]}]}, r"data_set\[1\]\['x'\]"),
        ({"data_set": [{"x": None}]}, "Python objects"),
    ],
)
def test_names_what_is_wrong(spell, keywords, words):
    with pytest.raises(TypeError, match=words):
        spell(**keywords)


def test_refuses_no_samples_and_endless_ones(spell, monkeypatch):
    monkeypatch.setattr(_arrays, "_MOST_SAMPLES", 2)
    assert spell(data_set=[{"x": 1}] * 2)
    with pytest.raises(routetuner.RequestError, match="more than 2 samples"):
        spell(data_set=itertools.repeat({"x": 1}))
    with pytest.raises(routetuner.RequestError, match="no sample"):
        spell(data_set=iter([]))


def test_one_dict_is_one_file_of_stacked_arrays(spell):
    (word,) = spell(data_set={"file": np.arange(3), "/a:0": [["b"]] * 3})
    with np.load(word.removeprefix("--dataSet=")) as arrays:
        assert {name: array.tolist() for name, array in arrays.items()} == {"file": [0, 1, 2], "/a:0": [["b"]] * 3}
