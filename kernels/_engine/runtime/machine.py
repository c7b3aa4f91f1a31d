"""What the engine needs to know of the machine and the process."""

import contextlib
import ctypes
import functools
import os
from pathlib import Path

USUAL_CACHE = 32 << 20  # also the most that one core can count on: larger caches are shared by many
FORKED_WITHOUT_EXEC = 0x40  # in the flags of /proc/self/stat


@functools.cache
def cache_bytes() -> int:
    """The size of the last cache."""
    sizes = [path.read_text().strip() for path in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")]
    known = [int(size[:-1]) << 10 for size in sizes if size.endswith("K")]
    return min(USUAL_CACHE, max(known, default=0) or USUAL_CACHE)


def cores() -> int:
    """How many the process may use now, by its affinity and by the setting that other libraries follow too."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    asked = int(outermost) if outermost.isdecimal() else 0
    return min(allowed, asked or allowed)


def keep_off_this_core(native_id: int) -> None:
    """In a virtual machine Linux takes an idle core for a busy one, and may wake a thread on its waker's for good."""
    if native_id and hasattr(os, "sched_setaffinity"):
        with contextlib.suppress(OSError):  # the thread has ended, or there is no other core
            os.sched_setaffinity(native_id, set(os.sched_getaffinity(0)) - {_library().sched_getcpu()})


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def is_forked() -> bool:
    """A forked child inherits OpenMP's state, ours or PyTorch's, without its threads. Its siblings need cores too."""
    return os.getpid() != _first_process


def _born_by_fork() -> bool:
    """Linux remembers a fork that came before this module was imported."""
    with contextlib.suppress(OSError):
        return bool(int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]) & FORKED_WITHOUT_EXEC)
    return False


_first_process = None if _born_by_fork() else os.getpid()
