"""Turn what callers pass into sources for the engine, without copying it."""

from typing import Any

import numpy as np

from unweave.shapes import ArrayReader, Reader, _blocks
from unweave.shapes._blocks import unwrapped
from unweave.shapes._checks import is_a, refuse_masked_or_lazy

from . import _torch

Source = np.ndarray | Reader


def as_source(x: Any, name: str = "x") -> Source:
    """An array if the data is in memory, else a reader."""
    if type(x) is np.ndarray:
        return x
    refuse_masked_or_lazy(x, name)
    if isinstance(x, Reader):
        return _blocks.in_memory(x)
    if _torch.is_tensor(x):
        return _torch.as_source(x, name)
    return ArrayReader(x) if is_a(x, "h5py", "Dataset") else np.asarray(x)


def as_sequence(items: Any, name: str) -> tuple:
    if type(items) not in (list, tuple):
        refuse_masked_or_lazy(items, name)
    try:
        iterator = iter(items)
    except TypeError:
        raise TypeError(f"{name} is of type {type(items).__name__}; expected a sequence of arrays") from None
    return tuple(iterator)


def all_arrays(items: tuple) -> bool:
    return set(map(type, items)) == {np.ndarray}


def memory_of(source: Source) -> np.ndarray:
    """The memory that reading `source` is known to touch."""
    array = source if isinstance(source, np.ndarray) else unwrapped(source)[1]
    return array if isinstance(array, np.ndarray) else np.empty(0)


def is_lazy(x: Any) -> bool:
    return type(x) is not np.ndarray and is_a(x, "dask.array", "Array")
