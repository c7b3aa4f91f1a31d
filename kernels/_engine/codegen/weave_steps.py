"""The vector step of a weave: load, shuffle, convert, store."""

import itertools
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cache, partial

from numba.core import cgutils

from ..plan.recipes import LINE, Prefetch, Weave
from . import networks
from .arithmetic import convert
from .emitter import Emitter, Value
from .networks import Access
from .registers import Registers
from .steps import step


@step
def weave_step(
    emitter: Emitter, weave: Weave, streams: Value, whole: Value, pitch: Value, first: Value, *others: Value
) -> None:
    """One step of a weave, from the piece numbered `first`. `whole` is the address of piece 0 in the step's first row.

    `pitch` leads to the further rows: it is their distance, or if they are folded the address of their offsets.
    The step is written out twice, streaming and not, because a test before every store costs a fifth of its speed.
    """
    builder, emitter.prefetching = emitter.builder, weave.prefetch
    emitter.align_stack()
    emitter.avoid_sse4a()
    whole = emitter.add(emitter.add(whole, -weave.lead), first, weave.lane_step)
    write = partial(_weave, emitter, weave, whole, pitch, first, *others)
    if not weave.writes_lines:
        write(streams=False)
        return
    if weave.joins:  # streaming to a misaligned line is a crash
        misfit = builder.and_(builder.or_(whole, pitch) if weave.tiled else whole, whole.type(LINE - 1))
        streams = builder.and_(streams, cgutils.is_null(builder, misfit))
    with builder.if_else(streams) as (streamed, stored):
        with streamed:
            write(streams=True)
        with stored:
            write(streams=False)


