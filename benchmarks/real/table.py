"""Prints the saved results as Markdown."""

from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean, median
from textwrap import shorten

from catalog import HELD_OUT, PUBLISHED, WORKLOADS, Record, read
from durations import BUILD
from first_job import DEEP, EARLY, EARLY_SECONDS, JOB, RETUNED, TUNED
from measure import DEFAULT, FLAG, FULL_INT8
from rivals import FP16

TITLES = {
    TUNED: "routetuner",
    FULL_INT8: "routetuner's full int8",
    FP16: "plain fp16",
    FLAG: "`--fp16`",
    "modelopt-int8": "ModelOpt int8",
    "modelopt-fp8": "ModelOpt fp8",
    DEFAULT: "default",
}


def speedup(engines: Record, name: str, over: str) -> float | None:
    """The median over the rounds, whose loads compare best among themselves."""
    if "failure" in engines[name] or "failure" in engines[over]:
        return None
    return float(median(b / a for a, b in zip(engines[name]["loadsMs"], engines[over]["loadsMs"], strict=True)))


def meets_limit(engine: Record) -> bool:
    return "failure" not in engine and bool(engine[HELD_OUT]["meetsLimit"])


def best_rival(engines: Record) -> str | None:
    """The fastest that meets the limit on the held-out part."""
    passed = (name for name in engines if name not in (TUNED, FULL_INT8) and meets_limit(engines[name]))
    return min(passed, key=lambda name: median(engines[name]["loadsMs"]), default=None)


def number(value: float | None, form: str, unit: str = "") -> str:
    return "–" if value is None else format(value, form) + unit


def engine_cells(engines: Record, name: str, part: str) -> list[str]:
    engine = engines[name]
    if "failure" in engine:
        return ["failed", "–", "–", "–", "–"]
    return [
        number(median(engine["loadsMs"]), ".3f"),
        number(speedup(engines, name, FP16), ".2f", "×"),
        number(engine[part]["score"], "#.4g") + ("" if engine[part]["meetsLimit"] else " (misses)"),
        number(engine[part]["agreement"], ".2%"),
        "met" if meets_limit(engine) else "missed",
    ]


def markdown(header: list[str], rows: list[list[str]]) -> list[str]:
    return ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)] + [""]


def lines(results: Path) -> list[str]:
    summary, details, notes, gains, versions = [], [], [], [], set()
    for name, workload in WORKLOADS.items():
        if not (results / f"engines-{name}.json").exists():
            notes.append(f"- {workload.title} is not measured.")
            continue
        job, comparison = read(results / f"job-{name}.json"), read(results / f"engines-{name}.json")
        engines, rival = comparison["engines"], best_rival(comparison["engines"])
        part = PUBLISHED if PUBLISHED in comparison["fp32Scores"] else HELD_OUT
        if part == HELD_OUT:
            notes.append(f"- {workload.title} is a rehearsal, scored on the held-out part.")
        versions.add(job["code"])
        gains.append(speedup(engines, TUNED, FP16))
        summary.append(
            [
                workload.title,
                job["setting"]["device"],
                f"{workload.metric.title}, {job['prepared']['parts'][part]['samples']} samples",
                number(comparison["fp32Scores"][part], "#.4g"),
                number(gains[-1], ".2f", "×"),
                f"{number(speedup(engines, TUNED, rival), '.2f', '×')} {TITLES[rival]}" if rival else "–",
                f"{job['seconds']:.0f}",
            ]
        )
        for engine in filter(engines.__contains__, TITLES):
            details.append([workload.title, TITLES[engine], *engine_cells(engines, engine, part)])
            if "failure" in engines[engine]:
                notes.append(f"- {workload.title}, {TITLES[engine]}: {shorten(engines[engine]['failure'], 200)}")
    if len(versions) > 1:
        notes.append(f"- The rows come from {len(versions)} versions of routetuner.")
    known = [gain for gain in gains if gain is not None]
    if len(known) == len(WORKLOADS):
        summary.append(["geometric mean", "", "", "", f"{geometric_mean(known):.2f}×", "", ""])
    return [
        *markdown(["workload", "device", "score", "FP32", "over fp16", "over the best rival", "tuning s"], summary),
        *markdown(["workload", "engine", "ms", "over fp16", "score", "agreement", "held-out limit"], details),
        *notes,
    ]


def shares(job: Record) -> str:
    """The final's share includes the exports."""
    marks = [0, job["stages"]["searching"], job["stages"]["final"], job["seconds"]]
    return " + ".join(str(round(end) - round(start)) for start, end in pairwise(marks))


def duration_lines(results: Path) -> list[str]:
    rows = []
    for name, workload in WORKLOADS.items():
        files = (results / f"{step}-{name}.json" for step in (BUILD, JOB, EARLY, DEEP, RETUNED))
        build, job, early, deep, retuned = (read(file) if file.exists() else {} for file in files)
        if build and job.get("emptyCaches"):
            rows.append(
                [
                    workload.title,
                    number(build["seconds"], ".0f"),
                    number(job["seconds"], ".0f"),
                    shares(job),
                    number(speedup(early["engines"], EARLY, FP16) if early else None, ".2f", "×"),
                    number(speedup(deep["engines"], TUNED, DEEP) if deep else None, ".3f", "×"),
                    number(retuned.get("seconds"), ".0f"),
                ]
            )
    header = ["workload", "cold fp16 build s", "job s", "start-up + search + final"]
    header += [f"at {EARLY_SECONDS} s, over fp16", "over `deep`", "retune s"]
    return markdown(header, rows) if rows else []
