"""Turns what users hold into arrays, and those into the files that the command reads."""

import itertools
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import RequestError

Array = NDArray[Any]

_MOST_SAMPLES = 100_000


def to_array(value: Any, subject: str) -> Array:
    """An array, a CPU tensor, a number, a text, or a list of those."""
    try:
        if hasattr(value, "detach"):
            value = value.detach()
            # numpy has no bf16, and fp32 holds every value of it.
            value = value.float() if str(value.dtype) == "torch.bfloat16" else value
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{subject} is no array: {error}") from error
    if array.dtype.hasobject:
        raise TypeError(f"{subject} holds Python objects. Give an array of numbers or of text, or leave it out.")
    return array


def write_npz(arrays: object, file: Path, subject: str) -> None:
    """Unlike `numpy.savez`, this takes any name, such as `file`."""
    if not isinstance(arrays, Mapping):
        raise TypeError(f"{subject} is a {type(arrays).__name__}. Give a dict of arrays, by the model's input names.")
    with zipfile.ZipFile(file, "w") as archive:
        for name, value in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, to_array(value, f"{subject}[{name!r}]"))


def write_samples(samples: Iterable[object], folder: Path, subject: str) -> Path:
    """Writes one sample at a time, so that a generator needs no more memory than its largest."""
    folder.mkdir()
    for index, sample in enumerate(itertools.islice(samples, _MOST_SAMPLES + 1)):
        if index == _MOST_SAMPLES:
            raise RequestError(f"{subject} has more than {_MOST_SAMPLES:,} samples. Give fewer.")
        write_npz(sample, folder / f"{index}.npz", f"{subject}[{index}]")
    if not any(folder.iterdir()):
        raise RequestError(f"{subject} has no sample. A generator can be read only once.")
    return folder
