"""Lay out the block of a gather: its cells or rows, and the tables by which they move.

Small elements are too many to pick one by one, and are *sliced*. A *cell* of inner axes spans whole chunks on both
sides. Transposing the same chunk of many cells gives a register for each element, and a table then picks registers:

    cell 0   a0 b0 c0 d0          a0 a1 a2 a3          c0 c1 c2 c3          c0 a0 d0 b0
    cell 1   a1 b1 c1 d1    ->    b0 b1 b2 b3    ->    a0 a1 a2 a3    ->    c1 a1 d1 b1
    cell 2   a2 b2 c2 d2          c0 c1 c2 c3          d0 d1 d2 d3          c2 a2 d2 b2
    cell 3   a3 b3 c3 d3          d0 d1 d2 d3          b0 b1 b2 b3          c3 a3 d3 b3

Whatever is picked one by one, or has no whole chunks in the source, is first copied to a *stage* in the cache.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .axes import Axis, neighbourhood, offsets
from .blocks import CACHE_WAYS, Blocks, Loop, along
from .footprints import Stretches, stretches
from .moves import Setting
from .recipes import CHUNK, LINE, Gather

ROW_ELEMENTS = 128  # enough to repay the start of a loop
LARGEST_CELL = 4 << 10  # bytes: too few larger ones fit a block
# An element picked alone takes one cycle. These are for a register on its way in or out, and for starting a row.
SLICED_CYCLES, ROW_CYCLES = 3, 30


class Staging(NamedTuple):
    """The source strides of `inner` and of the block's sheets are those in the stage, if there is one."""

    inner: tuple[Axis, ...]  # a cell, or else a row that is dense in the target
    staged: Stretches | None  # the source's part of a block, to be copied end to end


class Tables(NamedTuple):
    """Offsets in bytes."""

    stretches: np.ndarray
    picks: np.ndarray  # for each element written: where it is in the stage, or which register holds it
    chunks_in: np.ndarray  # of a cell, in the source or the stage
    chunks_out: np.ndarray  # and in the target


class Gathering(NamedTuple):
    recipe: Gather
    staging: Staging
    blocks: Blocks
    cycles: int  # a guess, for the whole move


