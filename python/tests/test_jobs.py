"""Whole jobs, on the CPU back end."""

import html
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
import routetuner

pytestmark = [
    pytest.mark.usefixtures("command"),
    pytest.mark.filterwarnings("ignore:The engine was validated and timed with ONNX Runtime", "ignore:Continuing job"),
]

LOGITS = "/head/logits:0"
QUICK = {"backend": "onnxruntime", "duration": 0, "warm_up": 0, "max_workers": 1, "set_build_route": "-threads=1"}


def accuracy(outputs, sample):
    return (outputs[LOGITS].argmax(-1) == sample["label"]).mean()


def mistakes(outputs, sample):
    return {sample["file"].upper(): outputs[LOGITS].argmax(-1) != sample["label"]}


ERROR_RATE = routetuner.Metric(mistakes, lambda records: records[0]["É.WAV"].mean(), better="lower", keep=0.5)


def job_processes():
    """All that a job starts inherit the variable that names its data folder."""
    mark = os.environ["XDG_CACHE_HOME"].encode()
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if mark in (process / "environ").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


@pytest.fixture(scope="module")
def resumed(command, model, samples, tmp_path_factory):
    """A job that Ctrl-C suspends in the middle of a metric, and that then goes on to its end."""
    folder = tmp_path_factory.mktemp("it's a job")
    calls = []

    def accuracy(outputs, sample):
        calls.append(sample)
        if len(calls) == 1:
            raise KeyboardInterrupt
        return (outputs[LOGITS].argmax(-1) == sample["label"]).mean()

    cache, metrics = folder / "tune.jsonl", [accuracy, ERROR_RATE]
    flags = QUICK | {"set_build_route": None, "tune_build_routes": "-opt_level=[off|all] -threads=[1]"}
    with pytest.raises(KeyboardInterrupt):
        routetuner.tune(
            model,
            data_set=iter(samples),
            metric=metrics,
            keep=0.9,
            save_engine=folder / "model.plan",
            tuning_cache_file=cache,
            **flags,
        )
    assert job_processes() == []
    return routetuner.tune(continue_=True, tuning_cache_file=cache, metric=metrics), metrics


def test_an_interrupt_costs_no_engine(resumed):
    result, _ = resumed
    assert result.verdict in ("improved", "default-kept")
    assert {row["outcome"] for row in result.document["candidates"]} == {"valid"}
    assert result.speedup >= 1
    assert result.winner.route in [row["route"] for row in result.document["candidates"]]
    assert job_processes() == []


def test_each_function_scores_the_held_out_samples_by_its_own_limit(resumed):
    scores = resumed[0].document["accuracy"]["heldOut"]["scores"]
    assert {each["metric"]: (each["score"], each["limit"]) for each in scores} == {
        "python.accuracy": (0.75, pytest.approx(0.75 * 0.9)),
        "python.mistakes": (0.25, 0.5),
    }


def test_a_notebook_shows_the_report_in_a_frame(resumed):
    result, _ = resumed
    frame = result._repr_html_()
    assert result.job_id in result.report
    assert html.unescape(frame.partition('srcdoc="')[2].partition('"')[0]) == result.report
    assert pickle.loads(pickle.dumps(result)) == result


def test_load_needs_only_the_engine_and_its_receipt(resumed, samples, weights, tmp_path, monkeypatch):
    engine = resumed[0].engine
    for file in (engine, Path(f"{engine}.receipt.json")):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    monkeypatch.setattr(subprocess, "Popen", None)
    outputs = routetuner.load(tmp_path / engine.name)(samples[0])
    np.testing.assert_allclose(outputs[LOGITS], samples[0]["x"] @ weights, atol=1e-5)


def test_check_runs_the_functions_again(resumed):
    result, metrics = resumed
    passed = routetuner.check(result.engine, metric=metrics, revalidate=True, loads=1)
    assert passed, str(passed)
    assert [each["score"] for each in passed.document["revalidated"]["scores"]] == [0.75, 0.25]
    assert "'python.mistakes' is unchanged" in str(passed)


def test_check_notices_another_function(resumed):
    checked = routetuner.check(resumed[0].engine, metric=accuracy)
    assert not checked
    assert checked.verdict == "retune"
    findings = {each["kind"] for each in checked.document["findings"] if "'python.mistakes'" in each["text"]}
    assert findings == {"not checked"}


def test_a_metric_s_exception_comes_back_with_its_traceback(model, samples, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(KeyError, match="lable") as caught:
        routetuner.tune(model, data_set=samples, metric=lambda outputs, sample: sample["lable"], **QUICK)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "<lambda>"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_no_valid_engine_raises_with_the_result(model, samples):
    pair = {"load_inputs": {"x": samples[0]["x"]}, "load_ref_outputs": {LOGITS: np.ones((4, 4), np.float32)}}
    with (
        pytest.warns(UserWarning, match="given more than once"),
        pytest.raises(routetuner.NoValidEngineError) as caught,
    ):
        routetuner.tune(model, ref_pair=[pair, {**pair, "seed": 1}], seed=2, accuracy_threshold=0.01, **QUICK)
    assert [row["outcome"] for row in caught.value.result.document["candidates"]] == ["inaccurate"]


def test_no_process_outlives_a_killed_interpreter(model, samples, tmp_path, command):
    script = f"""
import ctypes, os, pickle, sys
import routetuner

ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER: orphans become this process's children.
if os.fork() == 0:
    routetuner._command.LAUNCHER = {str(command)!r}
    model, samples = pickle.load(sys.stdin.buffer)
    routetuner.tune(model, data_set=samples, metric=lambda *_: os.kill(os.getpid(), 9), **{QUICK!r})
print(os.waitstatus_to_exitcode(os.wait()[1]))
try:
    while os.wait():
        pass
except ChildProcessError:
    print("none left")
"""
    environment = os.environ | {"PYTHONPATH": str(Path(routetuner.__file__).parents[1]), "TMPDIR": str(tmp_path)}
    said = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((model, samples)), env=environment, timeout=300
    )
    assert said == b"-9\nnone left\n"


def test_a_wrong_request_raises_the_command_s_message_and_keeps_no_copy(model, tmp_path):
    with pytest.raises(routetuner.RequestError, match="A metric scores the samples of a data set"):
        routetuner.tune(model, metric=accuracy, tuning_cache_file=tmp_path / "tune.jsonl", **QUICK)
    assert list(tmp_path.iterdir()) == []


def test_a_dry_run_returns_the_routes():
    routes = "-opt_level=[off|basic]"
    assert "-opt_level=basic" in routetuner.tune(dry_run=True, backend="onnxruntime", tune_build_routes=routes)


@pytest.mark.parametrize(
    ("flags", "error", "words"),
    [
        ({"metric": accuracy, "bootstrap_servers": "kafka.invalid:9092"}, routetuner.RequestError, "Name a metric"),
        ({"keep": 0.9}, TypeError, "keep belongs to a metric"),
        ({"metric": "accuracy", "reduce": sum}, TypeError, "reduce goes with a function"),
        ({"metric": 0.99}, TypeError, "a function or a name"),
        ({"onnx": "other.onnx"}, TypeError, "given twice"),
    ],
)
def test_refuses_before_the_command_starts(flags, error, words):
    with pytest.raises(error, match=words):
        routetuner.tune("model.onnx", **flags)
