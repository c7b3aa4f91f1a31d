"""Let a move that recurs try its rival plan now and then, and keep the quicker. Each call runs just one of them.

    call      1  2  3  4  5  6  7  8  9
    runs      h  h  h  h  h  r  r  h  h  ...     the holder and the rival
    timed                 ^     ^     ^

A call after the other plan finds different lines in the cache, so it does not count. The holder is timed on both sides
of the rival, so that caches which are still filling favour neither.
"""

import time
from collections.abc import Callable

from .schedule import Runner

RIVAL_TURNS, TURNS = (1, 2), 5
WINS_BELOW, HOPELESS_ABOVE = 0.95, 1.3  # of the holder's time
SHORTEST_REST, LONGEST_REST = 16, 1024  # calls. A hopeless rival takes the time of a few


class Trial:
    """The rival is made when it first runs. It never does while the holder takes under `least_ns`.

    Callers on several threads can at worst lose a timing, or choose the slower plan until the next trial.
    """

    def __init__(self, holder: Runner, make_rival: Callable[[], Runner], least_ns: float, calls_before: int) -> None:
        self._holder, self._make_rival, self._least_ns = holder, make_rival, least_ns
        self._rival: Runner | None = None
        self._calls_left, self._rest = calls_before, SHORTEST_REST
        self._times: tuple[int, ...] = ()

    def run(self, sources: tuple, targets: tuple) -> None:
        if self._calls_left > 0:
            self._calls_left -= 1
            self._holder(sources, targets)
            return
        times, runner = self._times, self._holder
        if len(times) in RIVAL_TURNS:
            runner = self._rival = self._rival or self._make_rival()
        start = time.monotonic_ns()
        runner(sources, targets)
        self._judge((*times, time.monotonic_ns() - start))

    def _judge(self, times: tuple[int, ...]) -> None:
        is_settled = times[0] < self._least_ns or (len(times) == 2 and times[1] > HOPELESS_ABOVE * times[0])
        if len(times) < TURNS and not is_settled:
            self._times = times
            return
        if self._rival and not is_settled and times[2] < WINS_BELOW * min(times[0], times[4]):
            self._holder, self._rival, self._rest = self._rival, self._holder, SHORTEST_REST
        else:
            self._rest = min(LONGEST_REST, 4 * self._rest)
        self._times, self._calls_left = (), self._rest
