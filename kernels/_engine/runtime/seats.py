"""The compiled side of the helper threads. They never run Python, and so never need the GIL.

Each has a seat, whose state only ever changes atomically:

    EMPTY <--- idle too long --- IDLE --- a caller offers ---> its board --- the helper takes it ---> board + TAKEN
                                  ^                                |                                       |
                                  +------ the caller is done ------+------------ the helper is done -------+

So a caller never waits for a helper to arrive, or for another caller: only for a share that is under way.
"""

import functools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..codegen.jit import Kernel, helper, njit_once
from ..codegen.pointers import WORD, atomic_read, atomic_replace, atomic_swap, call, record, stack_scratch, viewer
from . import c_api
from .shares import board_at, work_at

# A helper sleeps by waiting for its `bell`, a lock that is kept locked.
SEAT = record("state asleep dismissed bell thread native_id number pad")  # a line each
STATE, ASLEEP, DISMISSED, SEAT_BYTES = 0, WORD, 2 * WORD, SEAT.itemsize
EMPTY, IDLE, TAKEN = 0, 2, 1
SPIN_NS = 100_000  # waking from sleep takes half of this, and so can the Python between two calls in a loop
GIVE_WAY_NS = 1_000_000
LINGER_US = 200_000  # starting a thread takes under a thousandth of this
seat_at = viewer(SEAT)

_give_way = types.ExternalFunction("sched_yield", types.intc())


@intrinsic
def nanoseconds(_: Any) -> tuple[Any, Callable]:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        word, clock = cgutils.intp_t, cgutils.int32_t(time.CLOCK_MONOTONIC)
        reading = cgutils.alloca_once(builder, word, 2)
        kind = ir.FunctionType(clock.type, [clock.type, reading.type])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "clock_gettime"), [clock, reading])
        seconds, rest = (builder.load(builder.gep(reading, [word(index)])) for index in range(2))
        return builder.add(builder.mul(seconds, word(10**9)), rest)

    return types.intp(), emit


def serve(seat: int) -> int:
    """A helper's whole life."""
    own, since = seat_at(seat), nanoseconds()
    own.native_id = c_api.native_id()
    while True:
        state, idle = atomic_read(seat + STATE), nanoseconds() - since
        if state != IDLE:
            if atomic_replace(seat + STATE, state, state + TAKEN):
                call(work_at(board_at(state).work).draw, (state, own.number))
                atomic_swap(seat + STATE, IDLE)
                since = nanoseconds()
        elif atomic_read(seat + DISMISSED) or idle >= 1000 * LINGER_US:
            if atomic_replace(seat + STATE, IDLE, EMPTY):
                return 0
        elif idle >= SPIN_NS:
            atomic_swap(seat + ASLEEP, 1)
            quiet = atomic_read(seat + STATE) == IDLE and not atomic_read(seat + DISMISSED)
            rung = quiet and c_api.acquire_lock(own.bell, LINGER_US, 0) != 0
            if not rung and not atomic_swap(seat + ASLEEP, 0):  # someone is about to ring: the bell must end up locked
                c_api.acquire_lock(own.bell, -1, 0)


def wake(seat: int) -> None:
    if atomic_swap(seat + ASLEEP, 0):
        c_api.release_lock(seat_at(seat).bell)


@helper
def share_out(
    first_seat: int, waker: int, work: int, threads: int, scratch: int, sources: int, targets: int, errand: int
) -> tuple[int, bool]:
    """Do the WORK with whichever helpers are free. They begin while the caller runs `errand`, if that is not 0.

    Returns an estimate of the nanoseconds that they saved, and whether the errand has raised.
    """
    address, start = stack_scratch(), nanoseconds()
    call(work_at(work).lay, (address, work, threads, scratch, sources, targets))
    board, seats = board_at(address), range(first_seat, first_seat + (threads - 1) * SEAT_BYTES, SEAT_BYTES)
    for seat in seats:
        if not atomic_read(seat + DISMISSED) and atomic_replace(seat + STATE, IDLE, address):
            call(waker, (seat,))
    offered = nanoseconds()
    outcome = c_api.call_object(errand) if errand else 0
    c_api.drop(outcome)
    thread, back = c_api.release_gil(), nanoseconds()
    call(work_at(work).draw, (address, 0))
    worked = nanoseconds()
    for seat in seats:
        atomic_replace(seat + STATE, address, IDLE)
        while atomic_read(seat + STATE) == address + TAKEN:
            if nanoseconds() - worked > GIVE_WAY_NS:  # it may be waiting for this very core
                _give_way()
    away = back - offered
    alone = away + ((worked - back) * board.shares // board.own if board.own else away)
    saved = alone - (nanoseconds() - start)
    c_api.take_gil(thread)
    return saved, errand != 0 and not outcome


class Kernels(NamedTuple):
    serve: Kernel
    wake: Kernel


@functools.cache
def kernels() -> Kernels:
    word = types.intp
    return Kernels(
        njit_once(serve, word(word), no_cpython_wrapper=True, no_cfunc_wrapper=False),
        njit_once(wake, types.none(word)),
    )
