"""The `@njit` loops that copy a block of long runs as they are."""

from typing import Any

from ..plan.recipes import FEW_LINES, INLINE_BELOW, LINE, LONG_RUN, MEMCPY_FROM
from .jit import helper
from .memcpy_steps import copy_across, copy_down, copy_run_ahead, copy_run_far_ahead
from .pointers import memcpy
from .run_steps import copy_run
from .steps import AHEAD, prefetch, stream_line
from .structs import NOWHERE, RUN_BYTES, SHEET_BYTES, run_at, sheet_at

MOST_LIKE_STRIPS = 4  # more equal pieces of under a line take up to twice as long in strips, from memory
STRIP_BYTES, MOST_STRIP_ROWS = 1 << 10, 32  # of an average piece
# The strips of all pieces should span little, since memory is slower out of order. But a strip must repay its start.
SPAN_BYTES, REPAYING_ROWS = 4 << 10, 8


def long_runs(block: Any) -> None:
    """Unpack as the textbook has it: outer_size x num_split runs of copy_size, read once and in order."""
    outer_size, num_split, streams = block.rows, block.count, block.streams != 0
    runs, first = block.runs, run_at(block.runs)
    longest, total = _sizes(runs, num_split)
    rows_ahead = 2 + AHEAD // max(longest, num_split * max(LINE, first.size))
    pieces_ahead = 1 + AHEAD // max(LINE, first.size)
    by_rows = outer_size > rows_ahead and block.sheet_count == 1
    looks_on = block.is_brief or block.sheet_count == 1
    next_source, next_target = (block.next_source, block.next_target) if looks_on else (0, 0)
    short_below = MEMCPY_FROM if streams else FEW_LINES
    ahead = next_source * first.source_times, next_target * first.target_times
    if by_rows:
        ahead = rows_ahead * first.source_step, rows_ahead * first.target_step
    if not streams and total < num_split * FEW_LINES:
        if longest >= (LINE if num_split <= MOST_LIKE_STRIPS else LONG_RUN) and _are_alike(runs, num_split):
            _like_runs(block, *ahead)
        else:
            _strips(block, max(1, total), rows_ahead if by_rows else 0, next_source, next_target)
        return
    if not streams and longest < block.inline_below and (num_split == 1 or block.sheet_count > 1):
        for piece in range(num_split):  # a block of sheets is small, so it can be taken a piece at a time
            _lone_runs(block, run_at(runs + piece * RUN_BYTES), *ahead)
        return
    # Taking turns with memcpy, inline runs of a few kB take up to two fifths longer than it.
    inline_below = block.inline_below if longest < INLINE_BELOW else INLINE_BELOW // 2
    for index in range(block.sheet_count):
        if index:
            _move_to_sheet(block, index)
        for outer in range(outer_size):
            for piece in range(num_split):
                run = run_at(runs + piece * RUN_BYTES)
                if run.target == NOWHERE:
                    continue
                source = run.source + outer * run.source_step
                target = run.target + outer * run.target_step
                copy_size = run.size
                if by_rows:
                    source_ahead, target_ahead = rows_ahead * run.source_step, rows_ahead * run.target_step
                else:
                    source_ahead, target_ahead = next_source * run.source_times, next_target * run.target_times
                if copy_size < short_below:
                    aligned = streams and (target | copy_size) % LINE == 0
                    copy_run_far_ahead(None, (target, source, copy_size, target_ahead, source_ahead, aligned))
                elif copy_size < inline_below and not streams:  # 1.2, where memcpy costs 3 as the cache overflows
                    if num_split >= max(2, pieces_ahead):  # two rows ahead is too far for the first cache
                        source_ahead, target_ahead = _to_later_run(runs, piece, pieces_ahead, num_split, outer)
                    copy_run_ahead(None, (target, source, copy_size, target_ahead, source_ahead, False))
                elif copy_size < block.memcpy_from and not streams:
                    copy_run(None, (target, source, copy_size))
                elif not streams:
                    memcpy(target, source, copy_size)
                else:
                    head = -target % LINE
                    tail = copy_size - (copy_size - head) % LINE
                    if head or tail < copy_size:  # the shared lines at each end cannot be streamed
                        prefetch(None, (target + target_ahead,))
                        prefetch(None, (target + target_ahead + copy_size,))
                        memcpy(target, source, head)
                        memcpy(target + tail, source + tail, copy_size - tail)
                    # A lone piece goes on in another row, wherever that lies.
                    beyond = AHEAD if num_split > 1 else source_ahead - max(0, copy_size - AHEAD)
                    for offset in range(head, tail, LINE):
                        prefetch(None, (source + offset + (AHEAD if offset + AHEAD < copy_size else beyond),))
                        stream_line(None, (target + offset, source + offset))


