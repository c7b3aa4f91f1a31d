"""The planner: from shapes and strides to a recipe and its blocks. Pure Python, and the home of the thresholds.

The figures beside them are costs relative to a plain copy, on AMD's Zen 3 (AVX2), Zen 4 and Zen 5 (AVX-512).
"""

import itertools
import math
from typing import NamedTuple

from .axes import Axis, Grid, fold, grids, lengthen, simplify
from .recipes import (
    LINE,
    Cast,
    LongRuns,
    Recipe,
    ShortRuns,
    Weave,
    converted_size,
    power_of_two_above,
    power_of_two_below,
)

# Streamed stores cost 0.5 to 0.8 from memory, where plain ones cost 1 to 3. At 6 MB they cost 1.1 to 1.5; plain ones
# cost 1.1 while the target stays in the cache, but 1.5 to 2 after other work.
STREAM_FROM = 5 << 20
# A relay halves the cost of many misaligned targets in memory, but adds a third while they fit the cache.
RELAY_FROM = 16 << 20
RELAY_BYTES = 768 << 10  # keeps a thread's scratch under 1 MiB
LONG_RUN = LINE  # from here runs are best taken in the order of the whole
FEW_RUNS = 256  # below this the general loop takes under a microsecond, and no other kernel is worth compiling
FEW_PIECES = 32  # a shuffle holds a register per piece, and spills beyond this; half as many if elements are padded
FEW_RAGGED = 8  # each list of widths is a kernel of its own
SPARSEST = 8  # vector steps pay while at least one piece in this many is wanted
TILE_LANES = 16  # 32 cost a third more in spills
STEP_BYTES = 48 * LINE  # bounds the compile time
BLOCK_BYTES = 1 << 20
BLOCK_PIECES = 1024
OWN_MOVE_FROM = 16 << 10  # bytes in a piece that outweigh the microseconds of a move of its own


class Move(NamedTuple):
    """A strided copy. With an `axis`, each index on it is a piece with its own address, or its own mean and std."""

    shape: tuple[int, ...]
    itemsize: int
    source_strides: tuple[int, ...]
    target_strides: tuple[int, ...]
    cast: Cast | None = None
    axis: int | None = None
    joins: bool = False  # the pieces are the source
    skips: bool = False  # some pieces have no target
    spans: int = 0  # this many pieces have their own start and length on the axis, whose size is the sum of lengths
    lengths: tuple[int, ...] = ()  # those lengths, if they are few and cover the axis in order
    misaligned: bool = False  # the target starts within a line, or listed targets at different places in theirs

    @property
    def size(self) -> int:
        """Bytes of source."""
        return math.prod(self.shape) * self.itemsize


class Loop(NamedTuple):
    """One level of the walk over blocks, and what each of its turns adds to a block's position."""

    turns: int
    source: int = 0
    target: int = 0
    row: int = 0
    piece: int = 0
    part: int = 0


class Blocks(NamedTuple):
    """Blocks of `rows` by `pieces`, the last up to twice that. A very long run is cut into `parts`."""

    rows: int
    pieces: int
    parts: int
    loops: tuple[Loop, ...]  # innermost first


class Plan(NamedTuple):
    recipe: Recipe
    grid: Grid
    width: int  # bytes of source in one row of one piece, of length 1 if they are ragged
    blocks: Blocks
    streams: bool
    relay_bytes: int


