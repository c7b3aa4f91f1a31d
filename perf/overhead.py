"""The fixed costs: small calls, and starting a process."""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable

import numpy as np

from perf.timing import race, table
from unweave import kernels

TRIVIAL = "import numba; numba.njit(lambda x: x + 1)(1)"
FIRST_IMAGE = "import numpy; from unweave import kernels; kernels.unpack(numpy.ones((1080, 1920, 3), 'u1'), -1)"


def run() -> str:
    tiny, small = np.ones((8, 3), np.float32), np.ones((4096, 3), np.float32)
    rows = [
        _small_call(
            f"{x.shape} float32",
            lambda x=x: kernels.unpack(x, -1),
            "np.unstack and copies",
            lambda x=x: [piece.copy() for piece in np.unstack(x, axis=-1)],
        )
        for x in (tiny, small)
    ]
    rows.append(
        _small_call(
            f"{small.shape} float32, two indices",
            lambda: kernels.unpack(small, -1, indices=[2, 0]),
            "slices and copies",
            lambda: [small[:, index].copy() for index in (2, 0)],
        )
    )
    with tempfile.TemporaryDirectory() as folder:

        def python(code: str, cache: str) -> None:
            subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)

        starts = {
            "trivial": lambda: python(TRIVIAL, folder),
            "cold": lambda: python(FIRST_IMAGE, tempfile.mkdtemp(dir=folder)),
            "warm": lambda: python(FIRST_IMAGE, folder),
        }
        start = race(starts, 5)
    rows += [
        [f"first image, {cache} cache, s", start[cache], "a trivial @njit", start["trivial"]]
        for cache in ("cold", "warm")
    ]
    return table(["", "unweave", "against", "which takes", "ratio"], [[*row, row[1] / row[3]] for row in rows])


def _small_call(case: str, ours: Callable[[], object], against: str, theirs: Callable[[], object]) -> list:
    calls = {"ours": ours, "theirs": theirs}
    seconds = race({name: lambda call=call: timeit.timeit(call, number=1000) for name, call in calls.items()}, 31)
    return [f"{case}, us", seconds["ours"] * 1e3, against, seconds["theirs"] * 1e3]
