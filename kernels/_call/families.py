"""Know a call as one of a family whose long axes or values keep changing, as from one photograph to the next.

A move of a megabyte empties the second cache, after which each call of a Python function takes a microsecond. So a
member with no `out` is not described again: that alone would take as long as its move.
"""

import functools
import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from unweave.shapes._inside import Dims

from .._engine.plan import tuning
from .._engine.runtime.schedule import Parallel
from . import allocate
from .conversion import Conversion
from .converting import Converting
from .family_runs import FamilyRuns
from .first_runs import ANY_LENGTH_FROM
from .recent import IN_A_LOOP, PLANNED_AFTER, RECENT_CALLS, Recent
from .request import Cut, Join, Request

Results = np.ndarray | tuple[np.ndarray, ...]

MOST_LISTED = 512  # arrays, picks or values
_LONG = (ANY_LENGTH_FROM,) * 64  # one for each axis that an array can have


def outline(x: np.ndarray) -> tuple:
    """What the first sources of a family have in common, and so do their first targets."""
    short_axes = tuple(map(min, x.shape, _LONG))
    if x.flags.c_contiguous:
        return short_axes
    return short_axes, *[max(-ANY_LENGTH_FROM, min(stride, ANY_LENGTH_FROM)) for stride in x.strides]


def has_family(request: Request, sources: tuple, outs: tuple, parallel: Parallel) -> bool:
    conversion, picks = request.conversion, request.picks
    if parallel or request.join is Join.FLATTEN or request.dtype.hasobject or (conversion and conversion.crossed):
        return False
    results = () if allocate.is_one_stack(request, outs) else range(request.count)
    lists = sources, results, () if picks is None else picks, *(conversion.values if conversion else ())
    may_change = max(sources[0].shape, default=0) >= ANY_LENGTH_FROM or bool(conversion and conversion.values)
    return may_change and request.axes != () and max(map(len, lists)) <= MOST_LISTED and request.written > 0


def changing_axes(shapes: list[Dims]) -> set[int]:
    return {dim for dim, lengths in enumerate(zip(*shapes)) if len(set(lengths)) > 1}


class Family:
    """`request` is that of one of its calls, which had `sources` and `outs`.

    The checks of arguments look at no length but that of the request's own axis, and at whether joined arrays fit.
    """

    def __init__(self, request: Request, sources: tuple, outs: tuple, arguments: tuple, changing: set[int]) -> None:
        self._stacks, self._concats = request.join is Join.STACK, request.join is Join.CONCAT
        self._unstacks, self._keeps_dtype = request.cut is Cut.UNSTACK and not outs, request.dtype is sources[0].dtype
        self._request = request.uncut() if self._unstacks else request
        self._rank = len(request.axes) - self._stacks
        self._subarrays = [x.shape[self._rank :] for x in sources]  # only the columns of records have any
        self._own_axis = request.axis if request.uses_axis and not self._concats else None
        stored = (len(sources),) * self._stacks + sources[0].shape
        self._own_length = None if self._own_axis is None else stored[request.axes[request.axis]]
        self._bytes_per_element = request.written / math.prod(request.shape)
        self._columns = self._request.results() if request.cut is Cut.FIELDS else []
        self._needs_zeros = allocate.starts_as_zeros(request)
        self._value_shapes = [values.shape for values in Converting(*arguments[1:6]).given().values()]
        self._last: tuple[Hashable, Conversion | None] = None, request.conversion  # and the key of its arguments
        self.runs = FamilyRuns(self._request, sources, outs, arguments[0], changing)
        self._calls = Recent(RECENT_CALLS, IN_A_LOOP)

    def recurs(self, key: Hashable) -> bool:
        """Note a call, and say whether it deserves a plan of its own. That gains little on a quick way."""
        return self._calls.meet(key) >= (PLANNED_AFTER if self.runs.are_quick else 1)

    def member(self, sources: tuple, arguments: tuple, arguments_key: Hashable) -> "Member | None":
        """None if the call might not pass the same checks, or if it deserves a plan of its own."""
        request = self._request
        shape = _concatenated(sources, request.axis) if self._concats else self._permuted(sources)
        if shape is None:
            return None
        if self._own_axis is not None:
            if shape[self._own_axis] != self._own_length:
                return None
            shape[self._own_axis] = request.shape[self._own_axis]  # after the picks
        written = round(math.prod(shape) * self._bytes_per_element)
        if not 0 < written < tuning.current.family_below:
            return None
        last_key, conversion = self._last
        if conversion and conversion.values and arguments_key != last_key:
            conversion = Converting(*arguments[1:6]).like(conversion, self._value_shapes)
            if not conversion:
                return None
            self._last = arguments_key, conversion
        return Member(self, tuple(shape), written, conversion)

    def results(self, shape: Dims, written: int, conversion: Conversion | None, sources: tuple) -> Results:
        request, make = self._request, allocate.array
        dtype = sources[0].dtype if self._keeps_dtype else allocate.unshared(request.dtype)
        if self._columns:
            targets: tuple = tuple([make(shape + own[self._rank :], dtype) for own, dtype in self._columns])
        elif request.spans is not None:
            before, after = shape[: request.axis], shape[request.axis + 1 :]
            targets = tuple([make((*before, length, *after), dtype) for length in request.spans[:, 1].tolist()])
        else:
            targets = (np.zeros(shape, dtype) if self._needs_zeros else make(shape, dtype),)
        if self._unstacks and allocate.has_many(shape):
            run = functools.partial(self.runs.run, shape, written, conversion)
            return allocate.each_while_filling(run, sources, targets[0])
        self.runs.run(shape, written, conversion, sources, targets)
        if self._columns or request.spans is not None:
            return targets
        return allocate.each(targets[0]) if self._unstacks else targets[0]

    def _permuted(self, sources: tuple) -> list[int] | None:
        """The shape of the whole, or None if the sources do not fit together."""
        stored = sources[0].shape[: self._rank]
        for x, subarray in zip(sources, self._subarrays):
            if x.shape != stored + subarray:
                return None
        stored = (len(sources), *stored) if self._stacks else stored
        return list(map(stored.__getitem__, self._request.axes))


def _concatenated(sources: tuple, axis: int) -> list[int] | None:
    shapes = [x.shape for x in sources]
    if len(set(map(len, shapes))) > 1:
        return None
    shape = list(shapes[0])
    for dim, lengths in enumerate(zip(*shapes)):
        if dim == axis:
            shape[axis] = sum(lengths)
        elif lengths.count(shape[dim]) < len(lengths):
            return None
    return shape


class Member(NamedTuple):
    """One call of a family."""

    family: Family
    shape: Dims
    written: int
    conversion: Conversion | None

    def results(self, sources: tuple) -> Results:
        return self.family.results(self.shape, self.written, self.conversion, sources)

    def run(self, sources: tuple, targets: tuple) -> None:
        """Once the targets have had their checks."""
        self.family.runs.run(self.shape, self.written, self.conversion, sources, targets)
