"""Choose how to take a move as plain runs: row by row or piece by piece, along which axes, and what to prefetch."""

import itertools
import math

from . import blocks
from .axes import SHORT_AXIS, Axis, Grid, grids, lengthen
from .footprints import stretches
from .moves import Move, Setting, Spacing
from .recipes import CHUNK, LINE, LONG_RUN, MEMCPY_FROM, LongRuns, Prefetch, ShortRuns, target_size
from .weaves import LONG_STRETCH

FAR_ROWS = 4 << 10  # bytes apart in the target: a sheet of just a few such rows takes up to 1.6 times as long
CACHED_ROWS = 4096  # a line for each fits the second cache


def best(
    move: Move, axes: list[Axis], width: int, run: int, streams: bool, setting: Setting
) -> tuple[ShortRuns | LongRuns, Grid]:
    """`axes` are merged, and runs are `run` bytes of source on average, or `width` in a piece of length 1."""
    listed = move.listed
    grid, *others = grids(axes, listed and listed.axis, bool(listed and listed.joins))
    # A lone piece of a few lines a row takes 0.5 to 0.8 of the time if its way is not chosen anew for each row.
    is_lone_and_short = grid.pieces.size == 1 and not others and run < 4 * LINE and not streams
    if not move.cast and not is_lone_and_short and _has_long_runs(move, run, width, setting):
        return LongRuns(), _turned(grid, others[0], run) if others else grid
    if run < LINE:
        grid = _grid_of_elements(move, axes, run, grid, others)
    elif others:
        grid = _turned(grid, others[0], run)
    return ShortRuns(move.cast, _prefetch(move, grid, run, is_sparse(move, axes, width), setting)), grid


