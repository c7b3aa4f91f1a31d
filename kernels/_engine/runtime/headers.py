"""Read tuples and array headers straight from memory, after a check that they are laid out as we expect.

In Python, `array.ctypes.data` alone takes a microsecond: as long as copying 40 kB, for each of thousands of pieces.
"""

import ctypes
import platform
import struct
from typing import Any

import numpy as np

from ..codegen import jit
from ..codegen.pointers import WORD, viewer, words_at

HEADER = np.dtype(
    [
        (name, np.intc if name in ("ndim", "flags") else np.intp)
        for name in ["data", "ndim", "shape", "strides", "base", "dtype", "flags"]
    ],
    align=True,
)
header_at = viewer(HEADER)
# Bytes into an object.
TYPE_OFFSET, HEADER_OFFSET = object.__basicsize__ - WORD, object.__basicsize__
LENGTH_OFFSET, ITEMS_OFFSET = object.__basicsize__, tuple.__basicsize__
KIND_OFFSET = object.__basicsize__ + WORD  # in a dtype, of eight bytes: kind, letter, byte order, one unused, number
ITEMSIZE_OFFSET = KIND_OFFSET + 16
C_CONTIGUOUS, WRITEABLE = 0x1, 0x400

_word_at = ctypes.c_ssize_t.from_address


def address(array: np.ndarray) -> int:
    return _word_at(id(array) + HEADER_OFFSET).value if jit.ENABLED else array.ctypes.data


@jit.helper
def length_of(items: int) -> int:
    """Of the tuple at that address."""
    return words_at(items + LENGTH_OFFSET)[0]


@jit.helper
def item_of(items: int, index: int) -> int:
    return words_at(items + ITEMS_OFFSET)[index]


@jit.helper
def header_of(arrays: int, index: int) -> Any:
    return header_at(item_of(arrays, index) + HEADER_OFFSET)


@jit.helper
def type_of(value: int) -> int:
    return words_at(value + TYPE_OFFSET)[0]


@jit.helper
def itemsize_of(header: Any) -> int:
    return words_at(header.dtype + ITEMSIZE_OFFSET)[0]


@jit.helper
def size_of(header: Any) -> int:
    size = 1
    for dim in range(header.ndim):
        size *= words_at(header.shape)[dim]
    return size


def check_layouts() -> None:
    if not _layouts_are_known():
        raise RuntimeError(
            f"unweave does not know how NumPy {np.__version__} on {platform.python_implementation()} "
            f"{platform.python_version()} lays out its arrays; upgrade unweave, or set NUMBA_DISABLE_JIT=1"
        )


def _layouts_are_known() -> bool:
    """No pointer is followed until the fields around it have proved right."""
    probe = np.empty((3, 5), "V7")[:, ::2]
    pair, swapped = (None, probe), np.dtype("u2").newbyteorder()
    header = np.frombuffer(ctypes.string_at(id(probe) + HEADER_OFFSET, HEADER.itemsize), HEADER)[0]

    def words(start: int, count: int = 1) -> tuple[int, ...]:
        return tuple(_word_at(int(start) + index * WORD).value for index in range(count))

    return (
        (header["data"], header["ndim"], header["flags"]) == (probe.ctypes.data, probe.ndim, probe.flags.num)
        and (header["base"], header["dtype"]) == (id(probe.base), id(probe.dtype))
        and (words(header["shape"], 2), words(header["strides"], 2)) == (probe.shape, probe.strides)
        and words(id(probe.dtype) + ITEMSIZE_OFFSET) == (probe.itemsize,)
        and struct.unpack("3sxi", ctypes.string_at(id(swapped) + KIND_OFFSET, 8))
        == (f"uH{swapped.byteorder}".encode(), swapped.num)
        and words(id(probe) + TYPE_OFFSET) == (id(np.ndarray),)
        and words(id(pair) + LENGTH_OFFSET) + words(id(pair) + ITEMS_OFFSET, 2) == (2, id(None), id(probe))
    )


if jit.ENABLED:
    check_layouts()
