"""Choose how to take a move as plain runs: row by row or piece by piece, and along which axes."""

import itertools
import math

from . import blocks, prefetching
from .axes import SHORT_AXIS, Axis, Grid, grids, has_values, is_widely_stepped, lengthen
from .moves import Move, Setting, Spacing
from .recipes import CHUNK, FEW_LINES, LINE, LONG_RUN, MEMCPY_FROM, LongRuns, ShortRuns, target_size
from .weaves import LONG_STRETCH

LONG_RAGGED_RUN = 12  # bytes on average: from here strips take 0.5 to 1 of the time of whole pieces
SHEET_ROWS = 4  # fewer do not repay their loop
FAR_ROWS = 4 << 10  # bytes apart in the target: a sheet of just a few such rows takes up to 1.6 times as long


def best(
    move: Move, axes: list[Axis], run: int, streams: bool, sparse: bool, setting: Setting
) -> tuple[ShortRuns | LongRuns, Grid]:
    """`axes` are merged, and runs are `run` bytes of source on average."""
    listed = move.listed
    if axes and not (axes[0].source or listed or move.cast or streams) and LONG_RUN <= run < FEW_LINES:
        return ShortRuns(), Grid(Axis(), axes[0])  # a run that is repeated costs 0.4 to 1 so, and up to 3 row by row
    grid, *others = grids(axes, listed and listed.axis, bool(listed and listed.joins))
    if others and not (move.cast or streams) and _has_few_pieces_apart(grid, run):
        grid, others = Grid(Axis(), grid.rows), []
    # A lone piece of one to four lines a row takes up to a fifth longer as long runs.
    is_lone_and_short = grid.pieces.size == 1 and not others and run < FEW_LINES and not streams
    is_long = run >= (LONG_RAGGED_RUN if move.spacing is Spacing.RAGGED else LONG_RUN)
    if is_long and not move.cast and not is_lone_and_short:
        return LongRuns(), _turned(grid, others[0], run) if others else grid
    if run < LINE:
        grid = _grid_of_elements(move, axes, run, grid, others)
    elif others:
        grid = _turned(grid, others[0], run)
    return ShortRuns(move.cast, prefetching.for_runs(move, grid, run, sparse, setting)), grid


def _has_few_pieces_apart(grid: Grid, run: int) -> bool:
    """Of a transposition, and with no line in common. One after another they take 0.6 to 0.9 of the time."""
    are_apart = abs(grid.pieces.source) >= run + LINE and grid.rows.source != 0
    return LINE <= run < FEW_LINES and are_apart and grid.pieces.size <= 8 and grid.rows.size >= blocks.SHORT_ROWS


