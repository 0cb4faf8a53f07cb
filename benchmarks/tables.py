"""Prints saved benchmark results as the Markdown tables of docs/benchmarks.md."""

import json
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

Record = dict[str, Any]
COMMON = ["workload", "GPU", "default ms", "tuned ms", "speed-up", "loss"]


def load(results: Path, part: str) -> dict[str, Record]:
    files = sorted(results.glob(f"{part}-*.json"))
    return {file.stem.removeprefix(part + "-"): json.loads(file.read_text()) for file in files}


def number(value: float | None, form: str, unit: str = "") -> str:
    return "–" if value is None else format(value, form) + unit


def speedup(job: Record) -> float | None:
    """A default that is wrong has no final timing to gain on, so its cure counts as no gain."""
    return 1.0 if job["verdict"] == "default-invalid" else job["speedup"]


def over_default(engines: Record, name: str) -> float | None:
    """The median speed-up over the rounds, whose loads compare best among themselves."""
    loads = zip(engines["default"].get("loadsMs", []), engines[name].get("loadsMs", []))
    ratios = [default / ms for default, ms in loads]
    return median(ratios) if ratios else None


def gpu(job: Record) -> str:
    return str(job["device"]).removeprefix("NVIDIA ").split()[0]


def bounded(interval: Record) -> str:
    return f"{interval['value']:.3f}× ({interval['low']:.3f}–{interval['high']:.3f})"


def gain(job: Record) -> str:
    if job["verdict"] == "default-invalid":
        return "default wrong"
    return bounded(job["interval"]) if job["interval"] else number(job["speedup"], ".3f", "×")


def mean(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{geometric_mean(known):.2f}×" if len(known) == len(values) else "–"


def times(job: Record) -> list[str]:
    return [gpu(job), number(job["defaultMs"], ".3f"), number(job["ms"], ".3f"), gain(job), number(job["loss"], ".0e")]


def seconds(job: Record) -> str:
    forms = {"tuningTimeOut": "limit {}", "buildTimeOut": "{} a build"}
    limits = ", ".join(form.format(job[name]) for name, form in forms.items() if job.get(name))
    return f"{job['seconds']:.0f}" + (f" ({limits})" if limits else "")


def table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")


def show_jobs(jobs: dict[str, Record], seconds_label: str) -> None:
    if jobs:
        rows = [[name, *times(job), str(job["routes"]), seconds(job)] for name, job in jobs.items()]
        rows.append(["geometric mean", "", "", "", mean([speedup(job) for job in jobs.values()]), "", "", ""])
        table([*COMMON, "routes", seconds_label], rows)


def show(results: Path) -> None:
    if search := load(results, "search"):
        ratios = {name: run["serial"]["seconds"] / run["auto"]["seconds"] for name, run in search.items()}
        costs = {name: run["auto"]["seconds"] / run["serial"]["timed"][0]["seconds"] for name, run in search.items()}
        rows = []
        for name, run in search.items():
            auto, serial = run["auto"], run["serial"]
            rows.append([
                name, *times(auto), str(auto["routes"]), f"{auto['seconds']:.0f}", f"{serial['seconds']:.0f}",
                f"{ratios[name]:.1f}×", f"{costs[name]:.1f}",
            ])
        speedups = mean([speedup(run["auto"]) for run in search.values()])
        sooner, cost = geometric_mean(ratios.values()), geometric_mean(costs.values())
        rows.append(["geometric mean", "", "", "", speedups, "", "", "", "", f"{sooner:.1f}×", f"{cost:.1f}"])
        table([*COMMON, "routes", "search s", "serial s", "sooner", "cold builds"], rows)
    show_jobs(load(results, "deep"), "deep s")
    if jobs := load(results, "quality"):
        rows = [
            [name, *times(job), str(job["routes"]), seconds(job), gain(search[name]["auto"]) if name in search else "–"]
            for name, job in jobs.items()
        ]
        table([*COMMON, "routes", "mixed-fast s", "auto's speed-up"], rows)
    if jobs := load(results, "overlap"):
        rows = [[name, *(bounded(each) for each in [job["crowded"], *job["alone"]])] for name, job in jobs.items()]
        table(["workload", "built among others", "built alone", "again"], rows)
    show_jobs(load(results, "precision"), "search s")
    if runs := load(results, "rivals"):
        names = ["tuned", "plain", "flag"]
        gains = {name: [over_default(run["engines"], each) for each in names] for name, run in runs.items()}
        rows = []
        for name, run in runs.items():
            losses = (number(run["engines"][each].get("unseenLoss"), ".0e") for each in names)
            rows.append([name, *(f"{number(ratio, '.2f', '×')}, {loss}" for ratio, loss in zip(gains[name], losses))])
        rows.append(["geometric mean", *(mean(list(column)) for column in zip(*gains.values()))])
        table(["workload", "tuned", "plain fp16", "`--fp16`"], rows)
