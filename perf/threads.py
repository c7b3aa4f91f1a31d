"""What threads gain, and what they cost after a pause or beside a busy core."""

import functools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from perf.timing import race, table
from unweave import kernels

MEGABYTES = [2, 6, 24, 64, 100, 140, 256]


def run() -> str:
    rows = []
    for megabytes in MEGABYTES:
        x = np.ones((megabytes * 1_000_000 // 12, 3), np.float32)
        out = kernels.transpose(x)
        calls = {
            choice: functools.partial(kernels.unpack, x, 1, out=out, parallel=choice) for choice in (False, True, None)
        }
        conditions = [race(calls, 21), race(calls, 21, pause=0.01)]
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                conditions.append(race(calls, 21))
            finally:
                busy.kill()
        ratios = [seconds[choice] / seconds[False] for choice in (True, None) for seconds in conditions]
        with ThreadPoolExecutor(2) as pool:
            halves = np.array_split(out.reshape(-1), 2), np.array_split(x.reshape(-1), 2)
            seconds = race({"ours": calls[True], "copy": lambda h=halves: list(pool.map(np.copyto, *h))})
        rows.append([f"{megabytes} MB", *ratios, seconds["ours"] / seconds["copy"]])
    names = [f"{choice}, {condition}" for choice in ("True", "default") for condition in ("loop", "paused", "busy")]
    return table(["time / serial", *names, "True / two-thread copy"], rows)
