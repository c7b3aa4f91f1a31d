"""Lay out the block of a gather: how it is copied into the cache, and the tables by which it leaves.

Small elements are too many to pick one by one, and are *sliced*. A *cell* of inner axes spans whole chunks on both
sides. Transposing the same chunk of many cells gives a register for each element, and a table then picks registers:

    cell 0   a0 b0 c0 d0          a0 a1 a2 a3          c0 c1 c2 c3          c0 a0 d0 b0
    cell 1   a1 b1 c1 d1    ->    b0 b1 b2 b3    ->    a0 a1 a2 a3    ->    c1 a1 d1 b1
    cell 2   a2 b2 c2 d2          c0 c1 c2 c3          d0 d1 d2 d3          c2 a2 d2 b2
    cell 3   a3 b3 c3 d3          d0 d1 d2 d3          b0 b1 b2 b3          c3 a3 d3 b3
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .axes import Axis, neighbourhood, offsets
from .blocks import Blocks, Loop, along, sheet_offsets
from .moves import Setting
from .recipes import CHUNK, LINE, Gather

ROW_ELEMENTS = 128  # enough to repay the start of a loop
SLICED_BELOW = 8  # bytes in an element
WIDEST_GAP, MOST_INFLATED = 48, 5  # small gaps are copied along
# An element picked alone takes one cycle. These are for a register on its way in or out, and for starting a row.
SLICED_CYCLES, ROW_CYCLES = 3, 30


class Staging(NamedTuple):
    """The source's part of a block is one stretch of `stretch_bytes` at each offset along `stretches`.

    They are staged end to end. The source strides of `inner` and of the block's sheets are those in the stage.
    """

    stretches: tuple[Axis, ...]
    stretch_bytes: int
    lead: int  # bytes from the start of a stretch to its first element, which is not 0 if an axis is reversed
    size: int
    inner: tuple[Axis, ...]  # a cell, or else a row that is dense in the target


class Tables(NamedTuple):
    """Offsets in bytes."""

    stretches: np.ndarray
    source_lines: np.ndarray  # to prefetch
    target_lines: np.ndarray
    picks: np.ndarray  # for each element written: where it is in the stage, or which register holds it
    chunks_in: np.ndarray  # of a cell, in the stage
    chunks_out: np.ndarray  # and in the target


class Gathering(NamedTuple):
    recipe: Gather
    staging: Staging
    sheets: tuple[Loop, ...]

    def cycles(self) -> int:
        """A guess, for a whole block."""
        count, width = math.prod(loop.turns for loop in self.sheets), self.recipe.width
        if not width:
            return count * (math.prod(axis.size for axis in self.staging.inner) + ROW_CYCLES)
        chunks = len(_chunks_in(self.staging, width)) + len(_chunks_out(self.staging, width))
        return -(-count // self.recipe.cells) * chunks * (CHUNK // width) * SLICED_CYCLES


def stage(axes: Sequence[Axis], width: int, setting: Setting) -> tuple[Gather, Staging, Blocks]:
    most = min(setting.tuning.gather_bytes, setting.block_bytes) // width
    lengths = neighbourhood(axes, most)
    loops = sorted(
        (along(*pair) for pair in zip(axes, lengths) if pair[1] < pair[0].size), key=lambda loop: abs(loop.target)
    )
    staging, block = _staged([axis._replace(size=n) for axis, n in zip(axes, lengths) if n > 1], width)
    best = min(_ways(staging, block, width, setting.vector), key=Gathering.cycles)
    return best.recipe, best.staging, Blocks(tuple(loops), sheets=best.sheets)


def _ways(staging: Staging, block: list[Axis], width: int, vector: int) -> Iterator[Gathering]:
    def way(recipe: Gather, axes: list[Axis], lengths: list[int]) -> Gathering:
        inner = tuple(axis._replace(size=length) for axis, length in zip(axes, lengths) if length > 1)
        sheets = tuple(along(axis, length) for axis, length in zip(axes, lengths) if length < axis.size)
        return Gathering(recipe, staging._replace(inner=inner), sheets)

    row, count = [1] * len(block), 1
    for index, axis in enumerate(block):
        if axis.target == count * width and count < ROW_ELEMENTS:
            row[index], count = axis.size, count * axis.size
    yield way(Gather(), block, row)

    unit = math.gcd(4, width, *(axis.source for axis in block))
    units = [Axis(width // unit, unit, unit), *block]
    for fullness in (0.5, 0.7, 0.9) if width < SLICED_BELOW else ():
        sliced = way(Gather(unit, vector), units, _cell(units, fullness))
        if _dense_elements(sliced.staging.inner, unit) * unit >= CHUNK:
            yield sliced


def tables(recipe: Gather, staging: Staging, blocks: Blocks) -> Tables:
    stretches, places = offsets(staging.stretches, "source"), offsets(staging.inner, "source")
    written = np.add.outer(sheet_offsets(blocks.sheets)[:, 1], offsets(staging.inner, "target"))
    lines = np.add.outer(stretches, np.unique([*range(0, staging.stretch_bytes, LINE), staging.stretch_bytes - 1]))
    picks, chunks_in, chunks_out = places, places[:0], places[:0]
    if width := recipe.width:
        lanes = CHUNK // width
        chunks_in, firsts = _chunks_in(staging, width), _chunks_out(staging, width)
        wanted = places[np.add.outer(firsts, np.arange(lanes))].ravel()
        chunk = np.searchsorted(chunks_in, wanted, "right") - 1
        picks = (chunk * lanes + (wanted - chunks_in[chunk]) // width) * recipe.vector
        chunks_out = offsets(staging.inner, "target")[firsts]
    return Tables(
        stretches, lines.ravel(), np.unique(written // LINE) * LINE, picks.astype(np.int32), chunks_in, chunks_out
    )


def scratch_bytes(recipe: Gather, staging: Staging) -> int:
    """The stage, with room to read a little past its end, and the registers of a group of cells."""
    registers = len(_chunks_in(staging, recipe.width)) * CHUNK // recipe.width if recipe.width else 0
    return staging.size + 2 * LINE + registers * recipe.vector


def _staged(block: list[Axis], width: int) -> tuple[Staging, list[Axis]]:
    """Also the block's axes with their strides in the stage."""
    stretch, useful, lead = width, width, 0
    apart = sorted((axis for axis in block if axis.source), key=lambda axis: axis.source_order)
    while apart and abs(apart[0].source) <= min(stretch + WIDEST_GAP, MOST_INFLATED * useful):
        axis = apart.pop(0)
        stretch, useful = stretch + (axis.size - 1) * abs(axis.source), useful * axis.size
        lead -= (axis.size - 1) * min(0, axis.source)
    strides, size = {}, stretch
    for axis in apart:
        strides[axis], size = size, size * axis.size
    staged = [axis._replace(source=strides.get(axis, axis.source)) for axis in block]
    return Staging(tuple(apart), stretch, lead, size, ()), staged


