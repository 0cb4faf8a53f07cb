"""Runs routetuner, and the program that times engines side by side, on one workload."""

import hashlib
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import scores
from catalog import CALIBRATION, HELD_OUT, SEARCH, Arrays, Files, Record, read


@dataclass(frozen=True)
class Tuner:
    """`flags` go to every search. `scratch` takes the engines and the data folder."""

    files: Files
    scratch: Path
    package: Path
    test_classes: str
    backend: str
    flags: list[str]

    @property
    def data_folder(self) -> Path:
        return self.scratch / "data"

    def engine(self, name: str) -> Path:
        return self.scratch / f"{name}.engine"

    def reset(self, caches: Path | None = None) -> None:
        """Empties the scratch folder, and with it the timing caches unless they are kept in `caches`."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.data_folder.mkdir(parents=True)
        if caches:
            caches.mkdir(parents=True, exist_ok=True)
            (self.data_folder / "caches").symlink_to(caches)

    def tune(self, name: str, *flags: str) -> Record:
        """Runs `tune` on the workload's model and shapes, and says when it got where."""
        files = self.files
        batch = next(files.batches(files.load(CALIBRATION), files.prepared()["batch"]))
        reading, writing = os.pipe()
        command = [
            f"{self.package}/bin/routetuner",
            "tune",
            f"--backend={self.backend}",
            f"--onnx={files.model}",
            "--shapes=" + ",".join(f"{key}:" + "x".join(map(str, array.shape)) for key, array in batch.items()),
            f"--dataDir={self.data_folder}",
            f"--saveEngine={self.engine(name)}",
            f"--events=/dev/fd/{writing}",
            *flags,
        ]
        start = time.monotonic()
        with open(reading, "rb") as events, subprocess.Popen(command, pass_fds=[writing]) as process:
            os.close(writing)
            reached = milestones((time.monotonic() - start, json.loads(line)) for line in events)
        if process.returncode != 0:
            raise RuntimeError(f"routetuner exited with {process.returncode}")
        return {"seconds": round(time.monotonic() - start, 1)} | reached

    def search(self, name: str, *flags: str) -> Record:
        """Runs a job under the workload's limit."""
        files, prepared = self.files, self.files.prepared()
        export = self.scratch / f"{name}.json"
        times = self.tune(
            name,
            f"--dataSet={files.part(SEARCH)}",
            f"--calibrationData={files.part(CALIBRATION)}",
            f"--holdOut={files.part(HELD_OUT)}",
            *scores.flags(files, min(prepared["parts"][part]["fp32Score"] for part in (SEARCH, HELD_OUT))),
            f"--exportResult={export}",
            f"--exportReport={self.scratch}/{name}.html",
            f"--exportProfile={self.scratch}/{name}.profile.json",
            *self.flags,
            *flags,
        )
        result = read(export)
        return {
            "jobId": read(receipt(self.engine(name)))["jobId"],
            "code": self.code_digest(),
            "flags": [flag.replace(f"{self.scratch}/", "") for flag in (*self.flags, *flags)],
            **times,
            "routes": len(result["candidates"]),
            "buildSeconds": {row["changes"]: round(row["buildSeconds"] or 0, 1) for row in result["candidates"]},
            "route": result["winner"]["changes"],
            "heldOut": result["accuracy"]["heldOut"],
        } | {key: result[key] for key in ("setting", "verdict", "warnings")}

    def code_digest(self) -> str:
        """Tells whether two rows come from the same classes, whenever those were built."""
        digest = hashlib.sha256()
        for file in sorted(self.package.glob("lib/routetuner-*.jar")):
            with ZipFile(file) as jar:
                for name in sorted(name for name in jar.namelist() if name.endswith(".class")):
                    digest.update(jar.read(name))
        return digest.hexdigest()[:16]

    def entry(self, name: str) -> Record:
        """A saved engine, for `compare`."""
        engine = self.engine(name)
        return {"name": name, "engine": engine, "settings": read(receipt(engine))["runSettings"]}

    def compare(self, entries: list[Record], batches: list[Arrays], folder: Path, builds_at_once: int = 1) -> Record:
        """Times the entries on the first batch, and writes each one's outputs to `folder` as NAME0.npy and so on.

        Models are built with the job's timing cache, so the layers that they share with the winner get its tactics.
        """
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        inputs = [folder / f"inputs{call}.npz" for call in range(len(batches))]
        for file, batch in zip(inputs, batches, strict=True):
            np.savez(file, allow_pickle=False, **batch)
        order = {
            "backend": self.backend,
            "model": self.files.model,
            "dataFolder": self.data_folder,
            "outputFolder": folder,
            "inputs": inputs,
            "entries": entries,
            "buildsAtOnce": builds_at_once,
        }
        (folder / "order.json").write_text(json.dumps(order, default=str))
        java = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else "java"
        options = [f"-Droutetuner.home={self.package}", "-cp", f"{self.test_classes}:{self.package}/lib/*"]
        subprocess.run([java, *options, "dev.routetuner.ops.benchmark.Comparison", folder / "order.json"], check=True)
        return read(folder / "times.json")


def milestones(events: Iterable[tuple[float, Record]]) -> Record:
    """The second at which each stage began, and those at which the best engine so far changed."""
    stages: dict[str, float] = {}
    best: list[dict[str, float]] = []
    for seconds, event in events:
        if event["event"] == "progress":
            stages.setdefault(event["stage"], round(seconds, 1))
            if event["bestMs"] is not None and not (best and best[-1]["ms"] == event["bestMs"]):
                best.append({"seconds": round(seconds, 1), "ms": event["bestMs"]})
    return {"stages": stages, "bestSoFar": best}


def receipt(engine: Path) -> Path:
    return Path(f"{engine}.receipt.json")
