"""An input, as work in blocks sees it: it has a grain, and lends one block at a time.

A block is `alone` unless those of other inputs are held with it.
"""

import contextlib
import functools
import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.array_utils import byte_bounds

from . import _grains, _planner, _spill
from ._backed import BackedReader, backing
from ._mappings import Mapping, Mappings
from ._planner import Grain
from ._reader import Reader, checked_read, sliced, unwrapped
from ._window import Region, view


class MemoryInlet:
    def __init__(self, source: np.ndarray) -> None:
        self.source = source

    def grain(self) -> Grain:
        return _grains.of_array(self.source)

    def over(self, part: np.ndarray) -> "MemoryInlet":
        return MemoryInlet(part)

    def narrowed(self, region: Region) -> "MemoryInlet":
        return self.over(view(self.source, region))

    def parts(self) -> Iterator[Region]:
        """Regions in which all of it can be read with little memory."""
        yield tuple(slice(0, size) for size in self.source.shape)

    @contextlib.contextmanager
    def block(self, region: Region, alone: bool = True) -> Iterator[np.ndarray]:
        yield view(self.source, region)


class MappedInlet:
    """A mapped file, which must not pile up in the process's resident memory."""

    def __init__(self, source: np.ndarray, mapping: Mapping) -> None:
        self.source, self.mapping = source, mapping

    def grain(self) -> Grain:
        return _grains.of_array(self.source, is_file=True)

    def over(self, part: np.ndarray) -> "MappedInlet":
        return MappedInlet(part, self.mapping)

    def narrowed(self, region: Region) -> "MappedInlet":
        return self.over(view(self.source, region))

    def parts(self) -> Iterator[Region]:
        return _planner.slabs(self.source.shape, self.source.strides, _planner.BUDGET_BYTES // 4)

    @contextlib.contextmanager
    def block(self, region: Region, alone: bool = True) -> Iterator[np.ndarray]:
        inside = self.narrowed(region)
        low, high = byte_bounds(inside.source)
        # Each of many mappings would keep megabytes around its block resident.
        if alone and high - low <= max(2 * inside.source.nbytes, _planner.BUDGET_BYTES // 2):
            yield inside.source
            self.mapping.drop(inside.source)
            return
        collected = np.empty_like(inside.source)
        for part in inside.parts():
            collected[part] = inside.source[part]
            self.mapping.drop(inside.source[part])
        yield collected


class ReaderInlet:
    def __init__(self, source: Reader, mapping: Mapping | None = None) -> None:
        self.source, self.mapping = source, mapping  # a subclass may read a mapped file in a way of its own

    def grain(self) -> Grain:
        return self._grain

    @functools.cached_property
    def _grain(self) -> Grain:
        base, window = unwrapped(self.source)
        if isinstance(base, _spill.Spill):
            return _spill.grain(tuple(map(len, window.ranges)), tuple(range(base.ndim)), base.dtype.itemsize).seen_as(
                window.axes
            )
        return _grains.of_reader(self.source)

    def narrowed(self, region: Region) -> "ReaderInlet":
        return ReaderInlet(sliced(self.source, region), self.mapping)

    def parts(self) -> Iterator[Region]:
        shape, itemsize = self.source.shape, self.source.dtype.itemsize
        if math.prod(shape) * itemsize <= self.small_bytes():
            return iter(_planner.one_block(shape))
        return iter(_planner.plan(shape, [self.grain()], itemsize))

    def _is_fresh(self) -> bool:
        base, _ = unwrapped(self.source)
        return isinstance(base, _spill.Spill) or type(base).read in (Reader.read, BackedReader.read)

    def small_bytes(self) -> int:
        """So much is read as one block with no plan, which would take longer than the reading."""
        small = _grains.LIBRARY_CALL_BYTES if _grains.is_library(backing(self.source)) else _grains.READER_RUN_BYTES
        return min(small, _planner.BUDGET_BYTES)

    @contextlib.contextmanager
    def block(self, region: Region, alone: bool = True) -> Iterator[np.ndarray]:
        block = checked_read(self.source, region)
        # A subclass may return a buffer that its next read, for another input, fills again.
        yield block if alone or self._is_fresh() else block.copy("K")
        if self.mapping:
            self.mapping.drop(backing(self.source))


Inlet = MemoryInlet | MappedInlet | ReaderInlet


def inlet(source: np.ndarray | Reader, mappings: Mappings) -> Inlet:
    array = source if isinstance(source, np.ndarray) else backing(source)
    mapping = mappings.of(array) if isinstance(array, np.ndarray) else None
    if isinstance(source, Reader):
        return ReaderInlet(source, mapping)
    return MappedInlet(source, mapping) if mapping and mapping.is_shared else MemoryInlet(source)
