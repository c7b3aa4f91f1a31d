"""What threads gain in a loop, and what they cost after a pause or beside a busy core."""

import contextlib
import functools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

import numpy as np

from perf.timing import Call, let_threads_rest, once, progress, table
from unweave import kernels

MEGABYTES = [2, 4, 8, 24, 64, 256]
CHOICES = {"default": None, "True": True}
CONDITIONS = "loop", "10 ms apart", "busy"
TURN_SECONDS = 0.08


def run(megabytes: Sequence[int] = MEGABYTES, rounds: int = 5) -> str:
    rows = []
    for size in progress(megabytes):
        x = np.ones((size * 1_000_000 // 12, 3), np.float32)
        unpack = functools.partial(kernels.unpack, x, 1, out=x.T.copy())
        calls = {choice: functools.partial(unpack, parallel=choice) for choice in (False, *CHOICES.values())}
        for call in calls.values():
            call()
        conditions = [_means(calls, rounds), _means(calls, rounds, pause=0.01)]
        with _other_cores_busy():
            conditions.append(_means(calls, rounds))
        ratios = [seconds[choice] / seconds[False] for choice in CHOICES.values() for seconds in conditions]
        rows.append([f"{size} MB", *ratios])
    return table(["time / serial", *(f"{name}, {condition}" for name in CHOICES for condition in CONDITIONS)], rows)


def _means(calls: dict[bool | None, Call], rounds: int, pause: float = 0) -> dict[bool | None, float]:
    """Means, and every call counts: a median would hide the rare long waits that threads bring."""
    times: dict[bool | None, list[float]] = {choice: [] for choice in calls}
    for _ in range(rounds):
        for choice, call in calls.items():
            let_threads_rest()
            end = time.perf_counter() + TURN_SECONDS
            while time.perf_counter() < end:
                if pause:
                    time.sleep(pause)
                times[choice].append(once(call))
    return {choice: statistics.mean(values) for choice, values in times.items()}


@contextlib.contextmanager
def _other_cores_busy() -> Iterator[None]:
    command = [sys.executable, "-c", "print(flush=True)\nwhile True: pass"]
    with contextlib.ExitStack() as stack:
        for _ in range((os.cpu_count() or 1) - 1):
            spinner = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(spinner.kill)
            spinner.stdout.readline()
        yield
