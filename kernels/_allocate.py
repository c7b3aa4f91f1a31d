"""Allocate results so that the movers can write whole cache lines. NumPy does it, since it asks for huge pages."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from unweave.shapes._checks import Dims

from ._engine.plan.recipes import LINE
from ._engine.runtime.headers import address

ALIGNED_FROM = 32 << 10  # aligning takes a microsecond
PADDED_FROM = 1 << 10
ALONE_FROM = 32 << 20  # pieces this large are freed one by one
# glibc's malloc reuses blocks under 32 MiB, up to two of them. Larger ones come as fresh pages each time, and zeroing
# those takes twice as long as the move.
REUSED_BYTES = (32 << 20) - (64 << 10)


def array(shape: Dims, dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    if size < ALIGNED_FROM or dtype.hasobject:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, *_aligned(size))


def equal_pieces(count: int, shape: Dims, dtype: np.dtype) -> np.ndarray | tuple[np.ndarray, ...]:
    """One array whose first axis counts the pieces, or an array for each."""
    size = math.prod(shape) * dtype.itemsize
    if size >= ALONE_FROM:
        return tuple(array(shape, dtype) for _ in range(count))
    if count * size < ALIGNED_FROM or dtype.hasobject:
        return np.empty((count, *shape), dtype)
    strides = stack_strides(shape, dtype.itemsize)
    if size >= ALIGNED_FROM and count > (most := REUSED_BYTES // strides[0]) > 0 and count * size < 2 * REUSED_BYTES:
        return (*equal_pieces(most, shape, dtype), *equal_pieces(count - most, shape, dtype))
    return np.ndarray((count, *shape), dtype, *_aligned(count * strides[0]), strides)


def each(stack: Any) -> tuple:
    """The pieces of a stack, as views."""
    if isinstance(stack, np.ndarray) and stack.ndim == 1:  # iterating would give scalars
        return tuple(stack[index, ...] for index in range(len(stack)))
    # Without a limit, iteration ends by raising an IndexError, which takes half a microsecond.
    return tuple(itertools.islice(stack, len(stack)))


def ragged_pieces(shapes: list[Dims], dtype: np.dtype) -> tuple[np.ndarray, ...]:
    sizes = [math.prod(shape) * dtype.itemsize for shape in shapes]
    shared = [0 if dtype.hasobject or size >= ALONE_FROM else _pitch(size) for size in sizes]
    memory, start = _aligned(sum(shared))
    return tuple(
        np.ndarray(shape, dtype, memory, offset) if size else array(shape, dtype)
        for shape, size, offset in zip(shapes, shared, itertools.accumulate(shared, initial=start))
    )


@functools.lru_cache(maxsize=256)
def stack_strides(shape: Dims, itemsize: int) -> Dims:
    size, *strides = (itemsize * math.prod(shape[dim:]) for dim in range(len(shape) + 1))
    return _pitch(size) if size >= PADDED_FROM else size, *strides


def _pitch(size: int) -> int:
    """An odd number of lines, so that pieces fall into different sets of the cache."""
    return (-(-size // LINE) | 1) * LINE


def _aligned(size: int) -> tuple[np.ndarray, int]:
    """A buffer, and the offset in it of `size` bytes that start on a line."""
    memory = np.empty(size + LINE, np.uint8)
    return memory, -address(memory) % LINE
