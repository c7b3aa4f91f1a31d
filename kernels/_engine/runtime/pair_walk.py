"""A walk that needs no plan: it reads the layouts of pairs of arrays, and copies each run by run, as NumPy would."""

import functools
from typing import Any

from ..codegen.jit import Kernel, helper, njit_once
from ..codegen.pointers import address_of, memcpy, words_at
from .headers import HEADER_OFFSET, ITEMS_OFFSET, ITEMSIZE_OFFSET, LENGTH_OFFSET, header_at
from .walk import SIGNATURE, Tables

UNITS = 1 << 10


def pair_walk(tables: int, scratch: int, start: int, stop: int, sources: int, targets: int) -> None:
    """Do units `start` to `stop` of all the pairs' bytes. Each source has the shape and item size of its target."""
    count, total = words_at(address_of(sources) + LENGTH_OFFSET)[0], 0
    reads, writes = words_at(address_of(sources) + ITEMS_OFFSET), words_at(address_of(targets) + ITEMS_OFFSET)
    for index in range(count):
        total += _bytes(header_at(reads[index] + HEADER_OFFSET))
    first, end = total * start // UNITS, total * stop // UNITS
    for index in range(count):
        source, target = header_at(reads[index] + HEADER_OFFSET), header_at(writes[index] + HEADER_OFFSET)
        size = _bytes(source)
        _copy_part(source, target, first if first > 0 else 0, end if end < size else size)
        first, end = first - size, end - size


@helper
def _bytes(array: Any) -> int:
    size = words_at(array.dtype + ITEMSIZE_OFFSET)[0]
    for dim in range(array.ndim):
        size *= words_at(array.shape)[dim]
    return size


@helper
def _copy_part(source: Any, target: Any, at: int, end: int) -> None:
    """Bytes `at` to `end`, counted in row-major order. A row is the innermost axis that is not part of the runs."""
    shape, source_steps, target_steps = words_at(source.shape), words_at(source.strides), words_at(target.strides)
    run, inner = words_at(source.dtype + ITEMSIZE_OFFSET)[0], source.ndim - 1
    while inner >= 0 and (shape[inner] == 1 or source_steps[inner] == target_steps[inner] == run):
        run *= shape[inner]
        inner -= 1
    rows, source_step, target_step = 1, 0, 0
    if inner >= 0:
        rows, source_step, target_step = shape[inner], source_steps[inner], target_steps[inner]
    while at < end:
        read, write, number, skipped = source.data, target.data, at // run, at % run
        rows_left = rows - number % rows
        for dim in range(inner, -1, -1):
            read += number % shape[dim] * source_steps[dim]
            write += number % shape[dim] * target_steps[dim]
            number //= shape[dim]
        while rows_left and at < end:
            size = run - skipped if run - skipped < end - at else end - at
            memcpy(write + skipped, read + skipped, size)
            read, write = read + source_step, write + target_step
            at, skipped, rows_left = at + size, 0, rows_left - 1


@functools.cache
def pair_walker() -> Kernel:
    return njit_once(pair_walk, SIGNATURE)


PAIR_TABLES = Tables((), UNITS, 0, pair_walker)
