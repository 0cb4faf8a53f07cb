"""Runs a workload's one job, whose engine `run` compares and whose duration `time` does."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from threading import Timer

from catalog import Record, read, save
from tuner import Tuner, receipt

TUNED, EARLY, DEEP, RETUNED = "tuned", "early", "deep", "retuned"
JOB, ENGINES = "job", "engines"
EARLY_SECONDS = 60


@dataclass(frozen=True)
class FirstJob:
    """Without `caches`, the job starts from empty ones."""

    tuner: Tuner
    results: Path
    caches: Path | None

    def file(self, step: str) -> Path:
        return self.results / f"{step}-{self.tuner.files.workload.name}.json"

    def record(self) -> Record:
        """Runs the job unless it is saved. What was measured of an earlier job then goes."""
        if not self.file(JOB).exists():
            for step in (ENGINES, EARLY, RETUNED, DEEP):
                self.file(step).unlink(missing_ok=True)
            facts = {"prepared": self.tuner.files.prepared(), "emptyCaches": self.caches is None}
            save(self.file(JOB), self.search() | facts)
        return read(self.file(JOB))

    def receipt(self) -> Path:
        """The later steps need the job's engine and data folder."""
        job, file = self.record(), receipt(self.tuner.engine(TUNED))
        if not file.exists() or read(file)["jobId"] != job["jobId"]:
            raise RuntimeError(f"the saved job is not in {self.tuner.scratch}; remove {self.file(JOB)} to run it again")
        return file

    def search(self) -> Record:
        self.tuner.reset(self.caches)
        timer = Timer(EARLY_SECONDS, self.keep_best_so_far)
        timer.start()
        try:
            return self.tuner.search(TUNED)
        finally:
            timer.cancel()
            timer.join()

    def keep_best_so_far(self) -> None:
        so_far, early = Path(f"{self.tuner.engine(TUNED)}.so-far"), self.tuner.engine(EARLY)
        if receipt(so_far).exists():
            shutil.copy(so_far, early)
            shutil.copy(receipt(so_far), receipt(early))
