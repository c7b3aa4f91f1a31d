"""The fixed costs: a tiny call, and starting a process."""

import os
import subprocess
import sys
import tempfile
import timeit

import numpy as np

from perf.timing import race, table
from unweave import kernels

TRIVIAL = "import numba; numba.njit(lambda x: x + 1)(1)"
FIRST_IMAGE = "import numpy; from unweave import kernels; kernels.unpack(numpy.ones((1080, 1920, 3), 'u1'), -1)"


def run() -> str:
    x = np.ones((8, 3), np.float32)
    calls = {"ours": lambda: kernels.unpack(x, -1), "numpy": lambda: [p.copy() for p in np.unstack(x, axis=-1)]}
    tiny = race({name: lambda call=call: timeit.timeit(call, number=1000) for name, call in calls.items()}, 31)
    with tempfile.TemporaryDirectory() as folder:

        def python(code: str, cache: str) -> None:
            subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)

        starts = {
            "trivial": lambda: python(TRIVIAL, folder),
            "cold": lambda: python(FIRST_IMAGE, tempfile.mkdtemp(dir=folder)),
            "warm": lambda: python(FIRST_IMAGE, folder),
        }
        start = race(starts, 5)
    rows = [["(8, 3) float32, us", tiny["ours"] * 1e3, "np.unstack and copies", tiny["numpy"] * 1e3]]
    rows += [
        [f"first image, {cache} cache, s", start[cache], "a trivial @njit", start["trivial"]]
        for cache in ("cold", "warm")
    ]
    return table(["", "unweave", "against", "which takes", "ratio"], [[*row, row[1] / row[3]] for row in rows])
