"""The `@njit` loop that takes a block of many short axes by tables."""

from typing import Any

from ..plan.recipes import CHUNK, LINE, Gather
from .gather_steps import pick_row, slice_chunk, unslice_chunk
from .pointers import words_at
from .run_steps import copy_run
from .steps import prefetch_far
from .structs import SHEET_BYTES, Mover, run_at, sheet_at, stage_at

PICK_BYTES = 4


def gathering(recipe: Gather) -> Mover:
    sliced, cells = recipe.width > 0, recipe.cells
    lanes = CHUNK // recipe.width if sliced else 0
    register_bytes = lanes * recipe.vector

    def gather(block: Any) -> None:
        """Copy a block's stretches into scratch, where no two collide in the cache, and fill the target from there."""
        run, stage = run_at(block.runs), stage_at(block.stage)
        size, source, target = stage.stretch_bytes, run.source - stage.lead, run.target
        scratch = (block.scratch + LINE - 1) & -LINE
        for index in range(stage.stretch_count):
            copy_run(None, (scratch + index * size, source + words_at(stage.stretches)[index], size))
        first, registers = scratch + stage.lead, (scratch + stage.stretch_count * size + LINE - 1) & -LINE

        # Meanwhile memory fetches the next block, a few lines at each turn.
        count, chunks = block.sheet_count, stage.chunk_in_count + stage.chunk_out_count if sliced else 1
        turns, reads, writes = (count + cells - 1) // cells * chunks, stage.source_line_count, stage.target_line_count
        next_source, next_target, line = source + block.next_source, target + block.next_target, 0
        share = ((reads if reads > writes else writes) + turns - 1) // turns
        for index in range(0, count, cells):
            sheets = block.sheets + index * SHEET_BYTES
            for chunk in range(chunks):
                for _ in range(share):
                    if line < reads:
                        prefetch_far(None, (next_source + words_at(stage.source_lines)[line],))
                    if line < writes:
                        prefetch_far(None, (next_target + words_at(stage.target_lines)[line],))
                    line += 1
                if not sliced:
                    row, staged = target + sheet_at(sheets).target, first + sheet_at(sheets).source
                    exact = 1 if run.size & (run.size - 1) else 0  # the last element of the row may not spill
                    last = stage.pick_count - exact
                    pick_row(None, (row, staged, stage.picks, last, run.size))
                    if exact:
                        copy_run(None, (row + last * run.size, staged + stage.last_pick, run.size))
                elif chunk < stage.chunk_in_count:
                    start = first + words_at(stage.chunks_in)[chunk]
                    slice_chunk(recipe, (registers + chunk * register_bytes, start, sheets))
                else:
                    out = chunk - stage.chunk_in_count
                    picks, start = stage.picks + out * lanes * PICK_BYTES, target + words_at(stage.chunks_out)[out]
                    unslice_chunk(recipe, (registers, picks, start, sheets))

    return gather
