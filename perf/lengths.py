"""Calls whose lengths keep changing, against NumPy's line for each."""

import functools
import math
import random
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from perf.timing import let_threads_rest, once, progress, table
from unweave import kernels

MEGABYTES = [0.25, 1, 4, 12, 24]
CALLS_IN_A_TURN, UNTIMED_TURNS = 30, 10
POINT = np.dtype([*((name, "f4") for name in "xyzit"), ("ring", "u2")])
MEAN, STD = np.float32([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]])
GAINS = np.linspace(0.5, 2, 8, dtype="f4")
PERCENTS, SHUFFLED = np.arange(1, 101), np.random.default_rng(0).permutation(256)


class Case(NamedTuple):
    name: str
    shape: tuple[int | None, ...]  # None for each axis that changes
    dtype: Any
    ours: Callable[[np.ndarray], Any]
    theirs: Callable[[np.ndarray], Any]
    widening: int = 1


CASES = [
    Case("`unpack` of int16 stereo", (None, 2), "i2", lambda x: kernels.unpack(x, 1), lambda x: tuple(x.T.copy())),
    Case("`unpack` of 100 columns", (None, 100), "f4", lambda x: kernels.unpack(x, 1), lambda x: tuple(x.T.copy())),
    Case("`transpose` of 385 rows", (385, None), "f4", kernels.transpose, lambda x: x.T.copy()),
    Case("`pack` of float32 stereo", (2, None), "f4", lambda x: kernels.pack([*x], 1), lambda x: np.stack([*x], 1)),
    Case("a photograph to planes", (None, None, 3), "u1", kernels.nhwc_to_nchw, lambda x: x.transpose(2, 0, 1).copy()),
    Case(
        "the same, normalised",
        (None, None, 3),
        "u1",
        lambda x: kernels.nhwc_to_nchw(x, mean=MEAN, std=STD),
        lambda x: np.subtract(x.transpose(2, 0, 1), MEAN[:, None, None], order="C") / STD[:, None, None],
        widening=4,
    ),
    Case(
        "the same, with new values too",
        (None, None, 3),
        "u1",
        lambda x: kernels.nhwc_to_nchw(x, mean=MEAN + x.size, std=STD),
        lambda x: np.subtract(x.transpose(2, 0, 1), (MEAN + x.size)[:, None, None], order="C") / STD[:, None, None],
        widening=4,
    ),
    Case(
        "`unpack_fields` of points",
        (None,),
        POINT,
        lambda x: [*kernels.unpack_fields(x).values()],
        lambda x: [x[name].copy() for name in POINT.names],
    ),
    Case(
        "the same, of ids and embeddings",
        (None,),
        np.dtype([("id", "i8"), ("vector", "f4", 768)]),
        lambda x: [*kernels.unpack_fields(x).values()],
        lambda x: [x["id"].copy(), x["vector"].copy()],
    ),
    Case(
        "a batch of images to planes",
        (8, None, None, 3),
        "f4",
        kernels.nhwc_to_nchw,
        lambda x: x.transpose(0, 3, 1, 2).copy(),
    ),
    Case("`transpose`, both axes changing", (None, None), "f4", kernels.transpose, lambda x: x.T.copy()),
    Case("`concat`, end to end", (2, None), "f4", lambda x: kernels.concat([*x]), lambda x: np.concatenate([*x])),
    Case(
        "the same, with `out=`",
        (2, None),
        "f4",
        lambda x: kernels.concat([*x], out=_buffer(x.size.bit_length())[: x.size]),
        lambda x: np.concatenate([*x], out=_buffer(x.size.bit_length())[: x.size]),
    ),
    Case(
        "`concat` of int16 and float32",
        (2, None),
        "f4",
        lambda x: kernels.concat([x[0].view("i2")[: x.shape[1]], x[1]]),
        lambda x: np.concatenate([x[0].view("i2")[: x.shape[1]], x[1]]),
    ),
    Case(
        "`concat` of a cache and one step",
        (16, None, 64),
        "f2",
        lambda x: kernels.concat([x[:, :-1], x[:, -1:]], 1),
        lambda x: np.concatenate([x[:, :-1], x[:, -1:]], 1),
    ),
    Case("`copy` of a crop", (None, None, 3), "u1", lambda x: kernels.copy(x[5:, 9:]), lambda x: x[5:, 9:].copy()),
    Case(
        "`copy` with a new `scale`",
        (None,),
        "f4",
        lambda x: kernels.copy(x, scale=1 / len(x)),
        lambda x: x * (1 / len(x)),
    ),
    Case(
        "`pack` of tracks, a gain for each",
        (8, None),
        "i2",
        lambda x: kernels.pack([*x], scale=GAINS),
        lambda x: np.stack([*x]) * GAINS[:, None],
        widening=2,
    ),
    Case(
        "`split` of the changing axis",
        (None,),
        "f4",
        lambda x: kernels.split(x, [1000]),
        lambda x: [part.copy() for part in np.split(x, [1000])],
    ),
    Case(
        "`split` at 100 new places",
        (None,),
        "f4",
        lambda x: kernels.split(x, PERCENTS * len(x) // 100),
        lambda x: [part.copy() for part in np.split(x, PERCENTS * len(x) // 100)],
    ),
    Case(
        "`unpack` of 256 rows in a new order",
        (256, None),
        "f4",
        lambda x: kernels.unpack(x, indices=_order(x)),
        lambda x: tuple(x.take(_order(x), 0)),
    ),
]


def run(megabytes: Sequence[float] = MEGABYTES, rounds: int = 15) -> str:
    memory = memory_for(max(megabytes) * 1e6)
    rows = [[case.name, *(ratio(case, size * 1e6, memory, rounds) for size in megabytes)] for case in progress(CASES)]
    return table(["time / NumPy's", *(f"{size:g} MB" for size in megabytes)], rows)


def memory_for(written: float) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 64, int(written * 1.5) + 64 * 100, np.uint8)


def ratio(case: Case, written: float, memory: np.ndarray, rounds: int) -> float:
    """The time of a turn is a sum, so that it counts the calls which plan."""
    rng, ratios = random.Random(0), []
    for _ in range(UNTIMED_TURNS + rounds):
        starts = [64 * rng.randrange(100) for _ in range(CALLS_IN_A_TURN + 1)]
        arrays = [np.ndarray(_shape(case, written, rng), case.dtype, memory, start) for start in starts]
        sample, seconds = arrays.pop(), {}
        if _bytes(case.ours(sample)) != _bytes(case.theirs(sample)):
            raise AssertionError(f"{case.name} differs from NumPy for the shape {sample.shape}")
        for side in rng.sample([case.ours, case.theirs], 2):
            let_threads_rest()
            seconds[side] = once(lambda side=side, arrays=arrays: [side(x) is None for x in arrays])
        ratios.append(seconds[case.ours] / seconds[case.theirs])
    return statistics.median(ratios[UNTIMED_TURNS:])


def _shape(case: Case, written: float, rng: random.Random) -> tuple[int, ...]:
    """For one to one and a half times as many bytes."""
    fixed = math.prod(filter(None, case.shape)) * np.dtype(case.dtype).itemsize * case.widening
    elements = written * rng.uniform(1, 1.5) / fixed
    height = int(math.sqrt(elements) * rng.uniform(0.7, 1.4))
    lengths = iter([int(elements)] if case.shape.count(None) == 1 else [height, int(elements / height)])
    return tuple(size or next(lengths) for size in case.shape)


@functools.cache
def _buffer(bits: int) -> np.ndarray:
    return np.ones(1 << bits, "f4")


def _order(x: np.ndarray) -> np.ndarray:
    """It follows the contents, so that a shape which comes again has another."""
    return SHUFFLED ^ x.view(np.uint8)[0, 0]


def _bytes(results: Any) -> list[bytes]:
    return [array.tobytes() for array in (results if isinstance(results, list | tuple) else [results])]
