"""Reduce a strided copy to as few axes as describe it, and find the two that a mover should work on."""

import math
from typing import NamedTuple

from .recipes import LINE

SHORT_AXIS = 16  # a loop this short is not worth starting


class Axis(NamedTuple):
    """A length, and the stride in bytes on each side."""

    size: int = 1
    source: int = 0
    target: int = 0


class Grid(NamedTuple):
    """The two axes of a mover. If it `joins`, the pieces are read and the whole is written."""

    pieces: Axis
    rows: Axis
    joins: bool
    folded: tuple[Axis, ...] = ()  # the inner and the outer axis, if `pieces` counts over two

    def stride_in_whole(self, axis: Axis) -> int:
        return axis.target if self.joins else axis.source


def simplify(axes: list[Axis], source_size: int, target_size: int) -> tuple[list[Axis], int]:
    """Drop axes of length 1, merge those that continue each other, and fold a dense one into the element.

    Returns the rest, the target's fastest first, and the bytes of source in the widened element.
    """
    merged: list[Axis] = []
    for axis in sorted((axis for axis in axes if axis.size != 1), key=lambda axis: abs(axis.target)):
        inner = merged[-1] if merged else None
        if inner and (axis.source, axis.target) == (inner.size * inner.source, inner.size * inner.target):
            merged[-1] = inner._replace(size=inner.size * axis.size)
        else:
            merged.append(axis)
    if merged and (merged[0].source, merged[0].target) == (source_size, target_size):
        return merged[1:], source_size * merged[0].size
    return merged, source_size


def grids(axes: list[Axis], pieces: Axis | None, joins: bool) -> list[Grid]:
    """The ways to see simplified `axes` as rows of pieces, best first. `pieces` is given if the caller has fixed it."""
    by_source = sorted(axes, key=lambda axis: abs(axis.source) or math.inf)
    if not axes:
        return [Grid(pieces or Axis(), Axis(), joins)]
    if pieces:
        return [Grid(pieces, by_source[0] if joins else axes[0], joins)]
    if axes[0] is not by_source[0]:  # a transposition
        return [Grid(by_source[0], axes[0], False), Grid(axes[0], by_source[0], True)]
    return [Grid(Axis(), axes[0], False)]


def fold(grid: Grid, axes: list[Axis]) -> Grid:
    """Add to a short axis of pieces the axis that continues it in the whole, so that tiles find whole lines there.

    Reversing the axes of an RGB image then costs 2 copies, not 13.
    """
    inner = grid.pieces
    extent = inner.size * grid.stride_in_whole(inner)
    if not 0 < abs(extent) <= LINE:
        return grid
    for outer in axes:
        if grid.stride_in_whole(outer) == extent and outer is not grid.rows:
            return grid._replace(pieces=inner._replace(size=inner.size * outer.size), folded=(inner, outer))
    return grid


def lengthen(grid: Grid, axes: list[Axis]) -> Grid:
    """Trade a short row axis for a long one."""
    long = [axis for axis in axes if axis.size >= SHORT_AXIS and axis is not grid.pieces]
    return grid._replace(rows=long[0]) if long and grid.rows.size < SHORT_AXIS else grid
