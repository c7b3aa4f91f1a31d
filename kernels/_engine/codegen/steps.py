"""The innermost steps of the movers: intrinsics that turn a recipe into vector instructions."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache, partial
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.extending import intrinsic, models, register_model, typeof_impl

from ..plan.recipes import LINE, ShortRuns, Weave, converted_size, power_of_two_below, type_size
from . import networks
from .emitter import Emitter, Value
from .networks import Access
from .registers import Registers

AHEAD = 32 * LINE  # prefetch distance where memory is taken in order


class _RecipeType(types.Dummy):
    """A recipe named in `@njit` code reaches the intrinsics in its type. At run time it is nothing."""

    def __init__(self, recipe: ShortRuns | Weave) -> None:
        self.recipe = recipe
        super().__init__(repr(recipe))


register_model(_RecipeType)(models.OpaqueModel)
lower_constant(_RecipeType)(lambda context, *_: context.get_dummy_value())
for _kind in (ShortRuns, Weave):
    typeof_impl.register(_kind, lambda recipe, _: _RecipeType(recipe))


def _step(write: Callable[..., None]) -> Any:
    """Make `write(emitter, recipe, *values)` callable from `@njit` code as `step(recipe, (*values))`."""

    def step(_: Any, recipe: Any, values: Any) -> tuple[Any, Callable]:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
            write(Emitter(builder), getattr(recipe, "recipe", None), *cgutils.unpack_tuple(builder, args[1]))

        return types.none(recipe, values), emit

    return intrinsic(step)


@_step
def stream_line(emitter: Emitter, _: None, target: Value, source: Value) -> None:
    emitter.stream(target, emitter.load(source, LINE))


@_step
def prefetch(emitter: Emitter, _: None, address: Value) -> None:
    emitter.prefetch(address)


@_step
def copy_run(
    emitter: Emitter,
    runs: ShortRuns,
    target: Value,
    source: Value,
    size: Value,
    scale: Value,
    source_ahead: Value,
    target_ahead: Value,
    streams: Value,
) -> None:
    """Copy one run with the largest unit that fits. A last move, flush with the end, stands in for a tail:

    run    0 1 2 3 4 5 6
    moves  0 1 2 3
                 3 4 5 6
    """
    builder, cast, word = emitter.builder, runs.cast, size.type

    def move(offset: Value, unit: int, prefetches: bool, streams: bool = False) -> None:
        address = emitter.add(source, offset)
        if prefetches:
            emitter.prefetch(emitter.add(address, source_ahead))
        vector = emitter.convert(emitter.load(address, unit), cast, scale)
        if cast:
            offset = builder.mul(builder.udiv(offset, word(type_size(cast.source))), word(type_size(cast.target)))
        emitter.write(emitter.add(target, offset), vector, streams, target_ahead if prefetches else None)

    done = builder.append_basic_block()
    unit = min(LINE, power_of_two_below(runs.most))
    if unit == LINE <= converted_size(unit, cast):
        with builder.if_then(streams):
            with cgutils.for_range_slice(builder, word(0), size, word(LINE)) as (offset, _):
                move(offset, unit, prefetches=True, streams=True)
            builder.branch(done)
    while unit >= runs.least:
        with builder.if_then(builder.icmp_signed(">=", size, word(unit))):
            last = emitter.add(size, -unit) if runs.most > unit else word(0)
            if unit == LINE:
                with cgutils.for_range_slice(builder, word(0), last, word(LINE)) as (offset, _):
                    move(offset, unit, prefetches=True)
            elif runs.most > unit:
                move(word(0), unit, prefetches=False)
            move(last, unit, prefetches=unit >= 16)
            builder.branch(done)
        unit //= 2
    builder.branch(done)
    builder.position_at_end(done)


@_step
def weave_step(
    emitter: Emitter, weave: Weave, streams: Value, whole: Value, pitch: Value, first: Value, *others: Value
) -> None:
    """One step of a weave, from the piece numbered `first`. `whole` is the address of piece 0 in the step's first row.

    It is written out twice, streaming and not, because a test before every store costs a fifth of its speed.
    """
    builder = emitter.builder
    emitter.align_stack()
    whole = emitter.add(emitter.add(whole, -weave.offsets[0]), first, weave.lane_step)
    write = partial(_weave, emitter, weave, whole, pitch, first, *others)
    if not weave.writes_lines:
        write(streams=False)
        return
    if weave.joins:  # streaming to a misaligned line is a crash
        misfit = builder.and_(whole if weave.pitch else builder.or_(whole, pitch), whole.type(LINE - 1))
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
    scales: Value,
    scale_step: Value,
    *,
    streams: bool,
) -> None:
    """Load one side, pass it through the network and store the other. `pieces` is a table of `count` addresses."""
    builder, cast = emitter.builder, weave.cast
    # Within a piece, prefetch two steps ahead. The targets of tiles are so many that the cache holds less of each.
    ahead = 2 * (max(LINE, weave.piece_bytes) if weave.joins or weave.pitch else LINE)

    @cache
    def row_start(index: int) -> Value:
        if index % 4:
            return emitter.add(row_start(index - index % 4), pitch, index % 4)
        return emitter.advance(row_start(index - 4), pitch, 4) if index else whole

    def piece_start(access: Access) -> Value:
        table = builder.inttoptr(pieces, pieces.type.as_pointer())
        return builder.load(builder.gep(table, [emitter.add(first, access.owner)]))

    def in_piece(start: Value, access: Access) -> Value:
        start = emitter.add(start, row, converted_size(weave.widths[access.owner], cast))
        return emitter.add(start, converted_size(access.offset, cast))

    def load(access: Access) -> Value:
        if not weave.joins:
            return emitter.load(emitter.add(row_start(access.owner), access.offset), access.labels.size)
        address = in_piece(piece_start(access), access)
        emitter.prefetch(emitter.add(address, ahead))
        return emitter.load(address, access.labels.size)

    def store(access: Access, vector: Value) -> None:
        if weave.joins:
            emitter.write(emitter.add(row_start(access.owner), access.offset), vector, streams)
            return
        start = piece_start(access)
        with builder.if_then(cgutils.is_not_null(builder, start)) if weave.skips else nullcontext():
            scale = emitter.add(scales, builder.mul(emitter.add(first, access.owner), scale_step))
            vector = emitter.convert(vector, cast, scale)
            emitter.write(in_piece(start, access), vector, streams, None if weave.relays else ahead)

    sources, targets = networks.whole_accesses(weave), networks.piece_accesses(weave)
    if weave.joins:
        sources, targets = targets, sources
    registers = Registers.loaded(emitter, sources, load, weave.vector)
    # Left alone, LLVM takes a row of odd-sized elements 16 bytes at a time, two or three times slower.
    pinned = not weave.pitch and weave.widths[0].bit_count() > 1
    for index, stage in enumerate(networks.stages(weave)):
        registers = registers.then(stage, pinned and not weave.joins and index == 0)
    upcoming = _upcoming_lines(emitter, weave, whole, pitch, count, first)
    lines = 0 if weave.joins and (streams or weave.relays) else weave.rows * weave.row_bytes // LINE
    for index, access in enumerate(targets):
        for _ in range(lines * index // len(targets), lines * (index + 1) // len(targets)):
            emitter.prefetch(next(upcoming))
        store(access, registers.stored(access, weave.vector, pinned and weave.joins))


def _upcoming_lines(
    emitter: Emitter, weave: Weave, whole: Value, pitch: Value, count: Value, first: Value
) -> Iterator[Value]:
    """The lines of the whole that a step should prefetch.

    Memory serves lines fastest in order. So each tile takes its turn at fetching the next band of rows from end to end,
    unless there are gaps between the rows: then it fetches the lines straight below itself.
    """
    builder, word = emitter.builder, whole.type
    if weave.pitch:
        start = AHEAD if weave.pitch > 0 else -2 * AHEAD
        yield from (emitter.add(whole, offset) for offset in itertools.count(start, LINE))
    below = emitter.add(whole, pitch, weave.rows)
    in_order = emitter.add(emitter.add(below, AHEAD // 2), first, (weave.rows - 1) * weave.lane_step)
    sharing = max(1, LINE // weave.extent)  # neighbouring tiles that lie in the same lines
    turn = builder.urem(builder.udiv(first, word(len(weave.offsets))), word(sharing))
    gapless = builder.icmp_signed("==", pitch, builder.mul(count, word(weave.widths[0])))
    if weave.lane_step < 0:
        gapless = cgutils.false_bit
    line = builder.select(gapless, in_order, emitter.add(below, builder.mul(turn, pitch)))
    step = builder.select(gapless, word(LINE), builder.mul(pitch, word(sharing)))
    while True:
        yield line
        line = emitter.advance(line, step)
