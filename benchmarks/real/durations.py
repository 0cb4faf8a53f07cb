"""Measures how long a user waits: for a job, for its first good engine, and for a retune."""

# mypy: disable-error-code="import-not-found, import-untyped"
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import rivals
from catalog import CALIBRATION, HELD_OUT, SEARCH, Files, Record, save
from first_job import DEEP, EARLY, JOB, RETUNED, TUNED, FirstJob
from tuner import Tuner, receipt

BUILD = "build"
STEPS = [BUILD, JOB, EARLY, RETUNED, DEEP]
# These also get a deep search and a retune.
IN_DEPTH = ("resnet", "ner")
# Other weights differ by about this share of each, as after a little more training.
WEIGHT_NOISE = 0.01


@dataclass(frozen=True)
class Durations:
    """Every step but the deep search needs the machine to itself, and none reads the published part."""

    job: FirstJob

    @property
    def tuner(self) -> Tuner:
        return self.job.tuner

    def run(self, steps: list[str]) -> None:
        """Takes those whose results are not saved yet."""
        rivals.write(self.tuner.files, [rivals.FP16])
        measures = {BUILD: self.cold_build, JOB: self.job.record, EARLY: self.early}
        if self.tuner.files.workload.name in IN_DEPTH:
            measures |= {RETUNED: self.retune, DEEP: self.deep}
        for step in filter(steps.__contains__, measures):
            if step != BUILD and not self.job.record()["emptyCaches"]:
                raise RuntimeError(f"the saved job had --caches; remove {self.job.file(JOB)} to time one without")
            if not self.job.file(step).exists():
                save(self.job.file(step), measures[step]())

    def cold(self) -> Tuner:
        """Has a data folder of its own, so that the job finds nothing of the cold build in its caches."""
        return replace(self.tuner, scratch=Path(f"{self.tuner.scratch}-cold"))

    def cold_build(self) -> Record:
        self.cold().reset()
        built: Record = time(self.cold(), [self.plain_fp16()])[rivals.FP16]
        if "failure" in built:
            raise RuntimeError(f"plain fp16 did not build: {built['failure']}")
        return {"seconds": round(built["buildSeconds"], 1)}

    def early(self) -> Record:
        self.job.receipt()
        if not receipt(self.tuner.engine(EARLY)).exists():
            return {}
        self.cold().data_folder.mkdir(parents=True, exist_ok=True)
        return {"engines": time(self.cold(), [self.tuner.entry(EARLY), self.plain_fp16()])}

    def retune(self) -> Record:
        earlier = self.job.receipt()
        files = with_other_weights(self.tuner.files, self.tuner.scratch / "other-weights")
        return replace(self.tuner, files=files).search(RETUNED, f"--startFrom={earlier}")

    def deep(self) -> Record:
        self.job.receipt()
        job = self.tuner.search(DEEP, "--tuningSearch=deep")
        return job | {"engines": time(self.tuner, [self.tuner.entry(TUNED), self.tuner.entry(DEEP)])}

    def plain_fp16(self) -> Record:
        return {"name": rivals.FP16, "model": rivals.model(self.tuner.files, rivals.FP16)}


def time(tuner: Tuner, entries: list[Record]) -> Record:
    batch = next(tuner.files.batches(tuner.files.load(CALIBRATION), tuner.files.prepared()["batch"]))
    return tuner.compare(entries, [batch], tuner.scratch / "timing")


def with_other_weights(files: Files, folder: Path) -> Files:
    """A copy of the workload without the stored outputs, which belong to the old weights."""
    import onnx

    other = Files(files.workload, folder)
    folder.mkdir(exist_ok=True)
    model, chance = onnx.load(files.model), np.random.default_rng(0)
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
            values = onnx.numpy_helper.to_array(weights)
            moved = values * (1 + WEIGHT_NOISE * chance.standard_normal(values.shape, np.float32))
            weights.CopyFrom(onnx.numpy_helper.from_array(moved, weights.name))
    onnx.save(model, other.model)
    shutil.copy(files.summary, other.summary)
    for part in (CALIBRATION, SEARCH, HELD_OUT):
        arrays = {name: array for name, array in files.load(part).items() if name != files.workload.output}
        np.savez(other.part(part), allow_pickle=False, **arrays)
    return other
