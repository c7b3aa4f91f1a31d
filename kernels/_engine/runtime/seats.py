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

from ..codegen.jit import Kernel, njit_once
from ..codegen.pointers import (
    OBJECT,
    WORD,
    address_of,
    atomic_read,
    atomic_replace,
    atomic_swap,
    call,
    object_at,
    record,
    stack_scratch,
    viewer,
)
from .headers import HEADER_OFFSET, header_at
from .shares import board_at, work_at

# A helper sleeps by waiting for its `bell`, a lock that is kept locked.
SEAT = record("state asleep dismissed bell thread native_id number pad")  # a line each
STATE, ASLEEP, DISMISSED, SEAT_BYTES = 0, WORD, 2 * WORD, SEAT.itemsize
EMPTY, IDLE, TAKEN = 0, 2, 1
SPIN_NS = 100_000  # waking from sleep takes half of this, and so can the Python between two calls in a loop
GIVE_WAY_NS = 1_000_000
LINGER_US = 200_000  # starting a thread takes under a thousandth of this
seat_at = viewer(SEAT)

_wait = types.ExternalFunction("PyThread_acquire_lock_timed", types.intc(types.intp, types.int64, types.intc))
_ring = types.ExternalFunction("PyThread_release_lock", types.none(types.intp))
_native_id = types.ExternalFunction("PyThread_get_thread_native_id", types.intp())
_give_way = types.ExternalFunction("sched_yield", types.intc())
_release_gil = types.ExternalFunction("PyEval_SaveThread", types.intp())
_take_gil = types.ExternalFunction("PyEval_RestoreThread", types.none(types.intp))
_call_object = types.ExternalFunction("PyObject_CallNoArgs", types.intp(types.intp))
_drop = types.ExternalFunction("Py_DecRef", types.none(types.intp))
_new_integer = types.ExternalFunction("PyLong_FromSsize_t", types.intp(types.intp))


@intrinsic
def _nanoseconds(_: Any) -> tuple[Any, Callable]:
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
    own, since = seat_at(seat), _nanoseconds()
    own.native_id = _native_id()
    while True:
        state, idle = atomic_read(seat + STATE), _nanoseconds() - since
        if state != IDLE:
            if atomic_replace(seat + STATE, state, state + TAKEN):
                call(work_at(board_at(state).work).draw, (state, own.number))
                atomic_swap(seat + STATE, IDLE)
                since = _nanoseconds()
        elif atomic_read(seat + DISMISSED) or idle >= 1000 * LINGER_US:
            if atomic_replace(seat + STATE, IDLE, EMPTY):
                return 0
        elif idle >= SPIN_NS:
            atomic_swap(seat + ASLEEP, 1)
            quiet = atomic_read(seat + STATE) == IDLE and not atomic_read(seat + DISMISSED)
            rung = quiet and _wait(own.bell, LINGER_US, 0) != 0
            if not rung and not atomic_swap(seat + ASLEEP, 0):  # someone is about to ring: the bell must end up locked
                _wait(own.bell, -1, 0)


def wake(seat: int) -> None:
    if atomic_swap(seat + ASLEEP, 0):
        _ring(seat_at(seat).bell)


def lead(
    first_seat: int, waker: int, array: int, threads: int, scratch: int, sources: int, targets: int, errand: int
) -> int:
    """Do the WORK in `array` with whichever helpers are free, and estimate the nanoseconds that they saved.

    They begin while the caller runs `errand`, if that is a callable's address. Its error is raised once they are done.
    """
    address, work, start = stack_scratch(), header_at(address_of(array) + HEADER_OFFSET).data, _nanoseconds()
    call(work_at(work).lay, (address, work, threads, scratch, address_of(sources), address_of(targets)))
    board, seats = board_at(address), range(first_seat, first_seat + (threads - 1) * SEAT_BYTES, SEAT_BYTES)
    for seat in seats:
        if not atomic_read(seat + DISMISSED) and atomic_replace(seat + STATE, IDLE, address):
            call(waker, (seat,))
    offered = _nanoseconds()
    outcome = _call_object(errand) if errand else 0
    _drop(outcome)
    thread, back = _release_gil(), _nanoseconds()
    call(work_at(work).draw, (address, 0))
    worked = _nanoseconds()
    for seat in seats:
        atomic_replace(seat + STATE, address, IDLE)
        while atomic_read(seat + STATE) == address + TAKEN:
            if _nanoseconds() - worked > GIVE_WAY_NS:  # it may be waiting for this very core
                _give_way()
    away = back - offered
    alone = away + ((worked - back) * board.shares // board.own if board.own else away)
    saved = alone - (_nanoseconds() - start)
    _take_gil(thread)
    return object_at(0 if errand and not outcome else _new_integer(saved))


class Kernels(NamedTuple):
    serve: Kernel
    wake: Kernel
    lead: Kernel


@functools.cache
def kernels() -> Kernels:
    word = types.intp
    return Kernels(
        njit_once(serve, word(word), no_cpython_wrapper=True, no_cfunc_wrapper=False),
        njit_once(wake, types.none(word)),
        njit_once(lead, OBJECT(word, word, OBJECT, word, word, OBJECT, OBJECT, word), nogil=False),
    )
