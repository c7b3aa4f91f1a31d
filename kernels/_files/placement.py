"""Where the inputs, or the results, of a request lie in its tensor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unweave.shapes._inside import Dims, Grain, Region

from .._call.request import Cut, Join, Request


class Placement(NamedTuple):
    shapes: Sequence[Dims]
    own_axes: tuple[int | None, ...]  # an array's axis for each of the tensor's; None for that which counts them
    along: int | None = None  # the tensor's axis on which they lie side by side; None if each covers it all
    starts: np.ndarray = np.empty(0, np.intp)
    lengths: np.ndarray = np.empty(0, np.intp)

    def grain(self, number: int, own: Grain) -> Grain:
        """An array's grain, in the tensor's axes."""
        grain = own.seen_as(self.own_axes)
        return grain if self.along is None else grain.shifted(self.along, int(self.starts[number]))

    def numbers(self, region: Region) -> list[int]:
        """The arrays that meet a region of the tensor."""
        if self.along is None:
            return list(range(len(self.shapes)))
        return np.flatnonzero(self._spans(region[self.along], slice(None))[:, 1] > 0).tolist()

    def spans(self, region: Region, numbers: list[int]) -> np.ndarray:
        """The start in `region` and the length of each array's share of it."""
        assert self.along is not None
        return self._spans(region[self.along], numbers)

    def regions(self, numbers: list[int], region: Region) -> list[Region]:
        """Each array's share of a region of the tensor, in its own axes. A field's subarray is taken whole."""
        if None in self.own_axes:  # the pieces of a stack are all alike
            return [self._region(0, region)] * len(numbers)
        return [self._region(number, region) for number in numbers]

    def _region(self, number: int, region: Region) -> Region:
        own = [slice(0, size) for size in self.shapes[number]]
        for axis, (own_axis, part) in enumerate(zip(self.own_axes, region)):
            if own_axis is not None and axis == self.along:
                start = int(self.starts[number])
                own[own_axis] = slice(max(0, part.start - start), min(own[own_axis].stop, part.stop - start))
            elif own_axis is not None:
                own[own_axis] = part
        return tuple(own)

    def _spans(self, part: slice, numbers: list[int] | slice) -> np.ndarray:
        starts = np.maximum(self.starts[numbers], part.start)
        stops = np.minimum(self.starts[numbers] + self.lengths[numbers], part.stop)
        return np.stack([starts - part.start, stops - starts], axis=1)


def of_inputs(request: Request, shapes: Sequence[Dims]) -> Placement:
    """Picks are not counted: on their axis, regions are those of the inputs."""
    if request.join is Join.STACK:
        return _stacked(shapes, request.axes)
    if request.join is Join.CONCAT:
        lengths = np.array([shape[request.axis] for shape in shapes], np.intp)
        return Placement(shapes, request.axes, request.axis, np.cumsum(lengths) - lengths, lengths)
    return Placement(shapes, request.axes)


def of_results(request: Request, shapes: Sequence[Dims]) -> Placement:
    axes = tuple(range(len(request.shape)))
    if request.cut is Cut.UNSTACK:
        return _stacked(shapes, axes)
    if request.spans is not None:
        return Placement(shapes, axes, request.axis, *request.spans.T)
    return Placement(shapes, axes)


def _stacked(shapes: Sequence[Dims], axes: Dims) -> Placement:
    own_axes = tuple(axis - 1 if axis else None for axis in axes)
    return Placement(shapes, own_axes, axes.index(0), np.arange(len(shapes)), np.ones(len(shapes), np.intp))
