"""Join.FLATTEN in blocks, as the requests that it comes down to."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from io import RawIOBase

import numpy as np

from unweave.shapes._inside import (
    Dims,
    Inlet,
    MappedInlet,
    MemoryInlet,
    Reader,
    ReaderInlet,
    Region,
    grains,
    temporary_file,
)

from .._call.request import Join, Request
from .._engine.runtime.schedule import Parallel
from . import passes
from .mapped import MappedOutlet
from .outlets import MemoryOutlet, Outlet
from .progress import Progress


def run(
    request: Request, inlets: Sequence[Inlet], outlets: Sequence[Outlet], parallel: Parallel, bar: Progress
) -> None:
    (outlet,), inlets = outlets, [inlet for inlet in inlets if math.prod(inlet.source.shape)]
    if isinstance(outlet, MemoryOutlet | MappedOutlet):  # each input has a view of the target in its own shape
        start = 0
        for inlet in inlets:
            shape, size = inlet.source.shape, math.prod(inlet.source.shape)
            part = outlet.over(outlet.array[start : start + size].reshape(shape))
            copy = dataclasses.replace(request, shape=shape, axes=tuple(range(len(shape))), join=Join.ONE)
            passes.run(copy, [inlet], [part], parallel, bar)
            start += size
        return
    with temporary_file() as file:
        flat = [_flat(inlet, file, parallel, bar) for inlet in inlets]
        passes.run(dataclasses.replace(request, join=Join.CONCAT), flat, outlets, parallel, bar)


def _flat(inlet: Inlet, file: RawIOBase, parallel: Parallel, bar: Progress) -> Inlet:
    """An input with one axis. A row-major walk would cut its chunks, so it first goes to `file`."""
    if len(inlet.source.shape) == 1:
        return inlet
    if isinstance(inlet, MemoryInlet | MappedInlet) and inlet.source.flags.c_contiguous:
        return inlet.over(inlet.source.reshape(-1))
    shape, dtype = inlet.source.shape, inlet.source.dtype
    if not isinstance(inlet, MemoryInlet) and not dtype.hasobject:
        inlet = passes.copied(inlet, [grains.of_file(shape, dtype)], file, parallel, bar)
    return ReaderInlet(Raveled(inlet))


class Raveled(Reader):
    """An input's elements in row-major order."""

    def __init__(self, inlet: Inlet) -> None:
        super().__init__((math.prod(inlet.source.shape),), inlet.source.dtype)
        self._inlet = inlet

    def at(self, index: Dims) -> object:
        return self.read((slice(index[0], index[0] + 1),))[0]

    def read(self, region: Region) -> np.ndarray:
        """`region` has no step."""
        start, stop, _ = region[0].indices(self.shape[0])
        result, filled = np.empty(stop - start, self.dtype), 0
        for box in _boxes(self._inlet.source.shape, start, stop):
            with self._inlet.block(box) as block:
                result[filled : filled + block.size].reshape(block.shape)[...] = block
                filled += block.size
        return result


def _boxes(shape: Dims, start: int, stop: int) -> Iterator[Region]:
    """The elements from `start` to `stop` in row-major order: the end of a row, whole rows, and the start of one."""
    if not shape:
        yield ()
        return
    row_size = math.prod(shape[1:])
    while start < stop:
        row, within = divmod(start, row_size)
        if not within and (rows := (stop - start) // row_size):
            yield (slice(row, row + rows), *(slice(0, size) for size in shape[1:]))
            start += rows * row_size
        else:
            end = min(row_size, within + stop - start)
            yield from ((slice(row, row + 1), *box) for box in _boxes(shape[1:], within, end))
            start += end - within
