"""Cover a run of any size with inline moves. A last one, flush with the end, stands in for a tail:

run    0 1 2 3 4 5 6
moves  0 1 2 3
             3 4 5 6
"""

from collections.abc import Callable
from functools import partial

from numba.core import cgutils

from ..plan.recipes import FEW_LINES, LINE
from .emitter import Emitter, Value

Offsets = Callable[[Callable[[Value, int], None]], None]  # calls its argument with each move's offset and size


def in_lines(emitter: Emitter, target: Value, size: Value, move: Callable[[Value, int], None]) -> None:
    """`by_size`, but the inner moves of a long run start on the target's lines, which saves up to a third."""
    builder, word = emitter.builder, size.type
    with builder.if_else(builder.icmp_signed(">=", size, word(FEW_LINES))) as (long, short):
        with long:
            second, last = builder.sub(word(LINE), builder.urem(target, word(LINE))), emitter.add(size, -LINE)
            move(word(0), LINE)
            every(emitter, last, LINE, move, start=second)
            move(last, LINE)
        with short:
            by_size(emitter, size, 1, LINE, lambda offsets, _: offsets(move))


def by_size(emitter: Emitter, size: Value, least: int, widest: int, write: Callable[[Offsets, bool], None]) -> None:
    """Branch on `size`, for the largest unit that fits. `write` emits each branch, and is told if it is one move."""
    builder, word = emitter.builder, size.type
    done = builder.append_basic_block()

    def branch(comparison: str, unit: int, offsets: Callable[[int, Callable[[Value, int], None]], None]) -> None:
        with builder.if_then(builder.icmp_signed(comparison, size, word(unit))):
            write(partial(offsets, unit), offsets is once)
            builder.branch(done)

    def once(unit: int, move: Callable[[Value, int], None]) -> None:
        move(word(0), unit)

    def overlapping(unit: int, move: Callable[[Value, int], None]) -> None:
        last = emitter.add(size, -unit)
        every(emitter, last, unit, move) if unit == widest else once(unit, move)
        move(last, unit)

    unit = widest
    while unit >= least:
        if unit > least:
            branch(">" if unit <= 16 else ">=", unit, overlapping)
        if unit <= 16:
            branch("==", unit, once)
        unit //= 2
    builder.branch(done)
    builder.position_at_end(done)


def by_lines(emitter: Emitter, size: Value, most: int, write: Callable[[Offsets], None]) -> None:
    """`by_size` for half a line up to `most` bytes, with a branch for each number of moves, and so no loop."""
    builder, word = emitter.builder, size.type
    done = builder.append_basic_block()

    def moves(unit: int, count: int, move: Callable[[Value, int], None]) -> None:
        for index in range(count - 1):
            move(word(index * unit), unit)
        move(emitter.add(size, -unit), unit)

    for count in range(most // LINE, 0, -1):
        with builder.if_then(builder.icmp_signed(">=", size, word(max(LINE, (count - 1) * LINE + 1)))):
            write(partial(moves, LINE, count))
            builder.branch(done)
    write(partial(moves, LINE // 2, 2))
    builder.branch(done)
    builder.position_at_end(done)


def every(
    emitter: Emitter, end: Value, unit: int, move: Callable[[Value, int], None], start: Value | None = None
) -> None:
    first = end.type(0) if start is None else start
    with cgutils.for_range_slice(emitter.builder, first, end, end.type(unit)) as (offset, _):
        emitter.keep_rolled()  # else it spills an address for each of eight moves, even where no run is that long
        move(offset, unit)