def gathering(axes: Sequence[Axis], width: int, setting: Setting) -> Gathering:
    ways = [_picked(axes, width, setting)]
    if width < CHUNK:
        unit = math.gcd(4, width, *(axis.source for axis in axes))
        units = [Axis(width // unit, unit, unit), *axes]
        cells = {_cell(units, fullness) for fullness in (0.6, 0.8, 0.95)}
        ways += [way for cell in sorted(cells) if (way := _sliced(units, cell, unit, setting))]
    return min(ways, key=lambda way: way.cycles)


def _picked(axes: Sequence[Axis], width: int, setting: Setting) -> Gathering:
    lengths = neighbourhood(axes, min(setting.tuning.gather_bytes, setting.block_bytes) // width)
    row, count = [1] * len(axes), 1
    for index, axis in enumerate(axes):
        if axis.target == count * width and count < ROW_ELEMENTS:
            row[index], count = lengths[index], count * lengths[index]
    cycles = _turns([axis.size for axis in axes], lengths) * _turns(lengths, row) * (count + ROW_CYCLES)
    return Gathering(Gather(), *_laid_out(axes, lengths, row, width, copied=True), cycles)


def _sliced(axes: Sequence[Axis], cell: Sequence[int], width: int, setting: Setting) -> Gathering | None:
    """`cell` is how much of each axis a cell covers."""
    recipe, inner, sizes = Gather(width, setting.vector), _parts(axes, cell), [axis.size for axis in axes]
    if _dense_elements(inner, width) * width < CHUNK or math.prod(cell) * width > LARGEST_CELL:
        return None

    def groups(lengths: list[int]) -> int:
        return _turns(sizes, lengths) * -(-_turns(lengths, cell) // recipe.cells)

    # Blocks overlap at the end of an axis, and their last group is padded. Another size may waste a third less.
    block_bytes = min(2 * setting.tuning.gather_bytes, setting.block_bytes)
    lengths = min((_whole_cells(axes, cell, int(block_bytes * share) // width) for share in (1, 0.7, 1.4)), key=groups)
    staging, blocks = _laid_out(axes, lengths, cell, width, copied=stretches(inner, width, "source").size < CHUNK)
    chunks = len(_chunks_in(staging.inner, width)) + len(_chunks_out(staging.inner, width))
    cycles = groups(lengths) * chunks * (CHUNK // width) * SLICED_CYCLES
    return Gathering(recipe, staging, blocks._replace(sheets=_in_groups(blocks.sheets, recipe.cells)), cycles)


def _in_groups(sheets: Sequence[Loop], cells: int) -> tuple[Loop, ...]:
    """Order them so that a group uses up its lines on both sides, and few of those collide: 3 to 4.5, for 8 or 9."""
    left = sorted(sheets, key=lambda loop: loop.step * min(abs(loop.source) or 1, abs(loop.target)))
    group: list[Loop] = []
    while left and math.prod(loop.turns for loop in group) < cells:
        group.append(min(left, key=lambda loop: max(CACHE_WAYS, _colliding([*group, loop]))))
        left.remove(group[-1])
    return *group, *left


def _colliding(loops: Sequence[Loop]) -> int:
    """How many of their turns lie a multiple of 1 kB apart, on the side where more do."""
    sides = ([(loop.turns, loop.step * getattr(loop, side)) for loop in loops] for side in ("source", "target"))
    return max(math.prod(turns for turns, stride in side if stride and stride % 1024 == 0) for side in sides)


def _whole_cells(axes: Sequence[Axis], cell: Sequence[int], most: int) -> list[int]:
    """How much of each axis makes a compact block of about `most` elements."""
    steps = [Axis(-(-axis.size // n), n * axis.source, n * axis.target) for axis, n in zip(axes, cell)]
    counts = neighbourhood(steps, most // math.prod(cell))
    return [min(axis.size, n * count) for axis, n, count in zip(axes, cell, counts)]


def _laid_out(
    axes: Sequence[Axis], lengths: Sequence[int], inner: Sequence[int], width: int, copied: bool
) -> tuple[Staging, Blocks]:
    """Blocks that cover `lengths` of the axes, in sheets that cover `inner`."""
    block = [axis._replace(size=length) for axis, length in zip(axes, lengths)]
    staged = stretches(block, width, "source") if copied else None
    block = _in_stage(block, staged) if staged else block
    return Staging(_parts(block, inner), staged), Blocks(_loops(axes, lengths), sheets=_loops(block, inner))


def _in_stage(block: list[Axis], staged: Stretches) -> list[Axis]:
    strides, size = {}, staged.size
    for axis in staged.axes:
        strides[axis], size = size, size * axis.size
    return [axis._replace(source=strides.get(axis, axis.source)) for axis in block]


def _parts(axes: Sequence[Axis], lengths: Sequence[int]) -> tuple[Axis, ...]:
    return tuple(axis._replace(size=length) for axis, length in zip(axes, lengths) if length > 1)


def _loops(axes: Sequence[Axis], lengths: Sequence[int]) -> tuple[Loop, ...]:
    return tuple(along(axis, length) for axis, length in zip(axes, lengths) if length < axis.size)


def _turns(sizes: Sequence[int], lengths: Sequence[int]) -> int:
    return math.prod(-(-size // length) for size, length in zip(sizes, lengths))


def tables(recipe: Gather, staging: Staging) -> Tables:
    places = offsets(staging.inner, "source")
    starts = offsets(staging.staged.axes, "source") - staging.staged.lead if staging.staged else places[:0]
    picks, chunks_in, chunks_out = places, places[:0], places[:0]
    if width := recipe.width:
        lanes = CHUNK // width
        chunks_in, firsts = _chunks_in(staging.inner, width), _chunks_out(staging.inner, width)
        wanted = places[np.add.outer(firsts, np.arange(lanes))].ravel()
        chunk = np.searchsorted(chunks_in, wanted, "right") - 1
        picks = (chunk * lanes + (wanted - chunks_in[chunk]) // width) * recipe.vector
        chunks_out = offsets(staging.inner, "target")[firsts]
    return Tables(starts, picks.astype(np.int32), chunks_in, chunks_out)


def scratch_bytes(recipe: Gather, staging: Staging) -> int:
    """The stage, with room to read a little past its end, and the registers of a group of cells."""
    registers = len(_chunks_in(staging.inner, recipe.width)) * CHUNK // recipe.width if recipe.width else 0
    staged = staging.staged.size * math.prod(axis.size for axis in staging.staged.axes) if staging.staged else 0
    return staged + 2 * LINE + registers * recipe.vector


def _cell(axes: list[Axis], fullness: float) -> tuple[int, ...]:
    """How much of each axis it takes for chunks on both sides to be this full."""
    lengths = [1] * len(axes)
    for strides in ([abs(axis.target) for axis in axes], [abs(axis.source) for axis in axes]):
        for index in sorted((i for i, stride in enumerate(strides) if stride), key=strides.__getitem__):
            stride, size = strides[index], axes[index].size
            full = (n for n in range(lengths[index], size + 1) if _fullness(size, n, stride) >= fullness)
            lengths[index] = next(full, size)
            if _fullness(size, lengths[index], stride) >= fullness:
                break
    return tuple(lengths)


def _fullness(size: int, length: int, stride: int) -> float:
    """The useful share of the chunks that cover an axis `length` at a time. Less than one chunk counts as nothing."""
    span = length * stride
    return size * stride / (-(-size // length) * -(-span // CHUNK) * CHUNK) if span >= CHUNK else 0


def _dense_elements(inner: Sequence[Axis], width: int) -> int:
    count = 1
    for axis in inner:
        if axis.target != count * width:
            break
        count *= axis.size
    return count


def _chunks_in(cell: Sequence[Axis], width: int) -> np.ndarray:
    """The fewest chunks that hold all of a cell. The last of a stretch is flush with its end, if it can be."""
    layout = stretches(cell, width, "source")
    starts: list[int] = []
    for place in sorted(offsets([axis for axis in cell if axis not in layout.axes], "source").tolist()):
        if not starts or place + width > starts[-1] + CHUNK:
            starts.append(place)
    starts[-1] = min(starts[-1], max(0, layout.size - CHUNK) - layout.lead)
    return np.unique(np.add.outer(offsets(layout.axes, "source"), starts))


def _chunks_out(cell: Sequence[Axis], width: int) -> np.ndarray:
    """The number in a cell of each chunk's first element. The last of a dense run is flush with its end."""
    run, lanes = _dense_elements(cell, width), CHUNK // width
    runs = np.arange(0, math.prod(axis.size for axis in cell), run)
    return np.add.outer(runs, np.minimum(np.arange(0, run, lanes), run - lanes)).ravel()
