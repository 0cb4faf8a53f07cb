"""Runs the command, and follows its events."""

import contextlib
import functools
import importlib.util
import json
import os
import selectors
import signal
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from ._errors import Error, MachineError, RequestError
from ._flags import Flag, by_keyword
from ._metrics import MetricChannel
from ._progress import Progress

_PACKAGE = Path(__file__).parent
# An editable install runs its checkout's launcher.
LAUNCHER = _PACKAGE / "home/bin/routetuner" if (_PACKAGE / "home").is_dir() else _PACKAGE.parents[1] / "routetuner"

_BAD_REQUEST = 2
_LAST_WORDS_BYTES = 2000


@dataclass
class Outcome:
    """How the command ended. `events` has the last event of each kind."""

    code: int = 0
    events: dict[str, dict[str, Any]] = field(default_factory=dict)
    stdout: str = ""
    last_words: str = ""

    def error(self) -> Error:
        if "error" not in self.events:
            return MachineError(f"The command ended with exit code {self.code}. {self.last_words}".strip())
        return (RequestError if self.code == _BAD_REQUEST else MachineError)(self.events["error"]["message"])


def environment() -> dict[str, str]:
    """Puts this interpreter's own TensorRT first, since `load` must later open the engine with it."""
    variables = dict(os.environ)
    libraries = importlib.util.find_spec("tensorrt_libs")
    if libraries and libraries.submodule_search_locations:
        folders = [*libraries.submodule_search_locations, variables.get("LD_LIBRARY_PATH")]
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    return variables


@functools.cache
def flags(command: str) -> dict[str, Flag]:
    listing = subprocess.run(
        [LAUNCHER, command, "--listFlags"], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
    if listing.returncode:
        raise MachineError(f"The command does not start: {listing.stderr.strip() or listing.stdout.strip()}")
    return by_keyword(listing.stdout)


def run(arguments: list[str], metrics: MetricChannel, progress: Progress) -> Outcome:
    """Answers the calls of metrics on this thread. Whatever it raises, the command has ended by then."""
    outcome = Outcome()
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        log = None if "--verbose" in arguments else stderr
        with _started(arguments, metrics, stdout, log, progress) as (process, events):
            for event in _follow(events, metrics):
                outcome.events[event["event"]] = event
                if event["event"] == "progress":
                    progress.show(event)
                elif event["event"] == "note":
                    progress.clear()
                    warnings.warn(event["message"], stacklevel=3)
            outcome.code = process.wait()
        stdout.seek(0)
        outcome.stdout = stdout.read().decode(errors="replace")
        stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        outcome.last_words = stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
    return outcome


@contextlib.contextmanager
def _started(
    arguments: list[str], metrics: MetricChannel, stdout: IO[bytes], stderr: IO[bytes] | None, progress: Progress
) -> Iterator[tuple[subprocess.Popen[bytes], IO[bytes]]]:
    """If this interpreter is killed, the command finds its events unread, and suspends the job by itself."""
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as events:
        try:
            process = subprocess.Popen(
                [LAUNCHER, *arguments, f"--events=/dev/fd/{writing}"],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={**environment(), **metrics.environment()},
                pass_fds=[writing],
                # A notebook's interrupt reaches only the kernel, so a terminal's is made to do the same.
                start_new_session=True,
            )
        finally:
            os.close(writing)
        try:
            yield process, events
        finally:
            try:
                if process.poll() is None:
                    process.terminate()
                    progress.say("Stopping. Interrupt again to stop without saving.")
                    events.read()
                    process.wait()
                progress.clear()
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()


def _follow(events: IO[bytes], metrics: MetricChannel) -> Iterator[dict[str, Any]]:
    unfinished = b""
    with selectors.DefaultSelector() as selector:
        selector.register(events, selectors.EVENT_READ)
        selector.register(metrics, selectors.EVENT_READ)
        while True:
            for ready, _ in selector.select():
                if ready.fileobj is metrics:
                    metrics.answer()
                elif more := events.read(1 << 16):
                    *lines, unfinished = (unfinished + more).split(b"\n")
                    yield from map(json.loads, lines)
                else:
                    return
