"""Prints saved benchmark results as the Markdown tables of docs/benchmarks.md."""

import json
from pathlib import Path
from statistics import geometric_mean
from typing import Any

Record = dict[str, Any]


def load(results: Path, part: str) -> dict[str, Record]:
    files = sorted(results.glob(f"{part}-*.json"))
    return {file.stem.removeprefix(part + "-"): json.loads(file.read_text()) for file in files}


def number(value: float | None, form: str, unit: str = "") -> str:
    return "–" if value is None else format(value, form) + unit


def gain(job: Record) -> str:
    interval = job["interval"]
    bounds = f" ({interval['low']:.3f}–{interval['high']:.3f})" if interval else ""
    return number(job["speedup"], ".3f", "×") + bounds


def mean(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{geometric_mean(known):.2f}×" if len(known) == len(values) else "–"


def times(job: Record) -> list[str]:
    return [number(job["defaultMs"], ".3f"), number(job["ms"], ".3f"), gain(job), number(job["loss"], ".0e")]


def table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")


def show(results: Path) -> None:
    common = ["workload", "default ms", "tuned ms", "speed-up", "loss"]
    if search := load(results, "search"):
        ratios = {name: run["serial"]["seconds"] / run["auto"]["seconds"] for name, run in search.items()}
        rows = []
        for name, run in search.items():
            auto, serial = run["auto"], run["serial"]
            cold_builds = auto["seconds"] / serial["timed"][0]["seconds"]
            rows.append([
                name, *times(auto), str(auto["routes"]), f"{auto['seconds']:.0f}", f"{serial['seconds']:.0f}",
                f"{ratios[name]:.1f}×", f"{cold_builds:.1f}",
            ])
        speedups = mean([run["auto"]["speedup"] for run in search.values()])
        rows.append(["geometric mean", "", "", speedups, "", "", "", "", mean(list(ratios.values())), ""])
        table([*common, "routes", "search s", "serial s", "sooner", "cold builds"], rows)
    for part in ("deep", "quality"):
        if jobs := load(results, part):
            rows = [[name, *times(job), str(job["routes"]), f"{job['seconds']:.0f}"] for name, job in jobs.items()]
            table([*common, "routes", f"{part} s"], rows)
    if runs := load(results, "precision"):
        rows = []
        for name, run in runs.items():
            others = (run["plainFp16"], run["flagFp16"])
            rows.append([
                name, *times(run["auto"])[:3], number(run["unseenLoss"], ".0e"), f"{run['auto']['seconds']:.0f}",
                *(f"{number(job['ms'], '.3f')}, {number(job['loss'], '.0e')}" for job in others),
            ])
        rows.append(["geometric mean", "", "", mean([run["auto"]["speedup"] for run in runs.values()]), "", "", "", ""])
        table([*common[:4], "unseen loss", "search s", "plain fp16: ms, loss", "`--fp16`: ms, loss"], rows)