def _grid_of_elements(move: Move, axes: list[Axis], run: int, grid: Grid, others: list[Grid]) -> Grid:
    """For runs of less than a line."""
    if others and (beat_vectors(move, axes, run) or _follows_its_target(move, axes, run, grid)):
        return Grid(Axis(), grid.rows)
    if not (others or move.listed or move.cast) and _columns_are_slower(axes):
        return grid
    if others and grid.rows.size < min(blocks.SHORT_ROWS if run <= CHUNK else SHORT_AXIS, grid.pieces.size // 4):
        grid = others[0]  # describing a piece for every 20 rows takes 4 times as long, and for every two 25 times
    return grid if _makes_sheets(move, grid, run) else lengthen(grid, axes)


def _columns_are_slower(axes: list[Axis]) -> bool:
    """Going down them takes up to twice as long if they are many, or if a row is just a line or two."""
    short = [*itertools.takewhile(lambda axis: axis.size < SHORT_AXIS, axes)]
    if math.prod(axis.size for axis in short) > SHORT_AXIS and axes[0].size > 2:
        return True
    return len(axes) == 2 and LINE <= _widest_stride(axes[1]) <= 2 * LINE


def _turned(unpack: Grid, join: Grid, run: int) -> Grid:
    """The better way to see a transposition of longer runs."""
    if _has_few_rows(unpack, run) and (unpack.rows.source or run < MEMCPY_FROM):
        return join
    if not unpack.rows.source:  # a run is repeated while it is in the cache: 0.85 for 1.0
        return Grid(Axis(), unpack.rows)
    return unpack


def is_sparse(move: Move, axes: list[Axis], width: int) -> bool:
    """Such as a few stepped or mirrored columns of a wide table. The CPU does not find their next row by itself."""
    if move.listed or move.cast or width not in (1, 2, 4, 8) or len(grids(axes, None, False)) > 1:
        return False
    sides, target = [stretches(axes, width, "source")], stretches(axes, width, "target")
    if target.axes and target.axes[0].target >= 6 * LINE:
        sides.append(target)  # stores wait less than loads: prefetching a nearer target adds a sixth
    return any(side.axes and width < side.size < LONG_STRETCH for side in sides)


def beat_vectors(move: Move, axes: list[Axis], run: int) -> bool:
    """Whether a transposition takes up to twice as long in vector steps as one by one, in the order of its target."""
    grid, *others = grids(axes, None, False)
    if move.listed or move.cast or not others or run > CHUNK or grid.pieces != axes[1] or not grid.rows.source:
        return False
    rows, step = grid.rows, abs(grid.pieces.source)
    if step > LINE // 2 or (run, step) == (8, LINE // 2):  # a tile would hold 16 bytes of a row, at most
        most = blocks.SHORT_ROWS
    elif run in (8, CHUNK) and grid.pieces.size < SHORT_AXIS < rows.size and abs(rows.source) > LONG_STRETCH:
        most = 4 * SHORT_AXIS  # a step or two from each of many places
    else:  # each row is a stream in the source, and the CPU follows only a few
        most = SHORT_AXIS if step >= CHUNK > run else 0
    return rows.target == run and rows.size < most and _makes_sheets(move, Grid(Axis(), rows), run)


def _follows_its_target(move: Move, axes: list[Axis], run: int, unpack: Grid) -> bool:
    """Of a transposition. Taken as pieces, it returns to each line of the target, for up to four times as long."""
    pieces, rows, place = unpack.pieces, unpack.rows, axes.index(unpack.pieces)
    if run > CHUNK or not rows.source or any(axis.values for axis in axes):
        return False
    if abs(pieces.target) <= LINE // 2:  # the columns of small cells are quicker, if those share their lines
        return pieces.size < SHORT_AXIS and any(_widest_stride(axis) >= LINE for axis in axes[place + 1 : place + 2])
    if rows.target > target_size(run, move.cast) and rows.size >= 10:
        return rows.size <= CACHED_ROWS
    streams = math.prod(axis.size for axis in axes[:place])  # in the source
    shares_lines = abs(pieces.target) <= streams * LINE
    return shares_lines and streams <= SHORT_AXIS and (streams > 2 or abs(pieces.target) >= LINE)


def _widest_stride(axis: Axis) -> int:
    return max(abs(axis.source), abs(axis.target))


def _prefetch(move: Move, grid: Grid, mean_run: int, sparse: bool, setting: Setting) -> Prefetch:
    if sparse:
        return Prefetch.FAR if setting.looks_past_blocks else Prefetch.NEAR
    if not move.cast and _cpu_follows(move, grid, mean_run, setting):
        return Prefetch.NONE
    return Prefetch.FAR if setting.outgrows_cache else Prefetch.NEAR


def _cpu_follows(move: Move, grid: Grid, mean_run: int, setting: Setting) -> bool:
    """Unaided, the wide pieces of a large block cost 1.2 for 1.9, and a lone piece with small gaps 2.0 for 2.9."""
    if move.spacing is Spacing.RAGGED and CHUNK <= mean_run < LINE and setting.looks_past_blocks:
        return True
    if setting.written < setting.tuning.compile_from:  # a small move repays no further kernel
        return False
    if mean_run == CHUNK and not move.listed:  # one for each adds up to 80%
        shares_lines = grid.pieces.size == 1 and grid.rows.target == CHUNK and abs(grid.rows.source) > LINE
        return not (setting.outgrows_cache if shares_lines else setting.looks_past_blocks)
    if mean_run < CHUNK:
        return move.spacing is not Spacing.RAGGED and _elements_need_no_prefetch(move, grid, setting)
    is_long = grid.rows.size * mean_run > blocks.BRIEF_BYTES
    return grid.pieces.size == 1 and is_long and mean_run >= LONG_RUN and abs(grid.rows.source) <= 2 * mean_run


def _elements_need_no_prefetch(move: Move, grid: Grid, setting: Setting) -> bool:
    """Prefetches add a tenth for a few pieces, and up to as long again for a list of very many or of short targets."""
    if grid.pieces.size == 1:  # but fetching the block after a brief one saves up to half
        return grid.rows.size > CACHED_ROWS or not setting.looks_past_blocks
    if grid.joins:
        return grid.pieces.size <= 4 and move.listed is not None
    is_splintered = grid.pieces.size > blocks.SHORT_RUN_PIECES or grid.rows.size <= 2 * blocks.SHORT_ROWS
    return grid.pieces.size <= 4 or (move.listed is not None and is_splintered and not setting.outgrows_cache)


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
