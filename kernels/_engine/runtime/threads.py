"""Decide how many threads a move may use, and start Numba's threading layer without touching the host program."""

import contextlib
import multiprocessing
import os
import sys
import threading
from pathlib import Path

import numba
from numba.core.compiler_lock import global_compiler_lock

# Waking a sleeping thread, or waiting for one that shares a busy core, takes milliseconds.
# `python -m perf threads` measures both.
THREADS_FROM = 128 << 20
FORKED_WITHOUT_EXEC = 0x40  # in the flags of /proc/self/stat


def _born_by_fork() -> bool:
    """Linux remembers a fork that came before this module was imported."""
    with contextlib.suppress(OSError):
        return bool(int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]) & FORKED_WITHOUT_EXEC)
    return False


# A forked child inherits OpenMP's state, ours or PyTorch's, without its threads: a parallel region dies or hangs there.
_safe_process = None if _born_by_fork() else os.getpid()


def count(parallel: bool | None, size: int, start: bool = True) -> int:
    """Threads for a move of `size` bytes. With `start=False` it only forecasts."""
    wanted = size >= THREADS_FROM if parallel is None else parallel
    if not wanted or numba.config.NUMBA_NUM_THREADS == 1 or os.getpid() != _safe_process:
        return 1
    if _layer() is None:
        if not start:
            return numba.config.NUMBA_NUM_THREADS
        _start_layer()
    layer = _layer()
    # `workqueue` aborts if two regions overlap. Any other thread may be in one, and so may whoever called a worker.
    alone = len(sys._current_frames()) == 1 and threading.current_thread() is threading.main_thread()
    return 1 if layer is None or (layer == "workqueue" and not alone) else numba.get_num_threads()


def _layer() -> str | None:
    with contextlib.suppress(ValueError):
        return numba.threading_layer()
    return None


def _start_layer() -> None:
    """Starting it sets the calling thread's OpenMP count, which PyTorch shares, and fixes the start method."""

    def start() -> None:
        method = multiprocessing.get_start_method(allow_none=True)
        with contextlib.suppress(ValueError):  # no layer can be loaded
            numba.get_num_threads()
        multiprocessing.set_start_method(method, force=True)

    starter = threading.Thread(target=start)
    with global_compiler_lock, contextlib.suppress(RuntimeError):  # the lock holds off forks; threads may be refused
        starter.start()
        starter.join()
