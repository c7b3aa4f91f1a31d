"""Cut a move into blocks, and order the walk over them."""

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .axes import SHORT_AXIS, Axis, Grid, closest_in_source, neighbourhood, repeats_source
from .moves import Setting
from .recipes import (
    CHUNK,
    INLINE_BELOW,
    LINE,
    MEMCPY_FROM,
    PANEL_BYTES,
    Fill,
    LongRuns,
    Panels,
    Prefetch,
    Recipe,
    RelayedRuns,
    ShortRuns,
    Weave,
    target_size,
)

SHEETS_BELOW = 4 << 10  # describing a block takes as long as weaving 500 bytes, or copying 2,000
BLOCK_COST = 2 << 10  # bytes that are copied in the time that describing a block takes
MOST_SHEETS = 256
SHORT_PIECE = 1 << 10  # pieces of 24 bytes cost 7 in blocks of a thousand, and 3 in sheets of a hundred
WIDE_ELEMENT = 8  # bytes, from which tiles gain from few pieces at a time even if those are long
OPEN_PIECES = 256  # of very many long ones: a thousand at a time cost 1.3 to 2.4, and these 0.9 to 1.9
PIECE_STRETCH = 2 << 10  # of each piece in a block: on two threads a line costs 3 to 4, and this 1 to 1.6
SHORT_ROWS = 128  # repay describing a piece of short runs, where 16 take up to four times as long
CACHED_ROWS = 4096  # a line for each fits the second cache
SHARED_ROWS = 1024  # in a block that leaves their lines to the next: 256 or 4,096 take a little longer
SHORT_RUN_PIECES = 64  # in a block of short runs
SHORT_RUN_BYTES = 32 << 10  # of the cache, for such a block
WIDEST_TILE = 64  # pieces
CACHE_WAYS = 8  # lines in a set of the first cache, at the least
BRIEF_BYTES = 64 << 10  # this block and the next fit the second cache on any CPU


class SourceWeight(enum.Enum):
    """How much its lines count beside the target's. Unless they count in full, the walk follows the target."""

    NOTHING = 0
    LITTLE = 1 / 4
    FULL = 1


class Loop(NamedTuple):
    """One level of the walk. Turn `t` is at `min(t * step, last)`, and adds that many of each stride to a block."""

    turns: int
    step: int
    last: int
    source: int = 0
    target: int = 0
    values: int = 0
    row: int = 0
    piece: int = 0
    part: int = 0


class Blocks(NamedTuple):
    """Blocks of `rows` by `pieces`, the last up to twice that. A very long run is cut into `parts`."""

    loops: tuple[Loop, ...]  # innermost first
    rows: int = 1
    pieces: int = 1
    parts: int = 1
    sheets: tuple[Loop, ...] = ()  # a mover repeats a small block at each turn of these
    is_brief: bool = False  # it ends too soon for prefetching within it
    inline_below: int = INLINE_BELOW  # bytes in a run, from which it is not prefetched
    memcpy_from: int = 0  # and from which memcpy takes such a run

    @property
    def total(self) -> int:
        return math.prod(loop.turns for loop in self.loops)


