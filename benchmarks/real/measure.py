"""Tunes a workload, then times the winner beside its rivals and scores them all."""

import math
import shutil
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
import rivals
import scores
from catalog import CALIBRATION, HELD_OUT, PUBLISHED, Files, Record, read, save
from first_job import ENGINES, TUNED, FirstJob
from tuner import Tuner

DEFAULT, FLAG, FULL_INT8 = "default", "--fp16", "full-int8"
# It shows how fast the placement of Q/DQ is, apart from what the limit costs.
FULL_INT8_ROUTES = {
    "resnet": "-precision:matmul=int8 -precision:conv=int8 -precision:pointwise=fp16 -precision:placement=fused"
    " -precision:merge_projections=on"
}


@dataclass(frozen=True)
class Measurement:
    """A rehearsal leaves the published part unread."""

    job: FirstJob
    rehearsal: bool
    rival_builds: int

    @property
    def tuner(self) -> Tuner:
        return self.job.tuner

    @property
    def files(self) -> Files:
        return self.tuner.files

    def run(self) -> None:
        """Takes the steps whose results are not saved yet."""
        prepared = self.files.prepared()
        if prepared["trial"] and not self.rehearsal:
            raise RuntimeError("it was prepared with --samples, which serves only --rehearsal")
        for name in rivals.NAMES:
            if not rivals.record(self.files, name).exists():
                raise RuntimeError(f"the rival {name} is missing; run rivals first")
        job = self.job.record()
        if not self.job.file(ENGINES).exists():
            self.job.receipt()
            save(self.job.file(ENGINES), self.compare(job))

    def compare(self, job: Record) -> Record:
        files, tuner, folder = self.files, self.tuner, self.tuner.scratch / "comparison"
        engines: Record = {name: read(rivals.record(files, name)) for name in rivals.NAMES}
        entries = [
            tuner.entry(TUNED),
            *self.full_int8(),
            {"name": DEFAULT, "model": files.model},
            *([{"name": FLAG, "model": files.model, "fp16": True}] if tuner.backend == "tensorrt" else []),
            *({"name": name, "model": rivals.model(files, name)} for name in engines if "failure" not in engines[name]),
        ]
        parts = {part: files.load(part) for part in ([HELD_OUT] if self.rehearsal else [HELD_OUT, PUBLISHED])}
        batches = {part: list(files.batches(samples, files.prepared()["batch"])) for part, samples in parts.items()}
        in_order = [batch for part in parts for batch in batches[part]]
        for name, timed in tuner.compare(entries, in_order, folder, self.rival_builds).items():
            engines[name] = engines.get(name, {}) | timed
        fp32_scores, numbers = {}, count()
        for part, samples in parts.items():
            fp32, fp32_scores[part] = scores.baseline(files, samples)
            calls = list(islice(numbers, len(batches[part])))
            for name, engine in engines.items():
                if "failure" not in engine:
                    outputs = np.concatenate([np.load(folder / f"{name}{call}.npy") for call in calls])
                    engine[part] = scores.judge(files, samples, outputs, fp32, fp32_scores[part])
        self.require_same_metric(job, fp32_scores[HELD_OUT])
        shutil.rmtree(folder)
        return {"rivalBuilds": self.rival_builds, "fp32Scores": fp32_scores, "engines": engines}

    def full_int8(self) -> list[Record]:
        route = FULL_INT8_ROUTES.get(self.files.workload.name)
        if route is None or self.tuner.backend != "tensorrt":
            return []
        folder = self.tuner.scratch / CALIBRATION
        folder.mkdir(exist_ok=True)
        for number, batch in enumerate(self.files.batches(self.files.load(CALIBRATION), self.files.workload.batch)):
            np.savez(folder / f"{number}.npz", allow_pickle=False, **batch)
        flags = [f"--setBuildRoute={route}", f"--calibrationData={folder}", "--duration=0", "--maxWorkers=1"]
        self.tuner.tune(FULL_INT8, *flags)
        return [self.tuner.entry(FULL_INT8)]

    def require_same_metric(self, job: Record, fp32_score: float) -> None:
        """The rivals are scored here, and the winner was chosen by routetuner's own scores."""
        if job["heldOut"]:
            theirs = scores.as_published(self.files.workload.metric, job["heldOut"]["scores"][0]["baseline"])
            if not math.isclose(theirs, fp32_score, rel_tol=1e-3):
                raise RuntimeError(f"routetuner scores the FP32 model {theirs}, and the benchmark {fp32_score}")
