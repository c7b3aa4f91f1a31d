"""Hand calls that seldom recur straight to a one-liner, while that is quicker than describing and planning each."""

import collections
import time
from collections.abc import Hashable
from typing import Any, NamedTuple

from .._engine.plan import tuning
from .recent import IN_A_LOOP, PLANNED_AFTER, RECENT_CALLS, Recent
from .selections import OneLiner

RESTS = 100  # calls that go the long way after two slow ones, for each budget by which the quicker overran
LONG_RUNS_PLANNED_AFTER = 64 * IN_A_LOOP  # a plan saves them only our time in Python
MOST_SORTS = 1024

by_sort: dict[Hashable, "Shortcut"] = {}
recent = Recent(RECENT_CALLS, IN_A_LOOP)
_calls_met: collections.Counter[Hashable] = collections.Counter()  # by sort


class Done:
    """In the place of a prepared call, once a shortcut has checked and run it."""

    may_overlap = False

    def __init__(self, made: Any) -> None:
        self._made = made

    def results(self, sources: tuple) -> Any:
        return self._made

    def run(self, sources: tuple, targets: tuple) -> None: ...


class Budget(NamedTuple):
    """What the long way would take, in nanoseconds."""

    call: float
    piece: int


class Shortcut:
    """It runs while it keeps to its budget."""

    def __init__(self, one_liner: OneLiner, budget: Budget, has_long_runs: bool) -> None:
        self._one_liner, (self._budget_ns, self._piece_ns) = one_liner, budget
        self._excess, self._rests = 0.0, 0
        self.planned_after = LONG_RUNS_PLANNED_AFTER if has_long_runs else PLANNED_AFTER

    def run(self, sources: tuple, outs: tuple, arguments: tuple) -> Done | None:
        """For writable targets that are apart. None if it declines: the checks of a bad call will then say why."""
        if self._rests > 0:
            self._rests -= 1
            return None
        start = time.monotonic_ns()
        try:
            made = self._one_liner(sources, outs, arguments)
        except (IndexError, MemoryError, OverflowError, TypeError, ValueError):
            return None
        took = time.monotonic_ns() - start
        if took > self._budget_ns or self._excess:
            self._review(took, len(made) if type(made) is tuple else len(sources))
        return None if made is None else Done(made)

    def _review(self, took: int, pieces: int) -> None:
        """One slow call does not count, since it may have met page faults."""
        excess = max(0, took / (self._budget_ns + pieces * self._piece_ns) - 1)
        self._rests, self._excess = int(RESTS * min(excess, self._excess)), excess


def is_due(sort: Hashable) -> bool:
    """Count a call that has passed its checks. True once for each sort."""
    if len(_calls_met) > MOST_SORTS:
        forget()
    _calls_met[sort] += 1
    return _calls_met[sort] == tuning.current.shortcut_from_calls


def forget() -> None:
    by_sort.clear()
    recent.clear()
    _calls_met.clear()
