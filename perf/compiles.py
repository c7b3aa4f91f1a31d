"""How much a service compiles, from a cold cache, when it meets many different moves under 1 MB."""

import tempfile
from functools import partial

import numpy as np
from numba.core import event

from perf.cases import MEAN, STD
from perf.timing import CALLS_TO_TUNE, Call, in_new_process, once, table
from unweave import kernels

MOVES = 300


def run(count: int = MOVES, seed: int = 0) -> str:
    with tempfile.TemporaryDirectory() as cache:
        rows = in_new_process(_measure, count, seed, NUMBA_CACHE_DIR=cache)
    return table(["from a cold cache", "kernels compiled", "seconds"], rows)


def _measure(count: int, seed: int) -> list[list[object]]:
    rng = np.random.default_rng(seed)
    moves = [KINDS[number % len(KINDS)](rng) for number in range(count)]
    repeated = partial(kernels.unpack, np.ones((64, 64, 3), np.uint8), -1)
    return [
        [f"{count} different moves under 1 MB", *_compiled(moves)],
        [f"then one small move, {CALLS_TO_TUNE} times", *_compiled([repeated] * CALLS_TO_TUNE)],
        ["and as many times again", *_compiled([repeated] * CALLS_TO_TUNE)],
    ]


def _compiled(moves: list[Call]) -> tuple[int, float]:
    with event.install_recorder("numba:compile") as recorder:
        seconds = sum(map(once, moves))
    compiled = depth = 0
    for _, happening in recorder.buffer:
        depth += 1 if happening.is_start else -1
        compiled += depth == 0  # what Numba compiles on the way is part of the kernel
    return compiled, seconds


def _ones(rng: np.random.Generator, dtypes: list[str], *inner: int) -> np.ndarray:
    """Rows of the shape `inner`, from 2 to 240 kB of them, so that four times as much stays under 1 MB."""
    row = np.ones(inner, rng.choice(dtypes))
    return np.ones((max(2, int(2000 * 120 ** rng.random()) // row.nbytes), *inner), row.dtype)


def _image(rng: np.random.Generator, *channels: int) -> np.ndarray:
    return _ones(rng, ["u1"], rng.integers(16, 300), rng.choice(channels))


def _audio(rng: np.random.Generator) -> np.ndarray:
    return _ones(rng, ["i2", "i4", "f4"], rng.choice([2, 2, 4, 6, 8, 16]))


def _table(rng: np.random.Generator) -> np.ndarray:
    return _ones(rng, ["f2", "f4", "f8", "i8"], rng.integers(4, 100))


def _sizes(rng: np.random.Generator, total: int) -> list[int]:
    cuts = np.sort(rng.choice(np.arange(1, total), rng.integers(1, 4), replace=False))
    return np.diff([0, *cuts, total]).tolist()


def _split(rng: np.random.Generator) -> Call:
    x = _table(rng)
    return partial(kernels.split, x, sizes=_sizes(rng, x.shape[1]), axis=1)


def _concat(rng: np.random.Generator) -> Call:
    x = _table(rng)
    return partial(kernels.concat, [x[:, :size].copy() for size in _sizes(rng, x.shape[1])], 1)


def _columns(rng: np.random.Generator) -> Call:
    x = _table(rng)
    return partial(kernels.unpack, x, 1, indices=rng.choice(x.shape[1], 3, replace=False).tolist())


KINDS = [
    lambda rng: partial(kernels.unpack, _image(rng, 3, 4), -1),
    lambda rng: partial(kernels.nhwc_to_nchw, _image(rng, 3), mean=MEAN, std=STD),
    lambda rng: partial(kernels.nchw_to_nhwc, np.moveaxis(_image(rng, 3), 2, 0).astype("f4", "C"), dtype="u1", scale=9),
    lambda rng: partial(kernels.copy, np.flip(_image(rng, 1, 3, 4), rng.integers(3))),
    lambda rng: partial(kernels.unpack, _audio(rng), 1),
    lambda rng: partial(kernels.pack, list(_audio(rng).T.copy()), 1),
    lambda rng: partial(kernels.unpack, _table(rng), 1),
    lambda rng: partial(
        kernels.transpose, _ones(rng, ["f2", "f4"], *rng.integers(2, 20, 3)), rng.permutation(4).tolist()
    ),
    _columns,
    _split,
    _concat,
]
