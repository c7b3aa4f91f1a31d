"""Helper threads for the middle sizes: started on first need, rested when they do not pay, gone at a fork or exit."""

import atexit
import ctypes
import os
import threading
import time

import numpy as np

from . import seats
from .headers import address

MOST = 16 if os.name == "posix" else 0  # memory is saturated by then
CREDIT_NS = 2_000_000  # gains pay for this much of later losses: the odd delay of a helper is no reason to stop
REST_PER_LOSS = 30  # so trying costs at most a thirtieth of the time
LONGEST_REST_NS = 250_000_000

_seats = np.zeros(1 + MOST, seats.SEAT)  # the first stands for the caller
_states, _threads = _seats["state"], _seats["thread"]
_hiring = threading.RLock()
_balance = _rest_until = 0
SEATS_ADDRESS = address(_seats)


def are_resting() -> bool:
    return time.monotonic_ns() < _rest_until


def lead(board: int, count: int) -> None:
    """Do the work of a board with up to `count` helpers. None touches it once this returns."""
    global _balance, _rest_until
    kernels = seats.kernels()
    if seats.EMPTY in _states[1 : 1 + count].tolist() and _hiring.acquire(blocking=False):
        try:
            _hire(count)
        finally:
            _hiring.release()
    _balance = min(CREDIT_NS, _balance + kernels.lead.call(board, kernels.wake.address, count))
    if _balance < 0:
        _rest_until, _balance = time.monotonic_ns() + min(LONGEST_REST_NS, -_balance * REST_PER_LOSS), 0


def _hire(count: int) -> None:
    serve = ctypes.c_void_p(seats.kernels().serve.c_address())
    for number in range(1, 1 + count):
        seat = _seats[number]
        if seat["state"] == seats.EMPTY and not seat["dismissed"]:
            _join(number)
            seat["bell"] = seat["bell"] or _locked_lock()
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


def _dismiss() -> None:
    """Each finishes the move that it is helping with, if any."""
    _hiring.acquire()
    _seats["dismissed"] = True
    for number in np.flatnonzero(_threads).tolist():
        seats.kernels().wake.call(address(_seats[number:]))
        _join(number)


def _recall() -> None:
    _seats["dismissed"] = False
    _hiring.release()


def _retire() -> None:
    _dismiss()
    _hiring.release()


if MOST:
    _system = ctypes.CDLL(None)
    os.register_at_fork(before=_dismiss, after_in_parent=_recall, after_in_child=_recall)
    atexit.register(_retire)  # their code is freed with the interpreter
