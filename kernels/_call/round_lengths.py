"""Run a request at any length with a few plans, by cutting its rows into a head and a tail of round lengths.

    rows   |-------------------------------------|
    head   |-------------------------------|          4, 5, 6 or 7 times a power of two
    tail                                |--------|    a power of two. What both cover is written twice, and alike

The rows are neighbouring axes, taken as one. An axis outside of them has a stride that changes with the length, so it
is planned as a list of pieces.
"""

import dataclasses
import math
import operator
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from unweave.shapes._inside import Dims

from .._engine.plan.weaves import FEW_PIECES
from .._engine.runtime.errands import WithErrand, with_errand
from .._engine.runtime.schedule import Parallel
from .conversion import Conversion
from .kept import Kept, Pitched
from .request import Cut, Join, Request

HEAD_BITS = 3
TAILS_IN_A_HEAD = 32  # at most: shorter tails would be more plans, for little less work
FEWEST_TILED_ROWS = 16  # a shorter tail of many pieces would need a kernel of its own
MOST_SLICED = 256  # arrays. Slicing more in every call takes about as long as planning it
MOST_STACKED = 4096  # pieces: each has a row in the tables of every plan that is kept


class Rows(NamedTuple):
    """Which axes they are, in each array of one side."""

    start: int
    stop: int
    is_stack: bool = False  # the side is one array, and an axis before the rows counts its pieces

    def merge_in(self, arrays: tuple) -> bool:
        for x in arrays:
            for dim in () if x.flags.c_contiguous else range(self.start + 1, self.stop):
                if x.strides[dim - 1] != x.strides[dim] * x.shape[dim]:
                    return False
        return True

    def merged(self, arrays: tuple, length: int) -> list[np.ndarray]:
        """Views whose first axis is the rows, or second in a stack. They must merge, or these would be copies."""
        front = (-1, length) if self.is_stack else (length,)
        return [x.reshape(front + x.shape[self.stop :]) for x in arrays]

    def cut(self, merged: list[np.ndarray], part: slice) -> tuple:
        return (merged[0][:, part],) if self.is_stack else tuple(map(operator.itemgetter(part), merged))


