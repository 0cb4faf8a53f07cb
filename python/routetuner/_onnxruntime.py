"""Runs an engine of the CPU back end."""

import platform
import re
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Array
from ._errors import RequestError
from ._receipt import Receipt

_NUMPY_NAMES = {"float": "float32", "double": "float64"}


class OnnxRuntimeSession:
    def __init__(self, file: Path, receipt: Receipt, allow_other_device: bool) -> None:
        ort = receipt.library("onnxruntime", receipt.requirement("onnxruntime"))
        # The optimised graph holds layouts for one CPU's vector width. The number of cores affects only its speed.
        if re.sub(r", \d+ cores?$", "", receipt.device) != _cpu() and not allow_other_device:
            raise receipt.other_device(_cpu())
        if receipt.version not in (None, ort.__version__):
            warnings.warn(
                f"The engine was validated and timed with ONNX Runtime {receipt.version}, and this is"
                f" {ort.__version__}. For the same outputs, run pip install '{receipt.requirement('onnxruntime')}'.",
                stacklevel=3,
            )
        if receipt.run_settings.get("container") == "zip":
            # The session may map the weights, so they stay as long as it does.
            self._unpacked = tempfile.TemporaryDirectory(prefix="routetuner-")
            with zipfile.ZipFile(file) as bundle:
                bundle.extractall(self._unpacked.name)
            file = Path(self._unpacked.name, "model.onnx")
        self._session = ort.InferenceSession(file, _options(ort, receipt.run_settings), ["CPUExecutionProvider"])
        self._invalid_argument = ort.capi.onnxruntime_pybind11_state.InvalidArgument
        self.inputs = {port.name: _type(port) for port in self._session.get_inputs()}
        self.outputs = [port.name for port in self._session.get_outputs()]

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        try:
            return dict(zip(self.outputs, self._session.run(self.outputs, inputs), strict=True))
        except self._invalid_argument as error:
            raise RequestError(str(error)) from error


def _options(ort: Any, settings: dict[str, str]) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        options.intra_op_num_threads = int(settings["threads"])
        parallel = settings["execution"] == "parallel"
        options.execution_mode = ort.ExecutionMode.ORT_PARALLEL if parallel else ort.ExecutionMode.ORT_SEQUENTIAL
        options.enable_mem_pattern = settings["mem_pattern"] == "on"
        options.enable_cpu_mem_arena = settings["arena"] == "on"
        for entry, setting in (
            ("session.intra_op.allow_spinning", "spinning"),
            ("session.inter_op.allow_spinning", "spinning"),
            ("session.set_denormal_as_zero", "flush_denormals"),
        ):
            options.add_session_config_entry(entry, "1" if settings[setting] == "on" else "0")
    except (KeyError, ValueError, TypeError) as error:
        raise RequestError(f"The receipt's runSettings are damaged ({error!r}). Copy it again.") from error
    return options


def _type(port: Any) -> np.dtype[Any]:
    name: str = port.type.removeprefix("tensor(").removesuffix(")")
    if name == "bfloat16":
        raise RequestError(f"The input {port.name!r} is bf16, which ONNX Runtime does not take from numpy.")
    return np.dtype(_NUMPY_NAMES.get(name, name))


def _cpu() -> str:
    """The processor, as a receipt names it."""
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    fields = {key.strip(): " ".join(value.split()) for key, _, value in (x.partition(":") for x in first.splitlines())}
    return fields.get("model name") or f"{platform.machine()} CPU {fields.get('CPU part', '')}".strip()
