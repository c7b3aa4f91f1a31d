"""Readers of something that can be sliced, and the way back from a reader to that thing."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _lossless
from ._checks import Dims
from ._reader import Reader, checked_position, checked_ranges, unwrapped
from ._window import Region, forwards, turned


class BackedReader(Reader[Any]):
    """Reads `array` by slicing it. `dtype` is that of its blocks, if it declares another."""

    def __init__(self, array: Any, dtype: DTypeLike | None = None) -> None:
        super().__init__(array.shape, array.dtype if dtype is None else dtype)
        self._array = array

    def at(self, index: Dims) -> Any:
        self._check_readable()
        return self._array[checked_position(index, self.shape)]

    def read(self, region: Region) -> np.ndarray:
        self._check_readable()
        ranges = checked_ranges(region, self.shape)
        if not all(ranges):
            return np.empty([len(indices) for indices in ranges], self.dtype)
        block = self._array[(*forwards(ranges), ...)]
        return turned(_lossless.block(block, self.dtype, f"a block of the {type(self._array).__name__}"), ranges)

    def _check_readable(self) -> None:
        """Raise if the array may no longer be touched."""

    def _shares_its_blocks(self) -> bool:
        return isinstance(self._array, np.ndarray)


def backing(reader: Reader) -> Any:
    """The array, dataset or proxy beneath a reader and its views, or None."""
    base, _ = unwrapped(reader)
    return base._array if isinstance(base, BackedReader) else None


def in_memory(reader: Reader) -> np.ndarray | Reader:
    """A view of the reader's memory or mapped file, if it has one and reads it unchanged. Else the reader."""
    base, window = unwrapped(reader)
    if isinstance(base, BackedReader) and type(base).read is BackedReader.read and isinstance(base._array, np.ndarray):
        base._check_readable()
        array = np.asarray(base._array)
        return array if base is reader else window.of(array)
    return reader
