"""Compares the tuned streams and batch with a grid, in which each batch has an engine built for it alone."""

from pathlib import Path

from bench import TUNED, Bench, Engines, Record, Shape, shape_flag, spell

BOUND_MS = 5
STREAMS = (1, 2, 4, 8)
BATCHES = (8, 16, 32, 64)
GRID_SECONDS, FINAL_SECONDS = 0.4, 2.0
# The greatest of many noisy figures is too great, so this many of the grid's best are measured again.
REMEASURED = 2


def run(bench: Bench, sample: Shape) -> None:
    bounds = [shape_flag("minShapes", (1, *sample)), shape_flag("maxShapes", (max(BATCHES), *sample))]
    bench.run(
        ["--rankBy=throughput", f"--maxComputeLatency={BOUND_MS}", *bounds],
        {f"batch-{batch}": [shape_flag("shapes", (batch, *sample))] for batch in BATCHES},
        lambda job, built: compare(bench, job, built, sample),
    )


def compare(bench: Bench, job: Record, built: Engines, sample: Shape) -> Record:
    def order(engine: int, point: Record, seconds: float) -> str:
        shape = spell((point["batch"], *sample))
        return f"loop {engine} {point['profile']} {shape} {point['streams']} {int(point['cudaGraph'])} {seconds}"

    def alone(engine: Path, point: Record) -> Record:
        return point | bench.load([engine], [order(0, point, FINAL_SECONDS)])[0]

    serving = job["serving"]
    (timed,) = serving["shapes"]
    chosen = {key: serving[key] for key in ("batch", "streams")} | {key: timed[key] for key in ("profile", "cudaGraph")}
    engines = {batch: built[f"batch-{batch}"] for batch in BATCHES}
    points = [
        {"batch": batch, "streams": streams, "profile": 0, "cudaGraph": True}
        for batch in BATCHES
        for streams in STREAMS
    ]
    answers = bench.load(
        engines.values(), [order(BATCHES.index(point["batch"]), point, GRID_SECONDS) for point in points]
    )
    grid = [point | answer for point, answer in zip(points, answers, strict=True)]
    return {
        "boundMs": BOUND_MS,
        "grid": grid,
        "tuned": alone(built[TUNED], chosen),
        "leaders": [alone(engines[point["batch"]], point) for point in ranked(grid, BOUND_MS)[:REMEASURED]],
    }


def ranked(points: list[Record], bound_ms: float) -> list[Record]:
    """Those within the bound, the fastest first."""
    within = [point for point in points if point["p99Ms"] <= bound_ms]
    return sorted(within, key=lambda point: -point["samplesPerSecond"])


def table(job: Record, load: Record) -> list[list[str]]:
    def row(title: str, point: Record) -> list[str]:
        over = " (over)" if point["p99Ms"] > load["boundMs"] else ""
        return [
            title,
            str(point["batch"]),
            str(point["streams"]),
            f"{point['samplesPerSecond']:,.0f}",
            f"{point['p99Ms']:.2f}{over}",
            f"{point['samplesPerSecond'] / load['tuned']['samplesPerSecond'] - 1:+.1%}",
        ]

    # A leader counts even if its longer run broke the bound, which can only favour the grid.
    best = max(load["leaders"], key=lambda point: point["samplesPerSecond"], default=None)
    return [
        ["", "batch", "streams", "samples/s", f"p99 ms, at most {load['boundMs']}", "against the first row"],
        row("tuned, by the load program", load["tuned"]),
        row("tuned, by routetuner", job["serving"]),
        row("the grid's best", best) if best else ["no point of the grid is within the bound", *"–" * 5],
    ]
