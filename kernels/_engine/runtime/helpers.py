"""Helper threads for the middle sizes: started on first need, rested when they do not pay, gone at a fork or exit."""

import atexit
import ctypes
import os
import threading
import time

import numpy as np

from . import layer, machine, seats
from .errands import WithErrand
from .headers import address

MOST = 16 if os.name == "posix" else 0  # memory is saturated by then
CREDIT_NS = 2_000_000  # gains pay for this much of later losses: the odd delay of a helper is no reason to stop
REST_PER_LOSS = 30  # so trying costs at most a thirtieth of the time
CROWDED_LOSS_NS = 100_000  # more than waking costs: a helper may be on the core of its caller
LONGEST_REST_NS = 250_000_000
REVIEW_NS = 150_000_000  # a review after a pause takes a third of a small move; no idle helper ends this soon

_seats = np.zeros(MOST, seats.SEAT)
_seats["number"] = np.arange(1, 1 + MOST)
_first_seat, _threads, _native_ids = address(_seats), _seats["thread"], _seats["native_id"]
_hiring = threading.RLock()
_balance = _rest_until = _review_at = 0
_asked = _granted = 1  # threads, at the last review


def most_threads() -> int:
    """The caller's included."""
    return 1 if machine.is_forked() else min(1 + MOST, machine.cores(), layer.size())


def hire(threads: int) -> int:
    """Have helpers ready for a move that can use so many `threads`, and return how many it gets."""
    global _review_at, _asked, _granted
    now = time.monotonic_ns()
    if now < _rest_until:
        return 1
    if (now >= _review_at or threads > _asked) and _hiring.acquire(blocking=False):
        try:
            _review_at, _asked, _granted = now + REVIEW_NS, threads, min(threads, most_threads())
            for number in range(_granted - 1):
                _start(number)
                machine.keep_off_this_core(int(_native_ids[number]))
        finally:
            _hiring.release()
    return threads if threads < _granted else _granted


def lead(work: np.ndarray, threads: int, scratch: int, sources: tuple, targets: tuple) -> None:
    """Do the work with the helpers. None touches it once this returns."""
    global _balance, _rest_until, _review_at
    kernels, errand = seats.kernels(), id(targets.errand) if type(targets) is WithErrand else 0
    saved = kernels.lead.call(_first_seat, kernels.wake.address, work, threads, scratch, sources, targets, errand)
    if saved < -CROWDED_LOSS_NS:
        _review_at = 0
    _balance += saved
    if _balance > CREDIT_NS:
        _balance = CREDIT_NS
    elif _balance < 0:
        _rest_until, _balance = time.monotonic_ns() + min(LONGEST_REST_NS, -_balance * REST_PER_LOSS), 0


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
    global _review_at, _granted
    _review_at, _granted = 0, 1
    _seats["dismissed"] = False
    _hiring.release()


def _retire() -> None:
    _dismiss()
    _hiring.release()


if MOST:
    _system = ctypes.CDLL(None)
    os.register_at_fork(before=_dismiss, after_in_parent=_recall, after_in_child=_recall)
    atexit.register(_retire)  # their code is freed with the interpreter
