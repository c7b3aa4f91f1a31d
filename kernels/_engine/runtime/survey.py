"""Look at all the arrays of a call at once, in a few nanoseconds each. These kernels hold the GIL."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import types
from numpy.lib.array_utils import byte_bounds

from ..codegen import jit
from ..codegen.pointers import OBJECT, STACK_BYTES, WORD, address_of, object_at, stack_scratch, viewer, words_at
from ..plan.recipes import LINE
from .headers import (
    C_CONTIGUOUS,
    HEADER_OFFSET,
    ITEMS_OFFSET,
    ITEMSIZE_OFFSET,
    LENGTH_OFFSET,
    TYPE_OFFSET,
    WRITEABLE,
    address,
    header_at,
)

# A signature is these words:  flags | count, rows, width of sources | the same of targets | the rows | the arguments
# A row is an array's rank, whether it is read-only, its shape and its strides. Arrays that are all alike share one.
# An argument is its type and its value, or for a list or tuple its type, its length, and then each item in that way.
NOT_ARRAYS, OTHER_ARGUMENTS, MIXED_DTYPES, MISALIGNED, NOT_CONTIGUOUS = 1, 2, 4, 8, 16
FIRST_ROW = 7
NO_SIGNATURE = bytes([NOT_ARRAYS])
KNOWN = (NO_SIGNATURE, np.ndarray, int, float, bool, type(None), list, tuple)
REFUSAL, NDARRAY, INT, FLOAT, BOOL, NONE, LIST, TUPLE = range(len(KNOWN))
FEW_ARRAYS = STACK_BYTES // (2 * WORD)

_new_bytes = types.ExternalFunction("PyBytes_FromStringAndSize", types.intp(types.intp, types.intp))
_contents = types.ExternalFunction("PyBytes_AsString", types.intp(types.intp))
_integer = types.ExternalFunction("PyLong_AsLongLongAndOverflow", types.int64(types.intp, types.intp))
_real = types.ExternalFunction("PyFloat_AsDouble", types.float64(types.intp))
_as_tuple = types.ExternalFunction("PySequence_Tuple", types.intp(types.intp))
_drop = types.ExternalFunction("Py_DecRef", types.none(types.intp))
_hold = types.ExternalFunction("Py_IncRef", types.none(types.intp))
_doubles_at = viewer(np.float64)


class Group(NamedTuple):
    """Arrays, or anything else with a shape and a dtype, and what they are known to have in common."""

    arrays: tuple
    one_dtype: bool
    uniform: bool = False  # one dtype, shape and layout
    contiguous: bool = False
    shapes: np.ndarray | None = None  # a row for each, if they have one dtype and rank but are not uniform
    misaligned: bool = False  # as targets


def group(arrays: tuple, as_targets: bool = False) -> Group:
    """Targets are uniform only if all or none are writable."""
    if len(arrays) == 1 and type(arrays[0]) is np.ndarray:
        return Group(arrays, True, True, arrays[0].flags.c_contiguous, misaligned=address(arrays[0]) % LINE > 0)
    sides = ((), arrays) if as_targets else (arrays, ())
    signature = signer()(*sides, ()) if arrays and jit.ENABLED else NO_SIGNATURE
    flags = signature[0]
    one_dtype = not flags & (NOT_ARRAYS | MIXED_DTYPES) or all(array.dtype == arrays[0].dtype for array in arrays)
    if flags & NOT_ARRAYS or not one_dtype:
        return Group(arrays, one_dtype)
    words = np.frombuffer(signature, np.intp)
    rows, rank = words[FIRST_ROW:].reshape(words[2 + 3 * as_targets], -1), arrays[0].ndim
    shapes = rows[:, 2 : 2 + rank] if len(rows) > 1 and (rows[:, 0] == rank).all() else None
    return Group(arrays, True, len(rows) == 1, not flags & NOT_CONTIGUOUS, shapes, bool(flags & MISALIGNED))


@functools.cache
def signer() -> Callable[[tuple, tuple, tuple], bytes]:
    """`sign(sources, targets, arguments)` is equal for two calls only if their layouts and plain arguments are.

    Its first byte has the flags. They tell when the dtypes, or arguments that are not Python's numbers, need a look.
    """
    return functools.partial(jit.njit_once(_sign, OBJECT(*[OBJECT] * 4), nogil=False).call, KNOWN)


def _sign(known: int, sources: int, targets: int, arguments: int) -> int:
    constants, sides = words_at(address_of(known) + ITEMS_OFFSET), (address_of(sources), address_of(targets))
    scratch = stack_scratch()
    head, given = words_at(scratch), words_at(address_of(arguments) + LENGTH_OFFSET)[0]
    flags, size = 0, FIRST_ROW + 2 * given
    for side in range(2):
        items, count = words_at(sides[side] + ITEMS_OFFSET), words_at(sides[side] + LENGTH_OFFSET)[0]
        rank, unlike = 0, False
        for index in range(count):
            if words_at(items[index] + TYPE_OFFSET)[0] != constants[NDARRAY]:
                _hold(constants[REFUSAL])
                return object_at(constants[REFUSAL])
            header, first = header_at(items[index] + HEADER_OFFSET), header_at(items[0] + HEADER_OFFSET)
            flags |= MIXED_DTYPES * (header.dtype != first.dtype) | NOT_CONTIGUOUS * (not header.flags & C_CONTIGUOUS)
            if side and (header.data - first.data * (count > 1)) % LINE:
                flags |= MISALIGNED
            rank = header.ndim if header.ndim > rank else rank
            unlike |= header.ndim != first.ndim or side * (header.flags ^ first.flags) & WRITEABLE != 0
            for dim in range(0 if unlike else header.ndim):
                length = words_at(header.shape)[dim]
                unlike |= length != words_at(first.shape)[dim]
                unlike |= length > 1 and words_at(header.strides)[dim] != words_at(first.strides)[dim]
        rows, width = count if unlike or not count else 1, 2 + 2 * rank
        head[1 + 3 * side], head[2 + 3 * side], head[3 + 3 * side] = count, rows, width
        size += rows * width
    listed, items = words_at(scratch + FIRST_ROW * WORD), words_at(address_of(arguments) + ITEMS_OFFSET)
    for index in range(given):
        kind = words_at(items[index] + TYPE_OFFSET)[0]
        listed[index] = _as_tuple(items[index]) if kind == constants[LIST] or kind == constants[TUPLE] else 0
        size += 2 * words_at(listed[index] + LENGTH_OFFSET)[0] if listed[index] else 0

    signature = _new_bytes(0, size * WORD)
    if not signature:  # Python has set a MemoryError
        return object_at(signature)
    start = _contents(signature)
    words, row = words_at(start), FIRST_ROW
    for index in range(size):
        words[index] = head[index] if 0 < index < FIRST_ROW else 0
    for side in range(2):
        for index in range(head[2 + 3 * side]):
            header = header_at(words_at(sides[side] + ITEMS_OFFSET)[index] + HEADER_OFFSET)
            words[row], words[row + 1] = header.ndim, side * (not header.flags & WRITEABLE)
            for dim in range(header.ndim):
                length = words[row + 2 + dim] = words_at(header.shape)[dim]
                words[row + 2 + header.ndim + dim] = words_at(header.strides)[dim] * (length > 1)
            row += head[3 + 3 * side]
    for index in range(given):
        length = words_at(listed[index] + LENGTH_OFFSET)[0] if listed[index] else 0
        for place in range(-1, length):
            item = items[index] if place < 0 else words_at(listed[index] + ITEMS_OFFSET)[place]
            kind = words[row] = words_at(item + TYPE_OFFSET)[0]
            if kind == constants[INT] or kind == constants[BOOL]:
                head[0] = 0
                words[row + 1] = _integer(item, scratch)
                flags |= OTHER_ARGUMENTS * (head[0] != 0)  # it overflowed
            elif kind == constants[FLOAT]:
                _doubles_at(start)[row + 1] = _real(item)
            elif place < 0 and listed[index]:
                words[row + 1] = length
            elif kind != constants[NONE]:
                flags |= OTHER_ARGUMENTS
            row += 2
        _drop(listed[index])
    words[0] = flags
    return object_at(signature)


def clearly_apart(sources: tuple, targets: tuple) -> bool:
    """Whether the bounds alone show that no target meets a source or another target."""
    return jit.ENABLED and _measurer()(sources, targets, 0)


def bounds(arrays: tuple) -> np.ndarray:
    """The lowest address of each array, and the one past its highest. Both are 0 if it is empty."""
    if not jit.ENABLED:
        return np.array([byte_bounds(array) if array.nbytes else (0, 0) for array in arrays], np.intp).reshape(-1, 2)
    table = np.empty((len(arrays), 2), np.intp)
    _measurer()(arrays, (), address(table))
    return table


def _measure(sources: int, targets: int, table: int) -> bool:
    sides = address_of(sources), address_of(targets)
    inputs = words_at(sides[0] + LENGTH_OFFSET)[0]
    count = inputs + words_at(sides[1] + LENGTH_OFFSET)[0]
    if not table and count > FEW_ARRAYS:
        return False
    found = words_at(table or stack_scratch())
    for index in range(count):
        side = np.intp(index >= inputs)
        header = header_at(words_at(sides[side] + ITEMS_OFFSET)[index - side * inputs] + HEADER_OFFSET)
        low, high = header.data, header.data + words_at(header.dtype + ITEMSIZE_OFFSET)[0]
        filled = low < high
        for dim in range(header.ndim):
            length = words_at(header.shape)[dim]
            reach = (length - 1) * words_at(header.strides)[dim]
            low, high, filled = low + reach * (reach < 0), high + reach * (reach > 0), filled and length > 0
        found[2 * index], found[2 * index + 1] = low * filled, high * filled
        for other in range(index * side * filled):
            if low < found[2 * other + 1] and found[2 * other] < high:
                return False
    return True


@functools.cache
def _measurer() -> Callable[[tuple, tuple, int], bool]:
    return jit.njit_once(_measure, types.boolean(OBJECT, OBJECT, types.intp), nogil=False).call
