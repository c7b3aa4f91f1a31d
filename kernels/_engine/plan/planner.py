"""From a move to a recipe and its blocks. There is always an answer, since runs can move anything."""

import functools
import math
from typing import NamedTuple

from . import blocks, staging, weaves
from .axes import SHORT_AXIS, Axis, Grid, grids, lengthen, merge
from .blocks import Blocks
from .footprints import Footprint, footprint, stretches
from .moves import Move, Setting, Spacing
from .recipes import (
    CHUNK,
    LINE,
    LONG_RUN,
    MEMCPY_FROM,
    Fill,
    Gather,
    LongRuns,
    Prefetch,
    Recipe,
    ShortRuns,
    Weave,
    target_size,
)
from .staging import Staging

LONG_AXIS = 4 * SHORT_AXIS
FILL_ABOVE = LINE // 2  # bytes in a run: from here a fill costs 0.3 to 1.1, and a weave up to 4.5
FAR_ROWS = 4 << 10  # bytes apart in the target: a sheet of just a few such rows takes up to 1.6 times as long


class Plan(NamedTuple):
    recipe: Recipe
    grid: Grid
    width: int  # bytes of source in one row of one piece, of length 1 if they are ragged
    blocks: Blocks
    streams: bool = False
    relay_bytes: int = 0
    staging: Staging | None = None
    footprint: Footprint | None = None  # of a block, if it is prefetched by tables


