"""Choose when the tiles of a large move go in panels, and so read and write only long stretches."""

from .axes import Axis, Grid, fold, grids
from .moves import Move, Setting, Spacing
from .prefetching import PAGE
from .recipes import CHUNK, LINE, Prefetch, Relay, Weave, target_size
from .weaves import LONG_STRETCH, Woven, tile

LEG_ROWS = 256  # this panel and the next take half of the second cache
SHORTEST_PIECE, SHORTEST_ROW = 8 * LINE, 2 * LINE  # bytes: with less, panels take up to twice as long


def instead_of(plain: Weave, streams: bool, move: Move, axes: list[Axis], setting: Setting) -> Woven | None:
    """Panels take 0.7 of the time of tiles that cannot stream. In the cache they take up to twice as long."""
    if not (plain.tiled and setting.outgrows_cache and setting.is_like_zen_3):
        return None
    width, listed = plain.widths[0], move.listed
    if move.spacing is not Spacing.EVEN or (listed and listed.joins):
        return None
    grid = grids(axes, listed and listed.axis, False)[0]
    grid = grid if listed else fold(grid, axes, LONG_STRETCH, rows_too=True)
    if grid.rows.target != target_size(width, move.cast) or grid.rows.values:
        return None
    if grid.rows.size * grid.rows.target < SHORTEST_PIECE or grid.pieces.size * width < SHORTEST_ROW:
        return None
    if streams and not _streams_slowly(plain, grid):
        return None
    found = tile(move, grid, width, setting)
    return (_in_panels(_reshaped(found, grid)), grid) if found else None


def scratch_bytes(weave: Weave, grid: Grid, block_pieces: int) -> int:
    """A line for each piece, and the slots of one tile with their table."""
    return (min(grid.pieces.size, 2 * block_pieces) + 1) * LINE + len(weave.offsets) * (LINE + weave.slot_bytes)


def _streams_slowly(plain: Weave, grid: Grid) -> bool:
    """Then panels save a fifth. To other tiles that stream they add as much."""
    has_short_pieces = grid.rows.size * grid.rows.target < 2 * LONG_STRETCH
    loses_lines = plain.widths[0] <= 2 and grid.row_pitch % (PAGE // 2) == 0
    return not plain.joins and plain.leg_steps == 1 and (has_short_pieces or loses_lines)


def _reshaped(weave: Weave, grid: Grid) -> Weave:
    """Its stores stay in the first cache, so a tile takes just a register of each piece, and of each row.

    But where rows are whole pages apart, half a line of each takes up to twice as long as a whole one.
    """
    width, step = weave.widths[0], weave.lane_step
    if CHUNK % width or weave.cast or abs(step) != width:
        return weave
    lanes = max(4, (weave.vector if grid.row_pitch % PAGE else LINE) // width)
    offsets = tuple(range(0, lanes * width, width))
    return weave._replace(
        offsets=offsets if step > 0 else offsets[::-1], widths=(width,) * lanes, rows=weave.vector // width
    )


def _in_panels(weave: Weave) -> Weave:
    leg_rows, width = min(LEG_ROWS, LONG_STRETCH // weave.piece_step(0)), weave.widths[0]
    return weave._replace(
        relay=Relay.PANELS,
        leg_steps=-(-leg_rows // weave.rows),
        reads_lines=weave.lane_step == width and LINE % width == 0,
        prefetch=Prefetch.FAR,
    )
