"""Stores: arrays that live in files, and can be read and written in blocks."""

from typing import Any

import numpy as np

from .._backed import BackedReader
from .arrays import Array
from .kind import Kind, Target


class Store(BackedReader):
    """An h5py dataset, a Zarr array or, as a target, a file that is mapped for writing."""


class Datasets(Kind):
    """h5py's."""

    can_be_out = True

    def source(self, value: Any, name: str) -> Store:
        if not value:
            raise ValueError(f"{name} is a dataset of a closed HDF5 file; expected the file to be open")
        if value.shape is None:
            raise TypeError(f"{name} is a dataset with a null dataspace, which has no shape; expected an array")
        return Store(value)

    def target(self, value: Any, name: str) -> Store:
        store = self.source(value, name)
        if value.file.mode == "r":
            raise ValueError(f'{name} is read-only; expected a dataset of a file opened with mode "r+" or "a"')
        return store


class ZarrArrays(Kind):
    can_be_out = True

    def source(self, value: Any, name: str) -> Store:
        return Store(value)

    def target(self, value: Any, name: str) -> Store:
        if value.read_only:
            raise ValueError(f'{name} is read-only; expected a Zarr array opened with mode "r+" or "a"')
        return Store(value)


class MappedFiles(Array):
    """`np.memmap`, which is also the type of copies and of private mappings. Those are memory."""

    def target(self, value: Any, name: str) -> Target:
        array = np.asarray(value)
        return Store(array) if value.mode in ("r+", "w+") and array.flags.writeable else array
