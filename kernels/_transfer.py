"""Hand sources to the engine: an array in one move, a reader block by block."""

import bisect
import functools
import itertools
from collections.abc import Iterator

import numpy as np

from unweave.shapes import PermutedReader, Reader, _blocks
from unweave.shapes._checks import Dims
from unweave.shapes._reader import Region

from ._engine import moves
from ._engine.conversion import Conversion
from ._engine.moves import Parallel
from ._engine.runtime.headers import Survey, survey
from ._inputs import Source


def permuted(source: Source, axes: Dims) -> Source:
    return source.transpose(axes) if isinstance(source, np.ndarray) else PermutedReader(source, axes)


def axis_first(source: Source, axis: int) -> Source:
    return permuted(source, axis_first_order(len(source.shape), axis))


@functools.cache
def axis_first_order(rank: int, axis: int) -> Dims:
    return axis, *range(axis), *range(axis + 1, rank)


def copy(
    source: Source, target: np.ndarray, parallel: Parallel, conversion: Conversion | None = None, axis: int = 0
) -> None:
    """Fill `target`, which has the shape of `source`. The conversion's scales go along `axis`."""
    if isinstance(source, np.ndarray):
        moves.copy(source, target, parallel, conversion, axis)
        return
    for region in _blocks.regions(source):
        block = _blocks.read(source, region)
        moves.copy(block, _blocks.view(target, *region), parallel, conversion and conversion.of(region[axis]), axis)


def unpack(
    source: Source,
    axis: int,
    pieces: Survey,
    parallel: Parallel,
    conversion: Conversion | None,
    indices: np.ndarray | None,
) -> None:
    if isinstance(source, np.ndarray):
        moves.scatter(source, axis, pieces, parallel, conversion, indices)
        return
    indices = np.arange(len(pieces.arrays)) if indices is None else indices
    for region, chosen, within in narrowed(_blocks.regions(source), axis, indices):
        parts = survey(
            tuple(_blocks.view(pieces.arrays[index], *region[:axis], *region[axis + 1 :]) for index in chosen)
        )
        moves.scatter(_blocks.read(source, region), axis, parts, parallel, conversion and conversion.of(chosen), within)


def narrowed(
    regions: Iterator[Region], axis: int, indices: np.ndarray
) -> Iterator[tuple[Region, np.ndarray, np.ndarray | None]]:
    """Each region that holds some of `indices`, cut down to them, with their numbers and places (None if in a row)."""
    order = np.argsort(indices, kind="stable")
    ascending = indices[order]
    for region in regions:
        start, stop = np.searchsorted(ascending, (region[axis].start, region[axis].stop))
        if start < stop:
            wanted = ascending[start:stop]
            span = slice(int(wanted[0]), int(wanted[-1]) + 1)
            within = None if (np.diff(wanted) == 1).all() else wanted - wanted[0]
            yield (*region[:axis], span, *region[axis + 1 :]), order[start:stop], within


def split(source: Source, axis: int, pieces: Survey, parallel: Parallel) -> None:
    if isinstance(source, np.ndarray):
        moves.scatter(source, axis, pieces, parallel)
        return
    starts = list(itertools.accumulate((piece.shape[axis] for piece in pieces.arrays), initial=0))
    for region in _blocks.regions(source):
        low, high = region[axis].start, region[axis].stop
        parts = []
        for index in range(bisect.bisect_right(starts, low) - 1, bisect.bisect_left(starts, high)):
            within = slice(max(0, low - starts[index]), high - starts[index])
            parts.append(pieces.arrays[index][(*region[:axis], within, *region[axis + 1 :])])
        moves.scatter(_blocks.read(source, region), axis, survey(tuple(parts), axis), parallel)


def window(source: Source, axis: int, start: int, stop: int) -> Source:
    """`source[start:stop]` along `axis`, with nothing read yet."""
    if isinstance(source, np.ndarray):
        return source[(*[slice(None)] * axis, slice(start, stop))]
    return source if stop - start == source.shape[axis] else _Window(source, axis, start, stop)


class _Window(Reader):
    def __init__(self, reader: Reader, axis: int, start: int, stop: int) -> None:
        super().__init__((*reader.shape[:axis], stop - start, *reader.shape[axis + 1 :]), reader.dtype)
        self.reader, self.shifts = reader, [start * (dim == axis) for dim in range(len(reader.shape))]

    def at(self, index: Dims) -> object:
        return self.reader.at(tuple(i + shift for i, shift in zip(index, self.shifts)))

    def read(self, region: Region) -> np.ndarray:
        return self.reader.read(tuple(slice(r.start + shift, r.stop + shift) for r, shift in zip(region, self.shifts)))
