"""Prefetch what a mover's steps would miss: a row between gaps, the starts of pieces, or the next block in shares."""

from typing import Any

from numba.core import cgutils

from ..plan.footprints import PREFETCHED_TOGETHER
from ..plan.recipes import LINE, Prefetch
from .emitter import Emitter, Value
from .jit import helper
from .pointers import words_at
from .steps import prefetch, step
from .structs import lines_at, run_at

Cursor = tuple[int, int, int]  # the number of a row, the next line in it, and its end
Shares = tuple[int, int, int, int]  # where the next block starts, its table, the table's length, and lines in a share


@helper
def prefetch_row(start: int, size: int) -> None:
    for line in range(start - start % LINE, start + size, LINE):
        prefetch(None, (line,))


@helper
def prefetch_starts(block: Any, shift: int, row_bytes: int, ahead: int, lanes: int, delay: int) -> None:
    """Of each piece, up to where steps take over. In bursts, that is `delay` bytes later for each lane of a tile."""
    for piece in range(block.count):
        size = min(block.rows * row_bytes, ahead + piece % lanes * delay)
        prefetch_row(words_at(block.pieces)[piece] + shift, size)


@helper
def _row_start(block: Any, start: int, pitch: int, is_folded: bool, row: int) -> int:
    """In the source, where the first row is at `start`. After the last comes the next block."""
    if row >= block.rows:
        start, row = start + block.next_source, row % block.rows
    return start + (words_at(block.row_offsets)[row] if is_folded else row * pitch)


@helper
def prefetch_in_order(block: Any, whole: int, pitch: int, is_folded: bool, size: int, lines: int, at: Cursor) -> Cursor:
    """The next few `lines` of the source's rows, each of `size` bytes."""
    row, line, end = at
    for _ in range(lines):
        if line >= end:
            row += 1
            start = _row_start(block, whole, pitch, is_folded, row)
            line, end = start - start % LINE, start + size
        prefetch_far(None, (line,))
        line += LINE
    return row, line, end


@helper
def prefetch_in_panel(block: Any, panel: int, pitch: int, is_folded: bool, size: int, row: int) -> None:
    """One row at a time, which for such short ones saves a tenth."""
    start = _row_start(block, panel, pitch, is_folded, row)
    for line in range(start - start % LINE, start + size, LINE):
        prefetch_far(None, (line,))


@step
def prefetch_far(emitter: Emitter, _: None, address: Value) -> None:
    emitter.prefetching = Prefetch.FAR
    emitter.prefetch(address)


@helper
def source_shares(block: Any, turns: int) -> Shares:
    lines, start = lines_at(block.lines), run_at(block.runs).source + block.next_source
    return start, lines.source, lines.source_count, _share(lines.source_count, turns)


@helper
def target_shares(block: Any, turns: int) -> Shares:
    lines, start = lines_at(block.lines), run_at(block.runs).target + block.next_target
    return start, lines.target, lines.target_count, _share(lines.target_count, turns)


@helper
def _share(count: int, turns: int) -> int:
    return (count // PREFETCHED_TOGETHER + turns - 1) // turns * PREFETCHED_TOGETHER


@step
def prefetch_share(
    emitter: Emitter, _: None, start: Value, table: Value, count: Value, share: Value, turn: Value
) -> None:
    builder, emitter.prefetching = emitter.builder, Prefetch.FAR
    first = builder.mul(turn, share)
    end = emitter.call("llvm.smin.i64", count.type, count, emitter.add(first, share))
    with cgutils.for_range_slice(builder, first, end, end.type(PREFETCHED_TOGETHER)) as (index, _index):
        emitter.keep_rolled()
        for line in range(PREFETCHED_TOGETHER):
            emitter.prefetch(emitter.add(start, emitter.word(table, emitter.add(index, line))))
