"""A walk that needs no plan: it reads the layouts of pairs of arrays, and hands their runs to a general mover."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..codegen.jit import Kernel, helper, njit_once
from ..codegen.movers import mover
from ..codegen.pointers import WORD, address_of, call, fence, filled, record, stack_scratch, viewer, words_at
from ..codegen.structs import BLOCK, RUN_BYTES, SHEET_BYTES, block_at, run_at
from ..plan.blocks import memcpy_from
from ..plan.moves import Setting
from ..plan.recipes import INLINE_BELOW, Elements, LongRuns, ShortRuns
from .headers import address, header_of, itemsize_of, length_of, size_of
from .walk import SIGNATURE, Tables

General = Elements | LongRuns | ShortRuns

PAIRS = record("movers mover_step in_turns by_elements axis value_size stream_from memcpy_from")
pairs_at = viewer(PAIRS)
UNITS = 1 << 10
MOST_RUNS = 32  # in a block, which is on the stack

# Bytes into scratch, which starts with the block.
RUN_OFFSET = BLOCK.itemsize
SHEET_OFFSET = RUN_OFFSET + MOST_RUNS * RUN_BYTES
VALUES_OFFSET = SHEET_OFFSET + SHEET_BYTES


def pair_tables(recipes: Sequence[General], axis: int, setting: Setting, in_turns: bool) -> Tables:
    """Their runner takes one or more targets, and for each a source of its shape, but for any picks.

    There is one recipe for all pairs, or one for each. Their casts have the same terms, in one working type. Elements
    take no picks. Pairs that share lines should go `in_turns`: then a unit takes a part of each.
    After those sources come the picks, if there are some, in range and as words. Last, if the cast has terms, comes an
    array with a number for each, or else a row. That has one for each pair, or for each index of a lone pair's `axis`.
    Picks go along that too, but never with such rows.
    """
    cast = recipes[0].cast if isinstance(recipes[0], ShortRuns) else None
    movers = np.array([mover(recipe).address for recipe in recipes], np.intp)
    pairs = filled(
        PAIRS,
        movers=address(movers),
        mover_step=len(movers) > 1,
        in_turns=in_turns,
        by_elements=any(isinstance(recipe, Elements) for recipe in recipes),
        axis=axis,
        value_size=cast.value_bytes if cast and cast.terms else 0,
        stream_from=setting.stream_from,
        memcpy_from=memcpy_from(setting),
    )
    return Tables((pairs, movers), UNITS, 0, pair_walker)


def pair_walk(tables: int, scratch: int, start: int, stop: int, sources: int, targets: int) -> None:
    """Do units `start` to `stop` of all the targets' elements."""
    pairs, count = pairs_at(header_of(address_of(tables), 0).data), length_of(address_of(targets))
    has_values, last = pairs.value_size > 0, length_of(address_of(sources)) - 1
    picks = header_of(address_of(sources), count).data if last - has_values == count else 0
    values = header_of(address_of(sources), last)
    varies = has_values and values.ndim > 1 and words_at(values.shape)[1] > 1
    block, total, written = _blank_block(stack_scratch(), pairs, values.data), 0, 0
    block.term_step = words_at(values.strides)[0] if has_values else 0
    for index in range(count):
        target = header_of(address_of(targets), index)
        total, written = total + size_of(target), written + size_of(target) * itemsize_of(target)
    block.streams = written >= pairs.stream_from
    first, end = total * start // UNITS, total * stop // UNITS
    for index in range(count):
        source, target = header_of(address_of(sources), index), header_of(address_of(targets), index)
        size = size_of(target)
        part = first if first > 0 else 0, end if end < size else size
        if pairs.in_turns:
            part = size * start // UNITS, size * stop // UNITS
        if varies:
            words_at(block.values)[0] = values.data + index * pairs.value_size
        own_mover, own_values = words_at(pairs.movers)[index * pairs.mover_step], values.data * (varies and count == 1)
        _move_part(pairs, own_mover, block, source, target, picks, own_values, *part)
        first, end = first - size, end - size
    if block.streams:
        fence()


