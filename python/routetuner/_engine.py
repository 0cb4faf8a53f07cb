"""Opens a saved engine as its receipt says, without the command."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ._arrays import Array, to_array
from ._errors import RequestError
from ._onnxruntime import OnnxRuntimeSession
from ._receipt import Receipt
from ._tensorrt import TensorRtSession


class _Session(Protocol):
    inputs: dict[str, np.dtype[Any]]
    outputs: list[str]

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]: ...


class Engine:
    """A loaded engine: call it with a dict of arrays or CPU tensors. Threads may share it."""

    def __init__(self, session: _Session) -> None:
        self._session = session

    @property
    def inputs(self) -> dict[str, np.dtype[Any]]:
        return dict(self._session.inputs)

    @property
    def outputs(self) -> list[str]:
        return list(self._session.outputs)

    def __call__(self, inputs: Mapping[str, object]) -> dict[str, Array]:
        """Other keys than the engine's inputs, such as a sample's labels, are ignored."""
        types = self._session.inputs
        if not isinstance(inputs, Mapping):
            raise TypeError(f"Give the engine a dict with {list(types)}, not a {type(inputs).__name__}.")
        missing = [name for name in types if name not in inputs]
        if missing:
            raise RequestError(f"The engine needs the inputs {missing}, and was given {list(inputs)}.")
        return self._session.run({name: _converted(name, inputs[name], wanted) for name, wanted in types.items()})


def load(
    engine: str | os.PathLike[str], *, device: int = 0, allow_host_code: bool = False, allow_other_device: bool = False
) -> Engine:
    """Loads the engine that `save_engine` wrote, with the `tensorrt` or `onnxruntime` of this interpreter.

    Args:
        engine: The file, with its receipt beside it.
        device: The GPU's number.
        allow_host_code: Lets a version-compatible engine run the code that it carries.
        allow_other_device: Loads the engine on another model of GPU or CPU than the one that validated it.

    Raises:
        RequestError: The receipt is missing or another file's, or the engine does not fit this machine.
        MachineError: The engine's library is missing, or the GPU failed.
    """
    file = Path(engine).expanduser()
    if not file.is_file():
        raise RequestError(f"{file} is no file. Name the engine that save_engine wrote.")
    receipt = Receipt.beside(file)
    if _sha256(file) != receipt.sha256:
        raise RequestError(f"{file} is not the engine that its receipt describes. Copy both again, or tune again.")
    if receipt.backend == "tensorrt":
        return Engine(TensorRtSession(file, receipt, device, allow_host_code, allow_other_device))
    if receipt.backend == "onnxruntime":
        return Engine(OnnxRuntimeSession(file, receipt, allow_other_device))
    raise RequestError(f"The back end {receipt.backend!r} needs a later routetuner.")


def _sha256(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as content:
        while piece := content.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def _converted(name: str, value: object, wanted: np.dtype[Any]) -> Array:
    """A float may be rounded to the engine's float. Any other conversion must change no value."""
    array = to_array(value, f"The input {name!r}")
    if array.dtype.kind in "SU":
        raise RequestError(f"The input {name!r} is text, and the engine takes {wanted}.")
    with np.errstate(invalid="ignore"):
        converted = np.asarray(array, dtype=wanted, order="C")
    rounds = array.dtype.kind == "f" and wanted.kind not in "biu"
    if array.dtype != wanted and not rounds and not np.array_equal(converted, array):
        raise RequestError(f"The input {name!r} is {array.dtype}, with values that the engine's {wanted} cannot hold.")
    return converted