class RoundLengths(NamedTuple):
    parts: Kept  # heads and tails
    read: Rows
    written: Rows
    is_tiled: bool = False  # one side is a stack of many pieces
    order: Dims = ()  # in which to take the axes of a lone source, if they are not in that of its memory

    def head(self, sources: tuple, targets: tuple) -> Hashable | None:
        """Equal for calls whose heads would share a plan. None if these arrays cannot be cut."""
        sources = (sources[0].transpose(self.order),) if self.order else sources
        (start, stop, _), shape, last = self.read, sources[0].shape, self.written.stop - 1
        pieces = math.prod(shape[:start] + targets[0].shape[: self.written.start])
        merges = stop - start == 1 or (self.read.merge_in(sources) and self.written.merge_in(targets))
        if pieces > MOST_STACKED or max(len(sources), len(targets)) > MOST_SLICED or not merges:
            return None
        strides = [x.strides[stop - 1 :] for x in sources] + [y.strides[last:] for y in targets]
        return pieces, _head(math.prod(shape[start:stop])), shape[stop:], *strides

    def run(self, conversion: Conversion | None, sources: tuple, targets: tuple) -> None:
        """For arrays that have a `head`."""
        sources = (sources[0].transpose(self.order),) if self.order else sources
        read, written = self.read, self.written
        length = math.prod(sources[0].shape[read.start : read.stop])
        reads, writes, head = read.merged(sources, length), written.merged(targets, length), _head(length)
        heads = written.cut(writes, slice(head))
        if type(targets) is WithErrand:
            heads = with_errand(heads, targets.errand)
        self.parts.run(conversion, read.cut(reads, slice(head)), heads)
        if head < length:
            least = FEWEST_TILED_ROWS if self.is_tiled else 1
            tail = slice(-(1 << max(length - head - 1, head // TAILS_IN_A_HEAD, least - 1).bit_length()), None)
            self.parts.run(conversion, read.cut(reads, tail), written.cut(writes, tail))


def round_lengths(request: Request, sources: tuple, parallel: Parallel, changing: set[int]) -> RoundLengths | None:
    """For calls like this one. None if there is more outside of its rows than one list of pieces.

    The lengths of the first source have been `changing` on those of its axes.
    """
    x = sources[0]
    order = tuple(sorted(range(x.ndim), key=lambda dim: -abs(x.strides[dim])))
    may_reorder = request.join is Join.ONE and request.cut in (Cut.ONE, Cut.UNSTACK) and 0 not in x.strides
    if x.flags.c_contiguous or not may_reorder:
        return _as_stored(request, sources, parallel, changing)
    reordered = dataclasses.replace(request, axes=tuple(map(order.index, request.axes)))
    found = _as_stored(reordered, (x.transpose(order),), parallel, set(map(order.index, changing)))
    return found and found._replace(order=order)


def _as_stored(request: Request, sources: tuple, parallel: Parallel, changing: set[int]) -> RoundLengths | None:
    stacked = int(request.join is Join.STACK)
    shape = (len(sources),) * stacked + sources[0].shape
    own_axis = request.axes[request.axis] if request.uses_axis else None
    if not (rows := _longest_rows(request, sources, own_axis, changing)):
        return None

    # All these are axes from before the permutation. Those of length 1 vanish from the front.
    place = request.axes.index(rows[0])
    counted = {dim for dim in request.axes if shape[dim] != 1 or dim == own_axis}
    before_read, before_written = counted & {*range(stacked, rows[0])}, counted & {*request.axes[:place]}
    kept = sorted({*range(stacked), *before_read, rows[0], *range(rows.stop, len(request.axes))})
    axes = [dim for dim in request.axes if dim in kept]
    if {*axes} != {*before_written, rows[0], *request.axes[place + len(rows) :]}:
        return None
    axis = 0 if own_axis is None else axes.index(own_axis)
    part = dataclasses.replace(request, axes=tuple(map(kept.index, axes)), axis=axis)

    read, written = Rows(rows.start - stacked, rows.stop - stacked), Rows(place, place + len(rows))
    has_no_list = request.join is Join.ONE and request.cut is Cut.ONE
    is_tiled = any(shape[dim] > FEW_PIECES for dim in before_read | before_written)
    match len(before_read), len(before_written):
        case 0, 0:
            return RoundLengths(Kept(part, parallel), read, written)
        case 0, 1 if request.cut is Cut.UNSTACK:
            return RoundLengths(Kept(part, parallel), read, Rows(written.start - 1, written.stop - 1))
        case 0, 1 if has_no_list and axis == 0:
            return RoundLengths(Kept(part, parallel, Pitched.TARGET), read, written._replace(is_stack=True), is_tiled)
        case 1, 0 if has_no_list:
            return RoundLengths(Kept(part, parallel, Pitched.SOURCE), read._replace(is_stack=True), written, is_tiled)
    return None


def _longest_rows(request: Request, sources: tuple, own_axis: int | None, changing: set[int]) -> range:
    """The longest free axis, with the neighbours that it keeps in the result. Empty if none is free.

    Any that changes counts as longer than those that do not.
    """
    stacked = int(request.join is Join.STACK)
    free = [dim for dim in range(stacked, len(request.axes)) if dim != own_axis]
    if not free:
        return range(0)

    def joins_the_next(dim: int) -> bool:
        is_next = dim in free and dim + 1 in free and request.axes.index(dim + 1) == request.axes.index(dim) + 1
        return is_next and Rows(dim - stacked, dim - stacked + 2).merge_in(sources)

    first = last = max(free, key=lambda dim: (dim - stacked in changing, sources[0].shape[dim - stacked]))
    while joins_the_next(first - 1):
        first -= 1
    while joins_the_next(last):
        last += 1
    return range(first, last + 1)


def _head(length: int) -> int:
    dropped = max(0, length.bit_length() - HEAD_BITS)
    return length >> dropped << dropped
