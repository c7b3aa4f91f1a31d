"""Choose who runs a member of a family: NumPy, plans that the family keeps, or a plan of its own."""

import collections
import dataclasses
import functools
import math
import time
from typing import NamedTuple

from unweave.shapes._inside import Dims

from .._engine.plan import tuning
from .._engine.runtime import survey
from .._engine.runtime.schedule import Parallel
from .conversion import Conversion
from .first_runs import Pace
from .kept import Kept
from .pairs import has_long_runs, numpy_way, suits_numpy
from .prepared import Prepared
from .recent import Recent
from .request import Request
from .round_lengths import round_lengths

# Rounding takes as long again for so many arrays that it slices, and for a tail that visits a stack of many pieces.
ARRAYS_PER_ROUNDING = 32


class Reuse(NamedTuple):
    """The nanoseconds of a member that shares plans."""

    rounding: int  # an estimate of those before its move
    quickest: float  # all of them, at the best pace yet for about its size. Infinite if none was timed


class FamilyRuns:
    """`request` is that of a call on `sources` and `outs`. Those to come differ from it in long axes or in values."""

    def __init__(self, request: Request, sources: tuple, outs: tuple, parallel: Parallel, changing: set[int]) -> None:
        tuned = tuning.current
        self._request, self._parallel = request, parallel
        self._whole, self._rounded = Kept(request, parallel), round_lengths(request, sources, parallel, changing)
        is_tiled = bool(self._rounded and self._rounded.is_tiled)
        self._rounding_ns = tuned.rounding_ns * (1 + is_tiled + len(sources) * request.count // ARRAYS_PER_ROUNDING)
        self._suits_numpy = suits_numpy(request, len(sources), request.count)
        self._has_long_runs = self._suits_numpy and has_long_runs(request, sources, outs)
        self._has_values = request.conversion is not None and bool(request.conversion.values)
        self._layouts, self._heads = Recent(), Recent()
        self._paces: dict[int, Pace] = collections.defaultdict(Pace)
        self._ns_per_byte: dict[int, float] = collections.defaultdict(lambda: math.inf)  # the best, in round lengths
        self._numpy_way = numpy_way(request, sources + outs)
        self._by_numpy = functools.partial(self._numpy_way, request)
        self._has_reused = False
        self._numpy_below = tuned.round_from if self._suits_numpy and not self._has_values else 0
        if self._has_long_runs:
            self._numpy_below = tuned.round_runs_from if self._rounded else tuned.shortcut_below

    def run(self, shape: Dims, written: int, conversion: Conversion | None, sources: tuple, targets: tuple) -> None:
        """A head is planned when it comes a third time, as that of a matrix with two changing axes seldom does."""
        tuned, rounded, by_numpy = tuning.current, self._rounded, self._by_numpy
        pace = self._paces[written.bit_length()] if self._suits_numpy else None
        if self._has_values:
            by_numpy = functools.partial(self._convert_by_numpy, conversion)
        if written < self._numpy_below:
            by_numpy(sources, targets)
        elif self._has_values and self._layouts.meet(survey.signer()(sources, targets, (), survey.ALL_FREE)):
            self._has_reused = True
            self._whole.run(conversion, sources, targets)
        elif pace and pace.run_if_quicker(by_numpy, written, self._rounding_ns, sources, targets):
            return
        elif rounded and (head := rounded.head(sources, targets)) and self._heads.meet(head) > 1:
            self._has_reused, size, start = True, written.bit_length(), time.monotonic_ns()
            rounded.run(conversion, sources, targets)
            self._ns_per_byte[size] = min(self._ns_per_byte[size], (time.monotonic_ns() - start) / written)
        elif self._has_long_runs and written < tuned.shortcut_below:
            by_numpy(sources, targets)
        elif not (pace and pace.run_if_quicker(by_numpy, written, tuned.planning_ns, sources, targets)):
            request = dataclasses.replace(self._request, shape=shape, conversion=conversion)
            Prepared(request, self._parallel, recurs=True).run(sources, targets)

    @property
    def are_quick(self) -> bool:
        """Whether members share plans, or else have runs that NumPy copies as quickly as one thread can."""
        return self._has_reused or self._has_long_runs

    def reuse(self, written: int) -> Reuse | None:
        """For a member of this size. None if it is not likely to share plans."""
        if not self._has_reused or written < self._numpy_below:
            return None
        return Reuse(self._rounding_ns, self._ns_per_byte[written.bit_length()] * written)

    def _convert_by_numpy(self, conversion: Conversion | None, sources: tuple, targets: tuple) -> None:
        self._numpy_way(dataclasses.replace(self._request, conversion=conversion), sources, targets)
