"""A walk that needs no plan: it reads the layouts of pairs of arrays, and hands their runs to a general mover."""

import functools
from typing import Any

import numpy as np

from ..codegen.jit import Kernel, helper, njit_once
from ..codegen.movers import mover
from ..codegen.pointers import WORD, address_of, call, fence, filled, record, stack_scratch, viewer, words_at
from ..codegen.structs import BLOCK, RUN_BYTES, SHEET_BYTES, block_at, run_at
from ..plan.blocks import memcpy_from
from ..plan.moves import Setting
from ..plan.recipes import INLINE_BELOW, Cast, LongRuns, ShortRuns
from .headers import header_of, itemsize_of, length_of, size_of
from .walk import SIGNATURE, Tables

PAIRS = record("mover picked_axis value_size stream_from memcpy_from")
pairs_at = viewer(PAIRS)
UNITS = 1 << 10
NOTHING = np.empty(0)  # in the place of picks or values

# Bytes into scratch, which starts with the block.
RUN_OFFSET = BLOCK.itemsize
SHEET_OFFSET = RUN_OFFSET + RUN_BYTES
VALUES_OFFSET = SHEET_OFFSET + SHEET_BYTES


def pair_tables(cast: Cast | None, picked_axis: int, setting: Setting) -> Tables:
    """Their runner takes two more sources than targets: the picks, in range and as words, and a number for each term.

    Each other source has the shape of its target, but for the picks. The targets, one or more, share a dtype.
    """
    pairs = filled(
        PAIRS,
        mover=mover(ShortRuns(cast) if cast else LongRuns()).address,
        picked_axis=picked_axis,
        value_size=cast.value_bytes if cast else 0,
        stream_from=int(setting.cache * setting.tuning.stream_from_cache_share),
        memcpy_from=memcpy_from(setting),
    )
    return Tables((pairs,), UNITS, 0, pair_walker)


def pair_walk(tables: int, scratch: int, start: int, stop: int, sources: int, targets: int) -> None:
    """Do units `start` to `stop` of all the targets' elements."""
    pairs, count = pairs_at(header_of(address_of(tables), 0).data), length_of(address_of(targets))
    picks, values = header_of(address_of(sources), count), header_of(address_of(sources), count + 1)
    picked_axis = pairs.picked_axis if size_of(picks) else -1
    block, total = _lone_run_block(stack_scratch(), pairs, values.data), 0
    for index in range(count):
        total += size_of(header_of(address_of(targets), index))
    block.streams = total * itemsize_of(header_of(address_of(targets), 0)) >= pairs.stream_from
    first, end = total * start // UNITS, total * stop // UNITS
    for index in range(count):
        source, target = header_of(address_of(sources), index), header_of(address_of(targets), index)
        size = size_of(target)
        part = first if first > 0 else 0, end if end < size else size
        _move_part(pairs.mover, block, source, target, picked_axis, picks.data, *part)
        first, end = first - size, end - size
    if block.streams:
        fence()


@helper
def _lone_run_block(scratch: int, pairs: Any, values: int) -> Any:
    for index in range(VALUES_OFFSET // WORD):
        words_at(scratch)[index] = 0
    words_at(scratch + VALUES_OFFSET)[0] = values
    block = block_at(scratch)
    block.runs, block.sheets, block.values = scratch + RUN_OFFSET, scratch + SHEET_OFFSET, scratch + VALUES_OFFSET
    block.count, block.sheet_count, block.term_step = 1, 1, pairs.value_size
    block.inline_below, block.memcpy_from = INLINE_BELOW, pairs.memcpy_from
    run_at(block.runs).source_times = run_at(block.runs).target_times = 1
    return block


@helper
def _move_part(code: int, block: Any, source: Any, target: Any, picked: int, picks: int, at: int, end: int) -> None:
    """Elements `at` to `end`, counted in row-major order. A row is the innermost axis that is not part of the runs."""
    shape, source_steps, target_steps = words_at(target.shape), words_at(source.strides), words_at(target.strides)
    read, written = itemsize_of(source), itemsize_of(target)
    run, length, inner = run_at(block.runs), 1, target.ndim - 1
    while inner > picked:
        if shape[inner] > 1 and (source_steps[inner] != length * read or target_steps[inner] != length * written):
            break
        length *= shape[inner]
        inner -= 1
    rows = 1
    if inner > picked:
        rows, run.source_step, run.target_step = shape[inner], source_steps[inner], target_steps[inner]
    while at < end:
        number, skipped = at // length, at % length
        rows_left, whole_rows = rows - number % rows, 0 if skipped else (end - at) // length
        taken = length - skipped if length - skipped < end - at else end - at
        block.rows = 1 if not whole_rows else whole_rows if whole_rows < rows_left else rows_left
        run.source, run.target, run.size = source.data + skipped * read, target.data + skipped * written, taken * read
        for dim in range(inner, -1, -1):
            index = number % shape[dim]
            run.source += (words_at(picks)[index] if dim == picked else index) * source_steps[dim]
            run.target += index * target_steps[dim]
            if dim == picked == inner and index + 1 < shape[dim]:  # prefetching the next saves up to two fifths
                block.next_source = (words_at(picks)[index + 1] - words_at(picks)[index]) * source_steps[dim]
                block.next_target = target_steps[dim]
            number //= shape[dim]
        at += block.rows * taken
        call(code, (block,))


@functools.cache
def pair_walker() -> Kernel:
    return njit_once(pair_walk, SIGNATURE)
