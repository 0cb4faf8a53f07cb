"""Spells keywords as a command line, and writes the files that it names."""

import difflib
import numbers
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _command
from ._arrays import write_npz, write_samples
from ._errors import RequestError

_SAMPLES = {"data_set", "hold_out", "calibration_data"}
_TENSORS = {"load_inputs", "load_ref_outputs"}
_GROUPS = {"profile", "ref_pair"}
_LARGEST_PROTOBUF = 2**31 - 1


class Arguments:
    """The keywords of one command. What is no file yet becomes one in `folder`."""

    def __init__(self, command: str, folder: Path) -> None:
        self._command = command
        self._flags = _command.flags(command)
        self._folder = folder

    def spell(self, keywords: Mapping[str, object]) -> list[str]:
        """A misspelt keyword is refused before any sample is read."""
        for key in keywords:
            if key not in self._flags:
                close = difflib.get_close_matches(key.lower(), self._flags, n=1)
                advice = f"Did you mean '{close[0]}'?" if close else f"See routetuner {self._command} --help."
                raise TypeError(f"{self._command}() has no keyword '{key}'. {advice}")
        return [word for key, value in keywords.items() if value is not None for word in self._words(key, value)]

    def _words(self, key: str, value: Any) -> list[str]:
        flag = self._flags[key]
        if isinstance(value, bool | np.bool_):
            if flag.type != "bool" and not flag.value_optional:
                raise TypeError(f"{key} takes a value ({flag.label}), not {value}.")
            return [flag.name] if value else []
        if flag.type == "bool":
            raise TypeError(f"{key} takes True or False, not {value!r}.")
        if key in _GROUPS:
            if not isinstance(value, list | tuple) or not all(isinstance(group, Mapping) for group in value):
                raise TypeError(f"{key} takes a list, with a dict of keywords for each.")
            return [word for n, group in enumerate(value) for word in (f"{flag.name}={n}", *self.spell(group))]
        return [f"{flag.name}={text}" for text in self._values(key, value)]

    def _values(self, key: str, value: Any) -> list[str]:
        flag = self._flags[key]
        if isinstance(value, str | os.PathLike | numbers.Real):
            return [_text(value)]
        if key == "onnx":
            return [str(self._model(value))]
        if isinstance(value, Mapping) and (key in _SAMPLES or key in _TENSORS and not _names_files(value)):
            file = self._new_path(f"{key}.npz")
            write_npz(value, file, key)
            return [str(file)]
        if key in _SAMPLES and isinstance(value, Iterable):
            return [str(write_samples(value, self._new_path(key), key))]
        if isinstance(value, Mapping) and flag.repeatable:
            return [_item(key, flag.label, name, each) for name, each in value.items()]
        if isinstance(value, list | tuple) and flag.repeatable:
            return [text for each in value for text in self._values(key, each)]
        raise TypeError(f"{key} takes {flag.label}, not a {type(value).__name__}.")

    def _model(self, model: Any) -> Path:
        if not hasattr(model, "opset_import"):
            raise TypeError(f"The model is a {type(model).__name__}. Give an ONNX file's path or an onnx.ModelProto.")
        if sum(weights.ByteSize() for weights in model.graph.initializer) > _LARGEST_PROTOBUF:
            raise RequestError("The model is over 2 GiB. Save it with external data, and give its path.")
        file = self._new_path("model.onnx")
        file.write_bytes(model.SerializeToString())
        return file

    def _new_path(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder), name)


def _names_files(tensors: Mapping[str, object]) -> bool:
    return all(isinstance(each, str | os.PathLike) for each in tensors.values())


def _item(key: str, label: str, name: str, value: Any) -> str:
    if label == "SHAPES":
        if not isinstance(value, Iterable):
            raise TypeError(f"{key}[{name!r}] is {value!r}. Give a shape, such as (1, 3, 224, 224).")
        return f"'{name}':{value if isinstance(value, str) else 'x'.join(map(str, value)) or 'scalar'}"
    if key in _TENSORS:
        return f"'{name}':{_text(value)}"
    return f"{name}{'=' if '=' in label else ':'}{_text(value)}"


def _text(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
