"""Helper threads for the middle sizes: started on first need, rested when they do not pay, gone at a fork or exit."""

import atexit
import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Callable

import numpy as np

from ..codegen.pointers import filled
from . import layer, machine, seats
from .errands import WithErrand
from .headers import address
from .roster import LIMITS, ROSTER, TEAM, leader

MOST = 16 if os.name == "posix" else 0  # memory is saturated by then
ERRAND = "errand"

_seats = np.zeros(MOST, seats.SEAT)
_seats["number"] = np.arange(1, 1 + MOST)
_threads, _native_ids = _seats["thread"], _seats["native_id"]
_hiring = threading.RLock()
_roster = np.zeros((), ROSTER)
_roster[[*LIMITS, "first_seat", "carrier", "errand"]] = *LIMITS.values(), address(_seats), id(WithErrand), id(ERRAND)
_roster["granted"] = 1


def most_threads() -> int:
    """The caller's included."""
    return 1 if machine.is_forked() else min(1 + MOST, machine.cores(), layer.size())


def runner(work: np.ndarray, threads: int, tables: tuple) -> Callable[[tuple, tuple], None]:
    """It holds the `tables` of the WORK, which can use so many `threads`. No helper touches it once a run returns."""
    hire = functools.partial(_hire, threads)
    team = filled(
        TEAM,
        roster=address(_roster),
        work=address(work),
        waker=seats.kernels().wake.address,
        hire=id(hire),
        threads=threads,
        took=sys.maxsize,
    )
    return functools.partial(leader().call, (team, work, hire, tables))


def _hire(threads: int) -> None:
    """Have helpers ready for a move that can use so many `threads`."""
    if _hiring.acquire(blocking=False):
        try:
            granted = min(threads, most_threads())
            _roster["asked"], _roster["granted"] = threads, granted
            for number in range(granted - 1):
                _start(number)
                machine.keep_off_this_core(int(_native_ids[number]))
        finally:
            _hiring.release()


def _start(number: int) -> None:
    seat = _seats[number]
    if (seat["state"] == seats.EMPTY or not seat["thread"]) and not seat["dismissed"]:
        _join(number)
        serve = ctypes.c_void_p(seats.kernels().serve.c_address())
        seat["bell"] = seat["bell"] or _locked_lock()
        if seat["state"] == seats.EMPTY:
            seat["state"] = seats.IDLE
        handle, own = (ctypes.c_void_p(address(table[number:])) for table in (_threads, _seats))
        if _system.pthread_create(handle, None, serve, own):  # refused: callers take their offers back as ever
            seat["thread"] = 0


def _locked_lock() -> int:
    lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))()
    ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(("PyThread_acquire_lock", ctypes.pythonapi))(lock, 0)
    return lock


def _join(number: int) -> None:
    seat = _seats[number]
    if thread := int(seat["thread"]):
        seat["thread"] = 0
        _system.pthread_join(ctypes.c_void_p(thread), None)
        while os.path.exists(f"/proc/self/task/{seat['native_id']}"):  # Linux counts it a moment longer
            time.sleep(0)
        seat["native_id"] = 0  # it may go to another thread


def _dismiss() -> None:
    """Each finishes the move that it is helping with, if any."""
    _hiring.acquire()
    _seats["dismissed"] = True
    for number in np.flatnonzero(_threads).tolist():
        seats.kernels().wake.call(address(_seats[number:]))
        _join(number)


def _recall() -> None:
    _roster["review_at"], _roster["granted"] = 0, 1
    _seats["dismissed"] = False
    _hiring.release()


def _retire() -> None:
    _dismiss()
    _hiring.release()


if MOST:
    _system = ctypes.CDLL(None)
    os.register_at_fork(before=_dismiss, after_in_parent=_recall, after_in_child=_recall)
    atexit.register(_retire)  # their code is freed with the interpreter