@helper
def _blank_block(scratch: int, pairs: Any, values: int) -> Any:
    for index in range(VALUES_OFFSET // WORD):
        words_at(scratch)[index] = 0
    for index in range(MOST_RUNS):
        words_at(scratch + VALUES_OFFSET)[index] = values
    block = block_at(scratch)
    block.runs, block.sheets, block.values = scratch + RUN_OFFSET, scratch + SHEET_OFFSET, scratch + VALUES_OFFSET
    block.count = block.sheet_count = 1
    block.inline_below, block.memcpy_from = INLINE_BELOW, pairs.memcpy_from
    run_at(block.runs).source_times = run_at(block.runs).target_times = 1
    return block


@helper
def _move_part(
    pairs: Any, own_mover: int, block: Any, source: Any, target: Any, picks: int, values: int, at: int, end: int
) -> None:
    """Elements `at` to `end`, counted in row-major order.

    `picks` and `values` are the addresses of those that go along the axis, or else 0.
    """
    shape, source_steps, target_steps = words_at(target.shape), words_at(source.strides), words_at(target.strides)
    read, written = itemsize_of(source), itemsize_of(target)
    run, first_even = run_at(block.runs), pairs.axis + 1 if picks or values else 0
    dense_step = 0 if pairs.by_elements else written  # no target has a step of 0, so then no elements form a run
    length, rows, inner = block_of(shape, source_steps, target_steps, read, dense_step, first_even, target.ndim)
    if inner >= first_even:
        run.source_step, run.target_step = source_steps[inner], target_steps[inner]
    while at < end:
        number, skipped = at // length, at % length
        rows_left, whole_rows = rows - number % rows, 0 if skipped else (end - at) // length
        taken = length - skipped if length - skipped < end - at else end - at
        block.rows = 1 if not whole_rows else whole_rows if whole_rows < rows_left else rows_left
        run.source, run.target, run.size = source.data + skipped * read, target.data + skipped * written, taken * read
        for dim in range(inner, -1, -1):
            index, is_listed = number % shape[dim], dim == first_even - 1
            run.source += (words_at(picks)[index] if is_listed and picks else index) * source_steps[dim]
            run.target += index * target_steps[dim]
            if is_listed and values:
                words_at(block.values)[0] = values + index * pairs.value_size
            number //= shape[dim]
        if picks and inner == pairs.axis:
            place = at // length % shape[inner]
            steps = source_steps[inner], target_steps[inner]
            _list_picks(block, picks + place * WORD, shape[inner] - place, whole_rows, *steps)
        at += block.count * block.rows * taken
        call(own_mover, (block,))


@helper
def block_of(
    shape: Any, source_steps: Any, target_steps: Any, read: int, written: int, first: int, rank: int
) -> tuple[int, int, int]:
    """The elements in a run, the evenly spaced runs in a block, and the innermost axis outside a run.

    Axes before `first` take no part. `read` and `written` are the bytes of an element.
    """
    length, rows, inner = 1, 1, rank - 1
    while inner >= first:
        if shape[inner] > 1 and (source_steps[inner] != length * read or target_steps[inner] != length * written):
            break
        length *= shape[inner]
        inner -= 1
    for dim in range(inner, first - 1, -1):
        is_even = source_steps[dim] == rows * source_steps[inner] and target_steps[dim] == rows * target_steps[inner]
        if shape[dim] > 1 and not is_even:
            break
        rows *= shape[dim]
    return length, rows, inner


@helper
def _list_picks(block: Any, picks: int, left: int, whole_runs: int, source_step: int, target_step: int) -> None:
    """Let the mover see past its first run, which is that of the first of the `left` at `picks`. That saves a tenth."""
    first, chosen = run_at(block.runs), words_at(picks)
    if block.streams:  # then it would take a list of pieces to be in order, and prefetch the wrong lines
        block.next_source, block.next_target = (chosen[1] - chosen[0]) * source_step if left > 1 else 0, target_step
        return
    block.count = max(1, min(left, whole_runs, MOST_RUNS))
    for piece in range(1, block.count):
        run = run_at(block.runs + piece * RUN_BYTES)
        run.source, run.size = first.source + (chosen[piece] - chosen[0]) * source_step, first.size
        run.target = first.target + piece * target_step


@functools.cache
def pair_walker() -> Kernel:
    return njit_once(pair_walk, SIGNATURE)
