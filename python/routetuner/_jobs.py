"""The commands `tune` and `check`, as functions."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
import traceback
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _command
from ._arguments import Arguments
from ._errors import Error, NoValidEngineError, RequestError
from ._metrics import Metric, MetricChannel, Reduce, Score
from ._progress import Progress
from ._results import CheckResult, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CheckFlags, TuneFlags

Metrics = Score | str | Metric | Sequence[Score | str | Metric] | None

_NO_VALID_ENGINE = 1


@overload
def tune(model: object = None, *, dry_run: Literal[True], **flags: object) -> str: ...
@overload
def tune(model: object = None, *, help_build_route: Literal[True] | str, **flags: object) -> str: ...
@overload
def tune(
    model: object = None,
    *,
    metric: Metrics = None,
    reduce: Reduce | None = None,
    keep: float | None = None,
    max_drop: float | None = None,
    better: Literal["higher", "lower"] | None = None,
    progress: bool = True,
    **flags: Unpack[TuneFlags],
) -> Result: ...
def tune(
    model: object = None,
    *,
    metric: Any = None,
    reduce: Any = None,
    keep: Any = None,
    max_drop: Any = None,
    better: Any = None,
    progress: Any = True,
    **flags: Any,
) -> Result | str:
    """Finds the fastest engine for `model`, a path or an `onnx.ModelProto`, that is still accurate enough.

    Each flag of `routetuner tune --help` is a keyword in snake case, as in `save_engine="model.plan"`. `data_set` may
    be any iterable of dicts of arrays or CPU tensors. `dry_run` and `help_build_route` return the command's text.

    Args:
        metric: A function `(outputs, sample)` that scores one sample, a metric's name, a `Metric`, or a list of those.
        reduce: Turns a list of what `metric` returned into the score. By default the score is their mean.
        keep: The share of the unoptimised model's score that an engine must keep. By default it is 0.99.
        max_drop: The same limit, as a difference.
        better: Whether a higher score is better, as by default, or a lower one.
        progress: Whether to show progress.

    Raises:
        RequestError: The request is wrong, and nothing was built.
        NoValidEngineError: No route gave a valid engine.
        MachineError: The machine or the cluster failed.
        KeyboardInterrupt: The job is suspended, and its best engine so far is saved.
    """
    metrics = _metrics(metric, reduce=reduce, keep=keep, max_drop=max_drop, better=better)
    if flags.get("bootstrap_servers") and any(callable(each.score) for each in metrics):
        raise RequestError("A cluster cannot call a function here. Name a metric that its operator has installed.")
    if model is not None:
        if flags.get("onnx") is not None:
            raise TypeError("The model is given twice. Leave out onnx=.")
        flags["onnx"] = model
    resumes = flags.get("continue_")
    only_prints = flags.get("dry_run") or flags.get("help_build_route") not in (None, False)
    cache_file = flags.get("tuning_cache_file")
    display = Progress(progress and not flags.get("verbose"))
    with (
        contextlib.closing(MetricChannel(metrics)) as channel,
        _folder(None if resumes or only_prints else cache_file) as folder,
    ):
        if not resumes and flags.get("export_report") is None and not only_prints:
            flags["export_report"] = folder / "report.html"
        arguments = Arguments("tune", folder).spell(flags)
        if resumes:
            channel.write_sources(_recorded(cache_file) if cache_file else [])
        else:
            arguments += [*channel.commands(folder), *(f"--metric={choice}" for choice in channel.choices())]
        try:
            outcome = _command.run(["tune", *arguments], channel, display)
        except KeyboardInterrupt:
            display.say(_after_interrupt(flags, metrics))
            raise
        if only_prints and outcome.code == 0:
            return outcome.stdout
        if outcome.code not in (0, _NO_VALID_ENGINE) or "result" not in outcome.events:
            raise _cause(outcome.error(), channel)
        result = _result(outcome, folder)
    if outcome.code == _NO_VALID_ENGINE:
        error = NoValidEngineError(result.table)
        error.result = result
        raise error from next(iter(channel.failures.values()), None)
    _warn_of_failures(channel)
    return result


def check(
    engine: str | os.PathLike[str],
    *,
    metric: Score | Metric | Sequence[Score | Metric] | None = None,
    reduce: Reduce | None = None,
    **flags: Unpack[CheckFlags],
) -> CheckResult:
    """Says whether a saved engine still fits this machine and its files.

    Each flag of `routetuner check --help` is a keyword, as in `revalidate=True`. Give the functions that `tune` had as
    `metric` and `reduce`; their limits come from the receipt.
    """
    with contextlib.closing(MetricChannel(_metrics(metric, reduce=reduce))) as channel, _folder(None) as folder:
        arguments = [os.path.abspath(engine), *Arguments("check", folder).spell(flags), *channel.commands(folder)]
        outcome = _command.run(["check", *arguments], channel, Progress(shown=False))
    if "error" in outcome.events or "result" not in outcome.events:
        raise _cause(outcome.error(), channel)
    _warn_of_failures(channel)
    document = outcome.events["result"]["result"]
    return CheckResult(outcome.code == 0, document["verdict"], document["message"], document, outcome.stdout.strip())


def _metrics(given: Metrics, **shared: Any) -> list[Metric]:
    """`shared` holds the fields for each metric that does not set its own."""
    listed: Sequence[Any] = [] if given is None else given if isinstance(given, list | tuple) else [given]
    shared = {key: value for key, value in shared.items() if value is not None}
    if shared and not listed:
        raise TypeError(f"{next(iter(shared))} belongs to a metric. Add metric=.")
    metrics = [each if isinstance(each, Metric) else Metric(each) for each in listed]
    return [
        dataclasses.replace(each, **{key: value for key, value in shared.items() if getattr(each, key) is None})
        for each in metrics
    ]


@contextlib.contextmanager
def _folder(cache_file: str | os.PathLike[str] | None) -> Iterator[Path]:
    """Where the model and the samples are written. A job that can be continued needs them again."""
    if cache_file is None:
        with tempfile.TemporaryDirectory(prefix="routetuner-") as name:
            yield Path(name)
        return
    cache = Path(cache_file).expanduser().absolute()
    if not cache.parent.is_dir():
        raise RequestError(f"tuning_cache_file is in {cache.parent}, which is no folder. Create it first.")
    folder = Path(tempfile.mkdtemp(prefix=f"{cache.name}.files-", dir=cache.parent))
    try:
        yield folder
    finally:
        if not any(folder.name.rpartition(".files-")[2] in argument for argument in _recorded(cache)):
            shutil.rmtree(folder)


def _recorded(cache_file: str | os.PathLike[str]) -> list[str]:
    """A job's arguments, once it has a plan. The command says what is wrong with a file that has none."""
    try:
        with Path(cache_file).expanduser().open("rb") as lines:
            return list(map(str, json.loads(lines.readline())["argv"]))
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _result(outcome: _command.Outcome, folder: Path) -> Result:
    event = outcome.events["result"]
    document = event["result"]
    return Result(
        job_id=document["jobId"],
        verdict=document["verdict"],
        speedup=document["speedup"],
        default_ms=document["defaultMs"],
        engine=Path(event["engine"]) if event["engine"] else None,
        warnings=document["warnings"],
        document=document,
        table=outcome.stdout.replace(f"Report: {folder / 'report.html'}\n", "").strip(),
        report=Path(event["report"]).read_text(encoding="utf-8") if event["report"] else "",
    )


def _cause(error: Error, channel: MetricChannel) -> Exception:
    """A metric's own exception, if the command blames that metric."""
    return next((own for name, own in channel.failures.items() if f"'{name}'" in str(error)), error)


def _warn_of_failures(channel: MetricChannel) -> None:
    for name, error in channel.failures.items():
        trace = "".join(traceback.format_exception(error))
        warnings.warn(f"The metric '{name}' failed on an engine, which did not pass:\n{trace}", stacklevel=3)


def _after_interrupt(flags: dict[str, Any], metrics: list[Metric]) -> str:
    words = "A job that was sent goes on in the cluster." if flags.get("bootstrap_servers") else "The job is suspended."
    cache_file = flags.get("tuning_cache_file")
    if cache_file is None:
        return f"{words} Only a job with a tuning_cache_file can be continued."
    metric = ", metric=..." if any(callable(each.score) for each in metrics) else ""
    return f"{words} Go on with routetuner.tune(continue_=True, tuning_cache_file={os.fspath(cache_file)!r}{metric})."
