"""A plan with its mover compiled, as the tables that `walk` reads."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ..codegen.movers import mover
from ..codegen.pointers import WORD, filled
from ..codegen.structs import LINES, RUN_BYTES, STAGE
from ..plan import footprints, staging
from ..plan.axes import offsets
from ..plan.blocks import sheet_offsets
from ..plan.moves import Move, Spacing
from ..plan.planner import Plan
from ..plan.recipes import LINE, Gather, ShortRuns, Weave
from ..plan.staging import Staging
from ..plan.transfers import places
from .headers import address
from .walk import HEAD_BYTES, JOB


class Job(NamedTuple):
    """It holds no array of a call, and can run many times and on many threads at once."""

    tables: tuple[np.ndarray, ...]  # the JOB, and all that it points to
    pieces: np.ndarray | None  # their places, if they are folded
    value_order: np.ndarray | None  # which value each element of a vector step takes, if they differ


@functools.lru_cache(maxsize=64)
def job(move: Move, plan: Plan) -> Job:
    recipe, grid, blocks = plan.recipe, plan.grid, plan.blocks
    cast = recipe.cast if isinstance(recipe, ShortRuns | Weave) else None
    loops = np.array(blocks.loops, np.intp)
    sheets, stage = sheet_offsets(blocks.sheets), tuple[np.ndarray, ...]()
    count = len(sheets)
    if isinstance(recipe, Gather) and plan.staging:
        tables = staging.tables(recipe, plan.staging)
        stage = _stage(plan.staging, tables), *tables
        sheets = np.pad(sheets, ((0, -count % recipe.cells), (0, 0)), "edge")  # the last cell fills its group
    lines = _lines(plan.footprint) if plan.footprint else ()
    row_offsets = offsets(grid.folded_rows, "source")
    if grid.folded_rows:
        row_offsets = np.pad(row_offsets, (0, 4 * LINE), "edge")  # steps prefetch past the last
    head = filled(
        JOB,
        mover=mover(recipe).address,
        joins=grid.joins,
        ragged=move.spacing is Spacing.RAGGED,
        width=plan.width,
        count=grid.pieces.size,
        rows=grid.rows.size,
        source_step=grid.rows.source,
        target_step=grid.rows.target,
        value_step=grid.rows.values,
        source_lane=grid.pieces.source,
        target_lane=grid.pieces.target,
        value_lane=grid.pieces.values,
        blocks=blocks.total,
        block_rows=blocks.rows,
        block_pieces=blocks.pieces,
        parts=blocks.parts,
        row_offsets=address(row_offsets),
        loops=address(loops),
        depth=len(loops),
        sheets=address(sheets),
        sheet_count=count,
        stage=address(stage[0]) if stage else 0,
        lines=address(lines[0]) if lines else 0,
        streams=plan.streams,
        is_brief=blocks.is_brief,
        inline_below=blocks.inline_below,
        memcpy_from=blocks.memcpy_from,
        source_size=cast.source.size if cast else 1,
        target_size=cast.target.size if cast else 1,
        value_size=cast.value_bytes if cast and cast.per_element else 0,
    )
    pieces = value_order = None
    if grid.folded_pieces:
        source, target, values = map(grid.piece_offsets, ("source", "target", "values"))
        pieces = places(grid.pieces.size, source_offset=source, target_offset=target, values=values)
    if isinstance(recipe, Weave) and cast and cast.per_element:
        numbers = plan.width // math.prod(axis.size for axis in grid.cell) // cast.source.size
        value_order = np.tile(offsets(grid.cell, "values").repeat(numbers) // cast.value_bytes, recipe.rows)
    return Job((head, loops, row_offsets, sheets, *stage, *lines), pieces, value_order)


def scratch_bytes(plan: Plan) -> int:
    """For one thread: the block, its runs, three addresses for each, and what the mover asks for."""
    widest = min(plan.grid.pieces.size, 2 * plan.blocks.pieces)
    own = plan.relay_bytes
    if isinstance(plan.recipe, Gather) and plan.staging:
        own = staging.scratch_bytes(plan.recipe, plan.staging)
    return (HEAD_BYTES + widest * (RUN_BYTES + 3 * WORD) + own) // LINE * LINE + 3 * LINE


def _lines(footprint: footprints.Footprint) -> tuple[np.ndarray, ...]:
    """The LINES, and its tables."""
    reads, writes = footprints.lines(footprint.source, "source"), footprints.lines(footprint.target, "target")
    counts = {"source_count": len(reads), "target_count": len(writes)}
    return filled(LINES, source=address(reads), target=address(writes), **counts), reads, writes


def _stage(layout: Staging, tables: staging.Tables) -> np.ndarray:
    return filled(
        STAGE,
        **{name: address(table) for name, table in tables._asdict().items()},
        stretch_count=len(tables.stretches),
        stretch_bytes=layout.staged.size if layout.staged else 0,
        lead=layout.staged.lead if layout.staged else 0,
        pick_count=len(tables.picks),
        last_pick=tables.picks[-1],
        chunk_in_count=len(tables.chunks_in),
        chunk_out_count=len(tables.chunks_out),
    )
