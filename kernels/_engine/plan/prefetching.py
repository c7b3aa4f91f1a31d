"""Choose what a mover prefetches, and when to leave that to the CPU."""

from . import blocks
from .axes import Axis, Grid, grids, repeats_source
from .blocks import Blocks
from .footprints import stretches, target_stretches
from .moves import Move, Setting, Spacing
from .recipes import CHUNK, LINE, LONG_RUN, SHORT_TARGET_ROW, Prefetch, Relay, Weave, target_size
from .weaves import FEW_PIECES, LONG_STRETCH, TILE_LANES

PAGE = 4 << 10
FOLLOWED_PIECES = 64  # the CPU follows so many by itself, and bursts add a tenth


def lists_lines(move: Move, weave: Weave, grid: Grid, cut: Blocks, run: int, setting: Setting) -> bool:
    """Tiles narrower than a line miss some lines of the next block: up to 5 for 1.5. Wider ones lose a fifth by it."""
    is_whole = (cut.rows, cut.pieces) == (grid.rows.size, grid.pieces.size)
    # Narrow registers come with a small second cache, where fetching a larger block ahead adds two fifths.
    most = blocks.BRIEF_BYTES * (4 if setting.vector == LINE else 2)
    if grid.pieces.size <= 2:  # the tables of two long pieces add half
        most = blocks.BRIEF_BYTES
    fits = is_whole and cut.rows * cut.pieces * run <= most
    is_narrow = weave.tiled and weave.row_bytes == sum(weave.widths) < LINE
    if weave.widths[0] == 4 and grid.pieces.size >= 2 * TILE_LANES:  # only the registers keep these narrow
        return False
    if weave.leg_steps > 1:
        return False
    return fits and is_narrow and not move.listed and not repeats_source(move.axes) and setting.looks_past_blocks


def for_weave(move: Move, weave: Weave, grid: Grid, cut: Blocks, streams: bool, setting: Setting) -> Prefetch:
    least = Prefetch.TARGET if _claims_target(setting) and not weave.joins else Prefetch.NONE
    is_stepped = len(weave.offsets) > 1 and weave.row_bytes >= 2 * sum(weave.widths)
    if is_stepped and (_spans_little(move, setting) or _reads_few_streams(move, weave, grid, cut)):
        return least  # asking for the gaps too adds a tenth, and at worst takes three times as long
    if not _pays(weave, cut, setting):
        return least
    if weave.widths[0] >= blocks.WIDE_ELEMENT and not setting.looks_past_blocks:
        return Prefetch.NEAR  # these wait for their stores, and a small move is near already: 1.2 for 1.6
    if _takes_bursts(move, weave, grid, cut, streams, setting):
        return Prefetch.BURSTS
    return Prefetch.FAR if weave.tiled or cut.is_brief else Prefetch.NEAR


def _takes_bursts(move: Move, weave: Weave, grid: Grid, cut: Blocks, streams: bool, setting: Setting) -> bool:
    """Many pieces of a large move take 0.4 to 0.85 of the time. That was measured only on CPUs that wait for stores."""
    if not (weave.tiled and setting.waits_for_stores and setting.looks_past_blocks):
        return False
    if cut.pieces <= FOLLOWED_PIECES or cut.is_brief:
        return False
    if not weave.joins:
        return not streams
    are_apart = move.listed is not None or abs(grid.pieces.source) >= PAGE
    are_long = not _is_under_two_bursts(weave, cut) and not weave.piece_pitch
    return are_apart and are_long and not setting.fits_cache_easily


def _is_under_two_bursts(weave: Weave, cut: Blocks) -> bool:
    return cut.rows < 2 * len(weave.offsets) * weave.rows


def claims_starts(weave: Weave, cut: Blocks, streams: bool, setting: Setting) -> bool:
    """Bursts begin late. And the first lines are much of a short target: that saves up to a seventh."""
    if weave.prefetch is Prefetch.BURSTS:
        return True
    fills_many = weave.tiled and not weave.joins and cut.pieces >= FEW_PIECES and not streams and not cut.is_brief
    return fills_many and _is_under_two_bursts(weave, cut) and _claims_target(setting)