def plan(move: Move, vector: int, threads: int) -> Plan | None:
    """How to run `move` with registers of `vector` bytes.

    None asks the caller to describe it otherwise: by spans if it skips pieces, else each piece as a move of its own.
    """
    axes = [Axis(*axis) for axis in zip(move.shape, move.source_strides, move.target_strides)]
    pieces = None if move.axis is None else axes.pop(move.axis)
    axes, width = simplify(axes, move.itemsize, converted_size(move.itemsize, move.cast))
    total, count = move.size, move.spans or (pieces.size if pieces else 1)
    run = width * pieces.size // count if pieces else width

    choices = [grid for grid in grids(axes, pieces, move.joins) if not (grid.joins and move.cast)]
    few = total < run * max(FEW_RUNS, count * FEW_RUNS // 64)  # so that more inputs never mean another kernel
    recipe: Recipe
    if not few and (woven := _best_weave(move, choices, axes, width, vector)):
        recipe, grid = woven
    else:
        grid = choices[0]
        if move.skips or (pieces and run < LINE and total >= count * OWN_MOVE_FROM and _is_outer(grid, axes)):
            return None
        recipe = _runs(move, run, any_width=few or run != width or move.spans not in (0, grid.pieces.size))
        grid = lengthen(grid, axes) if run < LINE else grid

    batch = [axis for axis in axes if all(axis is not taken for taken in (grid.pieces, grid.rows, *grid.folded))]
    grid = grid._replace(pieces=grid.pieces._replace(size=move.spans or grid.pieces.size))
    share = BLOCK_BYTES if threads == 1 else max(LINE, min(BLOCK_BYTES, total // (8 * threads)))
    blocks = _blocks(recipe, grid, batch, run, share)
    written = converted_size(total, move.cast)
    relay_bytes = 0
    if isinstance(recipe, Weave) and written >= RELAY_FROM:
        relay_bytes = _relay_bytes(move, recipe, grid, blocks)
        recipe = recipe._replace(relays=relay_bytes > 0)
    streams = written >= (STREAM_FROM // 10 if isinstance(recipe, Weave) and _targets_collide(grid) else STREAM_FROM)
    return Plan(recipe, grid, width, blocks, streams, relay_bytes)


def _is_outer(grid: Grid, axes: list[Axis]) -> bool:
    """Whether the whole has a faster axis than the one that counts the pieces."""
    lane, *others = (abs(grid.stride_in_whole(axis)) for axis in (grid.pieces, *axes))
    return any(0 < stride < lane for stride in others)


def _targets_collide(grid: Grid) -> bool:
    """Many targets a multiple of 2 kB apart share a set of the cache: stores cost 4 to 7, and streaming 2 to 3."""
    stride = grid.rows.target if grid.joins else grid.pieces.target
    return grid.pieces.size > 8 and stride != 0 and stride % 2048 == 0


def _best_weave(
    move: Move, choices: list[Grid], axes: list[Axis], width: int, vector: int
) -> tuple[Weave, Grid] | None:
    kinds = (_tile, _shuffle) if _prefers_tiles(move, choices, width, vector) else (_shuffle, _tile)
    if len(choices) > 1:  # a transposition, which is an unpack or a join as we please
        order = -1 if _prefers_join(choices[0], width) else 1
        choices = [fold(grid, axes) for grid in choices[::order]]
    for kind, grid in itertools.product(kinds, choices):
        if weave := kind(move, grid, width, vector):
            return weave, grid
    return None


def _prefers_join(grid: Grid, width: int) -> bool:
    """Many short pieces, such as the pixels of NHWC, cost up to three times as much to fill as to join."""
    return grid.rows.size <= min(256, 1024 // width, grid.pieces.size // 2)


def _prefers_tiles(move: Move, choices: list[Grid], width: int, vector: int) -> bool:
    """Narrow registers are few, and slow to cross chunks: 24 pieces cost 2.5 to 4.5 shuffled and 1.2 to 2.5 tiled."""
    count, joins = min((grid.pieces.size, grid.joins) for grid in choices)
    if vector == LINE or (joins and move.size >= RELAY_FROM):  # a shuffle streams its rows with no relay
        return False
    return count >= 4 if width == 3 else width <= 8 and count * width >= 16 and (count == 8 or count >= 12)


def _whole_strides(move: Move, grid: Grid, width: int) -> tuple[int, int]:
    """From piece to piece and from row to row in the whole. Zeros unless the rows of a piece are dense."""
    dense = grid.rows.source == width if grid.joins else grid.rows.target == converted_size(width, move.cast)
    return (grid.stride_in_whole(grid.pieces), grid.stride_in_whole(grid.rows)) if dense else (0, 0)


def _step(grid: Grid, widths: tuple[int, ...], vector: int) -> tuple[int, int]:
    """Rows in a step and bytes in a register, so that each piece gets whole lines, or less if it is short."""
    for size in (LINE, 32, 16):
        rows = size // math.gcd(size, *widths)
        if rows <= grid.rows.size and max(widths) <= size // 2:
            return rows, min(size, vector)
    return 0, 0


def _shuffle(move: Move, grid: Grid, width: int, vector: int) -> Weave | None:
    """A weave whose step holds whole rows, for few pieces."""
    lane, pitch = _whole_strides(move, grid, width)
    count = grid.pieces.size
    if move.lengths:
        widths, widest_row = tuple(length * width for length in move.lengths), LINE
        offsets = (0, *itertools.accumulate(widths[:-1]))
    elif move.spans or count > FEW_PIECES or (count > 1 and abs(lane) < width):
        return None
    else:
        widths, widest_row = (width,) * count, width * (FEW_PIECES if width.bit_count() == 1 else FEW_PIECES // 2)
        offsets = tuple(index * lane - min(0, (count - 1) * lane) for index in range(count))
    rows, vector = _step(grid, widths, vector)
    weave = Weave(grid.joins, offsets, widths, pitch, rows, vector, move.cast, move.skips)
    if grid.joins and pitch != sum(widths):  # whole registers are stored, so the target may have no gaps
        return None
    return weave if weave.extent <= abs(pitch) <= widest_row and 0 < rows * abs(pitch) <= STEP_BYTES else None


def _tile(move: Move, grid: Grid, width: int, vector: int) -> Weave | None:
    """A weave whose step holds a few neighbouring pieces out of many."""
    lane, pitch = _whole_strides(move, grid, width)
    rows, vector = _step(grid, (width,), vector)
    if move.spans or abs(lane) != width or not rows:
        return None
    count = grid.pieces.size
    # The last tile overlaps its neighbour: narrow tiles keep that waste small.
    lanes, most = max(count // 2, min(count, max(4, 16 // width))), TILE_LANES
    # Rows a multiple of 1 kB apart evict each other from the cache, so a tile takes more of each line while it can.
    if pitch % 1024 == 0 and width <= 2 and grid.joins:  # costs 1.5 to 2.5 from memory, not 3 to 10
        most, rows, vector = LINE, min(rows, 32 // width), min(vector, 32)
    elif pitch % 1024 == 0 and width == 1:
        most = 2 * TILE_LANES
    lanes = min(lanes, most, LINE // power_of_two_above(width), 32 * LINE // (rows * width))
    if lanes < 2 or lanes * width < 4:
        return None
    offsets = tuple(range(0, power_of_two_below(lanes) * width, width))[:: 1 if lane > 0 else -1]
    return Weave(grid.joins, offsets, (width,) * len(offsets), 0, rows, vector, move.cast, move.skips)


def _runs(move: Move, run: int, any_width: bool) -> LongRuns | ShortRuns:
    if run >= LONG_RUN and not move.cast:
        return LongRuns()
    if any_width or run > LINE:
        return ShortRuns(move.itemsize if move.cast else 1, 2 * LINE, move.cast)
    unit = power_of_two_below(run)
    return ShortRuns(unit, unit if unit == run else 2 * unit - 1, move.cast)


def _blocks(recipe: Recipe, grid: Grid, batch: list[Axis], run: int, share: int) -> Blocks:
    """Cut the move into blocks of about `share` bytes, and walk over them in the order of the whole."""
    pieces, rows = grid.pieces, grid.rows
    if isinstance(recipe, Weave):
        # Many steps make a block, since its first and last are slower.
        width, height = BLOCK_PIECES, recipe.rows * (128 if share == BLOCK_BYTES else 1)
    elif run >= LONG_RUN:
        width, height = max(1, min(BLOCK_PIECES, share // run)), 1
    else:
        # Wider runs prefetch the next block, which works best if it is near.
        width, height, share = 64, 4 if run >= 32 else 16, min(share, 2048 if run >= 32 else 8192)
    width = min(width, pieces.size)
    height = min(rows.size, height * max(1, share // (width * height * run)))
    parts = -(-run // share) if run >= LONG_RUN else 1

    def stride(axis: Axis) -> int:
        return abs(grid.stride_in_whole(axis))

    loops = [(stride(axis), Loop(*axis)) for axis in batch]
    loops.append((stride(rows) * height, Loop(rows.size // height, row=height)))
    loops.append((stride(pieces) * width, Loop(pieces.size // width, piece=width)))
    loops.append((0, Loop(parts, part=1)))
    return Blocks(height, width, parts, tuple(loop for _, loop in sorted(loops) if loop.turns > 1))


def _relay_bytes(move: Move, weave: Weave, grid: Grid, blocks: Blocks) -> int:
    """The scratch that a relay would need, or 0 where it cannot work or would not pay."""
    pieces, rows, joins, _ = grid
    count, width = min(pieces.size, 2 * blocks.pieces), weave.widths[0]
    if move.skips or move.spans or weave.piece_bytes % LINE or blocks.rows < 16 * weave.rows:
        return 0
    if joins:
        gapless = (pieces.target, rows.target) == (width, count * width) and count < 2 * blocks.pieces
        edges_matter = move.misaligned and count * width < 32 * LINE  # the outer tiles are not streamed
        streams_as_is = weave.pitch or (weave.writes_lines and rows.target % LINE == 0 and not edges_matter)
        needed = 2 * (LINE + count * weave.piece_bytes) if gapless and not streams_as_is else 0
    else:
        misaligned = pieces.target % LINE if pieces.target else move.misaligned
        needed = count * (LINE + weave.piece_bytes) if misaligned else 0
    return needed if needed <= RELAY_BYTES else 0
