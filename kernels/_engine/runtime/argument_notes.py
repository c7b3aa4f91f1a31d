"""The part of a signature that holds the present values of a call's arguments. This code holds the GIL.

a number or None     type, value
a list or tuple      type, length, and then each item as a number or a dtype
a small array        type, dtype, rank, bytes, shape, contents
a common dtype       type, address
anything else        type, 0
"""

import sys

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
TYPES = (np.ndarray, list, tuple, type(None), *INTEGERS, *REALS)
NDARRAY, LIST, TUPLE, NONE, FIRST_INTEGER = range(5)
FIRST_REAL, END = FIRST_INTEGER + len(INTEGERS), len(TYPES)
# A literal in a program is the very object that is listed here. Any other spelling takes a microsecond more.
_DTYPES = [*map(np.dtype, ["f2", "f4", "f8", "u1", "i1", "u2", "i2", "i4", "i8"])]
SPELLINGS = [own for dtype in _DTYPES for own in (dtype, dtype.type, *map(sys.intern, [dtype.name, dtype.str[1:]]))]
KNOWN, SPELLINGS_END = (*TYPES, *SPELLINGS), END + len(SPELLINGS)
MOST_ARRAY_BYTES = 32 << 10  # beside more, a look from Python adds little
NUMBER_KINDS = tuple(b"iuf")
ARRAY_HEAD = 4

_doubles_at, _bytes_at = viewer(np.float64), viewer(np.uint8)


@helper
def measure(arguments: int, known: int, listed: int) -> int:
    """The words that their notes take. `known` starts with the KNOWN.

    `listed` gets two words for each argument: a tuple of its items or else 0, and the words of its own note.
    """
    total = 0
    for index in range(length_of(arguments)):
        argument, items, size = item_of(arguments, index), 0, 2
        kind = type_of(argument)
        if (kind == item_of(known, LIST)) | (kind == item_of(known, TUPLE)):
            items = c_api.as_tuple(argument)  # which no other thread can change
            size += 2 * length_of(items) if items else 0
        elif kind == item_of(known, NDARRAY):
            size = _array_words(argument) or size
        words_at(listed)[2 * index], words_at(listed)[2 * index + 1] = items, size
        total += size
    return total


@helper
def note(arguments: int, known: int, listed: int, at: int) -> bool:
    """Write to zeros at `at`, and let go of the tuples in `listed`. False if the value of any is left out."""
    is_whole = True
    for index in range(length_of(arguments)):
        argument, items, size = item_of(arguments, index), words_at(listed)[2 * index], words_at(listed)[2 * index + 1]
        if items:
            words_at(at)[0], words_at(at)[1] = type_of(argument), length_of(items)
            for place in range(length_of(items)):
                is_whole &= _note_item(item_of(items, place), known, at + (2 + 2 * place) * WORD)
            c_api.drop(items)
        elif size >= ARRAY_HEAD:
            is_whole &= _note_array(argument, size, at)
        else:
            is_whole &= _note_item(argument, known, at)
        at += size * WORD
    return is_whole


@helper
def _note_item(value: int, known: int, at: int) -> bool:
    kind = words_at(at)[0] = type_of(value)
    if kind == item_of(known, NONE):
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
