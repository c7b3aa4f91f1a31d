"""Choose who runs one more length of a known request: NumPy, the plans of round lengths, or a plan of its own."""

import collections
import dataclasses
import functools
from collections.abc import Hashable

from unweave.shapes._inside import Dims

from .._engine.plan import tuning
from .._engine.runtime.schedule import Parallel
from .first_runs import Pace
from .pairs import numpy_way, suits_numpy
from .prepared import Prepared
from .request import Cut, Join, Request
from .round_lengths import round_lengths

LONG_RUN = 1 << 10  # bytes, from which NumPy is as quick as one thread can be
MOST_RECENT = 64


class NewLengths:
    """`request` is that of a call on `sources` and `outs`. The calls to come differ from it in their long axes."""

    def __init__(self, request: Request, sources: tuple, outs: tuple, parallel: Parallel) -> None:
        tuned = tuning.current
        self._request, self._parallel = request, parallel
        self._rounded = round_lengths(request, sources, parallel)
        self._suits_numpy = suits_numpy(request, len(sources), request.count)
        self._has_long_runs = self._suits_numpy and _run_bytes(request, sources, outs) >= LONG_RUN
        self._heads = Recent()
        self._paces: dict[int, Pace] = collections.defaultdict(Pace)
        self.by_numpy = functools.partial(numpy_way(request, sources + outs), request)
        self.numpy_below = tuned.round_from if self._suits_numpy else 0
        if self._has_long_runs:
            self.numpy_below = tuned.round_runs_from if self._rounded else tuned.family_below

    def run(self, shape: Dims, written: int, sources: tuple, targets: tuple) -> None:
        """A head is planned when it comes a third time, as that of a matrix with two changing axes seldom does."""
        tuned, rounded, by_numpy = tuning.current, self._rounded, self.by_numpy
        pace = self._paces[written.bit_length()] if self._suits_numpy else None
        if written < self.numpy_below:
            by_numpy(sources, targets)
        elif pace and pace.run_if_quicker(by_numpy, written, tuned.rounding_ns, sources, targets):
            return
        elif rounded and (head := rounded.head(sources, targets)) and self._heads.meet(head) > 1:
            rounded.run(sources, targets)
        elif self._has_long_runs:
            by_numpy(sources, targets)
        elif not (pace and pace.run_if_quicker(by_numpy, written, tuned.planning_ns, sources, targets)):
            request = dataclasses.replace(self._request, shape=shape)
            Prepared(request, self._parallel, recurs=True).run(sources, targets)


class Recent:
    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def meet(self, key: Hashable) -> int:
        """Note it, and say how often it came in the short while before. A wrong answer costs only time."""
        counts, code = self._counts, hash(key)
        count = counts.get(code, 0)
        if not count and len(counts) >= MOST_RECENT:
            counts.clear()
        counts[code] = count + 1
        return count


def _run_bytes(request: Request, sources: tuple, outs: tuple) -> int:
    """The mean length of the stretches that are copied as they are."""
    x, stacked = sources[0], int(request.join is Join.STACK)
    if request.conversion or request.fields or any(source.dtype != request.dtype for source in sources):
        return 0
    if any(out.ndim and out.strides[-1] != out.itemsize for out in outs):
        return 0
    run = x.itemsize
    for axis in reversed(range(len(request.axes))):
        dim, is_own = request.axes[axis] - stacked, axis == request.axis
        if dim < 0 or (x.shape[dim] > 1 and x.strides[dim] != run) or (is_own and request.picks is not None):
            break
        if is_own and (request.join is Join.CONCAT or request.cut is not Cut.ONE):
            return run * request.shape[axis] // (len(sources) * request.count)
        run *= x.shape[dim]
    return run
