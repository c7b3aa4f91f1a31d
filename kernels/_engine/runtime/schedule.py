"""Decide, call by call, which threads do a program's work."""

import enum
import functools
import time
from collections.abc import Callable

import numpy as np

from ..codegen.pointers import STACK_BYTES, filled
from ..plan import tuning
from . import helpers, layer, machine, shares
from .headers import address
from .walk import Tables

Parallel = bool | None
Runner = Callable[[tuple, tuple], None]  # takes the sources and the targets

SHARE_BYTES = 128 << 10  # a share starts cold, which costs as much as moving a tenth of this
# After a pause the helpers are asleep or gone, and fetching them adds up to half to a shorter move.
PAUSE_NS, WAKE_FROM_NS = 1_000_000, 700_000

_last_end = 0  # of any caller's move


class Crew(enum.Enum):
    ALONE = enum.auto()
    HELPERS = enum.auto()
    PRANGE = enum.auto()


def may_share(parallel: Parallel, weight: int) -> bool:
    return weight >= tuning.current.helpers_from if parallel is None else parallel


def crew(parallel: Parallel, weight: int) -> tuple[Crew, int]:
    """Who would do a move of so many bytes, and how many threads they are. Nothing is started."""
    if not may_share(parallel, weight) or machine.is_forked():
        return Crew.ALONE, 1
    if parallel or (weight >= tuning.current.prange_from and machine.cores() >= layer.size()):
        kind, count = Crew.PRANGE, layer.size()
    else:
        kind, count = Crew.HELPERS, min(_useful_threads(weight), helpers.most_threads())
    return (kind, count) if count > 1 else (Crew.ALONE, 1)


def runner(tables: Tables, weight: int, parallel: Parallel) -> Runner:
    if tables.scratch_bytes <= STACK_BYTES and not may_share(parallel, weight):
        return functools.partial(tables.walker().call, tables.arrays, 0, 0, tables.units)  # no Python on the way
    return _Scheduled(tables, weight, parallel).run


class _Scheduled:
    def __init__(self, tables: Tables, weight: int, parallel: Parallel) -> None:
        self.tables, self.units, self.weight, self.parallel = tables.arrays, tables.units, weight, parallel
        self.walker = tables.walker()
        self.scratch_bytes = tables.scratch_bytes if tables.scratch_bytes > STACK_BYTES else 0
        self.useful = _useful_threads(weight) if may_share(parallel, weight) else 1
        self.may_prange = parallel or (parallel is None and weight >= tuning.current.prange_from)
        self.work: np.ndarray | None = None
        self.took = WAKE_FROM_NS  # nanoseconds of the last run, on all its threads together

    def run(self, sources: tuple, targets: tuple) -> None:
        """A move of a few megabytes has just emptied the caches, so each line of Python here takes a microsecond."""
        global _last_end
        pranges = self.may_prange and crew(self.parallel, self.weight)[0] is Crew.PRANGE
        start = time.monotonic_ns()
        is_short_after_pause = self.took < WAKE_FROM_NS and start - _last_end > PAUSE_NS
        is_alone = self.parallel or self.useful == 1 or is_short_after_pause
        threads = layer.threads() if pranges else 1 if is_alone else helpers.hire(self.useful)
        memory = np.empty(self.scratch_bytes * threads, np.uint8) if self.scratch_bytes else None
        scratch = 0 if memory is None else address(memory)
        if threads == 1:
            self.walker.call(self.tables, scratch, 0, self.units, sources, targets)
        else:
            share_out = shares.parallel_drawer().call if pranges else helpers.lead
            if self.work is None:
                self.work = self._work()
            share_out(self.work, threads, scratch, sources, targets)
        _last_end = time.monotonic_ns()
        self.took = (_last_end - start) * threads

    def _work(self) -> np.ndarray:
        return filled(
            shares.WORK,
            **shares.code(),
            walker=self.walker.address,
            tables=id(self.tables),
            units=self.units,
            most_shares=min(self.units, max(8, self.weight // SHARE_BYTES)),
            scratch_bytes=self.scratch_bytes,
        )


def _useful_threads(weight: int) -> int:
    return 1 + max(1, weight // (2 * tuning.current.helpers_from))
