"""The `@njit` loops that take a block of many short axes by tables. Meanwhile memory fetches the next block."""

from typing import Any

from ..plan.recipes import CHUNK, LINE, Gather
from .gather_steps import pick_row, slice_chunk, unslice_chunk
from .jit import helper
from .lookahead import prefetch_share, source_shares, target_shares
from .pointers import words_at
from .run_steps import copy_run
from .structs import SHEET_BYTES, Mover, run_at, sheet_at, stage_at

PICK_BYTES = 4


def picking(block: Any) -> None:
    """Fill the target row by row, one element at a time."""
    run, stage, count = run_at(block.runs), stage_at(block.stage), block.sheet_count
    first, _ = _staged(block)
    size, target = run.size, run.target
    exact = 1 if size & (size - 1) else 0  # the last element of a row may not spill
    last = stage.pick_count - exact
    reads, writes = source_shares(block, count), target_shares(block, count)
    for index in range(count):
        prefetch_share(None, (*reads, index))
        prefetch_share(None, (*writes, index))
        sheet = sheet_at(block.sheets + index * SHEET_BYTES)
        row, staged = target + sheet.target, first + sheet.source
        pick_row(None, (row, staged, stage.picks, last, size))
        if exact:
            copy_run(None, (row + last * size, staged + stage.last_pick, size))


def slicing(recipe: Gather) -> Mover:
    cells, lanes = recipe.cells, CHUNK // recipe.width
    register_bytes = lanes * recipe.vector

    def slices(block: Any) -> None:
        """Turn a group of cells into registers, and those into the target's cells."""
        run, stage, count = run_at(block.runs), stage_at(block.stage), block.sheet_count
        first, registers = _staged(block)
        target, picks, groups = run.target, stage.picks, (count + cells - 1) // cells
        chunks_in, in_count = words_at(stage.chunks_in), stage.chunk_in_count
        chunks_out, out_count = words_at(stage.chunks_out), stage.chunk_out_count
        reads, writes = source_shares(block, groups * in_count), target_shares(block, groups * out_count)
        for group in range(groups):
            sheets = block.sheets + group * cells * SHEET_BYTES
            for chunk in range(in_count):
                prefetch_share(None, (*reads, group * in_count + chunk))
                slice_chunk(recipe, (registers + chunk * register_bytes, first + chunks_in[chunk], sheets))
            for chunk in range(out_count):
                prefetch_share(None, (*writes, group * out_count + chunk))
                own_picks = picks + chunk * lanes * PICK_BYTES
                unslice_chunk(recipe, (registers, own_picks, target + chunks_out[chunk], sheets))

    return slices


@helper
def _staged(block: Any) -> tuple[int, int]:
    """Copy the block's stretches into scratch, if it has any. The address of its first element, and of free scratch."""
    source, stage = run_at(block.runs).source, stage_at(block.stage)
    scratch, size, count = (block.scratch + LINE - 1) & -LINE, stage.stretch_bytes, stage.stretch_count
    for index in range(count):
        copy_run(None, (scratch + index * size, source + words_at(stage.stretches)[index], size))
    return scratch + stage.lead if count else source, (scratch + count * size + LINE - 1) & -LINE
