"""The memory that a block touches: the stretches on one side, and tables of their lines to prefetch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .axes import Axis, offsets
from .blocks import Blocks
from .moves import Move
from .recipes import LINE, target_size

WIDEST_GAP, MOST_INFLATED = 48, 5  # small gaps count as part of a stretch
PREFETCHED_TOGETHER = 4  # lines


class Stretches(NamedTuple):
    """One stretch of `size` bytes at each offset along `axes`."""

    axes: tuple[Axis, ...]
    size: int
    lead: int  # bytes from the start of a stretch to its first element, which is not 0 if an axis is reversed


class Footprint(NamedTuple):
    source: Stretches
    target: Stretches


def stretches(axes: Sequence[Axis], width: int, side: str) -> Stretches:
    size, useful, lead = width, width, 0
    apart = [axis for axis in axes if getattr(axis, side) and axis.size > 1]
    apart.sort(key=lambda axis: abs(getattr(axis, side)))
    while apart and abs(stride := getattr(apart[0], side)) <= min(size + WIDEST_GAP, MOST_INFLATED * useful):
        count = apart.pop(0).size
        size, useful = size + (count - 1) * abs(stride), useful * count
        lead -= (count - 1) * min(0, stride)
    return Stretches(tuple(apart), size, lead)


def target_stretches(move: Move, axes: Sequence[Axis], width: int) -> Stretches:
    """Of a move whose simplified `axes` hold elements of `width` bytes of source."""
    listed = [move.listed.axis] if move.listed else []
    return stretches([*axes, *listed], target_size(width, move.cast), "target")


def footprint(axes: Sequence[Axis], blocks: Blocks, read: int, written: int) -> Footprint:
    """Of a block of elements that take so many bytes in the source and in the target."""
    lengths = {(loop.source, loop.target): loop.step for loop in blocks.loops}
    block = [axis._replace(size=lengths.get((axis.source, axis.target), axis.size)) for axis in axes]
    return Footprint(stretches(block, read, "source"), stretches(block, written, "target"))


def lines(found: Stretches, side: str) -> np.ndarray:
    """An offset from the block's first element into each of its lines, wherever they start. Stretch follows stretch."""
    within = np.append(np.arange(0, found.size - 1, LINE), found.size - 1) - found.lead
    table = np.add.outer(offsets(found.axes, side), within).ravel()
    return np.append(table, table[-1].repeat(-len(table) % PREFETCHED_TOGETHER))
