"""Finds the fastest TensorRT or ONNX Runtime engine for an ONNX model that is still accurate enough."""

from ._engine import Engine, load
from ._errors import Error, MachineError, NoValidEngineError, RequestError
from ._jobs import check, tune
from ._metrics import Metric
from ._results import CheckResult, Result, Winner

__all__ = [
    "CheckResult",
    "Engine",
    "Error",
    "MachineError",
    "Metric",
    "NoValidEngineError",
    "RequestError",
    "Result",
    "Winner",
    "check",
    "load",
    "tune",
]
