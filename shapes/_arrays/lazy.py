"""Dask arrays."""

from typing import Any, NoReturn

import numpy as np

from .._backed import BackedReader
from .kind import Kind


class Lazy(Kind):
    def source(self, value: Any, name: str) -> Any:
        return value

    def sliceable(self, value: Any, name: str) -> NoReturn:
        raise refusal(name)

    def target(self, value: Any, name: str) -> NoReturn:
        raise TypeError(f"{name} is a Dask array, which cannot be written; use dask.array.store")


def refusal(name: str) -> TypeError:
    return TypeError(f"{name} is a Dask array, which cannot stay lazy here; call .compute() on it first")


def reader(array: Any) -> np.ndarray | BackedReader:
    """For a Dask array inside another kind, whose results are not lazy. Blocks of unknown size cannot be asked for."""
    return array.compute() if np.isnan(array.size) else BackedReader(_Computed(array))


class _Computed:
    """A Dask array that computes what is sliced from it."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, array.chunks

    def __getitem__(self, index: tuple) -> np.ndarray:
        return self.array[index].compute()
