"""Compares the profiles that were tuned for a traffic log with single profiles, on requests drawn afresh."""

import random
from statistics import mean, median

from bench import TUNED, Bench, Engines, Record, Shape, shape_flag, spell

INPUTS = ("input_ids", "attention_mask")
# Of ten requests, so many lie near each batch and length.
CENTRES: dict[Shape, int] = {(1, 32): 6, (8, 128): 3, (32, 256): 1}
# Each dimension is uniform within this share of its centre.
SPREAD = 0.25
LOGGED, FRESH = 10_000, 100
# A request's time is its median over these, which leaves out the first loading of kernels and a stall of the host.
PASSES = 3
TIMINGS = {"changedMs": "after another shape", "repeatedMs": "repeated", "graphMs": "in a CUDA graph"}


def draw(count: int, seed: int) -> list[tuple[Shape, Shape]]:
    """Each request's centre and shape. The centres have exactly their shares."""
    dice = random.Random(seed)
    centres = [centre for centre, tenths in CENTRES.items() for _ in range(count * tenths // 10)]
    dice.shuffle(centres)
    return [
        (centre, tuple(dice.randint(round(size * (1 - SPREAD)), round(size * (1 + SPREAD))) for size in centre))
        for centre in centres
    ]


def profile_for(profiles: list[Record], shape: Shape) -> int:
    fitting = [
        index
        for index, profile in enumerate(profiles)
        if all(
            low <= size <= high
            for bounds in profile["ranges"]
            for low, size, high in zip(bounds["min"], shape, bounds["max"], strict=True)
        )
    ]
    if len(fitting) != 1:
        raise RuntimeError(f"{len(fitting)} of the tuned profiles take {spell(shape)}, and just one should")
    return fitting[0]


def run(bench: Bench) -> None:
    logged = [shape for _, shape in draw(LOGGED, seed=1)]
    log = bench.file("log.csv")
    rows = [INPUTS, *([spell(shape)] * len(INPUTS) for shape in logged)]
    log.write_text("".join(",".join(row) + "\n" for row in rows))
    sizes = list(zip(*logged, strict=True))
    bounds = [shape_flag("minShapes", tuple(map(min, sizes))), shape_flag("maxShapes", tuple(map(max, sizes)))]
    singles = {f"opt-{spell(centre)}": [*bounds, shape_flag("optShapes", centre)] for centre in CENTRES}
    bench.run([f"--traffic={log}"], singles, lambda job, engines: compare(bench, job, engines))


def compare(bench: Bench, job: Record, engines: Engines) -> Record:
    requests = draw(FRESH, seed=2)
    orders = [
        f"request {index} {profile_for(job['serving']['profiles'], shape) if name == TUNED else 0} {spell(shape)}"
        for _, shape in requests
        for index, name in enumerate(engines)
    ]
    # The engines take turns, so a drift of the GPU meets them all.
    every = bench.load(engines.values(), orders * PASSES)
    answers = [
        {timing: median(answer[timing] for answer in every[order :: len(orders)]) for timing in TIMINGS}
        for order in range(len(orders))
    ]
    return {
        "requests": [{"near": spell(centre), "shape": spell(shape)} for centre, shape in requests],
        "engines": {
            name: {timing: [answer[timing] for answer in answers[index :: len(engines)]] for timing in TIMINGS}
            for index, name in enumerate(engines)
        },
    }


def best_single(engines: Record, timing: str) -> str:
    return min((name for name in engines if name != TUNED), key=lambda name: mean(engines[name][timing]))


def table(load: Record) -> list[list[str]]:
    """Mean milliseconds. The single profile is the best over all requests, also in the rows of one centre."""
    rows = [["timed", "requests", "tuned ms", "best single profile", "its ms", "gain"]]
    engines = load["engines"]
    for timing, title in TIMINGS.items():
        single = best_single(engines, timing)
        for near in (None, *map(spell, CENTRES)):
            chosen = [index for index, request in enumerate(load["requests"]) if near in (None, request["near"])]
            ours, theirs = (mean(engines[name][timing][index] for index in chosen) for name in (TUNED, single))
            requests = f"near {near}" if near else "all"
            rows.append([title, requests, f"{ours:.3f}", single, f"{theirs:.3f}", f"{theirs / ours:.2f}×"])
    return rows
