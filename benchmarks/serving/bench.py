"""Runs routetuner and the load program, and keeps their results."""

import json
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Shape = tuple[int, ...]
Engines = dict[str, Path]

TUNED = "tuned"


def spell(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape))


def shape_flag(flag: str, shape: Shape) -> str:
    """Every input of these models has the same shape."""
    return f"--{flag}=*:{spell(shape)}"


def read(file: Path) -> Record:
    record: Record = json.loads(file.read_text())
    return record


def result_file(results: Path, experiment: str, step: str) -> Path:
    return results / f"{experiment}-{step}.json"


@dataclass(frozen=True)
class Bench:
    """One experiment on one model. Every engine has the same route, flags and timing cache.

    A program that still runs at `deadline`, by `time.monotonic`, is killed.
    """

    name: str
    model: Path
    route: str
    flags: list[str]
    package: Path
    load_program: Path
    scratch: Path
    results: Path
    deadline: float

    def file(self, name: str) -> Path:
        return self.scratch / f"{self.name}-{name}"

    def run(self, flags: list[str], rivals: dict[str, list[str]], compare: Callable[[Record, Engines], Record]) -> None:
        """Tunes with `flags`, builds each rival with its own, and compares them.

        The rivals are built beside the job's first engine, as its other routes would be. Their own timing is not used.
        """
        if all(result_file(self.results, self.name, step).exists() for step in ("job", "load")):
            return
        untimed = ["--warmUp=0", "--duration=0", "--maxWorkers=1"]
        with ThreadPoolExecutor(len(rivals)) as pool:
            builds = {name: pool.submit(self.build, name, shapes, untimed) for name, shapes in rivals.items()}
            job = self.step("job", lambda: self.tune(flags))
            engines = {TUNED: self.tuned_engine(job)} | {name: build.result() for name, build in builds.items()}
        self.step("load", lambda: compare(job, engines))

    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())

    def step(self, step: str, take: Callable[[], Record]) -> Record:
        """A step is taken only if it has no result yet, and its result appears whole or not at all."""
        file = result_file(self.results, self.name, step)
        if not file.exists():
            partial = file.with_suffix(".partial")
            partial.write_text(json.dumps(take(), indent=1) + "\n")
            partial.replace(file)
        return read(file)

    def tune(self, flags: list[str]) -> Record:
        result_file(self.results, self.name, "load").unlink(missing_ok=True)
        export = self.file("result.json")
        start = time.monotonic()
        self.build(TUNED, [*flags, f"--exportResult={export}", f"--exportReport={self.file('report.html')}"], [])
        result = read(export)
        return {
            "jobId": read(self.file("tuned.engine.receipt.json"))["jobId"],
            "route": self.route,
            "flags": self.flags,
            "seconds": round(time.monotonic() - start, 1),
        } | {key: result[key] for key in ("setting", "verdict", "warnings", "serving")}

    def tuned_engine(self, job: Record) -> Path:
        receipt = self.file("tuned.engine.receipt.json")
        if not receipt.exists() or read(receipt)["jobId"] != job["jobId"]:
            raise RuntimeError(f"the saved job's engine is not in {self.scratch}; remove its result to tune again")
        if (job["route"], job["flags"]) != (self.route, self.flags):
            raise RuntimeError("the saved job had another route or other flags; remove its result to tune again")
        return self.file("tuned.engine")

    def build(self, name: str, flags: list[str], overrides: list[str]) -> Path:
        engine, log = self.file(f"{name}.engine"), self.file(f"{name}.log")
        print(f"{time.strftime('%X')} {log}", flush=True)
        command = [
            str(self.package / "bin/routetuner"),
            "tune",
            f"--onnx={self.model}",
            f"--setBuildRoute={self.route}",
            f"--dataDir={self.scratch / 'data'}",
            f"--saveEngine={engine}",
            *flags,
            *self.flags,
            *overrides,
        ]
        with log.open("w") as output:
            code = subprocess.call(command, stdout=output, stderr=subprocess.STDOUT, timeout=self.seconds_left())
        if code != 0:
            raise RuntimeError(f"routetuner exited with {code}; see {log}")
        return engine

    def load(self, engines: Iterable[Path], orders: list[str]) -> list[Record]:
        """The answers of one process of the load program."""
        print(f"{time.strftime('%X')} {len(orders)} orders for {self.load_program}", flush=True)
        answers = subprocess.check_output(
            [self.load_program, *engines], input="\n".join(orders) + "\n", text=True, timeout=self.seconds_left()
        )
        return [json.loads(line) for line in answers.splitlines()]
