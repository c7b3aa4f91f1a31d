"""The temporary file between two passes: the first writes blocks of one shape, and the second reads another."""

import contextlib
import tempfile
from collections.abc import Iterator
from io import RawIOBase
from typing import NamedTuple

import numpy as np

from . import _planner, _runs
from ._checks import Dims
from ._planner import Access, Grain, Wish
from ._reader import Reader, checked_position, checked_ranges
from ._window import Region, view

DIRECT_RUN_BYTES = 256 << 10  # shorter runs are cheaper to read together and then copy apart


@contextlib.contextmanager
def temporary_file() -> Iterator[RawIOBase]:
    """It has no name, so that even a killed process leaves nothing."""
    with tempfile.TemporaryFile(buffering=0) as file:
        yield file


class Passes(NamedTuple):
    first: _planner.Blocks
    order: Dims  # of the axes in the file

    @classmethod
    def of(cls, source: Grain, targets: list[Grain], itemsize: int) -> "Passes":
        """The axes that the second pass cuts finest go outermost, so that it reads long runs of the first's blocks."""
        shape, order = source.shape, source.order()
        first = _planner.plan(shape, [source, grain(shape, order, itemsize)], itemsize)
        second = _planner.plan(shape, [*targets, grain(shape, order, itemsize)], itemsize)
        return cls(first, tuple(sorted(order, key=lambda axis: min(1, second.steps[axis] / first.steps[axis]))))


def grain(shape: Dims, order: Dims, itemsize: int) -> Grain:
    """Every block of one pass meets many of the other, so both want theirs large."""
    return Grain(Wish(Access.CHUNKS, order, _planner.BUDGET_BYTES // 3 // max(1, itemsize)), shape)


class Spill(Reader):
    """A tensor whose blocks lie in `file` one after another, as they were written. Several may share a file."""

    def __init__(self, file: RawIOBase, shape: Dims, dtype: np.dtype) -> None:
        super().__init__(shape, dtype)
        self._file = file
        self._offsets: list[int] = []
        self._bounds = np.empty((0, len(shape), 2), np.intp)

    def write(self, region: Region, block: np.ndarray) -> None:
        offset = self._file.seek(0, 2)
        try:
            _runs.write(self._file, offset, _runs.row_major_strides(block.shape, block.itemsize), block)
        except OSError as error:
            where = f"a temporary file in {tempfile.gettempdir()}; set TMPDIR to a folder with room for the input"
            raise OSError(error.errno, f"{error.strerror}, while writing {where}") from None
        self._offsets.append(offset)
        bounds = np.array([(part.start, part.stop) for part in region], np.intp).reshape(1, -1, 2)
        self._bounds = np.concatenate([self._bounds, bounds])

    def at(self, index: Dims) -> object:
        return self.read(tuple(slice(i, i + 1) for i in checked_position(index, self.shape))).flat[0]

    def read(self, region: Region) -> np.ndarray:
        """`region` has no steps."""
        ranges = checked_ranges(region, self.shape)
        result = np.empty([len(indices) for indices in ranges], self.dtype)
        corner = np.array([indices.start for indices in ranges], np.intp)
        starts = np.maximum(self._bounds[..., 0], corner)
        stops = np.minimum(self._bounds[..., 1], corner + result.shape)
        for number in np.flatnonzero((starts < stops).all(axis=1)):
            low, high = self._bounds[number].T
            strides = _runs.row_major_strides(tuple((high - low).tolist()), self.dtype.itemsize)
            offset = self._offsets[number] + int((starts[number] - low) @ strides)
            part = view(result, map(slice, starts[number] - corner, stops[number] - corner))
            if _runs.contiguous_part(part.shape, part.strides, part.itemsize)[1] >= DIRECT_RUN_BYTES:
                _runs.read(self._file, offset, strides, part)
            else:
                _runs.read(self._file, offset, strides, whole := np.empty(part.shape, self.dtype))
                part[...] = whole
        return result
