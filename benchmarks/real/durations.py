"""Measures how long a user waits: for a job, for its first good engine, and for a retune."""

# mypy: disable-error-code="import-not-found, import-untyped"
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Timer

import numpy as np
import rivals
from catalog import CALIBRATION, HELD_OUT, SEARCH, Files, Record, read, save
from measure import TUNED
from tuner import Tuner, receipt

EARLY, DEEP, RETUNED = "early", "deep", "retuned"
EARLY_SECONDS = 60
# These also get a deep search and a retune.
IN_DEPTH = ("resnet", "ner")
# Other weights differ by about this share of each, as after a little more training.
WEIGHT_NOISE = 0.01


@dataclass(frozen=True)
class Durations:
    """Every step needs the machine to itself, and none reads the published part."""

    tuner: Tuner
    results: Path

    def run(self) -> None:
        """Takes the steps whose results are not saved yet."""
        rivals.write(self.tuner.files, [rivals.FP16])
        self.once("build", self.cold_build)
        self.once("wait", self.first_job)
        if self.tuner.files.workload.name in IN_DEPTH:
            self.once(RETUNED, self.retune)
            self.once(DEEP, self.deep)

    def once(self, step: str, measure: Callable[[], Record]) -> None:
        if not self.file(step).exists():
            save(self.file(step), measure())

    def file(self, step: str) -> Path:
        return self.results / f"{step}-{self.tuner.files.workload.name}.json"

    def cold_build(self) -> Record:
        self.tuner.reset()
        built: Record = self.time([self.plain_fp16()])[rivals.FP16]
        if "failure" in built:
            raise RuntimeError(f"plain fp16 did not build: {built['failure']}")
        return {"seconds": round(built["buildSeconds"], 1)}

    def first_job(self) -> Record:
        self.tuner.reset()
        timer = Timer(EARLY_SECONDS, self.keep_best_so_far)
        timer.start()
        try:
            job = self.tuner.search(TUNED)
        finally:
            timer.cancel()
            timer.join()
        if not receipt(self.tuner.engine(EARLY)).exists():
            return job
        return job | {"engines": self.time([self.tuner.entry(EARLY), self.plain_fp16()])}

    def keep_best_so_far(self) -> None:
        so_far, early = Path(f"{self.tuner.engine(TUNED)}.so-far"), self.tuner.engine(EARLY)
        if receipt(so_far).exists():
            shutil.copy(so_far, early)
            shutil.copy(receipt(so_far), receipt(early))

    def retune(self) -> Record:
        earlier = self.first_receipt()
        files = with_other_weights(self.tuner.files, self.tuner.scratch / "other-weights")
        return replace(self.tuner, files=files).search(RETUNED, f"--startFrom={earlier}")

    def deep(self) -> Record:
        self.first_receipt()
        job = self.tuner.search(DEEP, "--tuningSearch=deep")
        return job | {"engines": self.time([self.tuner.entry(TUNED), self.tuner.entry(DEEP)])}

    def first_receipt(self) -> Path:
        """The later steps need the first job's engine and data folder."""
        file = receipt(self.tuner.engine(TUNED))
        if not file.exists() or read(file)["jobId"] != read(self.file("wait"))["jobId"]:
            raise RuntimeError(f"the first job is not in {self.tuner.scratch}; remove {self.file('wait')} to run it")
        return file

    def plain_fp16(self) -> Record:
        return {"name": rivals.FP16, "model": rivals.model(self.tuner.files, rivals.FP16)}

    def time(self, entries: list[Record]) -> Record:
        files = self.tuner.files
        batch = next(files.batches(files.load(CALIBRATION), files.prepared()["batch"]))
        return self.tuner.compare(entries, [batch], self.tuner.scratch / "comparison")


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
