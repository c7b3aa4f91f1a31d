"""A second plan, for moves that wait mainly for the CPU's own prefetchers. No rule foresees those, so it is timed.

It takes one element or run after another in the order of the target, as NumPy does.
"""

import math

from .axes import Axis, Grid, even_part
from .blocks import MOST_SHEETS, Blocks, Loop, along
from .moves import Move, Setting, Spacing
from .planner import Plan, simplify
from .recipes import CHUNK, INLINE_BELOW, LINE, SHORT_TARGET_ROW, BareRuns, Elements, LongRuns, Panels, ShortRuns, Weave

FEWEST_BLOCKS = 64  # so that a few make a sample
FEW_STREAMS = 4  # the CPU follows so many by itself, and the rival would pass over the whole for each

Rival = Elements | BareRuns


def recipe(move: Move, planned: Plan, setting: Setting) -> Rival | None:
    """None where `planned` is sure to win: it fills its registers with many elements, or takes long runs in order."""
    if move.cast or move.spacing is Spacing.RAGGED:
        return None
    axes, width = simplify(move)
    own = planned.recipe.tile if isinstance(planned.recipe, Panels) else planned.recipe
    is_close = isinstance(own, ShortRuns)
    if is_close and axes and width >= 2 * LINE and not setting.looks_past_blocks:
        return BareRuns()  # below 2 MB, that saves a tenth to a quarter on one in seven
    if isinstance(own, LongRuns) and not move.listed and planned.grid.pieces.size > FEW_STREAMS:
        is_cached = setting.fits_cache_easily and not planned.streams  # then it saves up to a quarter on one in three
        return BareRuns() if is_cached and 2 * LINE <= width < INLINE_BELOW else None
    if isinstance(own, Weave):
        has_short_rows = own.tiled and planned.grid.rows.size * width <= SHORT_TARGET_ROW
        is_wide = width == CHUNK or (width == 8 and has_short_rows)
        is_stepped = own.row_bytes >= 2 * sum(own.widths)
        is_close = (
            is_wide or is_stepped or _reads_among_gaps(own, planned.grid) or _writes_among_gaps(move, axes, width)
        )
    return Elements(width) if is_close and axes and CHUNK % width == 0 else None


def _reads_among_gaps(weave: Weave, grid: Grid) -> bool:
    """Tiles of a few neighbours, from rows that lie lines apart."""
    is_narrow = grid.pieces.size <= 4 and grid.pieces.size * abs(grid.pieces.source) <= LINE // 2
    return weave.tiled and not weave.joins and is_narrow and abs(grid.rows.source) >= 2 * LINE


def _writes_among_gaps(move: Move, axes: list[Axis], width: int) -> bool:
    """Short rows, and gaps that take at least a third of the target's span."""
    axes = [*axes, move.listed.axis] if move.listed and move.listed.joins else axes
    if any(abs(axis.target) == width and axis.size * width > SHORT_TARGET_ROW for axis in axes):
        return False
    span = width + sum((axis.size - 1) * abs(axis.target) for axis in axes)
    return 2 * span >= 3 * width * math.prod(axis.size for axis in axes)


def plan(move: Move, rival: Rival, setting: Setting) -> Plan:
    (row, *outer), width = simplify(move)
    pieces, joins = (move.listed.axis, move.listed.joins) if move.listed else (Axis(), False)
    most = max(1, min(setting.block_bytes, setting.written // FEWEST_BLOCKS) // width)
    rows, room = min(row.size, most), min(MOST_SHEETS, max(1, most // row.size))
    sheets, loops = [], [Loop(row.size // rows, rows, *row, row=1)]
    for axis in outer:
        length = even_part(axis.size, room)
        sheets.append(along(axis._replace(size=length), 1))
        loops.append(along(axis, length))
        room = max(1, room // axis.size)
    loops.append(Loop(pieces.size, 1, pieces.size, piece=1))
    blocks = Blocks(_turning(loops), rows, sheets=_turning(sheets))
    return Plan(rival, Grid(pieces, row, joins), width, blocks)


def _turning(loops: list[Loop]) -> tuple[Loop, ...]:
    return tuple(loop for loop in loops if loop.turns > 1)
