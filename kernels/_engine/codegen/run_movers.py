"""The `@njit` loops that fill runs, convert them, or take short ones at any stride."""

from typing import Any

from ..plan.recipes import CHUNK, LINE, MEMCPY_FROM, Elements, Fill, Prefetch, ShortRuns, source_size
from .pointers import memset, words_at
from .run_steps import copy_elements, copy_rows, copy_run, fill_run
from .steps import AHEAD
from .structs import NOWHERE, RUN_BYTES, SHEET_BYTES, Mover, run_at, sheet_at

ELEMENTS_AHEAD, TARGETS_AHEAD = 128, 32


def filling(recipe: Fill) -> Mover:
    width = recipe.width

    def fill_runs(block: Any) -> None:
        run, size = run_at(block.runs), block.rows * width
        for index in range(block.sheet_count):
            sheet = sheet_at(block.sheets + index * SHEET_BYTES)
            target, source = run.target + sheet.target, run.source + sheet.source
            if size < MEMCPY_FROM // 2:  # longer ones are up to a third faster aligned
                fill_run(recipe, (target, source, size, AHEAD))
            elif width == 1 and size >= 2 * MEMCPY_FROM:  # memset can write lines without reading them first
                memset(target, source, size)
            else:
                head = -target % LINE // width * width
                fill_run(recipe, (target, source, LINE))
                if block.is_brief and size < AHEAD:  # as the cache overflows, that saves up to two fifths
                    fill_run(recipe, (target + head, source, size - head, AHEAD))
                else:
                    fill_run(recipe, (target + head, source, size - head))

    return fill_runs


def stepping(recipe: Elements) -> Mover:
    def elements(block: Any) -> None:
        run, sheets = run_at(block.runs), block.sheets
        target, source, row = run.target, run.source, (block.rows, run.target_step, run.source_step)
        for index in range(0 if target == NOWHERE else block.sheet_count):
            sheet = sheet_at(sheets + index * SHEET_BYTES)
            copy_elements(recipe, (target + sheet.target, source + sheet.source, *row))

    return elements


def bare_runs(block: Any) -> None:
    run, sheets, rows = run_at(block.runs), block.sheets, block.rows
    size, target_step, source_step = run.size, run.target_step, run.source_step
    for index in range(0 if run.target == NOWHERE else block.sheet_count):
        sheet = sheet_at(sheets + index * SHEET_BYTES)
        target, source = run.target + sheet.target, run.source + sheet.source
        for row in range(rows):
            copy_run(None, (target + row * target_step, source + row * source_step, size))


def striding(recipe: ShortRuns) -> Mover:
    cast = recipe.cast
    read, written = (cast.source.size, cast.target.size) if cast else (1, 1)
    value_bytes = cast.value_bytes if cast and cast.per_element else 0
    unit = max(LINE, source_size(LINE, cast))
    streamed_from = 24 * LINE * read // max(read, written)  # shorter runs lose more at their ends than they gain
    only_target = recipe.prefetch is Prefetch.TARGET

    def short_runs(block: Any) -> None:
        """The general strided loop. A block fits the cache, so it can be taken a piece at a time."""
        rows, value_step, term_step = block.rows, block.value_step, block.term_step
        sheets = block.sheets, block.sheet_count
        for turn in range(2 * block.count):
            # Wide pieces go first, and bring in the lines that narrow ones would wait for one by one.
            is_first, piece = turn < block.count, turn - block.count * (turn >= block.count)
            run = run_at(block.runs + piece * RUN_BYTES)
            if run.target == NOWHERE or (run.size >= LINE) != is_first:
                continue
            size, steps = run.size, (run.target_step, run.source_step)
            ahead = block.next_target, block.next_source
            if size >= AHEAD:  # unless it streams, the CPU follows it a tenth faster by itself
                ahead = (AHEAD, AHEAD) if block.streams else (0, 0)
            elif size >= LINE and not block.is_brief and block.sheet_count == 1:  # the next such block is too far
                ahead = ((1 + AHEAD // size) * run.target_step, (1 + AHEAD // size) * run.source_step)
            elif only_target:
                if rows >= 4 * TARGETS_AHEAD:  # shorter rows look to the next block
                    ahead = max(TARGETS_AHEAD * run.target_step, AHEAD // 2), 0
            elif size < CHUNK and block.count == 1 and not block.is_brief:
                ahead = (0, 0)
            elif size < CHUNK and not block.is_brief:  # the CPU loses track of pieces in turn, and is a quarter slower
                ahead = ELEMENTS_AHEAD * run.target_step, ELEMENTS_AHEAD * run.source_step
            # Each long run is taken in three parts, so that the middle one is whole lines of the target.
            is_long = size >= (streamed_from if block.streams else AHEAD)
            in_parts = is_long and block.sheet_count == 1 and (run.target | run.target_step) % written == 0
            for row in range(rows if in_parts else 1):
                target, source = run.target + row * run.target_step, run.source + row * run.source_step
                values = words_at(block.values)[piece] + row * value_step
                head = -target % LINE // written * read if in_parts else 0
                middle = (size - head) // unit * unit if in_parts else 0
                for part in range(0 if in_parts else 2, 3):
                    start = 0 if part == 0 else head if part == 1 else head + middle
                    length = head if part == 0 else middle if part == 1 else size - start
                    count, streams = start // read, part == 1 and block.streams != 0
                    where = target + count * written, source + start, length, 1 if in_parts else rows
                    converting = values + count * value_bytes, value_step, term_step
                    copy_rows(recipe, (*where, *steps, *ahead, streams, *converting, *sheets))

    return short_runs
