"""The part of a signature that holds the present values of a call's arguments. This code holds the GIL.

The notes of the free arguments come first, then those of the fixed ones, and then the type of each. None has no note.

a number             type, value
a string             type, length, characters
a list or tuple      type, length, and then each item as a number, a string or a dtype
a small array        type, dtype, rank, bytes, shape, contents
a common dtype       type, address
anything else        type, 0
"""

import numpy as np

from ..codegen.jit import helper
from ..codegen.pointers import WORD, memcpy, stack_scratch, viewer, words_at
from . import c_api
from .headers import (
    C_CONTIGUOUS,
    HEADER_OFFSET,
    KIND_OFFSET,
    header_at,
    item_of,
    itemsize_of,
    length_of,
    size_of,
    type_of,
)

INTEGERS, REALS = (int, bool, np.int64), (float, np.float64, np.float32)
TYPES = (np.ndarray, list, tuple, type(None), str, *INTEGERS, *REALS)
NDARRAY, LIST, TUPLE, NONE, STRING, FIRST_INTEGER = range(6)
FIRST_REAL, END = FIRST_INTEGER + len(INTEGERS), len(TYPES)
# Any other dtype takes a microsecond more.
_DTYPES = [*map(np.dtype, ["f2", "f4", "f8", "u1", "i1", "u2", "i2", "i4", "i8"])]
SPELLINGS = [own for dtype in _DTYPES for own in (dtype, dtype.type)]
KNOWN, SPELLINGS_END = (*TYPES, *SPELLINGS), END + len(SPELLINGS)
MOST_ARRAY_BYTES = 32 << 10  # beside more, a look from Python adds little
NUMBER_KINDS = tuple(b"iuf")
ARRAY_HEAD, CHARACTER_BYTES = 4, 4

_doubles_at, _bytes_at = viewer(np.float64), viewer(np.uint8)


@helper
def measure(arguments: int, fixed: int, known: int, listed: int) -> tuple[int, int]:
    """The words of the free arguments' notes, and of all that follows. `known` starts with the KNOWN.

    `fixed` has a bit for each argument that is. `listed` gets two words for each: a tuple of its items or else 0, and
    the words of its note.
    """
    free = total = 0
    for index in range(length_of(arguments)):
        argument, items = item_of(arguments, index), 0
        kind, size = type_of(argument), _item_words(argument, known)
        if (kind == item_of(known, LIST)) | (kind == item_of(known, TUPLE)):
            items = c_api.as_tuple(argument)  # which no other thread can change
            for place in range(length_of(items) if items else 0):
                size += _item_words(item_of(items, place), known)
        elif kind == item_of(known, NDARRAY):
            size = _array_words(argument) or size
        elif kind == item_of(known, NONE):
            size = 0
        words_at(listed)[2 * index], words_at(listed)[2 * index + 1] = items, size
        free, total = free + size * (1 - (fixed >> index & 1)), total + size
    return free, total - free + length_of(arguments)


@helper
def note(arguments: int, fixed: int, known: int, listed: int, free_at: int, fixed_at: int) -> int:
    """Write to zeros, and let go of the tuples in `listed`. Returns a bit for each whose value is left out."""
    left_out = 0
    for index in range(length_of(arguments)):
        argument, items, size = item_of(arguments, index), words_at(listed)[2 * index], words_at(listed)[2 * index + 1]
        if fixed >> index & 1:
            at, fixed_at = fixed_at, fixed_at + size * WORD
        else:
            at, free_at = free_at, free_at + size * WORD
        is_whole = True
        if items:
            words_at(at)[0], words_at(at)[1] = type_of(argument), length_of(items)
            at += 2 * WORD
            for place in range(length_of(items)):
                is_whole &= _note_item(item_of(items, place), known, at)
                at += _item_words(item_of(items, place), known) * WORD
            c_api.drop(items)
        elif size >= ARRAY_HEAD and type_of(argument) == item_of(known, NDARRAY):
            is_whole = _note_array(argument, size, at)
        elif size:
            is_whole = _note_item(argument, known, at)
        left_out |= (not is_whole) << index
    for index in range(length_of(arguments)):
        words_at(fixed_at)[index] = type_of(item_of(arguments, index))
    return left_out


@helper
def _item_words(value: int, known: int) -> int:
    characters = c_api.count_characters(value) if type_of(value) == item_of(known, STRING) else 0
    return 2 + (characters * CHARACTER_BYTES + WORD - 1) // WORD


@helper
def _note_item(value: int, known: int, at: int) -> bool:
    kind = words_at(at)[0] = type_of(value)
    if kind == item_of(known, NONE):
        return True
    if kind == item_of(known, STRING):
        length = words_at(at)[1] = c_api.count_characters(value)
        c_api.copy_characters(value, at + 2 * WORD, length, 0)
        return True
    if _is_among(kind, known, FIRST_INTEGER, FIRST_REAL):
        overflow = stack_scratch()
        words_at(overflow)[0] = 0
        words_at(at)[1] = c_api.as_integer(value, overflow)
        return words_at(overflow)[0] == 0
    if _is_among(kind, known, FIRST_REAL, END):
        _doubles_at(at)[1] = c_api.as_real(value)
        return True
    is_spelling = _is_among(value, known, END, SPELLINGS_END)
    words_at(at)[1] = value * is_spelling
    return is_spelling


@helper
def _is_among(candidate: int, known: int, start: int, stop: int) -> bool:
    found = False
    for index in range(start, stop):
        found |= candidate == item_of(known, index)
    return found


@helper
def _array_words(array: int) -> int:
    """0 unless it is a small, contiguous array of numbers."""
    header = header_at(array + HEADER_OFFSET)
    size = size_of(header) * itemsize_of(header)
    has_numbers = _bytes_at(header.dtype + KIND_OFFSET)[0] in NUMBER_KINDS
    if not (has_numbers and header.flags & C_CONTIGUOUS and size <= MOST_ARRAY_BYTES):
        return 0
    return ARRAY_HEAD + header.ndim + (size + WORD - 1) // WORD


@helper
def _note_array(array: int, words: int, at: int) -> bool:
    """False if another thread has reshaped it since it was measured."""
    header, head = header_at(array + HEADER_OFFSET), words_at(at)
    rank, size = header.ndim, size_of(header) * itemsize_of(header)
    if ARRAY_HEAD + rank + (size + WORD - 1) // WORD != words:
        return False
    head[0], head[1], head[2], head[3] = type_of(array), words_at(header.dtype + KIND_OFFSET)[0], rank, size
    memcpy(at + ARRAY_HEAD * WORD, header.shape, rank * WORD)
    memcpy(at + (ARRAY_HEAD + rank) * WORD, header.data, size)
    return True