@functools.lru_cache(maxsize=256)
def plan(move: Move, setting: Setting) -> Plan:
    """The fastest way that we know."""
    axes, width = simplify(move)
    count = move.listed.axis.size if move.listed else 1
    few = math.prod(axis.size for axis in axes) * count < setting.tuning.few_runs * max(1, count // 64)
    if few:  # by the piece beyond 64 of them, so that more inputs never mean another kernel
        return general_plan(move, setting)
    if not move.cast and _takes_a_sheet_a_piece(move, axes, width):
        return general_plan(move, setting)
    setting = setting._replace(sparse=_is_sparse(move, axes, width))
    woven, filled = _woven(move, axes, width, setting), _filled(move, axes, width, setting)
    streamed = woven and woven.streams and woven.grid.pieces.size == 1 and setting.target_outgrows_cache
    if filled and not streamed:  # which costs 0.35 for 0.55
        return filled
    if woven and _has_few_steps(woven, width, setting):
        woven = None
    if woven and not _gather_is_quicker(woven, width, setting):
        return woven
    return _gathered(move, axes, width, setting) or woven or general_plan(move, setting)


def _is_sparse(move: Move, axes: list[Axis], width: int) -> bool:
    """Such as a few stepped or mirrored columns of a wide table. The CPU does not find their next row by itself."""
    if move.listed or move.cast or width not in (1, 2, 4, 8) or len(grids(axes, None, False)) > 1:
        return False
    sides, target = [stretches(axes, width, "source")], stretches(axes, width, "target")
    if target.axes and axes[0].target == width and target.axes[0].target >= 8 * LINE:
        sides.append(target)  # stores wait less than loads: prefetching a stepped or a nearer target adds a sixth
    return any(side.axes and width < side.size < weaves.LONG_STRETCH for side in sides)


def general_plan(move: Move, setting: Setting) -> Plan:
    """A way that needs no kernel of its own, unless it converts."""
    (axes, width), cast, listed = simplify(move), move.cast, move.listed
    if cast and _is_dense(move, axes, width):  # only its values kept this axis out of the run
        width, cast = width * axes.pop(0).size, cast._replace(per_element=True)
    run = width * listed.length // listed.axis.size if listed else width
    grid, *others = grids(axes, listed and listed.axis, bool(listed and listed.joins))
    streams = setting.outgrows_cache if all(axis.source for axis in axes) else setting.target_outgrows_cache
    streams = streams and run >= LINE
    is_lone = grid.pieces.size == 1 and not others
    # A lone piece of a few lines a row takes 0.5 to 0.8 of the time if its way is not chosen anew for each row.
    by_piece = cast or (is_lone and run < 4 * LINE and not streams) or not _has_long_runs(move, run, width, setting)
    recipe = ShortRuns(cast, _prefetch_of_runs(move, grid, run, setting)) if by_piece else LongRuns()
    if run < LINE and by_piece:
        if _takes_a_sheet_a_piece(move, axes, run):
            grid = Grid(Axis(), grid.rows)
        elif others and grid.rows.size < min(blocks.SHORT_ROWS if run <= CHUNK else SHORT_AXIS, grid.pieces.size // 4):
            grid = others[0]  # describing a piece for every 20 rows takes 4 times as long, and for every two 25 times
        grid = grid if _makes_sheets(move, grid, run) else lengthen(grid, axes)
    elif others and _has_few_rows(grid, run) and (grid.rows.source or run < MEMCPY_FROM):
        grid = others[0]
    elif others and not grid.rows.source:  # a run is repeated while it is in the cache: 0.85 for 1.0
        grid = Grid(Axis(), grid.rows)
    return Plan(recipe, grid, width, _cut(move, recipe, grid, axes, run, setting), streams)


def _takes_a_sheet_a_piece(move: Move, axes: list[Axis], run: int) -> bool:
    """Short pieces of a transposition with gaps, in the target's order. Tiles or a join take up to twice as long."""
    grid, *others = grids(axes, None, False)
    if move.listed or not others or run > CHUNK or grid.pieces != axes[1] or not grid.rows.source:
        return False
    rows, step = grid.rows, abs(grid.pieces.source)
    if rows.target > target_size(run, move.cast) or step >= LINE:
        most = blocks.SHORT_ROWS
    else:  # each row is a stream in the source, and the CPU follows only a few
        most = SHORT_AXIS if step >= CHUNK > run else 0
    return rows.size < most and _makes_sheets(move, Grid(Axis(), rows), run)


def _prefetch_of_runs(move: Move, grid: Grid, mean_run: int, setting: Setting) -> Prefetch:
    if not move.cast and _cpu_follows(move, grid, mean_run, setting):
        return Prefetch.NONE
    overflows = setting.looks_past_blocks if setting.sparse else setting.outgrows_cache
    return Prefetch.FAR if overflows else Prefetch.NEAR


def _cpu_follows(move: Move, grid: Grid, mean_run: int, setting: Setting) -> bool:
    """Unaided, the wide pieces of a large block cost 1.2 for 1.9, and a lone piece with small gaps 2.0 for 2.9."""
    if move.spacing is Spacing.RAGGED and CHUNK <= mean_run < LINE and setting.looks_past_blocks:
        return True
    if setting.sparse or setting.written < setting.tuning.compile_from:  # a small move repays no further kernel
        return False
    if mean_run == CHUNK and not move.listed and not setting.looks_past_blocks:  # one for each adds up to 80%
        return True
    if mean_run < CHUNK:  # the single elements of a few pieces gain nothing from prefetches, which add a tenth
        return grid.pieces.size <= 4 and move.spacing is not Spacing.RAGGED
    is_long = grid.rows.size * mean_run > blocks.BRIEF_BYTES
    return grid.pieces.size == 1 and is_long and mean_run >= LONG_RUN and abs(grid.rows.source) <= 2 * mean_run


def _has_long_runs(move: Move, mean_run: int, width: int, setting: Setting) -> bool:
    if not move.listed or move.spacing is not Spacing.RAGGED:
        return mean_run >= LONG_RUN
    # One wide piece can hide many narrow ones. In the cache those cost 4 taken row by row, and 1.5 piece by piece.
    return mean_run >= LINE and (width * move.listed.median >= CHUNK or setting.outgrows_cache)


def _makes_sheets(move: Move, grid: Grid, run: int) -> bool:
    """Whether short rows can stay. Going along a longer axis instead reads each line many times: 3.5 for 1.1."""
    repeats = move.spacing is not Spacing.RAGGED and not any(axis.values for axis in move.axes)
    is_small = min(grid.pieces.size, blocks.SHORT_RUN_PIECES) * grid.rows.size * run < blocks.SHEETS_BELOW
    return repeats and is_small and grid.rows.size >= (8 if abs(grid.rows.target) >= FAR_ROWS else 4)


def _has_few_rows(grid: Grid, run: int) -> bool:
    """A piece is dear to describe, and a row is free: 32 rows of 1,024 pieces cost 1.5, and 0.9 the other way."""
    if grid.rows.size < SHORT_AXIS:
        return grid.pieces.size > SHORT_AXIS
    return run < MEMCPY_FROM and grid.rows.size < grid.pieces.size // 4  # memcpy prefetches no further source


def simplify(move: Move) -> tuple[list[Axis], int]:
    """The merged axes, and the bytes of source in an element once it holds what is dense on both sides."""
    axes, width = merge(move.axes), move.itemsize
    if _is_dense(move, axes, width) and not axes[0].values:
        width *= axes.pop(0).size
    return axes, width


def _is_dense(move: Move, axes: list[Axis], width: int) -> bool:
    if not axes or move.spacing is Spacing.RAGGED or (axes[0].values and width > move.itemsize):
        return False
    return (axes[0].source, axes[0].target) == (width, target_size(width, move.cast))


def _filled(move: Move, axes: list[Axis], width: int, setting: Setting) -> Plan | None:
    if move.cast or move.listed or not axes or CHUNK % width:
        return None
    recipe, grid = Fill(width), Grid(Axis(), axes[0])
    if (grid.rows.source, grid.rows.target) != (0, width) or grid.rows.size * width <= FILL_ABOVE:
        return None
    return Plan(recipe, grid, width, _cut(move, recipe, grid, axes, width, setting))


def _woven(move: Move, axes: list[Axis], width: int, setting: Setting) -> Plan | None:
    found = weaves.best(move, axes, width, setting)
    if not found:
        return None
    weave, grid = found
    run = width * math.prod(axis.size for axis in grid.cell)
    mean_run = run * move.listed.length // grid.pieces.size if move.listed else run
    cut = _cut(move, weave, grid, axes, mean_run, setting)
    streams = _streams(grid, cut, setting)
    relay = weaves.relay_bytes(move, weave, grid, cut, setting) if streams and setting.outgrows_cache else 0
    if not relay and _lists_lines(move, weave, grid, cut, run, setting):
        touched = footprint(axes, cut, width, target_size(width, move.cast))
        return Plan(weave._replace(prefetch=Prefetch.LISTED), grid, run, cut, streams, footprint=touched)
    weave = weave._replace(relays=relay > 0, prefetch=_prefetch(weave, cut, setting))
    return Plan(weave, grid, run, cut, streams, relay)


def _lists_lines(move: Move, weave: Weave, grid: Grid, cut: Blocks, run: int, setting: Setting) -> bool:
    """Tiles narrower than a line miss some lines of the next block: up to 5 for 1.5. Wider ones lose a fifth by it."""
    is_whole = (cut.rows, cut.pieces) == (grid.rows.size, grid.pieces.size)
    fits = is_whole and cut.rows * cut.pieces * run <= 4 * blocks.BRIEF_BYTES
    return fits and weave.tiled and weave.row_bytes < LINE and not move.listed and setting.looks_past_blocks


def _prefetch(weave: Weave, cut: Blocks, setting: Setting) -> Prefetch:
    if not _prefetching_pays(weave, cut, setting):
        return Prefetch.NONE
    if weave.widths[0] >= blocks.WIDE_ELEMENT and not setting.looks_past_blocks:
        return Prefetch.NEAR  # these wait for their stores, and a small move is near already: 1.2 for 1.6
    return Prefetch.FAR if weave.tiled or cut.is_brief else Prefetch.NEAR


def _prefetching_pays(weave: Weave, cut: Blocks, setting: Setting) -> bool:
    has_short_rows = cut.rows * abs(weave.pitch) < blocks.SHEETS_BELOW
    if cut.sheets and has_short_rows and not weave.tiled and not setting.looks_past_blocks:
        return False  # short rows may run against their sheets: 9 for 4. Fetching the next block adds a sixth
    has_gaps = weave.row_bytes >= weave.extent + LINE  # which it would fetch too: 5.0 for 2.5
    if has_gaps and (len(weave.offsets) == 1 or weave.row_bytes >= 2 * LINE):
        return False
    if len(weave.offsets) > 1:  # for a tile that finds just two pieces in a line, it costs 4.2 for 3.2
        return len(weave.offsets) > 2 or abs(weave.lane_step) <= weave.widths[0]
    # In the cache the CPU follows a lone piece by itself, a tenth faster, but not from one brief block to the next.
    return setting.outgrows_cache or cut.is_brief


def _streams(grid: Grid, cut: Blocks, setting: Setting) -> bool:
    if cut.sheets and setting.misaligned:  # streaming the few lines between their edges costs 2.0 for 1.3
        return False
    if weaves.targets_collide(grid):
        return setting.vector == LINE and setting.written >= setting.tuning.stream_colliding_from
    return setting.outgrows_cache


def _has_few_steps(woven: Plan, width: int, setting: Setting) -> bool:
    """A sparse row in a few steps, each of a few elements, takes up to four times as long as those one by one."""
    rows = woven.grid.rows
    return setting.sparse and width >= 4 and not woven.grid.cell and rows.size < 4 * abs(rows.source)


def _gather_is_quicker(woven: Plan, width: int, setting: Setting) -> bool:
    """Tiny sheets and very small tiles cost 2 to 13, and a gather 1 to 4 if it can slice their elements."""
    size, weave = woven.grid.pieces.size * woven.grid.rows.size * woven.width, woven.recipe
    if width >= CHUNK:  # picked one by one, they beat only the tiniest sheets: 5 for 8
        return woven.grid.pieces.size > 1 and size <= LINE
    if size < max(2 * LINE, SHORT_AXIS * width):
        return True
    if not (isinstance(weave, Weave) and weave.tiled):
        return False
    return 4 * weave.vector <= setting.vector or (sum(weave.widths) < CHUNK and size < blocks.SHEETS_BELOW)


def _gathered(move: Move, axes: list[Axis], width: int, setting: Setting) -> Plan | None:
    if move.cast or move.listed or width >= LINE or len(axes) < 2 or axes[0].target != width:
        return None
    transposes = len(grids(axes, None, False)) > 1
    if axes[0].size >= SHORT_AXIS and not transposes:  # both sides are taken in order as they are
        return None
    if axes[0].size < 2 * SHORT_AXIS and axes[1].target != axes[0].size * width:
        return None  # it would start a loop for each short row, and take up to three times as long
    if width > LONG_RUN and axes[0].source:  # runs cost 1 to 3, and a gather 2 to 5
        return None
    recipe, stage, cut, _ = staging.gathering(axes, width, setting)
    touched = footprint(axes, cut, width, width)
    if max(axis.size for axis in axes) >= LONG_AXIS and _runs_are_quicker(recipe, touched, axes[0], width, setting):
        return None
    return Plan(recipe, Grid(Axis(), Axis()), width, cut, staging=stage, footprint=touched)


def _runs_are_quicker(gather: Gather, touched: Footprint, inner: Axis, width: int, setting: Setting) -> bool:
    """Given a long axis for them to go along."""
    if touched.source.size < max(CHUNK, 2 * width):  # reading so little at a time takes 4 to 12 times as long
        return True
    if not gather.width:  # runs also go one by one, and a stage takes up to as long again
        return setting.sparse or inner.size >= LONG_AXIS
    return setting.sparse and (width >= 4 or abs(inner.source) >= 8)  # its chunks hold few elements


def _cut(move: Move, recipe: Recipe, grid: Grid, axes: list[Axis], run: int, setting: Setting) -> Blocks:
    return blocks.cut(recipe, grid, axes, run, setting, ragged=move.spacing is Spacing.RAGGED)


def weaves_pieces(move: Move, setting: Setting) -> bool:
    return isinstance(plan(move, setting).recipe, Weave)
