"""Read addresses, shapes and strides straight from NumPy's array headers, whose layout is part of its C ABI.

In Python, `array.ctypes.data` alone takes a microsecond: as long as copying 40 kB, for each of thousands of pieces.
"""

import ctypes
import functools
import operator
from dataclasses import dataclass

import numpy as np
from numba import types
from numpy.lib.array_utils import byte_bounds

from ..codegen import jit
from ..codegen.pointers import record, viewer, words_at

HEADER = np.dtype(
    [
        (name, np.intc if name in ("ndim", "flags") else np.intp)
        for name in ["data", "ndim", "shape", "strides", "base", "dtype", "flags"]
    ],
    align=True,
)
PIECE = record("address start length low high")
header_at, piece_at, PIECE_BYTES = viewer(HEADER), viewer(PIECE), PIECE.itemsize
HEADER_OFFSET, ITEMS_OFFSET = object.__basicsize__, tuple.__basicsize__
C_CONTIGUOUS, WRITEABLE = 0x1, 0x400
# The ways in which an array can differ from the first.
DTYPE_OBJECT, LENGTH, STRIDES, NOT_CONTIGUOUS, OTHER = 1, 2, 4, 8, 16

_word_at = ctypes.c_ssize_t.from_address


def address(array: np.ndarray) -> int:
    return _word_at(id(array) + HEADER_OFFSET).value


@dataclass(slots=True)
class Survey:
    """What a list of arrays has in common."""

    arrays: tuple[np.ndarray, ...]
    table: np.ndarray  # a PIECE for each: `start` and `length` place it on the axis, `low` and `high` bound its memory
    uniform: bool  # one dtype, shape and layout, and all or none writable
    ragged: bool  # the same but for their lengths on the axis, and all C-contiguous

    @property
    def samples(self) -> tuple[np.ndarray, ...]:
        """Whatever these have, all have."""
        return self.arrays[:1] if self.uniform else self.arrays

    @property
    def length(self) -> int:
        """The sum of the lengths."""
        _, start, length, _, _ = self.table.item(-1)
        return start + length

    def near(self, other: np.ndarray) -> list[int]:
        """The numbers of the arrays whose bounds meet those of `other`."""
        *_, low, high = survey((other,)).table.item()
        return ((self.table["low"] < high) & (self.table["high"] > low)).nonzero()[0].tolist()


def survey(arrays: tuple[np.ndarray, ...], axis: int = -1) -> Survey:
    """Compare one or more ndarrays in a few nanoseconds each. Without an `axis`, each has length 1."""
    table, dtype = np.empty(len(arrays), PIECE), arrays[0].dtype
    if not jit.ENABLED:
        table["low"], table["high"] = zip(*map(byte_bounds, arrays))
        return Survey(arrays, table, False, False)
    scan = _scanner().call
    differences = scan(id(arrays) + ITEMS_OFFSET, len(arrays), axis, dtype.itemsize, address(table))
    if differences & DTYPE_OBJECT and any(other != dtype for other in map(operator.attrgetter("dtype"), arrays)):
        table["low"], table["high"] = zip(*map(byte_bounds, arrays))  # the scan took the first's itemsize for all
        differences |= OTHER
    uniform = not differences & (LENGTH | STRIDES | OTHER)
    return Survey(arrays, table, uniform, not uniform and not differences & (NOT_CONTIGUOUS | OTHER))


def _scan(items: int, count: int, axis: int, itemsize: int, table: int) -> int:
    first = header_at(words_at(items)[0] + HEADER_OFFSET)
    differences = start = 0
    for index in range(count):
        header, piece = header_at(words_at(items)[index] + HEADER_OFFSET), piece_at(table + index * PIECE_BYTES)
        differences |= DTYPE_OBJECT * (header.dtype != first.dtype) | NOT_CONTIGUOUS * (not header.flags & C_CONTIGUOUS)
        differences |= OTHER * (header.ndim != first.ndim or (header.flags ^ first.flags) & WRITEABLE != 0)
        piece.address, piece.start, piece.length = header.data, start, 1
        low, high, empty = header.data, header.data + itemsize, itemsize == 0
        for dim in range(header.ndim):
            size, stride = words_at(header.shape)[dim], words_at(header.strides)[dim]
            low, high, empty = low + min(0, (size - 1) * stride), high + max(0, (size - 1) * stride), empty or not size
            if dim == axis:
                piece.length = size
            if dim < first.ndim:
                differences |= (LENGTH if dim == axis else OTHER) * (size != words_at(first.shape)[dim])
                differences |= STRIDES * (size > 1 and stride != words_at(first.strides)[dim])
        piece.low, piece.high = (0, 0) if empty else (low, high)
        start += piece.length
    return differences


@functools.cache
def _scanner() -> jit.Kernel:
    return jit.njit_once(_scan, types.intp(*[types.intp] * 5), nogil=False)  # other threads may reshape the arrays