def claims_lone_target(weave: Weave, setting: Setting) -> bool:
    return len(weave.offsets) == 1 and not weave.joins and weave.relay is not Relay.LEGS and _claims_target(setting)


def _claims_target(setting: Setting) -> bool:
    """That saves up to two thirds where the CPU waits for stores. Elsewhere, and in a small move, it adds a tenth."""
    return setting.waits_for_stores and setting.written >= setting.tuning.compile_from


def claims_rows(move: Move, weave: Weave, grid: Grid, cut: Blocks, axes: list[Axis], width: int) -> bool:
    """Short rows between wide gaps. Where the CPU waits for one missed store after another, that halves the time."""
    target = target_stretches(move, axes, width)
    if not target.axes or target.size > SHORT_TARGET_ROW or weave.folds_rows or move.spacing is Spacing.RAGGED:
        return False
    if weave.joins:
        return weave.tiled and weave.lane_step == weave.widths[0]
    return bool(cut.sheets) and grid.rows.size * grid.rows.target >= LINE // 2


def _spans_little(move: Move, setting: Setting) -> bool:
    """Of the cache, gaps included."""
    return all(4 * axis.size * axis.widest_stride < setting.cache for axis in move.axes)


def _reads_few_streams(move: Move, weave: Weave, grid: Grid, cut: Blocks) -> bool:
    """Tiles go a long way along each of a few rows, in pages of their own, where the CPU follows them."""
    are_apart = weave.tiled and not move.listed and abs(grid.rows.source) >= PAGE
    return are_apart and cut.rows <= blocks.SHORT_ROWS and cut.pieces >= blocks.WIDEST_TILE


def _pays(weave: Weave, cut: Blocks, setting: Setting) -> bool:
    has_short_rows = cut.rows * abs(weave.pitch) < blocks.SHEETS_BELOW
    if cut.sheets and has_short_rows and not weave.tiled and not setting.looks_past_blocks:
        return False  # short rows may run against their sheets: 9 for 4. Fetching the next block adds a sixth
    has_gaps = weave.row_bytes >= weave.extent + LINE  # which it would fetch too: 5.0 for 2.5
    if has_gaps and (len(weave.offsets) == 1 or weave.row_bytes >= 2 * LINE):
        return False
    if len(weave.offsets) > 1:  # for a tile that finds just two pieces in a line, it costs 4.2 for 3.2
        return len(weave.offsets) > 2 or abs(weave.lane_step) <= weave.widths[0]
    if claims_lone_target(weave, setting):
        return True
    # In the cache the CPU follows a lone piece by itself, a tenth faster, but not from one brief block to the next.
    # Long rows of wide elements already move as fast as the cache, until it begins to overflow.
    keeps_up = weave.widths[0] >= blocks.WIDE_ELEMENT and not weave.cell and not has_short_rows
    return setting.outgrows_cache or (cut.is_brief and not (keeps_up and setting.fits_cache_easily))


def is_sparse(move: Move, axes: list[Axis], width: int) -> bool:
    """Such as a few stepped or mirrored columns of a wide table. The CPU does not find their next row by itself."""
    if move.listed or move.cast or width not in (1, 2, 4, 8) or len(grids(axes, None, False)) > 1:
        return False
    sides, target = [stretches(axes, width, "source")], stretches(axes, width, "target")
    if target.axes and target.axes[0].target >= 6 * LINE:
        sides.append(target)  # stores wait less than loads: prefetching a nearer target adds a sixth
    return any(side.axes and width < side.size < LONG_STRETCH for side in sides)


