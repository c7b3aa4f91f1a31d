"""Choose when a mover stores past the cache, and whether it needs a relay for that."""

import math

from .axes import SHORT_AXIS, Axis, Grid, grids, repeats_source
from .blocks import Blocks
from .moves import Move, Setting, Spacing
from .prefetching import PAGE
from .recipes import CHUNK, LINE, MEMCPY_FROM, RUN_LEG, Weave, source_size
from .weaves import FEW_PIECES, rows_collide

RELAY_BYTES = 768 << 10  # keeps a thread's scratch under 1 MiB
FEW_TARGETS, LONG_LEG = 8, 8 * LINE  # and the bytes of each
TILE_LEG_STEPS = 4  # half as many take a tenth longer, and so do twice as many
# Where they pay, by the bytes in an element: the spacing of the places that targets have in their pages. Beyond that,
# the pieces of one tile share a place.
LEG_SPACINGS = {1: (512,), 2: (256, 512), 4: (256, 512, 1024), 8: (512, 1024, 2048)}
LEG_SPACINGS_OF_COLLIDING = {2: (256, 512), 4: (256, 512), 8: (512,)}  # rows of the source
RELAYED_SHEET = 2 << 10  # bytes in a sheet: the lines that smaller ones share make them up to three times as slow
PAGE_LINES = PAGE // LINE


def stores_are_quicker(move: Move, axes: list[Axis], setting: Setting) -> bool:
    """A widening move leaves most of the cache to its target, and then takes 0.5 to 0.9 of the time.

    Threads stream no faster than one, so they gain until the target fills it. Many targets gain nothing, nor does
    one thread of Zen 5. From cold memory, stores add a fifth.
    """
    cast, listed = move.cast, move.listed
    if not (cast and cast.target.size > cast.source.size) or setting.waits_for_stores:
        return False
    grid = grids(axes, listed and listed.axis, bool(listed and listed.joins))[0]
    has_many_targets = not grid.joins and min(grid.pieces.size, grid.rows.size) > SHORT_AXIS
    fits = setting.written + source_size(setting.written, cast) < setting.cache and setting.vector < LINE
    return (setting.threaded or fits) and not has_many_targets


def in_legs(weave: Weave, grid: Grid, cut: Blocks, setting: Setting) -> Weave:
    """Tiles that would stream to the same few places in their pages go down a few pieces at a time instead.

    That takes 0.4 to 0.9 of the time. They are a chunk wide, unless the lines of their rows would be gone by the next.
    """
    is_plain = weave.lane_step == weave.widths[0] and not weave.cast and weave.target_bytes == LINE
    fills_many = not weave.joins and grid.pieces.size >= FEW_PIECES and cut.rows >= 2 * TILE_LEG_STEPS * weave.rows
    if not (is_plain and fills_many and not cut.sheets and setting.outgrows_cache and setting.is_like_zen):
        return weave
    width, collide = weave.widths[0], rows_collide(grid)
    spacings = LEG_SPACINGS_OF_COLLIDING if collide else LEG_SPACINGS
    spacing = math.gcd(grid.pieces.target, PAGE)
    pays = setting.is_like_zen_3 or (spacing >= 512 and not setting.threaded)  # on Zen 5 the others gain nothing
    if not pays or spacing not in spacings.get(width, ()):
        return weave
    lanes = len(weave.offsets) if collide else CHUNK // width
    offsets, widths = weave.offsets[:lanes], weave.widths[:lanes]
    return weave._replace(offsets=offsets, widths=widths, leg_steps=TILE_LEG_STEPS)


def for_weave(weave: Weave, grid: Grid, cut: Blocks, setting: Setting) -> bool:
    if cut.sheets and setting.misaligned:  # streaming the few lines between their edges costs 2.0 for 1.3
        return False
    if weave.leg_steps > 1:
        return True
    if _targets_collide(weave, grid, setting):
        return setting.vector == LINE and setting.written >= setting.tuning.stream_colliding_from
    return setting.outgrows_cache


def _targets_collide(weave: Weave, grid: Grid, setting: Setting) -> bool:
    stride = abs(grid.rows.target if grid.joins else grid.pieces.target)
    if grid.pieces.size <= FEW_TARGETS or stride < LINE:
        return False
    if grid.folded_rows:  # wide registers would stream these early, at a cost of 2.0 for 1.6
        return setting.is_like_zen_3 and stride % 1024 == 0 and CHUNK % weave.widths[0] == 0
    if setting.vector == LINE:
        return stride % 2048 == 0
    # Step by step, rows of 768 floats stream a third slower than they are stored, and of 1,025 half as fast.
    near = CHUNK if grid.joins else 3 * CHUNK
    return stride % 1024 == 0 or min(stride % 2048, -stride % 2048) < near


