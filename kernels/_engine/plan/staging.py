"""Lay out the block of a gather: how it is copied into the cache, and where each element then lies."""

from collections.abc import Sequence
from typing import NamedTuple

from .axes import Axis, neighbourhood
from .blocks import Blocks, along

ROW_ELEMENTS = 64  # enough to repay the start of a loop


class Staging(NamedTuple):
    """The source's part of a block is one stretch of `stretch_bytes` at each offset along `stretches`.

    They are staged end to end. The source strides of `row` and of the block's sheets are those in the stage.
    """

    stretches: tuple[Axis, ...]
    stretch_bytes: int
    lead: int  # bytes from the start of a stretch to its first element, which is not 0 if an axis is reversed
    row: tuple[Axis, ...]  # these are dense in the target
    size: int


def stage(axes: Sequence[Axis], width: int, block_bytes: int) -> tuple[Staging, Blocks]:
    lengths = neighbourhood(axes, block_bytes // width)
    block = [axis._replace(size=length) for axis, length in zip(axes, lengths) if length > 1]

    stretch, lead = width, 0
    by_source = sorted((axis for axis in block if axis.source), key=lambda axis: axis.source_order)
    while by_source and abs(by_source[0].source) - stretch <= max(8, width):  # small gaps are copied along
        axis = by_source.pop(0)
        stretch += (axis.size - 1) * abs(axis.source)
        lead -= (axis.size - 1) * min(0, axis.source)
    size = stretch
    for axis in by_source:
        block[block.index(axis)] = axis._replace(source=size)
        size *= axis.size

    row, dense = [], width
    while block and block[0].target == dense and dense < ROW_ELEMENTS * width:
        row.append(block.pop(0))
        dense *= row[-1].size

    loops = sorted((along(axis, length) for axis, length in zip(axes, lengths)), key=lambda loop: abs(loop.target))
    blocks = Blocks(tuple(loop for loop in loops if loop.turns > 1), sheets=tuple(block))
    return Staging(tuple(by_source), stretch, lead, tuple(row), size), blocks
