"""Shows a job's progress."""

import shutil
import sys
from typing import Any


class Progress:
    """One line that is redrawn in a terminal or a notebook, and a line for each step in a log."""

    def __init__(self, shown: bool) -> None:
        notebook = "ipykernel" in sys.modules
        # A notebook shows standard error as a warning.
        self._stream = (sys.stdout if notebook else sys.stderr) if shown else None
        self._redraws = notebook or self._stream is not None and self._stream.isatty()
        self._width = 0
        self._step: object = None

    def show(self, event: dict[str, Any]) -> None:
        step = event["stage"], event["settled"]
        if self._redraws:
            self._draw(event["message"][: shutil.get_terminal_size((120, 24)).columns - 1])
        elif step != self._step:
            self.say(event["message"])
        self._step = step

    def say(self, line: str) -> None:
        self.clear()
        self._write(line + "\n")

    def clear(self) -> None:
        if self._width:
            self._draw("")
            self._write("\r")

    def _draw(self, line: str) -> None:
        self._write("\r" + line.ljust(self._width))
        self._width = len(line)

    def _write(self, text: str) -> None:
        if self._stream is not None:
            print(text, end="", file=self._stream, flush=True)