def _cell(block: list[Axis], fullness: float) -> list[int]:
    """How much of each axis it takes for chunks on both sides to be this full."""
    lengths = [1] * len(block)
    for strides in ([abs(axis.target) for axis in block], [abs(axis.source) for axis in block]):
        for index in sorted((i for i, stride in enumerate(strides) if stride), key=strides.__getitem__):
            stride, size = strides[index], block[index].size
            whole = CHUNK // math.gcd(CHUNK, stride)  # so many span a whole number of chunks
            enough = whole if whole * stride <= 3 * CHUNK else -(-2 * CHUNK // stride)
            lengths[index] = max(lengths[index], size if size < 2 * enough else enough)
            span = lengths[index] * stride
            if span >= CHUNK and span >= fullness * CHUNK * -(-span // CHUNK):
                break
    return lengths


def _dense_elements(inner: Sequence[Axis], width: int) -> int:
    count = 1
    for axis in inner:
        if axis.target != count * width:
            break
        count *= axis.size
    return count


def _chunks_in(staging: Staging, width: int) -> np.ndarray:
    """The fewest chunks that hold all of a cell."""
    starts: list[int] = []
    for place in np.unique(offsets(staging.inner, "source")).tolist():
        if not starts or place + width > starts[-1] + CHUNK:
            starts.append(place)
    return np.array(starts, np.intp)


def _chunks_out(staging: Staging, width: int) -> np.ndarray:
    """The number in a cell of each chunk's first element. The last of a dense run is flush with its end."""
    run, lanes = _dense_elements(staging.inner, width), CHUNK // width
    runs = np.arange(0, math.prod(axis.size for axis in staging.inner), run)
    return np.add.outer(runs, np.minimum(np.arange(0, run, lanes), run - lanes)).ravel()
