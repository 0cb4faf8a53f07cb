"""The little that `load` needs of the CUDA driver."""

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

from ._arrays import Array
from ._errors import MachineError


class Gpu:
    """A stream and named buffers, in the primary context that TensorRT and PyTorch use too."""

    def __init__(self, driver: Any, ordinal: int) -> None:
        self._driver = driver
        try:
            self._call("cuInit", 0)
        except RuntimeError as error:
            raise MachineError(f"The NVIDIA driver is not usable: {error}") from error
        device = self._call("cuDeviceGet", ordinal)
        self.model: str = self._call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
        self._context = self._call("cuDevicePrimaryCtxRetain", device)
        self._buffers: dict[str, tuple[int, int]] = {}
        with self.current():
            self._stream = self._call("cuStreamCreate", 0)
        self.stream = int(self._stream)
        weakref.finalize(self, _free, driver, self._context, self._stream, self._buffers)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Makes this the thread's GPU, and then gives the thread its own back."""
        self._call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._call("cuCtxPopCurrent")

    def buffer(self, name: str, size: int) -> int:
        """The address of at least `size` bytes. A buffer only grows, and an empty tensor needs an address too."""
        address, held = self._buffers.get(name, (0, 0))
        if held < max(size, 1):
            if held:
                del self._buffers[name]
                self._call("cuMemFree", address)
            address = int(self._call("cuMemAlloc", max(size, 1)))
            self._buffers[name] = address, max(size, 1)
        return address

    def upload(self, name: str, array: Array) -> int:
        address = self.buffer(name, array.nbytes)
        if array.nbytes:
            self._call("cuMemcpyHtoDAsync", address, array.ctypes.data, array.nbytes, self._stream)
        return address

    def download(self, name: str, array: Array) -> None:
        if array.nbytes:
            self._call("cuMemcpyDtoHAsync", array.ctypes.data, self._buffers[name][0], array.nbytes, self._stream)
            self.wait()

    def wait(self) -> None:
        self._call("cuStreamSynchronize", self._stream)

    def _call(self, function: str, *arguments: object) -> Any:
        status, *values = getattr(self._driver, function)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise MachineError(f"{function} failed with {status.name}.")
        return values[0] if values else None


def _free(driver: Any, context: Any, stream: Any, buffers: dict[str, tuple[int, int]]) -> None:
    driver.cuCtxPushCurrent(context)
    for address, _ in buffers.values():
        driver.cuMemFree(address)
    driver.cuStreamDestroy(stream)
    driver.cuCtxPopCurrent()
