"""Look at all the arrays of a call at once, in a few nanoseconds each. This kernel holds the GIL."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros

from ..codegen import jit
from ..codegen.pointers import OBJECT, WORD, address_of, object_at, stack_scratch, words_at
from ..plan.recipes import LINE
from ..plan.tuning import Tuning
from . import argument_notes, c_api
from .bounds import are_apart
from .headers import C_CONTIGUOUS, WRITEABLE, address, header_of, item_of, itemsize_of, length_of, size_of, type_of

# A signature is these words:
#     flags, start of the sort | count, rows, width of sources | the same of targets | rows | arguments | rank, gist
# A row is an array's rank, whether it is read-only, its shape and its strides. Arrays that are all alike share one.
# The sort is all from the fixed arguments on. It ends with the rank of the first source, and a hash of what NumPy's
# speed depends on: the short axes and strides of each side's largest array, and about how many arrays and bytes it has.
NOT_ARRAYS, OTHER_ARGUMENTS, MIXED_DTYPES, MISALIGNED, NOT_CONTIGUOUS, MAY_OVERLAP = 1, 2, 4, 8, 16, 32
OTHER_FIXED, ODD_TARGETS = 64, 128  # those are read-only, or not contiguous
FIRST_ROW = 7
SORT_START, MIXER = slice(1, WORD), 1_000_003
ALL_FREE = 0
LONG, LONG_AMONG_MANY = 64, 8  # lengths and strides from which all count as one
LONG_ROW = Tuning().numpy_run_from  # but for strides from here, which may hold a long run
HELPED_FROM, SIZE_STEPS = Tuning().helpers_from, 1 << 20  # sizes count as one up to its halves and doubles
NO_SIGNATURE = bytes([NOT_ARRAYS])
KNOWN = (*argument_notes.KNOWN, NO_SIGNATURE)
NDARRAY, REFUSAL = argument_notes.NDARRAY, len(KNOWN) - 1

Signer = Callable[[tuple, tuple, tuple, int], bytes]


class Group(NamedTuple):
    """Arrays, or anything else with a shape and a dtype, and what they are known to have in common."""

    arrays: tuple
    one_dtype: bool
    uniform: bool = False  # one dtype, shape and layout
    contiguous: bool = False
    lengths: list[list[int]] | None = None  # of each on each axis, if they have one dtype and rank but are not uniform
    misaligned: bool = False  # as targets


def group(arrays: tuple, as_targets: bool = False) -> Group:
    """Targets are uniform only if all or none are writable."""
    if len(arrays) == 1 and type(arrays[0]) is np.ndarray:
        return Group(arrays, True, True, arrays[0].flags.c_contiguous, misaligned=address(arrays[0]) % LINE > 0)
    sources, targets = ((), arrays) if as_targets else (arrays, ())
    signature = signer()(sources, targets, (), ALL_FREE) if arrays and jit.ENABLED else NO_SIGNATURE
    flags = signature[0]
    one_dtype = not flags & (NOT_ARRAYS | MIXED_DTYPES) or all(array.dtype == arrays[0].dtype for array in arrays)
    if flags & NOT_ARRAYS or not one_dtype:
        return Group(arrays, one_dtype)
    words = memoryview(signature).cast("P")  # each NumPy function would take microseconds to return to the cache
    rows, width, rank = words[2 + 3 * as_targets], words[3 + 3 * as_targets], arrays[0].ndim
    table, lengths = words[FIRST_ROW : FIRST_ROW + rows * width], None
    if rows > 1 and table[::width].tolist().count(rank) == rows:
        lengths = [table[2 + dim :: width].tolist() for dim in range(rank)]
    return Group(arrays, True, rows == 1, not flags & NOT_CONTIGUOUS, lengths, bool(flags & MISALIGNED))


@functools.cache
def signer() -> Signer:
    """`sign(sources, targets, arguments, fixed)` is equal for two calls only if their layouts and plain arguments are.

    Its first byte has the flags. They tell when the dtypes, shared memory, or arguments that it leaves out need a look.
    `fixed` has a bit for each argument whose value is part of the sort.
    """
    return functools.partial(jit.njit_once(_sign, OBJECT(*[OBJECT] * 4, types.intp), nogil=False).call, KNOWN)


def _sign(known: int, sources: int, targets: int, arguments: int, fixed: int) -> int:
    constants, given, scratch = address_of(known), address_of(arguments), stack_scratch()
    sides, head, listed = (address_of(sources), address_of(targets)), words_at(scratch), scratch + FIRST_ROW * WORD
    flags, size = 0, FIRST_ROW
    for side in range(2):
        flags |= _compare(sides[side], side, item_of(constants, NDARRAY), scratch + (1 + 3 * side) * WORD)
        size += head[2 + 3 * side] * head[3 + 3 * side]
    if flags & NOT_ARRAYS:
        c_api.hold(item_of(constants, REFUSAL))
        return object_at(item_of(constants, REFUSAL))
    if length_of(sides[1]) and not are_apart(*sides, 0):
        flags |= MAY_OVERLAP
    free, rest = argument_notes.measure(given, fixed, constants, listed)
    size += free + rest + 2
    signature = c_api.new_bytes(0, size * WORD)
    if signature:  # or else Python has set a MemoryError
        start = c_api.contents(signature)
        for index in range(size):
            words_at(start)[index] = head[index] if index < FIRST_ROW else 0
        end = start + FIRST_ROW * WORD
        for side in range(2):
            end = _note_rows(sides[side], side, head[2 + 3 * side], head[3 + 3 * side], end)
        sort = end + free * WORD
        left_out = argument_notes.note(given, fixed, constants, listed, end, sort)
        flags |= OTHER_ARGUMENTS * (left_out != 0) | OTHER_FIXED * (left_out & fixed != 0)
        words_at(sort)[rest] = header_of(sides[0], 0).ndim if length_of(sides[0]) else 0
        words_at(sort)[rest + 1] = _gist(sides[0]) * MIXER + _gist(sides[1])
        words_at(start)[0] = (sort - start) << 8 | flags
    return object_at(signature)


@jit.helper
def _compare(arrays: int, are_targets: int, ndarray: int, sizes: int) -> int:
    """Write the count, rows and width of a tuple of arrays to `sizes`, and return their flags."""
    count = length_of(arrays)
    flags, rank, unlike = 0, 0, False
    for index in range(count):
        if type_of(item_of(arrays, index)) != ndarray:
            return NOT_ARRAYS
        header, first = header_of(arrays, index), header_of(arrays, 0)
        flags |= MIXED_DTYPES * (header.dtype != first.dtype) | NOT_CONTIGUOUS * (not header.flags & C_CONTIGUOUS)
        flags |= MISALIGNED * are_targets * ((header.data - first.data * (count > 1)) % LINE != 0)
        flags |= ODD_TARGETS * are_targets * (~header.flags & (C_CONTIGUOUS | WRITEABLE) != 0)
        rank = header.ndim if header.ndim > rank else rank
        unlike |= (header.ndim != first.ndim) | (are_targets * (header.flags ^ first.flags) & WRITEABLE != 0)
        for dim in range(0 if unlike else header.ndim):
            length, stride = words_at(header.shape)[dim], words_at(header.strides)[dim]
            unlike |= (length != words_at(first.shape)[dim]) | (length > 1) & (stride != words_at(first.strides)[dim])
    words_at(sizes)[0], words_at(sizes)[1], words_at(sizes)[2] = count, count if unlike else count > 0, 2 + 2 * rank
    return flags


@jit.helper
def _gist(arrays: int) -> int:
    count = length_of(arrays)
    gist, total, most, largest = 0, 0, -1, 0
    for index in range(count):
        size = size_of(header_of(arrays, index))
        total += size * itemsize_of(header_of(arrays, index))
        if size > most:
            most, largest = size, index
    if count:
        header, long = header_of(arrays, largest), LONG if count == 1 else LONG_AMONG_MANY
        for dim in range(header.ndim):
            length, stride = words_at(header.shape)[dim], words_at(header.strides)[dim]
            stride = (stride if -long < stride < long else long + (stride >= LONG_ROW)) * (length > 1)
            gist = (gist * MIXER + (length if length < long else long)) * MIXER + stride
    return (gist * MIXER + leading_zeros(total * SIZE_STEPS // HELPED_FROM)) * MIXER + leading_zeros(count) // 2


@jit.helper
def _note_rows(arrays: int, are_targets: int, rows: int, width: int, start: int) -> int:
    """Returns where they end."""
    for index in range(rows):
        header = header_of(arrays, index)
        row = words_at(start + index * width * WORD)
        row[0], row[1] = header.ndim, are_targets * (not header.flags & WRITEABLE)
        for dim in range(header.ndim):
            length = row[2 + dim] = words_at(header.shape)[dim]
            row[2 + header.ndim + dim] = words_at(header.strides)[dim] * (length > 1)
    return start + rows * width * WORD
