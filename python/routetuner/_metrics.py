"""Lets the command call functions of this interpreter as its metrics."""

import hmac
import inspect
import itertools
import json
import math
import os
import re
import secrets
import shlex
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import numpy as np

from ._arrays import Array, to_array

Score = Callable[[dict[str, Array], dict[str, Any]], Any]
Reduce = Callable[[list[Any]], Any]

_INSTALL = "--metricCommand="
_REQUEST_SECONDS = 10


@dataclass(frozen=True)
class Metric:
    """One of several metrics, with its own limit. The fields are those of `tune`, with `score` as its `metric`."""

    score: Score | str
    reduce: Reduce | None = None
    keep: float | None = None
    max_drop: float | None = None
    better: Literal["higher", "lower"] | None = None


class MetricChannel:
    """A socket in a folder that only this user can enter. A call must also bring the key that only the job has."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self.failures: dict[str, Exception] = {}
        self._functions: dict[str, tuple[Score, Reduce | None]] = {}
        self._choices = [_choice(self._name(metric), metric) for metric in metrics]
        self._records: dict[int, object] = {}
        self._sources: list[Path] = []
        self._numbers = itertools.count()
        self._key = secrets.token_hex()
        self._folder = tempfile.TemporaryDirectory(prefix="routetuner-")
        self._socket = socket.socket(socket.AF_UNIX)
        # The folder's own path may be too long for an address.
        folder = os.open(self._folder.name, os.O_RDONLY)
        try:
            self._socket.bind(f"/proc/self/fd/{folder}/socket")
        finally:
            os.close(folder)
        self._socket.listen()

    def close(self) -> None:
        self._socket.close()
        self._folder.cleanup()
        for file in self._sources:
            file.unlink(missing_ok=True)

    def fileno(self) -> int:
        return self._socket.fileno()

    def environment(self) -> dict[str, str]:
        """This is not on the command line, which other users can read and `--continue` repeats."""
        return {"ROUTETUNER_METRIC_FOLDER": self._folder.name, "ROUTETUNER_METRIC_KEY": self._key}

    def choices(self) -> list[str]:
        """The values of `--metric`."""
        return self._choices

    def commands(self, folder: Path) -> list[str]:
        """The flags that install the functions. Each names a file in `folder`, by which a receipt knows its source."""
        relay = [sys.executable, "-I", "-S", str(Path(__file__).with_name("_relay.py"))]
        flags = [f"{_INSTALL}{name}={shlex.join([*relay, name, str(folder / name)])}" for name in self._functions]
        self.write_sources(flags)
        return flags

    def write_sources(self, arguments: list[str]) -> None:
        """Writes the files that a job's flags name. They go at the end, or `check` would vouch for a stale copy."""
        for argument in arguments:
            name, _, command = argument.removeprefix(_INSTALL).partition("=")
            if argument.startswith(_INSTALL) and name in self._functions:
                file = Path(shlex.split(command)[-1])
                if file.name == name and file.parent.is_dir():
                    self._sources.append(file)
                    functions = (each for each in self._functions[name] if each is not None)
                    file.write_text("\n".join(map(_source, functions)), encoding="utf-8")

    def answer(self) -> None:
        """Answers the call that is waiting."""
        connection, _ = self._socket.accept()
        with connection, connection.makefile("rb") as requests:
            connection.settimeout(_REQUEST_SECONDS)
            try:
                request = json.loads(requests.readline())
                if hmac.compare_digest(request["key"], self._key):
                    error = self._serve(request["metric"], request["call"])
                    connection.sendall(json.dumps({"error": error}).encode() + b"\n")
            except (OSError, ValueError, LookupError, TypeError):
                # The caller is not the job, or its time-out has passed.
                pass

    def _name(self, metric: Metric) -> str:
        if isinstance(metric.score, str):
            if metric.reduce is not None:
                raise TypeError(f"reduce goes with a function, and the metric '{metric.score}' is a name.")
            return metric.score
        if not callable(metric.score):
            raise TypeError(f"A metric is a function or a name, not a {type(metric.score).__name__}.")
        # The prefix lets a function be called `accuracy`, as a built-in metric is.
        word = re.sub(r"[^\w]", "", getattr(metric.score, "__name__", ""), flags=re.ASCII)[:80] or "metric"
        name = f"python.{word}"
        name += f"-{len(self._functions) + 1}" if name in self._functions else ""
        self._functions[name] = metric.score, metric.reduce
        return name

    def _serve(self, name: str, call: list[str]) -> str | None:
        """Writes the results that `--metricCommand` asks for, or says why not."""
        if name not in self._functions:
            return f"it is a Python function. Give '{name.removeprefix('python.')}' again as metric="
        score, reduce = self._functions[name]
        try:
            if reduce is not None and call[0] == "--reduce":
                _write(Path(call[1]), self._reduce(name, reduce, Path(call[1])))
                return None
            for folder in map(Path, call):
                outputs, sample = _read(folder / "outputs"), _sample(folder)
                if reduce is None:
                    _write(folder, self._call(name, _number, self._call(name, score, outputs, sample)))
                else:
                    # A record stays here, so it may be any object. The command gets its number, in a list.
                    number = next(self._numbers)
                    self._records[number] = self._call(name, score, outputs, sample)
                    _write(folder, [number])
        except Exception as error:
            return " ".join("".join(traceback.format_exception_only(error)).split())
        return None

    def _reduce(self, name: str, reduce: Reduce, folder: Path) -> list[float | None]:
        records = [self._records.pop(number) for (number,) in json.loads((folder / "records.json").read_text())]
        scores: list[float | None] = []
        for weights in np.load(folder / "weights.npy"):
            drawn = [records[index] for index in np.repeat(np.arange(len(records)), weights).tolist()]
            answer = self._call(name, reduce, drawn)
            score = math.nan if answer is None else self._call(name, _number, answer)
            scores.append(score if math.isfinite(score) else None)
        return scores

    def _call(self, name: str, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            self.failures[name] = error
            raise


def _choice(name: str, metric: Metric) -> str:
    limits = {"keep": metric.keep, "maxDrop": metric.max_drop, "better": metric.better}
    given = ",".join(f"{key}={value}" for key, value in limits.items() if value is not None)
    return f"{name}{',' if ':' in name else ':'}{given}" if given else name


def _source(function: Callable[..., Any]) -> str:
    """Without a source, `check` is to take the function for a changed one."""
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return secrets.token_hex()


def _read(folder: Path) -> dict[str, Array]:
    return {unquote(file.stem): np.load(file) for file in folder.iterdir()}


def _sample(folder: Path) -> dict[str, Any]:
    """A label without axes is a scalar again, so that a text is a `str`."""
    labels = {name: label[()] for name, label in _read(folder / "labels").items()}
    return labels | _read(folder / "reference") | _read(folder / "inputs")


def _number(answer: object) -> float:
    advice = "A metric must return one number, or else have a reduce that turns what it returns into one"
    array = to_array(answer, f"{advice}. This {type(answer).__name__}")
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise TypeError(f"{advice}. This is {array.dtype} of shape {array.shape}.")
    return float(array.item())


def _write(folder: Path, result: object) -> None:
    (folder / "result.json").write_text(json.dumps(result))
