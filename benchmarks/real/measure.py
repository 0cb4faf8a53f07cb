"""Tunes a workload, then times the winner beside its rivals and scores them all."""

import hashlib
import json
import math
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rivals
import scores
from catalog import CALIBRATION, HELD_OUT, PUBLISHED, SEARCH, Arrays, Files, Record, read, save

TUNED, DEFAULT, FLAG, FULL_INT8 = "tuned", "default", "--fp16", "full-int8"
# It shows how fast the placement of Q/DQ is, apart from what the limit costs.
FULL_INT8_ROUTES = {
    "resnet": "-precision:matmul=int8 -precision:conv=int8 -precision:pointwise=fp16 -precision:placement=fused"
}


@dataclass(frozen=True)
class Measurement:
    """A rehearsal leaves the published part unread. Without `caches`, the job starts from empty ones."""

    files: Files
    scratch: Path
    results: Path
    package: Path
    test_classes: str
    backend: str
    rehearsal: bool
    rival_builds: int
    tune_flags: list[str]
    caches: Path | None

    @property
    def engine(self) -> Path:
        return self.scratch / "tuned.engine"

    @property
    def data_folder(self) -> Path:
        return self.scratch / "data"

    def run(self) -> None:
        """Takes the steps whose results are not saved yet."""
        if self.files.prepared()["trial"] and not self.rehearsal:
            raise RuntimeError("it was prepared with --samples, which serves only --rehearsal")
        for name in rivals.NAMES:
            if not rivals.record(self.files, name).exists():
                raise RuntimeError(f"the rival {name} is missing; run rivals first")
        job, comparison = (self.results / f"{step}-{self.files.workload.name}.json" for step in ("job", "engines"))
        if not job.exists():
            comparison.unlink(missing_ok=True)
            save(job, self.tune())
        if not comparison.exists():
            save(comparison, self.compare(read(job)))

    def routetuner(self, engine: Path, *flags: str) -> None:
        """Runs `tune` on the workload's model, shapes and calibration samples."""
        files = self.files
        batch = next(files.batches(files.load(CALIBRATION), files.prepared()["batch"]))
        code = subprocess.call(
            [
                self.package / "bin/routetuner",
                "tune",
                f"--backend={self.backend}",
                f"--onnx={files.model}",
                "--shapes=" + ",".join(f"{name}:" + "x".join(map(str, array.shape)) for name, array in batch.items()),
                f"--calibrationData={files.part(CALIBRATION)}",
                f"--dataDir={self.data_folder}",
                f"--saveEngine={engine}",
                *flags,
            ]
        )
        if code != 0:
            raise RuntimeError(f"routetuner exited with {code}")

    def code_digest(self) -> str:
        """Tells whether two rows come from one build of routetuner."""
        jars = sorted(self.package.glob("lib/routetuner-*.jar"))
        return hashlib.sha256(b"".join(jar.read_bytes() for jar in jars)).hexdigest()[:16]

    def tune(self) -> Record:
        files, prepared = self.files, self.files.prepared()
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.data_folder.mkdir(parents=True)
        if self.caches:
            self.caches.mkdir(parents=True, exist_ok=True)
            (self.data_folder / "caches").symlink_to(self.caches)
        export = self.scratch / "result.json"
        start = time.monotonic()
        self.routetuner(
            self.engine,
            f"--dataSet={files.part(SEARCH)}",
            f"--holdOut={files.part(HELD_OUT)}",
            *scores.flags(files, min(prepared["parts"][part]["fp32Score"] for part in (SEARCH, HELD_OUT))),
            f"--exportResult={export}",
            f"--exportReport={self.scratch}/report.html",
            f"--exportProfile={self.scratch}/profile.json",
            *self.tune_flags,
        )
        seconds = round(time.monotonic() - start, 1)
        result, receipt = read(export), read(Path(f"{self.engine}.receipt.json"))
        return {
            "jobId": receipt["jobId"],
            "prepared": prepared,
            "code": self.code_digest(),
            "flags": self.tune_flags,
            "emptyCaches": self.caches is None,
            "seconds": seconds,
            "routes": len(result["candidates"]),
            "route": result["winner"]["changes"],
            "heldOut": result["accuracy"]["heldOut"],
        } | {key: result[key] for key in ("setting", "verdict", "warnings")}

    def compare(self, job: Record) -> Record:
        files, folder = self.files, self.scratch / "comparison"
        receipt = Path(f"{self.engine}.receipt.json")
        if not receipt.exists() or read(receipt)["jobId"] != job["jobId"]:
            raise RuntimeError(f"the saved job's engine is not in {self.scratch}; remove its result to tune again")
        engines: Record = {name: read(rivals.record(files, name)) for name in rivals.NAMES}
        entries = [
            built(TUNED, self.engine),
            *self.full_int8(),
            {"name": DEFAULT, "model": files.model},
            *([{"name": FLAG, "model": files.model, "fp16": True}] if self.backend == "tensorrt" else []),
            *({"name": name, "model": rivals.model(files, name)} for name in engines if "failure" not in engines[name]),
        ]
        parts = {part: files.load(part) for part in ([HELD_OUT] if self.rehearsal else [HELD_OUT, PUBLISHED])}
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        calls = self.write_inputs(parts, folder)
        for name, timed in self.time(entries, folder, sum(map(len, calls.values()))).items():
            engines[name] = engines.get(name, {}) | timed
        fp32_scores = {}
        for part, samples in parts.items():
            fp32, fp32_scores[part] = scores.baseline(files, samples)
            for name, engine in engines.items():
                if "failure" not in engine:
                    outputs = np.concatenate([np.load(folder / f"{name}{call}.npy") for call in calls[part]])
                    engine[part] = scores.judge(files, samples, outputs, fp32, fp32_scores[part])
        self.require_same_metric(job, fp32_scores[HELD_OUT])
        shutil.rmtree(folder)
        return {"rivalBuilds": self.rival_builds, "fp32Scores": fp32_scores, "engines": engines}

    def full_int8(self) -> list[Record]:
        route = FULL_INT8_ROUTES.get(self.files.workload.name)
        if route is None or self.backend != "tensorrt":
            return []
        engine = self.scratch / f"{FULL_INT8}.engine"
        self.routetuner(engine, f"--setBuildRoute={route}", "--duration=0")
        return [built(FULL_INT8, engine)]

    def write_inputs(self, parts: dict[str, Arrays], folder: Path) -> dict[str, range]:
        """Writes a file for each batch, and returns each part's numbers."""
        calls, first = {}, 0
        for part, samples in parts.items():
            batches = list(self.files.batches(samples, self.files.prepared()["batch"]))
            calls[part] = range(first, first + len(batches))
            first += len(batches)
            for call, inputs in zip(calls[part], batches, strict=True):
                np.savez(folder / f"inputs{call}.npz", allow_pickle=False, **inputs)
        return calls

    def time(self, entries: list[Record], folder: Path, calls: int) -> Record:
        """The rivals get the job's timing cache, so the layers that they share with the winner get its tactics."""
        order = {
            "backend": self.backend,
            "model": self.files.model,
            "dataFolder": self.data_folder,
            "outputFolder": folder,
            "inputs": [folder / f"inputs{call}.npz" for call in range(calls)],
            "entries": entries,
            "buildsAtOnce": self.rival_builds,
        }
        (folder / "order.json").write_text(json.dumps(order, default=str))
        java = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else "java"
        options = [f"-Droutetuner.home={self.package}", "-cp", f"{self.test_classes}:{self.package}/lib/*"]
        subprocess.run([java, *options, "dev.routetuner.ops.benchmark.Comparison", folder / "order.json"], check=True)
        return read(folder / "times.json")

    def require_same_metric(self, job: Record, fp32_score: float) -> None:
        """The rivals are scored here, and the winner was chosen by routetuner's own scores."""
        if job["heldOut"]:
            theirs = scores.as_published(self.files.workload.metric, job["heldOut"]["scores"][0]["baseline"])
            if not math.isclose(theirs, fp32_score, rel_tol=1e-3):
                raise RuntimeError(f"routetuner scores the FP32 model {theirs}, and the benchmark {fp32_score}")


def built(name: str, engine: Path) -> Record:
    """The comparison's entry for an engine that routetuner has saved."""
    return {"name": name, "engine": engine, "settings": read(Path(f"{engine}.receipt.json"))["runSettings"]}
