"""The channel between the command's relay and the functions."""

import contextlib
import json
import os
import shlex
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from routetuner import Metric
from routetuner._metrics import MetricChannel


def sample(folder, value):
    for part in ("inputs", "outputs", "reference", "labels"):
        (folder / part).mkdir(parents=True)
    np.save(folder / "outputs/y.npy", value)
    return folder


def relay(channel, *arguments):
    program = shlex.split(channel.commands(Path(tempfile.gettempdir(), "absent"))[0].split("=", 2)[2])
    process = subprocess.Popen([*program, *arguments], env=channel.environment(), stderr=subprocess.PIPE, text=True)
    channel.answer()
    return process.communicate()[1]


def opened(*metrics):
    return contextlib.closing(MetricChannel(metrics))


def test_reduce_gets_each_record_as_often_as_it_was_drawn(tmp_path, monkeypatch):
    deep = tmp_path / ("d" * 120)
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    with opened(Metric(lambda outputs, _: {outputs["y"].item()}, lambda sets: sum(map(max, sets)) or None)) as channel:
        folders = [sample(tmp_path / str(value), value) for value in (1, 10)]
        assert relay(channel, *folders) == ""
        (tmp_path / "records.json").write_text(f"[{','.join((f / 'result.json').read_text() for f in folders)}]")
        np.save(tmp_path / "weights.npy", np.array([[1, 1], [0, 2], [3, 1], [0, 0]], np.int32))
        assert relay(channel, "--reduce", tmp_path) == ""
    assert json.loads((tmp_path / "result.json").read_text()) == [11, 20, 13, None]


@pytest.mark.parametrize("answer", [None, "0.5", [1, 0], {"hits": 1}])
def test_a_score_must_be_one_number(tmp_path, answer):
    with opened(Metric(lambda *_: answer)) as channel:
        assert "must return one number" in relay(channel, sample(tmp_path, 0))
        assert isinstance(channel.failures["python.lambda"], TypeError)


def test_a_folder_that_a_time_out_removed_is_not_the_function_s_fault(tmp_path):
    with opened(Metric(lambda *_: 1)) as channel:
        assert "FileNotFoundError" in relay(channel, tmp_path / "gone")
        assert channel.failures == {}


@pytest.mark.parametrize("key", ["", "0" * 64, "é", None])
def test_only_the_job_can_call(tmp_path, monkeypatch, key):
    with opened(Metric(lambda *_: 1)) as channel, socket.socket(socket.AF_UNIX) as caller:
        folder, secret = channel.environment().values()
        assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700
        assert secret not in " ".join(channel.commands(tmp_path))
        monkeypatch.chdir(folder)
        caller.connect("socket")
        request = {"key": key, "metric": "python.lambda", "call": [str(sample(tmp_path, 0))]}
        caller.sendall(json.dumps(request).encode() + b"\n")
        channel.answer()
        assert caller.recv(1) == b""
    assert not (tmp_path / "result.json").exists()


def test_limits_join_a_metric_s_own_parameters():
    metrics = Metric("accuracy:label=y", keep=0.9), Metric(max, max_drop=0), Metric(max, better="lower"), Metric("f1")
    with opened(*metrics) as channel:
        assert channel.choices() == [
            "accuracy:label=y,keep=0.9",
            "python.max:maxDrop=0",
            "python.max-2:better=lower",
            "f1",
        ]


def test_a_continued_job_gets_its_function_s_source_again_and_leaves_none(tmp_path):
    folder = tmp_path / "it's here"
    folder.mkdir()
    with opened(Metric(sample)) as channel:
        recorded = channel.commands(folder)
    assert list(folder.iterdir()) == []
    with opened(Metric(sample)) as channel:
        channel.write_sources(["--seed=1", *recorded])
        assert (folder / "python.sample").read_text().startswith("def sample(")
    assert list(folder.iterdir()) == []