def _weave(
    emitter: Emitter,
    weave: Weave,
    whole: Value,
    pitch: Value,
    first: Value,
    pieces: Value,
    count: Value,
    row: Value,
    shift: Value,
    values: Value,
    term_step: Value,
    whole_ahead: Value,
    rows_ahead: Value,
    piece_ahead: Value,
    *,
    streams: bool,
) -> None:
    """Load one side, pass it through the network and store the other.

    `pieces` and `values` are tables of `count` addresses. `shift` is added to each of `pieces`.
    It prefetches so many bytes ahead on each side, and folded rows from so many bytes further on in their table.
    """
    builder, cast = emitter.builder, weave.cast

    @cache
    def row_start(index: int) -> Value:
        if weave.folds_rows:
            return emitter.add(whole, emitter.word(pitch, pitch.type(index)))
        if index % 4:
            return emitter.add(row_start(index - index % 4), pitch, index % 4)
        return emitter.advance(row_start(index - 4), pitch, 4) if index else whole

    def entry(table: Value, access: Access) -> Value:
        return emitter.word(table, emitter.add(first, access.owner))

    def in_piece(start: Value, access: Access) -> Value:
        offset = emitter.add(shift, row, weave.piece_step(access.owner))
        return emitter.add(emitter.add(start, offset), weave.in_piece(access.offset))

    def converted(vector: Value, access: Access) -> Value:
        if not cast:
            return vector
        offset = access.offset // cast.source.size * cast.value_bytes if cast.per_element else 0
        return convert(emitter, vector, cast, emitter.add(entry(values, access), offset), term_step)

    def in_burst(access: Access) -> Value:
        """The pieces take turns, step by step. Piece `n` fetches for the chosen one, `n` steps on."""
        turn = builder.urem(builder.udiv(row, row.type(weave.rows)), row.type(len(weave.offsets)))
        chosen = emitter.word(pieces, emitter.add(first, turn))
        return emitter.add(in_piece(chosen, access), access.owner * weave.rows * weave.piece_step(0))

    def load(access: Access) -> Value:
        if not weave.joins:
            return emitter.load(emitter.add(row_start(access.owner), access.offset), access.labels.size)
        address, size = in_piece(entry(pieces, access), access), weave.in_piece(access.labels.size)
        fetched = in_burst(access) if weave.prefetch is Prefetch.BURSTS else address
        for line in range(0, size, LINE):
            emitter.prefetch(emitter.add(emitter.add(fetched, piece_ahead), line))
        return converted(emitter.load(address, size), access)

    def store(access: Access, vector: Value) -> None:
        if weave.joins:
            emitter.write(emitter.add(row_start(access.owner), access.offset), vector, streams)
            return
        start = entry(pieces, access)
        with builder.if_then(cgutils.is_not_null(builder, start)) if weave.skips else nullcontext():
            is_fetched = not weave.writes_scratch and (len(weave.offsets) > 1 or weave.claims_lone_target)
            address, ahead = in_piece(start, access), piece_ahead if is_fetched else None
            if is_fetched and weave.prefetch is Prefetch.BURSTS:
                ahead = emitter.add(piece_ahead, builder.sub(in_burst(access), address))
            emitter.write(address, converted(vector, access), streams, ahead)

    sources, targets = networks.whole_accesses(weave), networks.piece_accesses(weave)
    if weave.joins:
        sources, targets = targets, sources
    registers = Registers.loaded(emitter, sources, load, weave.vector)
    # Left alone, LLVM takes a row of odd-sized elements 16 bytes at a time, two or three times slower.
    pinned = weave.tiled and weave.widths[0].bit_count() > 1
    for index, stage in enumerate(networks.stages(weave)):
        registers = registers.then(stage, pinned and not weave.joins and index == 0)
    upcoming = _upcoming_lines(emitter, weave, emitter.add(whole, whole_ahead), pitch, rows_ahead, count, first)
    if weave.joins:
        needless = streams or weave.writes_scratch
    else:  # the mover prefetches for the legs of tiles
        needless = weave.prefetch.skips_source or (weave.tiled and weave.leg_steps > 1)
    lines = 0 if needless else _lines_to_fetch(weave)
    for index, access in enumerate(targets):
        for _ in range(lines * index // len(targets), lines * (index + 1) // len(targets)):
            emitter.prefetch(next(upcoming))
        store(access, registers.stored(access, weave.vector, pinned and weave.joins))


def _lines_to_fetch(weave: Weave) -> int:
    """The tiles that share a source's line must together reach every row, even if they do not fill that line."""
    if weave.tiled and not weave.joins and weave.row_bytes < LINE:
        return -(-weave.rows // weave.tiles_in_a_line)
    return -(-weave.rows * weave.row_bytes // LINE)


def _upcoming_lines(
    emitter: Emitter, weave: Weave, below: Value, pitch: Value, rows_ahead: Value, count: Value, first: Value
) -> Iterator[Value]:
    """The lines of the whole that a step should prefetch, from the step that starts at `below`.

    Memory serves lines fastest in order. So each tile takes its turn at fetching the next band of rows from end to end,
    unless there are gaps between the rows: then it fetches the lines straight below itself.
    """
    builder, word = emitter.builder, below.type
    if not weave.tiled:
        lowest = min(0, (weave.rows - 1) * weave.pitch)
        yield from (emitter.add(below, offset) for offset in itertools.count(lowest, LINE))
    sharing = weave.tiles_in_a_line
    turn = builder.urem(builder.udiv(first, word(len(weave.offsets))), word(sharing))
    if weave.folds_rows:
        table, rows = emitter.add(pitch, rows_ahead), (emitter.add(turn, row) for row in itertools.count(0, sharing))
        yield from (emitter.add(below, emitter.word(table, row)) for row in rows)
    in_order = emitter.add(below, first, (weave.rows - 1) * weave.lane_step)
    gapless = builder.icmp_signed("==", pitch, builder.mul(count, word(weave.widths[0])))
    if weave.lane_step < 0:
        gapless = cgutils.false_bit
    line = builder.select(gapless, in_order, emitter.add(below, builder.mul(turn, pitch)))
    step = builder.select(gapless, word(LINE), builder.mul(pitch, word(sharing)))
    while True:
        yield line
        line = emitter.advance(line, step)
