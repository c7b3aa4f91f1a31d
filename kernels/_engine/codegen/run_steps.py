"""The steps of the movers that fill runs, convert them, or take short ones at any stride."""

from contextlib import ExitStack
from functools import partial

from numba.core import cgutils

from ..plan.recipes import CHUNK, LINE, Elements, Fill, ShortRuns, source_size
from .arithmetic import convert
from .covers import Offsets, by_size, every, in_lines
from .emitter import Emitter, Value
from .steps import step


@step
def copy_rows(
    emitter: Emitter,
    runs: ShortRuns,
    target: Value,
    source: Value,
    size: Value,
    rows: Value,
    target_step: Value,
    source_step: Value,
    target_ahead: Value,
    source_ahead: Value,
    streams: Value,
    values: Value,
    value_step: Value,
    term_step: Value,
    sheets: Value,
    sheet_count: Value,
) -> None:
    """`rows` runs of `size` bytes of source, in each sheet. If it `streams`, each run is whole lines of the target."""
    builder, cast, word = emitter.builder, runs.cast, size.type
    emitter.prefetching, reads_ahead = runs.prefetch, not runs.prefetch.skips_source
    widest = max(LINE, source_size(LINE, cast))
    cursors = [cgutils.alloca_once(builder, word) for _ in range(3)]  # a row's source, target and values
    written = builder.mul(builder.udiv(size, word(cast.source.size)), word(cast.target.size)) if cast else size

    def move(source: Value, target: Value, values: Value, streams: bool, offset: Value, unit: int) -> None:
        def scaled(item_bytes: int) -> Value:
            return builder.mul(builder.udiv(offset, word(cast.source.size)), word(item_bytes)) if cast else offset

        address = emitter.add(source, offset)
        for line in range(0, unit if unit >= 16 and reads_ahead else 0, LINE):
            emitter.prefetch(emitter.add(emitter.add(address, source_ahead), line))
        vector = emitter.load(address, unit)
        if cast:
            own = emitter.add(values, scaled(cast.value_bytes)) if cast.per_element else values
            vector = convert(emitter, vector, cast, own, term_step)
        address = emitter.add(target, scaled(cast.target.size if cast else 1))
        emitter.write(address, vector, streams, target_ahead if unit >= 16 else None)

    def next_rows(count: int, offsets: Offsets, streams: bool) -> None:
        starts, strides = [builder.load(cursor) for cursor in cursors], (source_step, target_step, value_step)
        for row in range(count):
            source, target, values = (emitter.add(start, stride, row) for start, stride in zip(starts, strides))
            offsets(partial(move, source, target, values, streams))
        for cursor, start, stride in zip(cursors[: 3 if cast and cast.terms else 2], starts, strides):
            builder.store(emitter.advance(start, stride, count), cursor)

    def prefetch_target(row: int) -> None:
        emitter.prefetch(emitter.add(emitter.add(builder.load(cursors[1]), target_ahead), target_step, row))

    def prefetch_row(row: int) -> None:
        if reads_ahead:
            emitter.prefetch(emitter.add(emitter.add(builder.load(cursors[0]), source_ahead), source_step, row))
        prefetch_target(row)

    def prefetch_far_targets() -> None:
        """Of the other three rows of a turn. Some CPUs wait for one missed store after another: six times as long."""
        is_far = builder.icmp_unsigned(">", emitter.add(target_step, CHUNK), word(2 * CHUNK))
        with builder.if_then(is_far):
            for row in range(1, 4):
                prefetch_target(row)

    def prefetch_ends() -> None:
        """A run may end in a line in which no move starts."""
        for cursor, ahead, length in zip(cursors, (source_ahead, target_ahead), (size, written)):
            emitter.prefetch(emitter.add(emitter.add(builder.load(cursor), ahead), emitter.add(length, -1)))

    def each_row(offsets: Offsets, is_one_move: bool = False, streams: bool = False) -> None:
        # The sheets are looped over here, since reaching the branch for a size takes as long as fifty moves.
        with cgutils.for_range_slice(builder, word(0), emitter.add(word(0), sheet_count, 2), word(2)) as (entry, _):
            builder.store(emitter.add(source, emitter.word(sheets, entry)), cursors[0])
            builder.store(emitter.add(target, emitter.word(sheets, emitter.add(entry, 1))), cursors[1])
            builder.store(values, cursors[2])
            if is_one_move:  # a loop around a single move takes up to three times as long
                with cgutils.for_range(builder, builder.udiv(rows, word(4))):
                    emitter.keep_rolled()
                    prefetch_row(0)
                    prefetch_far_targets()
                    next_rows(2, offsets, streams)  # four at once would spill their addresses
                    next_rows(2, offsets, streams)
                    latch = builder.block
                emitter.align_loop(latch)
            with cgutils.for_range(builder, builder.urem(rows, word(4)) if is_one_move else rows):
                emitter.keep_rolled()
                if is_one_move:
                    prefetch_row(0)
                elif not streams:
                    prefetch_ends()
                next_rows(1, offsets, streams)
            if is_one_move:  # the last row may lie in a line of its own
                prefetch_row(-1)

    with builder.if_else(streams) as (streamed, stored):
        with streamed:
            each_row(partial(every, emitter, size, widest), streams=True)
        with stored:
            by_size(emitter, size, cast.source.size if cast else 1, widest, each_row)


@step
def copy_elements(
    emitter: Emitter, run: Elements, target: Value, source: Value, count: Value, target_step: Value, source_step: Value
) -> None:
    """The CPU predicts each load by its own past addresses, so another unrolling can take twice as long as NumPy's."""
    builder, word, unrolled = emitter.builder, count.type, 1 if run.width == CHUNK else 8
    reads, writes = (cgutils.alloca_once_value(builder, start) for start in (source, target))

    def move() -> None:
        source, target = builder.load(reads), builder.load(writes)
        emitter.store(target, emitter.load(source, run.width))
        builder.store(emitter.advance(source, source_step), reads)
        builder.store(emitter.advance(target, target_step), writes)

    with cgutils.for_range(builder, builder.udiv(count, word(unrolled))):
        emitter.keep_rolled()
        for _ in range(unrolled):
            move()
        latch = builder.block
    emitter.align_loop(latch)
    left = builder.urem(count, word(unrolled))
    with ExitStack() as nested:
        for index in range(unrolled - 1):
            nested.enter_context(builder.if_then(builder.icmp_signed(">", left, word(index))))
            move()


@step
def copy_run(emitter: Emitter, _: None, target: Value, source: Value, size: Value) -> None:
    """One run, for which a call of memcpy would cost too much."""

    def move(offset: Value, unit: int) -> None:
        emitter.write(emitter.add(target, offset), emitter.load(emitter.add(source, offset), unit), False)

    in_lines(emitter, target, size, move)


@step
def fill_run(
    emitter: Emitter, fill: Fill, target: Value, source: Value, size: Value, ahead: Value | None = None
) -> None:
    element = emitter.load(source, fill.width)

    def move(offset: Value, unit: int) -> None:
        repeated = emitter.shuffle(element, element, [lane % fill.width for lane in range(unit)])
        emitter.write(emitter.add(target, offset), repeated, False, ahead)

    by_size(emitter, size, fill.width, LINE, lambda offsets, _: offsets(move))
