"""Decide, call by call, which threads do a program's work."""

import enum
from typing import NamedTuple

import numba
import numpy as np

from ..codegen.pointers import filled
from ..plan import tuning
from . import helpers, layer, machine, shares
from .headers import address
from .walk import walker

Parallel = bool | None
SHARES_PER_THREAD = 16


class Crew(enum.Enum):
    ALONE = "serial"
    HELPERS = "with helper threads"
    PRANGE = "under prange"


class Work(NamedTuple):
    tables: tuple  # as `walk` takes them
    units: int
    scratch_bytes: int  # for each thread
    written: int


def may_share(parallel: Parallel, written: int) -> bool:
    return written >= tuning.current.helpers_from if parallel is None else parallel


def crew(parallel: Parallel, written: int) -> tuple[Crew, int]:
    """Who would do a move that writes so many bytes, and how many threads they are. Nothing is started."""
    if not may_share(parallel, written) or machine.is_forked():
        return Crew.ALONE, 1
    most = numba.get_num_threads() if layer.name() else numba.config.NUMBA_NUM_THREADS
    if parallel or (written >= tuning.current.prange_from and machine.cores() >= most):
        kind, count = Crew.PRANGE, most
    else:
        useful = max(1, written // (2 * tuning.current.helpers_from))
        kind, count = Crew.HELPERS, min(most, machine.cores(), 1 + useful, 1 + helpers.MOST)
    return (kind, count) if count > 1 else (Crew.ALONE, 1)


def run(work: Work, parallel: Parallel, sources: tuple, targets: tuple) -> None:
    kind, threads = crew(parallel, work.written)
    if kind is Crew.PRANGE:
        threads = layer.threads()
    elif kind is Crew.HELPERS and helpers.are_resting():
        threads = 1
    scratch = np.empty(work.scratch_bytes * threads, np.uint8)
    if threads == 1:
        walker().call(work.tables, address(scratch), 0, work.units, sources, targets)
        return
    count = min(work.units, SHARES_PER_THREAD * threads)
    board = filled(
        shares.BOARD,
        left=count,
        front=0,
        back=0,
        own=0,
        draw=shares.drawer().address,
        walker=walker().address,
        tables=id(work.tables),
        sources=id(sources),
        targets=id(targets),
        scratch=address(scratch),
        scratch_bytes=work.scratch_bytes,
        shares=count,
        units=work.units,
        seats=helpers.SEATS_ADDRESS,
    )
    if kind is Crew.PRANGE:
        shares.parallel_drawer().call(address(board), threads)
    else:
        helpers.lead(address(board), threads - 1)
