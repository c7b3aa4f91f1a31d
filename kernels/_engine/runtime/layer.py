"""Start Numba's threading layer without touching the host program, and say when `prange` is safe."""

import contextlib
import ctypes
import multiprocessing
import sys
import threading

import numba
from numba.core.compiler_lock import global_compiler_lock


def name() -> str | None:
    """None until it has started."""
    try:
        return numba.threading_layer()
    except ValueError:
        return None


def size() -> int:
    """How many threads it has, or would have, for this thread."""
    return numba.get_num_threads() if name() else numba.config.NUMBA_NUM_THREADS


def threads() -> int:
    """How many `prange` may use now. This starts the layer."""
    on_main = threading.current_thread() is threading.main_thread()
    if name() is None:
        if not _would_be_tbb():
            _start_aside()
        elif on_main:  # TBB shuts down before a fork only if the forking thread is the one that started it
            _start()
    # `workqueue` aborts if two regions overlap. Any other thread may be in one, and so may whoever called a worker.
    unsafe = name() is None or (name() == "workqueue" and not (on_main and len(sys._current_frames()) == 1))
    return 1 if unsafe else numba.get_num_threads()


def _would_be_tbb() -> bool:
    asked, first = numba.config.THREADING_LAYER, numba.config.THREADING_LAYER_PRIORITY[0]
    if asked in ("omp", "workqueue") or (asked == "default" and first != "tbb"):
        return False
    try:
        ctypes.CDLL({"win32": "tbb12.dll", "darwin": "libtbb.12.dylib"}.get(sys.platform, "libtbb.so.12"))
    except OSError:
        return False
    return True


def _start() -> None:
    """Starting it would fix the multiprocessing start method."""
    method = multiprocessing.get_start_method(allow_none=True)
    with contextlib.suppress(ValueError):  # no layer can be loaded
        numba.get_num_threads()
    multiprocessing.set_start_method(method, force=True)


def _start_aside() -> None:
    """Starting OpenMP sets the calling thread's count, which PyTorch shares."""
    starter = threading.Thread(target=_start)
    with global_compiler_lock, contextlib.suppress(RuntimeError):  # the lock holds off forks; threads may be refused
        starter.start()
        starter.join()
