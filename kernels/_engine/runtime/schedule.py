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
from .roster import LIMITS
from .walk import Tables

Parallel = bool | None
Runner = Callable[[tuple, tuple], None]  # takes the sources and the targets

SHARE_BYTES = 128 << 10  # a share starts cold, which costs as much as moving a tenth of this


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
    """Mostly with no Python on the way, since a large move has just emptied the caches of that."""
    if not may_share(parallel, weight):
        return _alone(tables)
    if weight < tuning.current.prange_from and crew(parallel, weight)[0] is Crew.HELPERS:
        return _helped(tables, weight)
    return _Undecided(tables, weight, parallel).run


def _alone(tables: Tables) -> Runner:
    walk = functools.partial(tables.walker().call, tables.arrays)
    if not _heap_bytes(tables):
        return functools.partial(walk, 0, 0, tables.units)

    def with_scratch(sources: tuple, targets: tuple) -> None:
        scratch = np.empty(tables.scratch_bytes, np.uint8)
        walk(address(scratch), 0, tables.units, sources, targets)

    return with_scratch


def _helped(tables: Tables, weight: int) -> Runner:
    return helpers.runner(_work(tables, weight), _useful_threads(weight), tables.arrays)


class _Undecided:
    """For a move that may take `prange`, or that has just one thread as yet. It compiles only what it comes to need."""

    def __init__(self, tables: Tables, weight: int, parallel: Parallel) -> None:
        self._weight, self._parallel, self._scratch_bytes = weight, parallel, _heap_bytes(tables)
        self._alone, self._alone_until = _alone(tables), 0
        self._helped = functools.cache(lambda: _helped(tables, weight))
        self._work = functools.cache(lambda: _work(tables, weight))

    def run(self, sources: tuple, targets: tuple) -> None:
        now, kind = time.monotonic_ns(), Crew.ALONE
        if now >= self._alone_until:
            kind = crew(self._parallel, self._weight)[0]
            if kind is Crew.ALONE and not self._parallel:
                self._alone_until = now + LIMITS["review"]
        if kind is Crew.HELPERS:
            self._helped()(sources, targets)
        elif kind is Crew.PRANGE and (threads := layer.threads()) > 1:
            memory = np.empty(self._scratch_bytes * threads, np.uint8)
            scratch = address(memory) if memory.size else 0
            shares.parallel_drawer().call(self._work(), threads, scratch, sources, targets)
        else:
            self._alone(sources, targets)


def _work(tables: Tables, weight: int) -> np.ndarray:
    return filled(
        shares.WORK,
        **shares.code(),
        walker=tables.walker().address,
        tables=id(tables.arrays),
        units=tables.units,
        most_shares=min(tables.units, max(8, weight // SHARE_BYTES)),
        scratch_bytes=_heap_bytes(tables),
    )


def _heap_bytes(tables: Tables) -> int:
    """Of scratch for each thread."""
    return tables.scratch_bytes if tables.scratch_bytes > STACK_BYTES else 0


def _useful_threads(weight: int) -> int:
    return 1 + max(1, weight // (2 * tuning.current.helpers_from))
