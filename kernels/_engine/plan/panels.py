"""Choose when the tiles of a large move go in panels, and so read and write only long stretches."""

from .axes import Axis, Grid, fold, grids
from .blocks import Blocks
from .moves import Move, Setting, Spacing
from .prefetching import PAGE
from .recipes import CHUNK, LINE, Panels, Prefetch, Weave, target_size
from .weaves import LONG_STRETCH, tile

ADDRESS_BYTES = 8
LEG_ROWS = 256  # this panel and the next take half of the second cache
SHORTEST_PIECE, SHORTEST_ROW = 8 * LINE, 2 * LINE  # bytes: with less, panels take up to twice as long

Panelled = tuple[Panels, Grid]


def instead_of(plain: Weave, streams: bool, move: Move, axes: list[Axis], setting: Setting) -> Panelled | None:
    """Panels take 0.75 of the time of tiles that cannot stream. In the cache they take up to twice as long."""
    if not (plain.tiled and setting.outgrows_cache and setting.is_like_zen and move.spacing is Spacing.EVEN):
        return None
    width, listed = plain.widths[0], move.listed
    grid = grids(axes, listed and listed.axis, bool(listed and listed.joins))[0]
    grid = grid if listed else fold(grid, axes, LONG_STRETCH, rows_too=True)
    as_unpack = Grid(grid.rows, grid.pieces, folded_rows=(grid.pieces,)) if grid.joins else grid
    rows = as_unpack.rows
    if rows.target != target_size(width, move.cast) or rows.values or (grid.joins and move.cast):
        return None
    if rows.size * rows.target < SHORTEST_PIECE or as_unpack.pieces.size * width < SHORTEST_ROW:
        return None
    if streams and not (setting.is_like_zen_3 and _streams_slowly(plain, as_unpack)):
        return None
    narrow = setting._replace(vector=LINE // 2, byte_vector=LINE // 2)  # wider registers gain nothing here
    if not (found := tile(move, as_unpack, width, narrow)):
        return None
    reads_lines = found.lane_step == width and LINE % width == 0
    found = _reshaped(found, as_unpack)._replace(reads_lines=reads_lines, prefetch=Prefetch.NONE)
    leg_rows = min(LEG_ROWS, LONG_STRETCH // rows.target)
    return Panels(found, -(-leg_rows // found.rows), grid.joins), grid


def scratch_bytes(recipe: Panels, cut: Blocks) -> int:
    """An address and a line for each of the tile's pieces in a block, and its slots with their table."""
    most = 2 * (cut.rows if recipe.joins else cut.pieces)
    return (most + 1) * (ADDRESS_BYTES + LINE) + len(recipe.tile.offsets) * (LINE + recipe.slot_bytes)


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
