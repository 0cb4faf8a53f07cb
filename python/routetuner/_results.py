"""The result files, as objects."""

import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Winner:
    """The engine to deploy. `changes` is the part of its `route` that differs from the default."""

    route: str
    changes: str
    time_ms: float | None
    losses: dict[str, float]
    run_settings: dict[str, str]


@dataclass(frozen=True)
class Result:
    """What a job found. `document` has all that `--exportResult` writes, and `print` shows the command's table."""

    job_id: str
    verdict: str
    speedup: float | None
    default_ms: float | None
    engine: Path | None
    warnings: list[str]
    document: dict[str, Any] = field(repr=False)
    table: str = field(repr=False)
    report: str = field(repr=False)

    @property
    def winner(self) -> Winner:
        """Only the result in a `NoValidEngineError` has none."""
        winner = self.document["winner"]
        if winner is None:
            raise AttributeError("The job has no winner.")
        return Winner(winner["route"], winner["changes"], winner["timeMs"], winner["losses"], winner["runSettings"])

    def __str__(self) -> str:
        return self.table

    def _repr_html_(self) -> str | None:
        """The frame keeps the report's styles and script apart from the notebook's."""
        if not self.report:
            return None
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'


@dataclass(frozen=True)
class CheckResult:
    """What `check` found. It is true if the engine passed, and `print` shows each finding."""

    passed: bool
    verdict: str
    message: str
    document: dict[str, Any] = field(repr=False)
    table: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.table