@helper
def _move_to_sheet(block: Any, index: int) -> None:
    """Shift the runs from the sheet before. Adding its offsets in every row would take a sixth longer."""
    sheet, before = sheet_at(block.sheets + index * SHEET_BYTES), sheet_at(block.sheets + (index - 1) * SHEET_BYTES)
    for piece in range(block.count):
        run = run_at(block.runs + piece * RUN_BYTES)
        if run.target != NOWHERE:
            run.source += (sheet.source - before.source) * run.source_times
            run.target += (sheet.target - before.target) * run.target_times


@helper
def _are_alike(runs: int, count: int) -> bool:
    first = run_at(runs)
    for piece in range(1, count):
        run = run_at(runs + piece * RUN_BYTES)
        if (run.size, run.source_step, run.target_step) != (first.size, first.source_step, first.target_step):
            return False
    return True


@helper
def _sizes(runs: int, count: int) -> tuple[int, int]:
    """Of the longest run, and of a whole row."""
    longest = total = 0
    for piece in range(count):
        size = run_at(runs + piece * RUN_BYTES).size
        longest, total = max(longest, size), total + size
    return longest, total


@helper
def _like_runs(block: Any, source_ahead: int, target_ahead: int) -> None:
    """Runs of a few lines, all of one size. Choosing a way for each would add up to two thirds to their time."""
    first = run_at(block.runs)
    shape, steps = (block.runs, block.count, block.rows, first.size), (first.target_step, first.source_step)
    for index in range(block.sheet_count):
        sheet = sheet_at(block.sheets + index * SHEET_BYTES)
        shifts = sheet.target * first.target_times, sheet.source * first.source_times
        copy_across(None, (*shape, *shifts, *steps, target_ahead, source_ahead))


@helper
def _strips(block: Any, row_bytes: int, rows_ahead: int, next_source: int, next_target: int) -> None:
    """Unequal or tiny runs, a few rows of each piece at a time. They prefetch the next block if no `rows_ahead`."""
    runs, rows, count = block.runs, block.rows, block.count
    height = min(MOST_STRIP_ROWS, STRIP_BYTES * count // row_bytes, max(REPAYING_ROWS, SPAN_BYTES // row_bytes))
    rows_ahead = max(rows_ahead, height) if rows_ahead else 0
    for index in range(block.sheet_count):
        if index:
            _move_to_sheet(block, index)
        for row in range(0, rows, height):
            for piece in range(count):
                run = run_at(runs + piece * RUN_BYTES)
                if run.target == NOWHERE:
                    continue
                steps = run.target_step, run.source_step
                start = run.target + row * run.target_step, run.source + row * run.source_step
                if rows_ahead:
                    ahead = rows_ahead * run.target_step, rows_ahead * run.source_step
                else:
                    ahead = next_target * run.target_times, next_source * run.source_times
                copy_down(None, (min(height, rows - row), run.size, *start, *steps, *ahead))


@helper
def _lone_runs(block: Any, run: Any, source_ahead: int, target_ahead: int) -> None:
    """The longer runs of a single piece. They prefetch into the first cache, so not a whole block ahead."""
    rows, count = block.rows, block.sheet_count
    size, source_step, target_step = run.size, run.source_step, run.target_step
    sheets_ahead = min(count, 1 + AHEAD // (rows * size))
    for index in range(0 if run.target == NOWHERE else count):
        sheet = sheet_at(block.sheets + index * SHEET_BYTES)
        source, target = run.source + sheet.source * run.source_times, run.target + sheet.target * run.target_times
        if count > 1:
            source_ahead, target_ahead = _to_later_sheet(block, index, sheets_ahead)
            source_ahead, target_ahead = source_ahead * run.source_times, target_ahead * run.target_times
        for row in range(rows):
            where = target + row * target_step, source + row * source_step
            copy_run_ahead(None, (*where, size, target_ahead, source_ahead, False))


@helper
def _to_later_run(runs: int, piece: int, ahead: int, count: int, row: int) -> tuple[int, int]:
    """Bytes on each side to the run so many pieces `ahead`, which may be in the next row."""
    wraps = piece + ahead >= count
    run, later = run_at(runs + piece * RUN_BYTES), run_at(runs + (piece + ahead - wraps * count) * RUN_BYTES)
    source = later.source + (row + wraps) * later.source_step - run.source - row * run.source_step
    return source, later.target + (row + wraps) * later.target_step - run.target - row * run.target_step


@helper
def _to_later_sheet(block: Any, index: int, ahead: int) -> tuple[int, int]:
    """Likewise to the sheet so many `ahead`, which may be in the next block."""
    wraps = index + ahead >= block.sheet_count
    sheet = sheet_at(block.sheets + index * SHEET_BYTES)
    later = sheet_at(block.sheets + (index + ahead - wraps * block.sheet_count) * SHEET_BYTES)
    source = later.source + wraps * block.next_source - sheet.source
    return source, later.target + wraps * block.next_target - sheet.target
