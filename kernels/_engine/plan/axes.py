"""Reduce a strided copy to as few axes as describe it, and find those that a mover should work on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .recipes import LINE

SHORT_AXIS = 16  # a loop this short is not worth starting
MOST_FOLDED = 1024  # each takes a row in a table


class Axis(NamedTuple):
    """A length, and the stride in bytes on each side and among a conversion's values."""

    size: int = 1
    source: int = 0
    target: int = 0
    values: int = 0

    @property
    def source_order(self) -> float:
        """Sorts the source's fastest axis first, and a broadcast one last."""
        return abs(self.source) or math.inf

    @property
    def widest_stride(self) -> int:
        return max(abs(self.source), abs(self.target))


class Grid(NamedTuple):
    """The axes that a mover works on. If it `joins`, the pieces are read and the whole is written."""

    pieces: Axis
    rows: Axis
    joins: bool = False
    folded_pieces: tuple[Axis, ...] = ()  # the axes that `pieces` counts over, if there are several, innermost first
    folded_rows: tuple[Axis, ...] = ()
    cell: tuple[Axis, ...] = ()  # those inside a row of the only piece

    @property
    def row_pitch(self) -> int:
        """Bytes from one row to the next in the whole. Of folded rows, along their innermost axis."""
        return self.stride_in_whole(self.folded_rows[0] if self.folded_rows else self.rows)

    def stride_in_whole(self, axis: Axis) -> int:
        return axis.target if self.joins else axis.source

    def piece_offsets(self, side: str) -> np.ndarray:
        """Of folded pieces, in their order in the whole. An axis that runs against the first is taken from its end."""
        table = offsets(self.folded_pieces, side).reshape([axis.size for axis in reversed(self.folded_pieces)])
        lane = self.stride_in_whole(self.pieces)
        against = [~depth for depth, axis in enumerate(self.folded_pieces) if self.stride_in_whole(axis) * lane < 0]
        return np.flip(table, tuple(against)).ravel()

    def others(self, axes: Sequence[Axis]) -> dict[Axis, int]:
        """Those that it does not cover whole, and how much it covers of each. No two have the same strides."""
        own = (*(self.folded_rows or [self.rows]), *(self.folded_pieces or [self.pieces]), *self.cell)
        covered = {axis[1:]: axis.size for axis in own}
        return {axis: covered.get(axis[1:], 1) for axis in axes if covered.get(axis[1:]) != axis.size}


def merge(axes: Sequence[Axis]) -> list[Axis]:
    """Drop axes of length 1 and merge those that continue each other. The target's fastest comes first."""
    merged: list[Axis] = []
    for axis in sorted((axis for axis in axes if axis.size != 1), key=lambda axis: abs(axis.target)):
        if merged and axis[1:] == tuple(merged[-1].size * stride for stride in merged[-1][1:]):
            merged[-1] = merged[-1]._replace(size=merged[-1].size * axis.size)
        else:
            merged.append(axis)
    return merged


def grids(axes: Sequence[Axis], pieces: Axis | None, joins: bool) -> list[Grid]:
    """The ways to see merged `axes` as rows of pieces, best first. `pieces` is given if the caller has fixed it."""
    if not axes:
        return [Grid(pieces or Axis(), Axis(), joins)]
    in_source, in_target = min(axes, key=lambda axis: axis.source_order), axes[0]
    if pieces:
        return [Grid(pieces, in_source if joins else in_target, joins)]
    if in_source != in_target:  # a transposition
        return [Grid(in_source, in_target, joins=False), Grid(in_target, in_source, joins=True)]
    return [Grid(Axis(), in_target)]


def closest_in_source(axes: Sequence[Axis]) -> float:
    """Bytes from an element to its nearest neighbour."""
    return min(axis.source_order for axis in axes)


def is_widely_stepped(axes: Sequence[Axis], width: int) -> bool:
    """Whether the source is mostly gaps, with at most two elements in a chunk."""
    return closest_in_source(axes) >= max(8, 2 * width)


def has_values(axes: Sequence[Axis]) -> bool:
    """Whether the terms of a conversion change along any."""
    return any(axis.values for axis in axes)


