"""Know a call as one of a family whose long axes keep changing, as those of clips or photographs do.

A move of a megabyte empties the second cache, after which each call of a Python function takes a microsecond. So a
member with no `out` is not described again: that alone would take as long as its move.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unweave.shapes._inside import Dims

from .._engine.plan import tuning
from .._engine.runtime.schedule import Parallel
from . import allocate
from .first_runs import ANY_LENGTH_FROM
from .new_lengths import NewLengths, Recent
from .pairs import has_holes
from .request import Cut, Join, Request
from .round_lengths import MOST_PIECES

Results = np.ndarray | tuple[np.ndarray, ...]

_LONG = (ANY_LENGTH_FROM,) * 64  # one for each axis that an array can have


def outline(x: np.ndarray) -> tuple:
    """What the first sources of a family have in common, and so do their first targets."""
    short_axes = tuple(map(min, x.shape, _LONG))
    if x.flags.c_contiguous:
        return short_axes
    return short_axes, x.strides[-1] < 0, *map(min, map(abs, x.strides), _LONG)


def has_family(request: Request, sources: tuple, parallel: Parallel) -> bool:
    conversion, picks = request.conversion, request.picks
    if parallel or request.join is Join.FLATTEN or request.dtype.hasobject or (conversion and conversion.crossed):
        return False
    lists = sources, range(request.count), () if picks is None else picks, *(conversion.values if conversion else ())
    is_long = max(sources[0].shape, default=0) >= ANY_LENGTH_FROM
    return is_long and max(map(len, lists)) <= MOST_PIECES and request.written > 0


class Family:
    """`request` is that of one of its calls, which had `sources` and `outs`.

    The checks of arguments look at no length but that of the request's own axis, and at whether joined arrays fit.
    """

    def __init__(self, request: Request, sources: tuple, outs: tuple, parallel: Parallel) -> None:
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
        self._needs_zeros = request.join is Join.FIELDS and has_holes(request.dtype)
        self.lengths = NewLengths(self._request, sources, outs, parallel)
        self.signatures = Recent()

    def member(self, sources: tuple) -> "Member | None":
        """None if these might not pass the same checks, or if they deserve a plan of their own."""
        request, stored = self._request, sources[0].shape[: self._rank]
        axis = request.axis
        if self._concats:
            shapes = [x.shape for x in sources]
            if len(set(map(len, shapes))) > 1:
                return None
            shape = list(stored)
            for dim, lengths in enumerate(zip(*shapes)):
                if dim == axis:
                    shape[axis] = sum(lengths)
                elif lengths.count(stored[dim]) < len(lengths):
                    return None
        else:
            for x, subarray in zip(sources, self._subarrays):
                if x.shape != stored + subarray:
                    return None
            shape = list(map(((len(sources),) * self._stacks + stored).__getitem__, request.axes))
        if self._own_axis is not None:
            if shape[axis] != self._own_length:
                return None
            shape[axis] = request.shape[axis]  # after the picks
        written = round(math.prod(shape) * self._bytes_per_element)
        return Member(self, tuple(shape), written) if 0 < written < tuning.current.family_below else None

    def results(self, shape: Dims, written: int, sources: tuple) -> Results:
        request, lengths = self._request, self.lengths
        dtype = sources[0].dtype if self._keeps_dtype else request.dtype  # equal dtypes may differ in their metadata
        is_numpys = written < lengths.numpy_below
        make: Callable[[Dims, np.dtype], np.ndarray] = np.empty if is_numpys else allocate.array
        if self._columns:
            targets: tuple = tuple([make(shape + own[self._rank :], dtype) for own, dtype in self._columns])
        elif request.spans is not None:
            before, after = shape[: request.axis], shape[request.axis + 1 :]
            targets = tuple([make((*before, length, *after), dtype) for length in request.spans[:, 1].tolist()])
        else:
            targets = (np.zeros(shape, dtype) if self._needs_zeros else make(shape, dtype),)
        if is_numpys:
            lengths.by_numpy(sources, targets)
        else:
            lengths.run(shape, written, sources, targets)
        if self._columns or request.spans is not None:
            return targets
        return allocate.each(targets[0]) if self._unstacks else targets[0]


class Member(NamedTuple):
    """One call of a family."""

    family: Family
    shape: Dims
    written: int

    def results(self, sources: tuple) -> Results:
        return self.family.results(self.shape, self.written, sources)

    def run(self, sources: tuple, targets: tuple) -> None:
        """Once the targets have had their checks."""
        self.family.lengths.run(self.shape, self.written, sources, targets)
