"""The `@njit` loop for tiles whose lines would collide in the cache."""

from typing import Any

from ..plan.axes import even_part
from ..plan.recipes import LINE, PANEL_BYTES, Panels
from .jit import helper
from .lookahead import prefetch_in_panel, prefetch_row
from .pointers import WORD, words_at
from .steps import stream_out
from .structs import Mover, run_at
from .weave_steps import weave_step

_even_part = helper(even_part)


@helper
def _abut(pieces: int, count: int, size: int) -> bool:
    abut = True
    for piece in range(1, count):
        abut &= words_at(pieces)[piece] == words_at(pieces)[piece - 1] + size
    return abut


@helper
def _claim_ends(pieces: int, first: int, end: int, offset: int) -> None:
    """A line that is written in part is stored, and so has to be fetched."""
    for piece in range(first, end):
        if (words_at(pieces)[piece] + offset) % LINE:
            prefetch_row(words_at(pieces)[piece] + offset, 1)


@helper
def _turn(block: Any, table: int) -> None:
    """Describe a join as an unpack with folded rows. Its pieces are listed in `table`."""
    run = run_at(block.runs)
    for row in range(block.rows):
        words_at(table)[row] = run.target + row * run.target_step
    block.rows, block.count = block.count, block.rows
    block.row_offsets, block.pieces = block.pieces, table
    run.source = run.source_step = 0


def panelling(recipe: Panels) -> Mover:
    tile, joins, leg_steps = recipe.tile, recipe.joins, recipe.leg_steps
    step_rows, lanes, lane_step = tile.rows, len(tile.offsets), tile.lane_step
    row_bytes, folds_rows, reads_lines = tile.piece_step(0), tile.folds_rows, tile.reads_lines
    panel_tiles, margin, slot_bytes = -(-PANEL_BYTES // tile.row_bytes), recipe.margin, recipe.slot_bytes

    def panels(block: Any) -> None:
        """Read stretches of a leg's rows, and write a stretch of one piece at a time.

                     panel        next
                  +--+--+--+--+-----------+
                  |  |  |##|  |~~~~~~~~~~~|     ## a tile goes down the leg into slots, which are then streamed out
              leg |  |  |##|  |~~~~~~     |     ~~ is prefetched meanwhile, row by row
                  |  |  |  |  |           |
                  +--+--+--+--+-----------+

        Each piece is one stretch of the target. Those that abut and have a single leg are *chained* into one.
        """
        if joins:
            _turn(block, block.scratch)
        rows, count, pieces, run = block.rows, block.count, block.pieces, run_at(block.runs)
        whole, pitch = run.source, run.source_step
        tails = (block.scratch + count * WORD + LINE - 1) // LINE * LINE
        slots = tails + count * LINE
        for piece in range(lanes):
            words_at(slots)[piece] = slots + lanes * LINE + piece * slot_bytes + margin
        first_row = whole + words_at(block.row_offsets)[0] if folds_rows else whole
        origin = -(first_row % LINE // lane_step % lanes) if reads_lines and count >= 8 * lanes else 0
        tiles = _even_part(-((origin - count) // lanes), panel_tiles)
        height, breadth = _even_part(-(-rows // step_rows), leg_steps) * step_rows, tiles * lanes
        is_chained = height >= rows and _abut(pieces, count, rows * row_bytes)
        for leg in range(0, rows, height):
            end = min(leg + height, rows)
            for panel in range(origin, count, breadth):
                next_row, next_panel = (leg, panel + breadth) if panel + breadth < count else (end, origin)
                left, right, owed = max(0, next_panel), min(next_panel + breadth, count), 0
                upcoming = whole + min(left * lane_step, (right - 1) * lane_step)
                for lane in range(panel, min(panel + breadth, count), lanes):
                    first, own = min(max(lane, 0), count - lanes), (max(lane, 0), min(lane + lanes, count))
                    if leg == 0 and not is_chained:
                        _claim_ends(pieces, *own, 0)
                    if end == rows and not is_chained:
                        _claim_ends(pieces, *own, rows * row_bytes)
                    for down in range(leg, end, step_rows):
                        owed += step_rows
                        while owed > 0:
                            size = (right - left) * abs(lane_step)
                            prefetch_in_panel(block, upcoming, pitch, folds_rows, size, next_row)
                            next_row, owed = next_row + 1, owed - tiles
                        row = min(down, rows - step_rows)
                        below = block.row_offsets + row * WORD if folds_rows else pitch
                        where = whole + row * pitch, below, first, slots - first * WORD, count, row - leg, 0
                        weave_step(tile, (False, *where, block.values, block.term_step, 0, 0, 0))
                    for piece in range(*own):
                        target, slot = words_at(pieces)[piece] + leg * row_bytes, words_at(slots)[piece - first]
                        tail = tails if is_chained else tails + piece * LINE
                        ends = (piece == 0, piece == count - 1) if is_chained else (leg == 0, end == rows)
                        stream_out(target, slot, (end - leg) * row_bytes, tail, *ends)

    return panels
