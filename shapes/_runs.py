"""Read and write a box of a strided array in a file, with a call to the system for each contiguous run."""

import ctypes
import errno
import itertools
import math
import os
import sys
from collections.abc import Iterator
from io import RawIOBase

import numpy as np

from ._checks import Dims
from ._mappings import libc
from ._window import Region, view


def write(file: RawIOBase, offset: int, strides: Dims, block: np.ndarray) -> None:
    """Write `block` where an array with `strides` that starts at `offset` has its elements."""
    for position, run in _runs(offset, strides, block):
        file.seek(position)
        while run:
            run = run[file.write(run) :]


def read(file: RawIOBase, offset: int, strides: Dims, block: np.ndarray) -> None:
    """The mirror of `write`."""
    for position, run in _runs(offset, strides, block):
        file.seek(position)
        while run:
            if not (count := file.readinto(run)):
                raise EOFError(f"the file ends at byte {file.tell()}; expected {len(run)} more")
            run = run[count:]


def reserve(file: RawIOBase, offset: int, count: int) -> None:
    """Ask for disk space in one piece, which makes the writes a fifth quicker and a full disk show before the first."""
    if sys.platform == "linux" and count:
        # `os.posix_fallocate` would write to every block on a file system that cannot do this.
        failed = libc().fallocate(file.fileno(), 0, ctypes.c_int64(offset), ctypes.c_int64(count))
        if failed and (number := ctypes.get_errno()) in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(number, os.strerror(number))


def row_major_strides(shape: Dims, itemsize: int) -> Dims:
    strides = []
    for size in reversed(shape):
        strides.append(itemsize)
        itemsize *= size
    return tuple(reversed(strides))


def offset_of(region: Region, strides: Dims) -> int:
    return sum(part.start * stride for part, stride in zip(region, strides))


def contiguous_part(shape: Dims, strides: Dims, itemsize: int) -> tuple[int, int]:
    """How many leading axes lie outside a run, and the bytes in a run."""
    outer, run_bytes = len(shape), itemsize
    while outer and (strides[outer - 1] == run_bytes or shape[outer - 1] == 1):
        outer -= 1
        run_bytes *= shape[outer]
    return outer, run_bytes


def _runs(offset: int, strides: Dims, block: np.ndarray) -> Iterator[tuple[int, memoryview]]:
    """The place in the file, and the memory, of each stretch that is contiguous in both."""
    if not block.nbytes:
        return
    outer = max(contiguous_part(block.shape, side, block.itemsize)[0] for side in (strides, block.strides))
    if block.flags.c_contiguous:  # slicing one memoryview is several times quicker
        data, length = _bytes(block), block.nbytes // math.prod(block.shape[:outer])
        memories = (data[start : start + length] for start in range(0, len(data), length))
    else:
        memories = (_bytes(view(block, index)) for index in np.ndindex(block.shape[:outer]))
    steps = ([index * stride for index in range(size)] for size, stride in zip(block.shape[:outer], strides))
    yield from zip((offset + sum(parts) for parts in itertools.product(*steps)), memories)


def _bytes(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