def gaps_fill_cache(move: Move, axes: list[Axis], width: int, setting: Setting) -> bool:
    """Whether a small move writes so few bytes of each line that it needs the prefetches of a large one."""
    if move.listed or not axes or width >= CHUNK or axes[0].size > blocks.CACHED_ROWS or setting.looks_past_blocks:
        return False
    touched = setting.written * min(LINE, axes[0].target) // target_size(width, move.cast)
    return 4 * touched >= setting.cache


def for_runs(move: Move, grid: Grid, mean_run: int, sparse: bool, setting: Setting) -> Prefetch:
    if sparse and not _is_one_long_row(grid, mean_run):
        return Prefetch.FAR if setting.looks_past_blocks else Prefetch.NEAR
    if not move.cast and _cpu_follows(move, grid, mean_run, setting):
        scatters = mean_run <= CHUNK and grid.rows.target > max(mean_run, 8) and move.spacing is not Spacing.RAGGED
        return Prefetch.TARGET if scatters and _claims_target(setting) else Prefetch.NONE
    return Prefetch.FAR if setting.outgrows_cache else Prefetch.NEAR


def _is_one_long_row(grid: Grid, run: int) -> bool:
    """Of single elements, too many for a brief block. Half as many will do if the next row shares their lines."""
    touched = grid.rows.size * (2 * LINE if abs(grid.rows.source) > LINE else min(LINE, grid.rows.widest_stride))
    return grid.pieces.size == 1 and run < CHUNK and touched > blocks.SHORT_RUN_BYTES


def _cpu_follows(move: Move, grid: Grid, mean_run: int, setting: Setting) -> bool:
    """Unaided, a lone piece with small gaps costs 2.0 for 2.9."""
    if setting.written < setting.tuning.compile_from:  # a small move repays no further kernel
        return False
    if _is_one_long_row(grid, mean_run):
        return True
    fills_lines = grid.pieces.size == 1 and grid.rows.target == mean_run <= CHUNK and not move.listed
    if fills_lines and abs(grid.rows.source) > LINE and not setting.outgrows_cache:  # the next block shares its lines
        return True
    if fills_lines and mean_run == 8 and abs(grid.rows.source) >= LINE // 2 and setting.fits_cache_easily:
        return True  # prefetches add up to a half
    if mean_run == CHUNK:  # one for each adds up to 80%
        is_long = grid.rows.size > (blocks.SHORT_ROWS if fills_lines else blocks.CACHED_ROWS)
        is_close = grid.rows.widest_stride <= 2 * CHUNK and setting.fits_cache_easily
        return is_long or is_close or repeats_source(move.axes) or not setting.looks_past_blocks
    if mean_run < CHUNK:
        return move.spacing is not Spacing.RAGGED and _elements_need_no_prefetch(move, grid, setting)
    is_long = grid.rows.size * mean_run > blocks.BRIEF_BYTES
    return grid.pieces.size == 1 and is_long and mean_run >= LONG_RUN and grid.rows.widest_stride <= 2 * mean_run


def _elements_need_no_prefetch(move: Move, grid: Grid, setting: Setting) -> bool:
    """Prefetches add a tenth for a few pieces, and up to as long again for a list of very many or of short targets."""
    if grid.pieces.size == 1:  # but fetching the block after a brief one saves up to half
        return not setting.looks_past_blocks
    has_own_lines = LINE <= grid.rows.target < abs(grid.pieces.target)  # each element, in the target
    if has_own_lines and grid.pieces.size > 4 and _claims_target(setting):
        return True  # fetching only those, and less far ahead, takes 0.9 of the time
    if grid.joins:
        return grid.pieces.size <= 4 and move.listed is not None
    if grid.pieces.size > blocks.SHORT_RUN_PIECES and grid.rows.target >= CHUNK:  # their lines would evict each other
        return True
    is_splintered = grid.pieces.size > blocks.SHORT_RUN_PIECES or grid.rows.size <= 2 * blocks.SHORT_ROWS
    return grid.pieces.size <= 4 or (move.listed is not None and is_splintered and not setting.outgrows_cache)