def cut(
    recipe: Recipe, grid: Grid, axes: Sequence[Axis], run: int, setting: Setting, ragged: bool, sparse: bool
) -> Blocks:
    """Blocks for runs of `run` bytes, on average if they are `ragged`, and the walk over them."""
    parts = _parts(recipe, grid, run, setting)
    pieces, rows = _block_shape(recipe, grid, run // parts if _is_repeated(recipe, grid) else run, setting, ragged)
    if isinstance(recipe, Weave) and _rows_hold_other_blocks(grid, axes):
        rows = min(rows, max(1, SHARED_ROWS // recipe.rows) * recipe.rows)
    by_piece = (isinstance(recipe, ShortRuns) and run < LINE) or (isinstance(recipe, LongRuns) and pieces == 1)
    may_repeat = not ragged or (isinstance(recipe, LongRuns) and parts == 1)  # no other mover scales its sheets
    size = pieces * rows * run
    sheeted = may_repeat and (pieces == grid.pieces.size or by_piece) and rows == grid.rows.size
    weight = _weight_of_source(recipe, grid, axes, pieces, run)
    repeats_runs = isinstance(recipe, LongRuns) and run >= MEMCPY_FROM and repeats_source(axes)  # it hardly reads
    follows_target = repeats_runs or weight is not SourceWeight.FULL

    def stride(axis: Axis) -> int:
        return abs(axis.target if follows_target else grid.stride_in_whole(axis))

    lengths, sheets = grid.others(axes), []
    if sheeted:
        for axis, count in _sheet_counts(lengths, _most_sheets(recipe, grid, size, run, setting), size, weight):
            part = axis._replace(size=min(axis.size, count * lengths[axis]))
            sheets.append(along(part, lengths[axis]))
            lengths[axis] = part.size
    loops = [(stride(axis) * length, along(axis, length)) for axis, length in lengths.items()]
    loops.append((stride(grid.rows) * rows, Loop(grid.rows.size // rows, rows, *grid.rows, row=1)))
    loops.append((stride(grid.pieces) * pieces, Loop(grid.pieces.size // pieces, pieces, grid.pieces.size, piece=1)))
    loops.append((0, Loop(parts, 1, parts, part=1)))
    walk = tuple(loop for _, loop in sorted(loops) if loop.turns > 1)
    is_brief = sheeted and size <= BRIEF_BYTES and (sparse or setting.looks_past_blocks)
    return Blocks(walk, rows, pieces, parts, tuple(sheets), is_brief, _inline_below(setting), memcpy_from(setting))


def _rows_hold_other_blocks(grid: Grid, axes: Sequence[Axis]) -> bool:
    """In the whole. Their lines should still be in the cache when those come, or it takes over three times as long."""
    pitch = abs(grid.stride_in_whole(grid.rows))
    return any(0 < abs(grid.stride_in_whole(axis)) < pitch for axis in grid.others(axes))


def _weight_of_source(recipe: Recipe, grid: Grid, axes: Sequence[Axis], pieces: int, run: int) -> SourceWeight:
    rows = grid.rows
    if rows.size > 1 and not rows.source and not grid.folded_rows and pieces == 1 and run < LINE:
        return SourceWeight.NOTHING
    if not isinstance(recipe, ShortRuns) or grid.pieces.size > 1 or run > CHUNK or not axes:
        return SourceWeight.FULL
    if repeats_source(axes) and abs(rows.source) > LINE:  # it stays in the cache
        return SourceWeight.NOTHING
    if rows == axes[0] and _target_has_more_lines(axes, target_size(run, recipe.cast)):
        return SourceWeight.LITTLE
    return SourceWeight.FULL


def _target_has_more_lines(axes: Sequence[Axis], width: int) -> bool:
    """Following it then saves up to two fifths, unless a transposition's rows are too long to stay in the cache."""
    rows = axes[0]
    if closest_in_source(axes) == rows.source_order:
        return rows.target > max(width, abs(rows.source))
    return rows.size < SHORT_ROWS and axes[1].target > rows.size * width


def _parts(recipe: Recipe, grid: Grid, run: int, setting: Setting) -> int:
    """Into how many a run is cut."""
    kept = setting.tuning.block_bytes // 8
    if _is_repeated(recipe, grid) and run >= 4 * kept:  # a part stays in the second cache: 0.6 for 1.0
        return -(-run // min(kept, setting.block_bytes))
    uncut = isinstance(recipe, LongRuns) and setting.in_order  # memcpy is up to a third slower on parts
    return 1 if uncut or isinstance(recipe, Weave | RelayedRuns) or run < LINE else -(-run // setting.block_bytes)


def _is_repeated(recipe: Recipe, grid: Grid) -> bool:
    return isinstance(recipe, LongRuns) and grid.pieces.size == 1 and grid.rows.size > 1 and not grid.rows.source


def has_short_pieces(grid: Grid, width: int) -> bool:
    """Whether tiles would spend much of their time on finding pieces, and on lines that they left half written."""
    return grid.rows.size * width <= (SHORT_PIECE if width < WIDE_ELEMENT else 4 * SHORT_PIECE)


def _inline_below(setting: Setting) -> int:
    """Well within the cache, inline runs of 3 kB take up to a fifth longer than memcpy."""
    return INLINE_BELOW if setting.looks_past_blocks else 5 * MEMCPY_FROM


def memcpy_from(setting: Setting) -> int:
    """Below this, plain moves take 0.9 of the time of memcpy in the cache, and as long from memory."""
    return 64 << 10 if setting.is_like_zen_3 else 0


def _goes_unaided(recipe: Recipe, run: int, setting: Setting) -> bool:
    """Then nothing is prefetched, and nothing is streamed."""
    return isinstance(recipe, LongRuns) and run >= _inline_below(setting) and not setting.outgrows_cache


def _most_sheets(recipe: Recipe, grid: Grid, size: int, run: int, setting: Setting) -> int:
    if isinstance(recipe, Panels | RelayedRuns):
        return 0
    if isinstance(recipe, Weave) and recipe.tiled and has_short_pieces(grid, run):
        room = BRIEF_BYTES
    elif _goes_unaided(recipe, run, setting):
        room = 8 * BRIEF_BYTES  # a block for every two runs adds a fifth
    else:
        small = SHEETS_BELOW * (1 if isinstance(recipe, ShortRuns) and not _flows(recipe, grid) else 4)
        room = 4 * small if size < small else 0
    return min(MOST_SHEETS, min(room, setting.block_bytes) // size)


def _flows(recipe: ShortRuns, grid: Grid) -> bool:
    """Whether a block leaves nothing in the cache for the next. Then small ones add up to a fifth."""
    return recipe.prefetch.skips_source and grid.rows.widest_stride <= LINE


def _sheet_counts(lengths: dict[Axis, int], most: int, size: int, weight: SourceWeight) -> list[tuple[Axis, int]]:
    """How many sheets of `size` bytes lie along each axis, if more than one. A sheet covers `lengths` of them."""
    free = [axis for axis in lengths if not axis.values]
    loops = [along(axis, lengths[axis]) for axis in free]
    steps = [Axis(loop.turns, loop.step * loop.source, loop.step * loop.target) for loop in loops]
    steps = [step._replace(source=int(step.source / weight.value) if weight.value else 0) for step in steps]
    counts = neighbourhood(steps, most)
    for index, step in enumerate(steps):
        layer = size * math.prod(counts) // counts[index]
        counts[index] = _least_wasteful(step.size, counts[index], layer)
    return [(axis, count) for axis, count in zip(free, counts) if count > 1]


def _least_wasteful(turns: int, count: int, layer: int) -> int:
    """About `count` layers of `layer` bytes to a block. The last block overlaps: 5 in twos are a fifth more work."""
    choices = range(count, max(0, count // 2 - 1), -1) if count < turns else [count]
    return min(choices, key=lambda choice: -(-turns // choice) * (choice * layer + BLOCK_COST))


def along(axis: Axis, length: int) -> Loop:
    """Cover an axis `length` at a time. The last turn is flush with its end."""
    return Loop(-(-axis.size // length), length, axis.size - length, axis.source, axis.target, axis.values)


def sheet_offsets(sheets: Sequence[Loop]) -> np.ndarray:
    """A row for each sheet, with its offset in the source and in the target."""
    found = np.zeros((1, 2), np.intp)
    for loop in sheets:
        turns = np.minimum(np.arange(loop.turns) * loop.step, loop.last)
        found = (np.outer(turns, (loop.source, loop.target))[:, None] + found).reshape(-1, 2)
    return found


def targets_share_a_set(grid: Grid) -> bool:
    """Of the first cache, and are more than it holds. Separate arrays count too, since they often do."""
    return not grid.joins and grid.pieces.size > CACHE_WAYS and grid.pieces.target % 2048 == 0


def _targets_at_a_time(grid: Grid, run: int, setting: Setting) -> int:
    """Many evict each other, as do those in one set of the cache, such as separate arrays: up to four times as long."""
    count = grid.pieces.size
    are_many = not grid.joins and count > 6 * CACHE_WAYS
    if not (are_many or targets_share_a_set(grid)):
        return count
    if count >= 2 * CACHE_WAYS:
        return CACHE_WAYS
    has_few_ways = setting.vector < LINE  # most CPUs with wider registers have twelve
    return count // 2 if has_few_ways and run <= 4 * LINE else count  # which costs 1.4 for 2.0


def _joins_piece_by_piece(recipe: Recipe, grid: Grid, run: int, setting: Setting, ragged: bool) -> bool:
    """The CPU follows one source from run to run, where many in turn take up to twice as long."""
    if not (grid.joins and isinstance(recipe, LongRuns)):
        return False
    least = 3 * LINE if ragged and not setting.outgrows_cache else MEMCPY_FROM  # shorter runs share too many lines
    are_short = run < 2 * MEMCPY_FROM and not ragged and not setting.outgrows_cache  # then a few add a sixth this way
    are_many = grid.pieces.size > (CACHE_WAYS if are_short else 4)
    return _goes_unaided(recipe, run, setting) or (are_many and run >= least and grid.rows.size >= SHORT_AXIS)


def _scatters_piece_by_piece(recipe: Recipe, grid: Grid, run: int, setting: Setting) -> bool:
    """Single elements of a few pieces, into gaps. As the cache overflows, taking turns adds up to three quarters."""
    unaided = isinstance(recipe, ShortRuns) and recipe.prefetch is Prefetch.NONE
    may_fit = setting.in_order and not setting.outgrows_cache
    interleaved = not grid.joins and 0 < abs(grid.pieces.target) < abs(grid.rows.target)  # so they share their lines
    scatters = run < min(CHUNK, abs(grid.rows.target)) and abs(grid.rows.source) <= LINE
    return unaided and may_fit and not interleaved and grid.pieces.size > 1 and scatters


def _panelled_shape(grid: Grid, run: int, setting: Setting) -> tuple[int, int]:
    """Smaller blocks take up to a third longer, but threads need some to share."""
    most = setting.tuning.block_pieces
    in_target = min(2 * PIECE_STRETCH // run, min(most, grid.pieces.size) if grid.joins else grid.rows.size)
    panels = setting.written // (1 if setting.in_order else 16) // (in_target * PANEL_BYTES)
    in_source = min(most, max(1, panels) * PANEL_BYTES // run, grid.rows.size if grid.joins else grid.pieces.size)
    return (in_target, in_source) if grid.joins else (in_source, in_target)


def _block_shape(recipe: Recipe, grid: Grid, run: int, setting: Setting, ragged: bool) -> tuple[int, int]:
    """Pieces and rows."""
    size, pieces, rows = setting.block_bytes, setting.tuning.block_pieces, 1
    if isinstance(recipe, Panels):
        return _panelled_shape(grid, run, setting)
    if isinstance(recipe, Weave):
        rows = recipe.rows
        if not grid.joins and grid.pieces.size >= pieces and not has_short_pieces(grid, run):
            pieces = min(pieces, max(OPEN_PIECES, 8 * LINE // run))
        if size == setting.tuning.block_bytes:  # many steps make a block, since its first and last are slower
            size = max(size, min(128 * rows * min(pieces, grid.pieces.size) * run, setting.written // 32))
    elif isinstance(recipe, Fill) or _joins_piece_by_piece(recipe, grid, run, setting, ragged):
        pieces = 1
    elif _scatters_piece_by_piece(recipe, grid, run, setting):
        return 1, grid.rows.size
    elif run >= LINE or not isinstance(recipe, ShortRuns):
        pieces = max(1, min(pieces, size // run))
        if run <= MEMCPY_FROM and not setting.outgrows_cache:
            pieces = min(pieces, _targets_at_a_time(grid, run, setting))
        if isinstance(recipe, ShortRuns):  # it takes one piece at a time, which needs rows to prefetch along
            pieces = min(pieces, 2 * CACHE_WAYS)
    else:
        widest = max(run, target_size(run, recipe.cast))
        pieces, rows = SHORT_RUN_PIECES, min(SHORT_ROWS, PIECE_STRETCH // widest)
        # Larger blocks save up to a quarter, but add a third where converted runs prefetch the next.
        most = 8 << 10 if recipe.cast and run >= CHUNK else SHORT_RUN_BYTES
        if grid.pieces.size == 1 and run < CHUNK:  # the gaps take up the cache too, and the next block may need them
            widest = max(widest, min(LINE, grid.rows.widest_stride))
        size = min(size, 8 * most if recipe.prefetch.skips_source else most) * run // widest
        if grid.pieces.size > 1 and run < CHUNK and abs(grid.stride_in_whole(grid.rows)) >= 8 * LINE:
            # Each piece returns to the lines of these rows. Once they have left the first cache, that adds a third.
            size = min(size, 2 * SHORT_ROWS * min(pieces, grid.pieces.size) * run)
    if run >= LINE or isinstance(recipe, Weave | LongRuns):
        stretch = max(run, min(PIECE_STRETCH, grid.rows.size * run))
        pieces = min(pieces, max(1, size // stretch // WIDEST_TILE) * WIDEST_TILE)
    pieces = min(pieces, grid.pieces.size)
    return pieces, min(grid.rows.size, rows * max(1, size // (pieces * rows * run)))
