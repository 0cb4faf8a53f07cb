"""Runs a TensorRT engine."""

import functools
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array
from ._cuda import Gpu
from ._errors import MachineError, RequestError
from ._receipt import Receipt

Shape = tuple[int, ...]


class Range(NamedTuple):
    """The shapes that one profile takes for one input."""

    min: Shape
    opt: Shape
    max: Shape

    def covers(self, shape: Shape) -> bool:
        return len(shape) == len(self.min) and all(
            low <= size <= high for low, size, high in zip(self.min, shape, self.max, strict=True)
        )

    def distance(self, shape: Shape) -> int:
        return sum(abs(size - opt) for size, opt in zip(shape, self.opt, strict=True))


def profile_for(profiles: list[dict[str, Range]], shapes: dict[str, Shape], nearest: bool) -> int:
    """Of those that fit, the one with the `nearest` opt, or else the one tuned for just these shapes, or the first."""
    fitting = [n for n, ranges in enumerate(profiles) if all(ranges[name].covers(shapes[name]) for name in ranges)]
    if not fitting:
        taken = "; or ".join(", ".join(f"{k} from {v.min} to {v.max}" for k, v in each.items()) for each in profiles)
        raise RequestError(f"No profile of the engine takes the shapes {shapes}. It takes {taken}.")

    def distance(profile: int) -> int:
        steps = sum(each.distance(shapes[name]) for name, each in profiles[profile].items())
        return steps if nearest else min(steps, 1)

    return min(fitting, key=distance)


class TensorRtSession:
    """Each profile gets an execution context when it is first needed. Calls take turns on one stream."""

    def __init__(
        self, file: Path, receipt: Receipt, device: int, allow_host_code: bool, allow_other_device: bool
    ) -> None:
        host_code = receipt.run_settings.get("engine_host_code") == "allowed"
        if host_code and not allow_host_code:
            raise RequestError(
                "The engine is version-compatible, so loading it runs code that it carries."
                " Add allow_host_code=True if you trust it."
            )
        trt = receipt.library("tensorrt", receipt.requirement("tensorrt-cu12"))
        self._gpu = Gpu(receipt.library("cuda.bindings.driver", "cuda-bindings"), device)
        if self._gpu.model != receipt.device and not (receipt.hardware_compatible or allow_other_device):
            raise receipt.other_device(self._gpu.model)
        with self._gpu.current():
            self._runtime = trt.Runtime(_logger(trt))
            self._runtime.engine_host_code_allowed = host_code
            self._engine = engine = self._runtime.deserialize_cuda_engine(file.read_bytes())
        if engine is None:
            plugins = " Load the plug-in libraries that it was built with first." if receipt.has_plugins else ""
            raise RequestError(
                f"TensorRT {trt.__version__} cannot load {file}, which TensorRT {receipt.version} built.{plugins}"
            )
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        for name in names:
            if engine.get_tensor_format(name) != trt.TensorFormat.LINEAR:
                raise RequestError(f"{name!r} has the format {engine.get_tensor_format(name).name}; load needs chw.")
            if engine.get_tensor_location(name) != trt.TensorLocation.DEVICE:
                raise RequestError(f"{name!r} is a shape tensor in host memory, which load does not bind.")
        self._types = {name: _type(trt, engine.get_tensor_dtype(name), receipt) for name in names}
        self._scales = {
            name: np.float32(receipt.run_settings[key])
            for name in names
            if (key := f"int8_scale:{name}") in receipt.run_settings
        }
        self.outputs = [name for name in names if engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT]
        self.inputs = {
            name: np.dtype("float32") if name in self._scales else self._types[name]
            for name in names
            if name not in self.outputs
        }
        self._profiles = [
            {name: _range(engine, name, profile) for name in self.inputs}
            for profile in range(engine.num_optimization_profiles)
        ]
        # Where profiles overlap, only the job's own rule leads to the one that it validated.
        self._nearest = receipt.run_settings.get("profile_choice") == "nearest_opt"
        self._contexts: dict[int, Any] = {}
        self._shapes: dict[str, Shape] = {}
        self._allocator = _allocator(trt, self._gpu, self._shapes)
        self._turn = threading.Lock()

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        shapes = {name: array.shape for name, array in inputs.items()}
        profile = profile_for(self._profiles, shapes, self._nearest)
        inputs = {name: self._quantised(name, array) for name, array in inputs.items()}
        with self._turn, self._gpu.current():
            context = self._context(profile)
            for name, array in inputs.items():
                if not context.set_input_shape(name, array.shape):
                    raise RequestError(f"TensorRT refused the shape {array.shape} for {name!r}.")
                context.set_tensor_address(name, self._gpu.upload(name, array))
            try:
                context.infer_shapes()
            except RuntimeError as error:
                raise RequestError(f"The shapes {shapes} do not fit each other.") from error
            self._shapes.clear()
            if not context.execute_async_v3(self._gpu.stream):
                raise MachineError("TensorRT could not run the engine. Its log on standard error says why.")
            self._gpu.wait()
            return {name: self._output(context, name) for name in self.outputs}

    def _context(self, profile: int) -> Any:
        if profile not in self._contexts:
            context = self._engine.create_execution_context()
            if context is None:
                raise MachineError("TensorRT could not create an execution context. Is the GPU's memory full?")
            if profile != 0 and not context.set_optimization_profile_async(profile, self._gpu.stream):
                raise MachineError(f"TensorRT refused optimisation profile {profile}.")
            for name in self.outputs:
                context.set_output_allocator(name, self._allocator)
            self._contexts[profile] = context
        return self._contexts[profile]

    def _quantised(self, name: str, array: Array) -> Array:
        if name not in self._scales:
            return array
        steps = np.rint(array.astype(np.float64) / self._scales[name])
        return np.asarray(np.clip(steps, -128, 127), dtype=np.int8)

    def _output(self, context: Any, name: str) -> Array:
        array = np.empty(self._shapes.get(name, tuple(context.get_tensor_shape(name))), self._types[name])
        self._gpu.download(name, array)
        return array.astype(np.float32) * self._scales[name] if name in self._scales else array


@functools.cache
def _logger(trt: Any) -> Any:
    """TensorRT keeps the first logger for the life of the process."""
    logger = trt.Logger(trt.Logger.WARNING)
    trt.init_libnvinfer_plugins(logger, "")
    return logger


def _allocator(trt: Any, gpu: Gpu, shapes: dict[str, Shape]) -> Any:
    """TensorRT asks for each output's memory while it runs, since a size may depend on the data."""

    class Allocator(trt.IOutputAllocator):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.IOutputAllocator.__init__(self)

        def reallocate_output(self, name: str, memory: int, size: int, alignment: int) -> int:
            return gpu.buffer(name, size)

        def reallocate_output_async(self, name: str, memory: int, size: int, alignment: int, stream: object) -> int:
            return gpu.buffer(name, size)

        def notify_shape(self, name: str, shape: Any) -> None:
            shapes[name] = tuple(shape)

    return Allocator()


def _type(trt: Any, tensor_type: Any, receipt: Receipt) -> np.dtype[Any]:
    bf16 = tensor_type == trt.DataType.BF16
    found: np.dtype[Any] = np.dtype(
        receipt.library("ml_dtypes", "ml_dtypes").bfloat16 if bf16 else trt.nptype(tensor_type)
    )
    return found


def _range(engine: Any, name: str, profile: int) -> Range:
    declared = tuple(engine.get_tensor_shape(name))
    if all(size >= 0 for size in declared):
        return Range(declared, declared, declared)
    return Range(*(tuple(shape) for shape in engine.get_tensor_profile_shape(name, profile)))
