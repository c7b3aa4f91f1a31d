"""The fixed costs: small calls, each against the line that it replaces, and starting a process."""

import functools
import importlib.util
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from perf.timing import Call, race, table, warm_up
from unweave import kernels

TRIVIAL = "import numba; numba.njit(lambda x: x + 1)(1)"
FIRST_IMAGE = "import numpy; from unweave import kernels; kernels.unpack(numpy.ones((1080, 1920, 3), 'u1'), -1)"
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class Small(NamedTuple):
    name: str
    ours: Call
    against: str
    theirs: Call
    repeats: int = 300


def run() -> str:
    rows = [*map(_time, small_calls()), *_starts()]
    return table(["", "unweave", "against", "which takes", "ratio"], [[*row, row[1] / row[3]] for row in rows])


def small_calls() -> Iterator[Small]:
    x, frame = np.ones((512, 2), np.float32), np.ones((32, 32, 3), np.uint8)
    left, right = pieces = [np.ones(512, np.float32) for _ in range(2)]
    mean, std = np.float32([MEAN, STD])[..., None, None]
    yield Small("`unpack`", lambda: kernels.unpack(x, 1), "`tuple(x.T.copy())`", lambda: tuple(x.T.copy()))
    yield Small(
        "`unpack` into a list",
        lambda: kernels.unpack(x, 1, out=pieces),
        "`np.copyto` for each",
        lambda: (np.copyto(left, x[:, 0]), np.copyto(right, x[:, 1])),
    )
    yield Small(
        "`unpack(indices=[1, 0])`",
        lambda: kernels.unpack(x, 1, indices=[1, 0]),
        "two slices, copied",
        lambda: (x[:, 1].copy(), x[:, 0].copy()),
    )
    yield Small("`pack`", lambda: kernels.pack(pieces, 1), "`np.stack`", lambda: np.stack(pieces, 1))
    yield Small(
        "`split`",
        lambda: kernels.split(x, 2, 1),
        "`np.split` and copies",
        lambda: [part.copy() for part in np.split(x, 2, 1)],
    )
    yield Small("`transpose`", lambda: kernels.transpose(x), "`x.T.copy()`", lambda: x.T.copy())
    yield Small(
        "a (32, 32, 3) frame, normalised",
        lambda: kernels.nhwc_to_nchw(frame, mean=MEAN, std=STD),
        "subtract and divide",
        lambda: np.subtract(frame.transpose(2, 0, 1), mean, order="C") / std,
    )
    if importlib.util.find_spec("torch"):
        yield from _tensor_calls()


def _tensor_calls() -> Iterator[Small]:
    import torch

    x, two, many = torch.ones(512, 2), [torch.ones(512) for _ in range(2)], [torch.ones(22) for _ in range(10_240)]
    yield Small(
        "`unpack` of a tensor", lambda: kernels.unpack(x, 1), "`torch.unbind_copy`", lambda: torch.unbind_copy(x, 1)
    )
    yield Small("`pack` of 2 tensors", lambda: kernels.pack(two, 1), "`torch.stack`", lambda: torch.stack(two, 1))
    yield Small(
        "`pack` of 10,240 of 22 floats", lambda: kernels.pack(many), "`torch.stack`", lambda: torch.stack(many), 1
    )


def _time(call: Small) -> list:
    warm_up(call.ours, 0 if call.repeats > 1 else sys.maxsize)
    loops = {side: functools.partial(timeit.timeit, side, number=call.repeats) for side in (call.ours, call.theirs)}
    ours, theirs = (seconds / call.repeats * 1e6 for seconds in race(loops, 21).values())
    return [f"{call.name}, us", ours, call.against, theirs]


def _starts() -> list[list]:
    with tempfile.TemporaryDirectory() as folder:

        def python(code: str, cache: str) -> None:
            subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)

        starts = {
            "trivial": lambda: python(TRIVIAL, folder),
            "cold": lambda: python(FIRST_IMAGE, tempfile.mkdtemp(dir=folder)),
            "warm": lambda: python(FIRST_IMAGE, folder),
        }
        start = race(starts, 3)
    return [
        [f"first image, {cache} cache, s", start[cache], "a trivial @njit", start["trivial"]]
        for cache in ("cold", "warm")
    ]