def repeats_source(axes: Sequence[Axis]) -> bool:
    return any(axis.size > 1 and not axis.source for axis in axes)


def fold(grid: Grid, axes: Sequence[Axis], stretch: int, rows_too: bool = False) -> Grid:
    """Add to the pieces the axes that continue them in the whole, until they span more than `stretch` bytes there.

    With `rows_too`, the rows of an unpack grow likewise in the target. Where both want an axis the shorter gets it,
    with a lead for the target, whose partial lines cost more.
    """
    if len(axes) <= 2:
        return grid
    pieces, rows = [grid.pieces], [grid.rows]
    sides = [(pieces, "target" if grid.joins else "source"), *[(rows, "target")] * rows_too]
    free = list(grid.others(axes))

    def span(side: tuple[list[Axis], str]) -> int:
        return getattr(side[0][0], side[1]) * math.prod(axis.size for axis in side[0])

    while sides:
        taken, name = side = min(sides, key=lambda side: abs(span(side)) * (1 if side[0] is rows else 2))
        # As in a turned image, which then takes 0.4 to 0.9 as long. Shorter rows lose about as often as they gain.
        may_mirror = taken is pieces and abs(span(side)) < LINE and grid.rows.size * grid.rows.target >= 4 * LINE
        strides = {span(side), -span(side)} if may_mirror else {span(side)}
        outer = next((axis for axis in free if getattr(axis, name) in strides), None)
        most = MOST_FOLDED // math.prod(axis.size for axis in taken)
        if outer and 0 < abs(span(side)) <= stretch and most > 1 and not (outer.values and taken is rows):
            free.remove(outer)
            taken.append(outer._replace(size=even_part(outer.size, most)))
        else:
            sides.remove(side)
    if pieces[1:]:
        count = math.prod(axis.size for axis in pieces)
        grid = grid._replace(pieces=grid.pieces._replace(size=count), folded_pieces=tuple(pieces))
    if rows[1:]:
        count = math.prod(axis.size for axis in rows)
        grid = grid._replace(rows=grid.rows._replace(size=count, source=0), folded_rows=tuple(rows))
    return grid


def narrowed(grid: Grid, most: int) -> Grid:
    """With at most so many of its pieces, and over a quarter of that. The walk covers the others."""
    taken: list[Axis] = []
    for axis in grid.folded_pieces or [grid.pieces]:
        if most > 1:
            taken.append(axis._replace(size=even_part(axis.size, most)))
        most //= axis.size
    pieces = grid.pieces._replace(size=math.prod(axis.size for axis in taken))
    return grid._replace(pieces=pieces, folded_pieces=tuple(taken) if taken[1:] else ())


def even_part(size: int, most: int) -> int:
    """The last part of an axis overlaps the one before it, and equal parts keep that waste small."""
    return -(-size // -(-size // most))


def lengthen(grid: Grid, axes: Sequence[Axis]) -> Grid:
    """Trade a short row axis for a long one."""
    long = [axis for axis in axes if axis.size >= SHORT_AXIS and axis != grid.pieces]
    return grid._replace(rows=long[0]) if long and grid.rows.size < SHORT_AXIS else grid


def neighbourhood(axes: Sequence[Axis], most: int) -> list[int]:
    """How much of each axis makes a block of about `most` elements that is as compact as can be on both sides."""
    lengths = [1] * len(axes)
    strides = [min(axis.source_order, abs(axis.target)) for axis in axes]
    while unfinished := [i for i, axis in enumerate(axes) if lengths[i] < axis.size]:
        if 3 * math.prod(lengths) > 2 * most:
            break
        nearest = min(unfinished, key=lambda i: lengths[i] * strides[i])
        size = axes[nearest].size
        lengths[nearest] = size if size <= 3 * lengths[nearest] else 2 * lengths[nearest]
    return [even_part(axis.size, length) for axis, length in zip(axes, lengths)]


def offsets(axes: Sequence[Axis], side: str) -> np.ndarray:
    """Of every element on one side, such as "source". The first axis is the fastest."""
    found = np.zeros(1, np.intp)
    for axis in axes:
        found = np.add.outer(np.arange(axis.size) * getattr(axis, side), found).ravel()
    return found
