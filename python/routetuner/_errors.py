"""The command's exit codes, as exceptions."""

from ._results import Result


class Error(Exception):
    """What routetuner refused, or could not do."""


class RequestError(Error, ValueError):
    """The request is wrong: exit code 2."""


class MachineError(Error, RuntimeError):
    """The machine, the cluster or a validator failed: exit code 3."""


class NoValidEngineError(Error):
    """No route gave a valid engine: exit code 1. `result` says what became of each."""

    result: Result
