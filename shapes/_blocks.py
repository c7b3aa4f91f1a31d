"""Take a reader's data: all at once where it is in memory already, otherwise in blocks of bounded size."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _reader
from ._backed import backing
from ._backed import in_memory as in_memory
from ._checks import Dims
from ._reader import Reader, checked_read
from ._window import Region, Window

BLOCK_BYTES = 1 << 19


def unwrapped(reader: Reader) -> tuple[Reader, Any, Dims]:
    """The reader beneath any permutations, the array that it wraps if any, and the order in which its axes appear."""
    base, window = _reader.unwrapped(reader)
    axes = tuple(axis for axis in window.axes if axis is not None)
    if len(axes) == len(base.shape) and window == Window.whole(base.shape).permuted(axes):
        return base, backing(base), axes
    return reader, None, tuple(range(len(reader.shape)))


def tiling(shape: Dims, itemsize: int, budget: int, grain: Dims | None = None) -> Iterator[Region]:
    """Cover `shape` in row-major order with regions of at most `budget` bytes, but of whole `grain`s."""
    if 0 in shape:
        return
    steps = [min(pair) for pair in zip(grain or (1,) * len(shape), shape)]
    for axis in reversed(range(len(shape))):
        steps[axis] = min(shape[axis], steps[axis] * max(1, budget // (math.prod(steps) * max(1, itemsize))))
        if steps[axis] < shape[axis]:
            break
    for corner in itertools.product(*(range(0, size, step) for size, step in zip(shape, steps))):
        yield tuple(slice(start, min(start + step, size)) for start, step, size in zip(corner, steps, shape))


def regions(reader: Reader) -> Iterator[Region]:
    """Cover a reader in the order of its storage, so that each compressed chunk is decoded once."""
    inner, _, axes = unwrapped(reader)
    for region in tiling(inner.shape, inner.dtype.itemsize, BLOCK_BYTES, chunks(reader)):
        yield tuple(region[axis] for axis in axes)


def chunks(reader: Reader) -> Dims | None:
    """The shape of a chunk of the h5py or zarr array beneath a reader."""
    shape = getattr(unwrapped(reader)[1], "chunks", None)
    return shape if isinstance(shape, tuple) and all(isinstance(size, int) for size in shape) else None


def view(array: Any, *index: Any) -> np.ndarray:
    """`array[index]`, but never a scalar."""
    return array[(*index, ...)]


def read(source: np.ndarray | Reader, region: Region) -> np.ndarray:
    return view(source, *region) if isinstance(source, np.ndarray) else checked_read(source, region)