def sheet_relay_bytes(move: Move, weave: Weave, grid: Grid, cut: Blocks, setting: Setting) -> int:
    """The scratch in which to weave each sheet, or 0. That saves about a fifth where steps could not stream.

    A sheet must be one stretch of the target. Threads gain only once that fills the cache.
    """
    is_large = setting.target_outgrows_cache if setting.threaded else setting.outgrows_cache
    if not (cut.sheets and is_large and setting.is_like_zen) or move.cast or move.listed or grid.pieces.size == 1:
        return 0
    inner, outer = (grid.pieces, grid.rows) if grid.joins else (grid.rows, grid.pieces)
    width, size = weave.widths[0], grid.pieces.size * grid.rows.size * weave.widths[0]
    is_one_stretch = (inner.target, outer.target) == (width, inner.size * width) and not grid.folded_pieces
    starts_lines = outer.target % LINE == 0 or (weave.joins and not weave.tiled)
    streams_as_is = weave.writes_lines and starts_lines and not setting.misaligned
    pays = size >= RELAYED_SHEET and width != 3 and not streams_as_is  # pixels wait for their shuffles instead
    return size + LINE if is_one_stretch and pays else 0


def relays_runs(move: Move, axes: list[Axis], grid: Grid, run: int, setting: Setting) -> bool:
    """Whether a few lines would otherwise be stored, since they start within one. On Zen 5 that saves a third.

    Longer runs, and those that are whole lines, gain nothing.
    """
    if not (setting.outgrows_cache and setting.is_like_zen and LINE <= run < MEMCPY_FROM):
        return False
    if move.cast or move.spacing is Spacing.RAGGED or grid.joins or repeats_source(axes):
        return False
    stretch = grid.rows.size * run if grid.rows.target == run else 0
    is_long = stretch >= RUN_LEG and grid.pieces.size * stretch >= 4 * RUN_LEG
    return is_long and (setting.misaligned or run % LINE != 0)


def relay_steps(weave: Weave, setting: Setting) -> int:
    """For a few targets, long legs take 0.6 to 0.9 of the time of single steps. For more they take longer."""
    has_few_targets = not weave.joins and not weave.tiled and len(weave.offsets) <= FEW_TARGETS
    return -(-LONG_LEG // weave.target_bytes) if has_few_targets and setting.is_like_zen_3 else 1


def relay_bytes(move: Move, weave: Weave, grid: Grid, blocks: Blocks, setting: Setting) -> int:
    """The scratch that a relay would need, or 0 where it cannot work or would not pay.

    It halves the cost of many misaligned targets in memory, but adds a third while they fit the cache.
    """
    pieces, rows = grid.pieces, grid.rows
    count, width = min(pieces.size, 2 * blocks.pieces), weave.widths[0]
    is_short = blocks.rows < 16 * weave.rows or blocks.rows * blocks.pieces * width <= setting.tuning.relay_above
    if move.spacing is not Spacing.EVEN or weave.target_bytes % LINE or blocks.sheets or is_short:
        return 0
    if grid.joins:
        gapless = (pieces.target, rows.target) == (width, count * width) and count < 2 * blocks.pieces
        # The outer tiles are not streamed.
        edges_matter = setting.misaligned and (count * width < 32 * LINE or setting.waits_for_stores)
        streams_as_is = not weave.tiled or (weave.writes_lines and rows.target % LINE == 0 and not edges_matter)
        if not weave.tiled and setting.misaligned and rows.target % 32 == 0:  # no row starts a line
            streams_as_is = not (setting.target_outgrows_cache and setting.is_like_zen)  # it saves a quarter
        needed = 2 * (LINE + count * weave.target_bytes) if gapless and not streams_as_is else 0
    else:
        # A lone target needs none: its steps start at a row that starts a line.
        uneven = pieces.target % LINE if pieces.target else setting.misaligned and (count > 1 or rows.target % 32 == 0)
        pays = bool(uneven) and count != 2  # two cost 0.85 stored, and 1.2 relayed step by step
        if weave.leg_steps > 1:
            pays = bool(uneven) or _crowd_a_set(pieces)
        needed = count * (LINE + weave.leg_steps * weave.target_bytes) if pays else 0
    return needed if needed <= RELAY_BYTES else 0


def _crowd_a_set(pieces: Axis) -> bool:
    """Whether a streamed line would come within a few lines of another at the same place in a page.

    That halves the speed. Large arrays that are listed all start at one place, or else are uneven.
    """
    lags = (number * pieces.target // LINE % PAGE_LINES for number in range(1, pieces.size))
    return any(min(lag, PAGE_LINES - lag) * pieces.size <= 4 for lag in lags)
