"""The steps of `long_runs`: they copy runs inline, and prefetch as they go."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from numba.core import cgutils

from ..plan.recipes import CHUNK, FEW_LINES, LINE, Prefetch
from . import jit
from .covers import Offsets, by_lines, by_size, every, in_lines
from .emitter import Emitter, Value
from .steps import step
from .structs import RUN, RUN_BYTES


class _Sides(NamedTuple):
    """An address or a distance on each side."""

    target: Value
    source: Value


def _far() -> Prefetch:
    """On Zen 5 strips take 0.8 of the time if even their distant lines come into the first cache."""
    return Prefetch.NEAR if jit.is_amd() else Prefetch.FAR


def _copy_run_ahead(
    emitter: Emitter,
    _: None,
    target: Value,
    source: Value,
    size: Value,
    target_ahead: Value,
    source_ahead: Value,
    streams: Value,
) -> None:
    """One run, which may stream."""
    start, ahead = _Sides(target, source), _Sides(target_ahead, source_ahead)
    with emitter.builder.if_else(streams) as (streamed, stored):
        with streamed:
            every(emitter, size, LINE, partial(_move, emitter, start, ahead, streams=True))
            emitter.prefetch(emitter.add(emitter.add(source, source_ahead), emitter.add(size, -1)))
        with stored:
            _store_run(emitter, start, size, ahead, partial(in_lines, emitter, target, size))


copy_run_ahead = step(_copy_run_ahead)


@step
def copy_run_far_ahead(emitter: Emitter, _: None, *values: Value) -> None:
    emitter.prefetching = _far()
    _copy_run_ahead(emitter, None, *values)


@step
def copy_across(emitter: Emitter, _: None, runs: Value, count: Value, rows: Value, size: Value, *pairs: Value) -> None:
    """Row by row, `count` runs that are all of one `size`, half a line to a few. `pairs` are as in `copy_down`."""
    builder, word, emitter.prefetching = emitter.builder, size.type, _far()
    first, steps, ahead = map(_Sides, pairs[::2], pairs[1::2])
    places = [word((RUN.names or ()).index(side)) for side in _Sides._fields]

    def each_run(offsets: Offsets) -> None:
        with _each_row(emitter, rows, first, steps) as shifts:
            end = emitter.add(runs, count, RUN_BYTES)
            with cgutils.for_range_slice(builder, runs, end, word(RUN_BYTES)) as (run, _):
                emitter.keep_rolled()
                own = _Sides(*(emitter.word(run, place) for place in places))
                with builder.if_then(cgutils.is_not_null(builder, own.target), likely=True):
                    _store_run(emitter, _Sides(*map(emitter.advance, own, shifts)), size, ahead, offsets)

    by_lines(emitter, size, FEW_LINES, each_run)


@step
def copy_down(emitter: Emitter, _: None, rows: Value, size: Value, *pairs: Value) -> None:
    """Some rows of one piece. `pairs` are its start, its step and how far to prefetch, in the target and the source."""
    emitter.prefetching = _far()
    first, steps, ahead = map(_Sides, pairs[::2], pairs[1::2])

    def each_run(offsets: Offsets, _: bool) -> None:
        with _each_row(emitter, rows, first, steps) as start:
            _store_run(emitter, start, size, ahead, offsets)

    by_size(emitter, size, 1, LINE, each_run)


@contextmanager
def _each_row(emitter: Emitter, rows: Value, first: _Sides, steps: _Sides) -> Iterator[_Sides]:
    builder = emitter.builder
    cursors = [cgutils.alloca_once_value(builder, start) for start in first]
    with cgutils.for_range(builder, rows):
        emitter.keep_rolled()
        starts = _Sides(*map(builder.load, cursors))
        yield starts
        for cursor, start, stride in zip(cursors, starts, steps):
            builder.store(emitter.advance(start, stride), cursor)


def _store_run(emitter: Emitter, start: _Sides, size: Value, ahead: _Sides, offsets: Offsets) -> None:
    """It prefetches even the last lines, in which no move starts: that costs 3 for 9."""
    offsets(partial(_move, emitter, start, ahead))
    for address, distance in zip(start, ahead):
        emitter.prefetch(emitter.add(address, emitter.add(emitter.add(size, -1), distance)))


def _move(emitter: Emitter, start: _Sides, ahead: _Sides, offset: Value, unit: int, streams: bool = False) -> None:
    address, prefetches = emitter.add(start.source, offset), unit > CHUNK  # a shorter run leaves that to its end
    if prefetches:
        emitter.prefetch(emitter.add(address, ahead.source))
    vector = emitter.load(address, unit)
    emitter.write(emitter.add(start.target, offset), vector, streams, ahead.target if prefetches else None)