def _grid_of_elements(move: Move, axes: list[Axis], run: int, grid: Grid, others: list[Grid]) -> Grid:
    """For runs of less than a line."""
    is_tall = run == CHUNK and grid.rows.size > blocks.CACHED_ROWS  # bands of pieces then save up to half
    if others and not is_tall and (beat_vectors(move, axes, run) or _follows_its_target(move, axes, run, grid)):
        return Grid(Axis(), grid.rows)
    if not (others or move.listed or has_values(axes)) and _columns_are_slower(axes):
        return grid
    if others and grid.rows.size < min(blocks.SHORT_ROWS if run <= CHUNK else SHORT_AXIS, grid.pieces.size // 4):
        grid = others[0]  # describing a piece for every 20 rows takes 4 times as long, and for every two 25 times
    grid = grid if _makes_sheets(move, grid, run) else lengthen(grid, axes)
    return Grid(Axis(), axes[0]) if others and _pieces_are_slower(move, axes, run, grid) else grid


def _pieces_are_slower(move: Move, axes: list[Axis], run: int, grid: Grid) -> bool:
    """Than the order of the target, for a transposition with gaps on either side."""
    if move.cast or run > CHUNK:
        return False
    if axes[0].target > run:  # a store for each page takes up to three times as long
        return abs(grid.rows.target) >= FAR_ROWS
    has_short_rows = grid.rows == axes[0] and SHEET_ROWS <= grid.rows.size < blocks.SHORT_ROWS
    return has_short_rows and is_widely_stepped(axes, run)  # they add a tenth


def _columns_are_slower(axes: list[Axis]) -> bool:
    """Going down them takes up to twice as long if they are many, or if a row is just a few lines."""
    short = [*itertools.takewhile(lambda axis: axis.size < SHORT_AXIS, axes)]
    if math.prod(axis.size for axis in short) > SHORT_AXIS and axes[0].size > 2:
        return True
    if short and axes[len(short) :] and axes[0].size * axes[0].widest_stride > LINE:
        return axes[len(short)].widest_stride <= 6 * LINE
    return len(axes) == 2 and LINE <= axes[1].widest_stride <= 2 * LINE


def _turned(unpack: Grid, join: Grid, run: int) -> Grid:
    """The better way to see a transposition of longer runs."""
    if _has_few_rows(unpack, run) and (unpack.rows.source or run < MEMCPY_FROM):
        return join
    if not unpack.rows.source:  # a run is repeated while it is in the cache: 0.85 for 1.0
        return Grid(Axis(), unpack.rows)
    return unpack


def beat_vectors(move: Move, axes: list[Axis], run: int) -> bool:
    """Whether a transposition takes up to twice as long in vector steps as one by one, in the order of its target."""
    grid, *others = grids(axes, None, False)
    rows, step = grid.rows, abs(grid.pieces.source)
    if move.listed or not others or run > CHUNK or has_values(axes):
        return False
    if rows.target != target_size(run, move.cast) or not rows.source:
        return False
    if step > run == CHUNK:  # a vector would load these one by one too
        return rows.size >= SHEET_ROWS
    if step > LINE // 2 or (run, step) == (8, LINE // 2):  # a tile would hold 16 bytes of a row, at most
        most = blocks.SHORT_ROWS
    elif run in (8, CHUNK) and grid.pieces.size < SHORT_AXIS < rows.size and abs(rows.source) > LONG_STRETCH:
        most = 4 * SHORT_AXIS  # a step or two from each of many places
    else:  # each row is a stream in the source, and the CPU follows only a few
        most = 3 * SHORT_AXIS if step >= max(CHUNK, 2 * run) else 0
    return grid.pieces == axes[1] and rows.size < most and _makes_sheets(move, Grid(Axis(), rows), run)


def _follows_its_target(move: Move, axes: list[Axis], run: int, unpack: Grid) -> bool:
    """Of a transposition. Taken as pieces, it returns to each line of the target, for up to four times as long."""
    pieces, rows, place = unpack.pieces, unpack.rows, axes.index(unpack.pieces)
    if run > CHUNK or not rows.source or has_values(axes):
        return False
    if abs(pieces.source) > LINE // 2 and rows.target == target_size(run, move.cast):
        least = SHEET_ROWS - 1 if run >= 8 and place == 1 else SHEET_ROWS
        return rows.size >= least or move.cast is not None  # pieces would find nothing more in a source's line
    if abs(pieces.target) <= LINE // 2:  # the columns of small cells are quicker, if those share their lines
        return pieces.size < SHORT_AXIS and any(axis.widest_stride >= LINE for axis in axes[place + 1 : place + 2])
    if rows.target > target_size(run, move.cast) and rows.size >= SHEET_ROWS:
        return rows.size <= blocks.CACHED_ROWS
    streams = math.prod(axis.size for axis in axes[:place])  # in the source
    shares_lines = abs(pieces.target) <= streams * LINE
    return shares_lines and streams <= SHORT_AXIS and (streams > 2 or abs(pieces.target) >= LINE)


def _makes_sheets(move: Move, grid: Grid, run: int) -> bool:
    """Whether short rows can stay. Going along a longer axis instead reads each line many times: 3.5 for 1.1."""
    repeats = move.spacing is not Spacing.RAGGED and not has_values(move.axes)
    is_small = min(grid.pieces.size, blocks.SHORT_RUN_PIECES) * grid.rows.size * run < blocks.SHEETS_BELOW
    return repeats and is_small and grid.rows.size >= SHEET_ROWS * (2 if abs(grid.rows.target) >= FAR_ROWS else 1)


def _has_few_rows(grid: Grid, run: int) -> bool:
    """A piece is dear to describe, and a row is free: 32 rows of 1,024 pieces cost 1.5, and 0.9 the other way."""
    if grid.rows.size < SHORT_AXIS:
        return grid.pieces.size > SHORT_AXIS
    return run < MEMCPY_FROM and grid.rows.size < grid.pieces.size // 4  # memcpy prefetches no further source
