"""Leave a call's first run to NumPy if that is quicker than planning it, since many shapes never come again."""

import dataclasses
import functools
import math
import time
from collections.abc import Hashable

from .._engine.plan import tuning
from .._engine.runtime.schedule import Runner
from .request import Request

ANY_LENGTH_FROM = 64  # beyond this, another length seldom means another kernel
COPY_NS_PER_BYTE = 0.1  # NumPy at its quickest
PLANNED_NS_PER_BYTE = 0.06  # a copy on two threads
FADES_TO = 0.99  # of a timing, at each call that is planned because of it: a slow spell must not count for ever


@dataclasses.dataclass
class Pace:
    """NumPy's, on calls of about one size that differ only in their long axes."""

    last_timing: float = COPY_NS_PER_BYTE
    ns_per_byte: float = COPY_NS_PER_BYTE  # the better of its last two timings, since one may have met page faults

    def run_if_quicker(self, by_numpy: Runner, written: int, fixed_ns: int, sources: tuple, targets: tuple) -> bool:
        """Whether it ran. The engine would take `fixed_ns` before it moves a byte."""
        if not 0 < written * (self.ns_per_byte - PLANNED_NS_PER_BYTE) < fixed_ns:
            self.ns_per_byte = max(COPY_NS_PER_BYTE, FADES_TO * self.ns_per_byte)
            return False
        start = time.monotonic_ns()
        by_numpy(sources, targets)
        timing = max(COPY_NS_PER_BYTE, (time.monotonic_ns() - start) / written)
        self.ns_per_byte, self.last_timing = min(timing, self.last_timing), timing
        return True


@dataclasses.dataclass
class _History(Pace):
    was_planned: bool = False


def run_if_quicker(by_numpy: Runner, request: Request, sources: tuple, targets: tuple) -> bool:
    """Whether it ran. Unless it is small, the first of a family is planned, so that one call compiles its kernel."""
    written, tuned = request.written, tuning.current
    if max(math.prod(request.shape), written // 8) < tuned.plan_from_elements:
        by_numpy(sources, targets)
        return True
    history = _history(_family(request, written, sources))
    was_planned, history.was_planned = history.was_planned, True
    return was_planned and history.run_if_quicker(by_numpy, written, tuned.planning_ns, sources, targets)


def _family(request: Request, written: int, sources: tuple) -> Hashable:
    short_axes = [size if size < ANY_LENGTH_FROM else None for size in request.shape]
    kinds = request.join, request.cut, request.conversion is None, request.picks is None
    sizes = written.bit_length(), written >= tuning.current.compile_from
    return *short_axes, request.axes, request.axis, kinds, sizes, sources[0].dtype.str, request.dtype.str


@functools.lru_cache(maxsize=256)
def _history(family: Hashable) -> _History:
    return _History()
