"""The block planner: how to cut a tensor so that everything which stores it is read or written cheaply. No I/O."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

import numpy as np

from ._checks import Dims
from ._window import Region

BUDGET_BYTES = 64 << 20  # of a block; up to three are alive at once
LEAST_BYTES = 512 << 10  # of a block, for the Python around it to cost little
SHORT_RUN_BYTES = 4 << 10  # a call to the system for each such run costs as much as a second pass
FEW_BLOCKS = 4  # so few sweeps over a file cost less than a second pass


class Access(Enum):
    """What makes a block cheap to read or write."""

    MEMORY = "long runs, though short ones do little harm"
    FILE = "long runs"
    CHUNKS = "many elements, in whole chunks"


class Wish(NamedTuple):
    """What one tensor asks of a block."""

    access: Access
    order: Dims  # the axes, from the outermost in storage to the innermost
    elements: int  # in one access, from where longer ones gain nothing


@dataclass(frozen=True)
class Grain:
    """How a tensor is stored. `chunks` has, for each axis with any, rows of the start and stop of what is never cut."""

    wish: Wish
    shape: Dims
    chunks: Mapping[int, np.ndarray] = field(default_factory=dict)

    def seen_as(self, axes: Sequence[int | None]) -> "Grain":
        """The grain with its axes in the order `axes`, where None adds one. Those left out are taken whole."""
        place = {old: new for new, old in enumerate(axes) if old is not None}
        order = tuple(place[axis] for axis in self.wish.order if axis in place)
        shape = tuple(1 if axis is None else self.shape[axis] for axis in axes)
        chunks = {place[axis]: bounds for axis, bounds in self.chunks.items() if axis in place}
        return Grain(self.wish._replace(order=order), shape, chunks)

    def shifted(self, axis: int, start: int) -> "Grain":
        """The grain of a piece that begins at `start` of a longer `axis`."""
        return replace(self, chunks={**self.chunks, axis: self.chunks[axis] + start}) if axis in self.chunks else self

    def picked(self, axis: int, picks: np.ndarray) -> "Grain":
        """The grain after taking `picks`. A chunk then reaches from the first pick in it to the last."""
        shape = (*self.shape[:axis], len(picks), *self.shape[axis + 1 :])
        if axis not in self.chunks:
            return replace(self, shape=shape)
        numbers = self.chunk_numbers(axis, picks)
        first, from_end = (np.unique(side, return_index=True)[1] for side in (numbers, numbers[::-1]))
        return Grain(self.wish, shape, {**self.chunks, axis: np.stack([first, len(picks) - from_end], axis=1)})

    def order(self) -> Dims:
        """All the axes, from the outermost in storage. Those that the storage lacks come first."""
        return (*(axis for axis in range(len(self.shape)) if axis not in self.wish.order), *self.wish.order)

    def chunk_numbers(self, axis: int, indices: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.chunks[axis][:, 0], indices, "right") - 1


@dataclass(frozen=True)
class Blocks:
    """A cover of a tensor by blocks of at most the shape `steps`, none of which cuts a chunk."""

    steps: Dims
    edges: tuple[Sequence[int], ...]  # for each axis, from 0 to its length
    order: Dims
    fits: bool  # whether whole chunks of all the tensors fit in the budget
    has_short_runs: bool

    @property
    def wants_two_passes(self) -> bool:
        return not self.fits or (self.has_short_runs and len(self) > FEW_BLOCKS)

    def permuted(self, axes: Dims) -> "Blocks":
        """The same blocks of the tensor transposed."""
        steps, edges = tuple(self.steps[axis] for axis in axes), tuple(self.edges[axis] for axis in axes)
        return replace(self, steps=steps, edges=edges, order=tuple(map(axes.index, self.order)))

    def __len__(self) -> int:
        return math.prod(len(edges) - 1 for edges in self.edges)

    def __iter__(self) -> Iterator[Region]:
        slices = [list(itertools.starmap(slice, itertools.pairwise(self.edges[axis]))) for axis in self.order]
        places = [self.order.index(axis) for axis in range(len(self.order))]
        return (tuple(region[place] for place in places) for region in itertools.product(*slices))


def plan(shape: Dims, grains: Sequence[Grain], itemsize: int) -> Blocks:
    """Start from the least block of whole chunks, and grow it as the grains wish. The first sets the blocks' order."""
    itemsize = max(1, itemsize)
    order = grains[0].order()
    if 0 in shape:
        return Blocks(shape, ((0,),) * len(shape), order, fits=True, has_short_runs=False)
    uncut = [_merged([grain.chunks[axis] for grain in grains if axis in grain.chunks]) for axis in range(len(shape))]
    least = tuple(map(_longest, uncut))
    reaches = _reaches(grains)
    reaches[Wish(Access.CHUNKS, order, LEAST_BYTES // itemsize)] = shape
    steps = _grown(least, shape, reaches, BUDGET_BYTES // itemsize)

    fits = math.prod(least) * itemsize <= BUDGET_BYTES or any(least == _own_chunk(grain) for grain in grains)
    has_short_runs = any(
        _length(wish, reach, steps) < min(SHORT_RUN_BYTES // itemsize, math.prod(reach) // FEW_BLOCKS)
        for wish, reach in reaches.items()
        if wish.access is Access.FILE
    )
    return Blocks(steps, tuple(map(_edges, shape, steps, uncut)), order, fits, has_short_runs)


def one_block(shape: Dims) -> Blocks:
    return Blocks(shape, tuple((0, size) for size in shape), tuple(range(len(shape))), fits=True, has_short_runs=False)


def slabs(shape: Dims, strides: Dims, limit: int) -> Iterator[Region]:
    """Cover a strided array, in the order of its storage, with regions that each lie within about `limit` bytes."""
    order = storage_order(strides)
    steps, spanned = [1] * len(shape), 0
    for axis in reversed(order):
        steps[axis] = max(1, min(shape[axis], (limit - spanned) // max(1, abs(strides[axis])) + 1))
        spanned += (steps[axis] - 1) * abs(strides[axis])
        if steps[axis] < shape[axis]:
            break
    edges = tuple([*range(0, size, step), size] for size, step in zip(shape, steps))
    return iter(Blocks(tuple(steps), edges, order, fits=True, has_short_runs=False))


def tiles(shape: Dims, order: Dims, count: int) -> Iterator[Region]:
    """Cover a block, whose axes lie in `order`, with regions of about `count` elements."""
    strides = [math.prod(shape[inner] for inner in order[order.index(axis) + 1 :]) for axis in range(len(shape))]
    return slabs(shape, tuple(strides), count - 1)


def storage_order(strides: Dims) -> Dims:
    return tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))


def _merged(chunks: list[np.ndarray]) -> np.ndarray:
    """The stretches of an axis that cannot be cut without cutting one of `chunks`, in order."""
    if not chunks:
        return np.empty((0, 2), np.intp)
    bounds = np.concatenate(chunks)
    starts, stops = bounds[np.argsort(bounds[:, 0], kind="stable")].T
    stops = np.maximum.accumulate(stops)
    apart = starts[1:] >= stops[:-1]
    return np.stack([starts[np.append(True, apart)], stops[np.append(apart, True)]], axis=1)


def _longest(bounds: np.ndarray) -> int:
    return int((bounds[:, 1] - bounds[:, 0]).max(initial=1))


def _own_chunk(grain: Grain) -> Dims | None:
    """The shape of a chunk, which its library holds whole whatever the budget. None if picks have mixed the chunks."""
    if any((bounds[1:, 0] < bounds[:-1, 1]).any() for bounds in grain.chunks.values()):
        return None
    return tuple(_longest(grain.chunks[axis]) if axis in grain.chunks else 1 for axis in range(len(grain.shape)))


def _reaches(grains: Iterable[Grain]) -> dict[Wish, Dims]:
    """Each wish, with the shape of the largest piece that has it: no access goes on into the next piece."""
    reaches: dict[Wish, Dims] = {}
    for grain in grains:
        reaches[grain.wish] = tuple(map(max, grain.shape, reaches.get(grain.wish, grain.shape)))
    return reaches


def _grown(steps: Dims, shape: Dims, reaches: dict[Wish, Dims], budget: int) -> Dims:
    """Double one axis at a time, for the wish that is furthest from met. Runs come first: any growth adds elements."""
    while True:
        options = []
        for wish, reach in reaches.items():
            met = _length(wish, reach, steps) / max(1, wish.elements)
            axis = next((axis for axis in reversed(wish.order) if steps[axis] < min(reach[axis], shape[axis])), None)
            if met < 1 and axis is not None:
                larger = (*steps[:axis], min(shape[axis], 2 * steps[axis]), *steps[axis + 1 :])
                if math.prod(larger) <= budget:
                    options.append((wish.access is Access.CHUNKS, met, larger))
        if not options:
            return steps
        steps = min(options)[-1]


def _length(wish: Wish, reach: Dims, steps: Dims) -> int:
    """The elements of a block that one access covers."""
    length = 1
    for axis in reversed(wish.order):
        length *= min(steps[axis], reach[axis])
        if steps[axis] < reach[axis] and wish.access is not Access.CHUNKS:
            break
    return length


def _edges(size: int, step: int, uncut: np.ndarray) -> list[int]:
    edges, starts = [0], np.ascontiguousarray(uncut[:, 0])
    while (edge := edges[-1] + step) < size:
        before = int(starts.searchsorted(edge)) - 1
        edges.append(int(starts[before]) if before >= 0 and edge < uncut[before, 1] else edge)
    return [*edges, size]
