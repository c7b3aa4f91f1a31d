"""Look for calls that lose to NumPy: seeded random ones whose lengths keep changing, with the default threads."""

import math
import statistics
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from perf import lengths
from perf.timing import progress, settle, slowest, table
from unweave import kernels

COUNT = 200
SMALLEST, LARGEST = 1 << 20, 8 << 20  # bytes of the result, before each call's factor of up to one and a half
SHORTEST_CHANGING, MOST_PIECES = 70, 2000
ROUNDS, RETIMED = 5, 20

Line = Callable[[np.ndarray], Any]


class Cell(NamedTuple):
    number: int
    function: str
    call: str
    megabytes: float
    against_numpy: float


class Choice(NamedTuple):
    axis: int  # never the changing one
    axes: tuple[int, ...]
    dtype: Any  # of the result, or None
    out: Callable[[tuple[int, ...], np.dtype], np.ndarray | None]

    def dense(self, view: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        if out is None:
            return view.astype(self.dtype or view.dtype, order="C")
        out[...] = view
        return out

    def into(self, shape: tuple[int, ...], x: np.ndarray) -> np.ndarray | None:
        return self.out(shape, self.dtype or x.dtype)


def _unpack(given: Choice) -> tuple[Line, Line]:
    order = given.axis, *(dim for dim in range(len(given.axes)) if dim != given.axis)
    return lambda x: kernels.unpack(x, given.axis, dtype=given.dtype), lambda x: tuple(given.dense(x.transpose(order)))


def _split(given: Choice) -> tuple[Line, Line]:
    def cuts(x: np.ndarray) -> list[int]:
        return [1 + x.shape[given.axis] // 3]

    return (
        lambda x: kernels.split(x, cuts(x), given.axis, dtype=given.dtype),
        lambda x: [*map(given.dense, np.split(x, cuts(x), given.axis))],
    )


def _transpose(given: Choice) -> tuple[Line, Line]:
    def out(x: np.ndarray) -> np.ndarray | None:
        return given.into(x.transpose(given.axes).shape, x)

    return (
        lambda x: kernels.transpose(x, given.axes, dtype=given.dtype, out=out(x)),
        lambda x: given.dense(x.transpose(given.axes), out(x)),
    )


def _flip(given: Choice) -> tuple[Line, Line]:
    mirror = *[slice(None)] * given.axis, slice(None, None, -1)
    return (
        lambda x: kernels.copy(x[mirror], dtype=given.dtype, out=given.into(x.shape, x)),
        lambda x: given.dense(x[mirror], given.into(x.shape, x)),
    )


def _join(ours: Callable, theirs: Callable, pieces: Callable[[np.ndarray, int], list], given: Choice) -> tuple:
    def by_numpy(x: np.ndarray) -> np.ndarray:
        out = given.into(x.shape, x)
        return theirs(pieces(x, given.axis), given.axis, out, dtype=given.dtype if out is None else None)

    return lambda x: ours(pieces(x, given.axis), given.axis, dtype=given.dtype, out=given.into(x.shape, x)), by_numpy


def _layers(x: np.ndarray, axis: int) -> list[np.ndarray]:
    """Contiguous arrays in the memory of `x`, which stack to its shape."""
    return [*x.reshape(x.shape[axis], *x.shape[:axis], *x.shape[axis + 1 :])]


def _two_parts(x: np.ndarray, axis: int) -> list[np.ndarray]:
    """The same for `concat`."""
    rows, first = x.reshape(x.shape[axis], -1), 1 + x.shape[axis] // 3
    return [part.reshape(*x.shape[:axis], len(part), *x.shape[axis + 1 :]) for part in (rows[:first], rows[first:])]


FUNCTIONS = {
    "unpack": _unpack,
    "pack": partial(_join, kernels.pack, np.stack, _layers),
    "split": _split,
    "concat": partial(_join, kernels.concat, np.concatenate, _two_parts),
    "transpose": _transpose,
    "copy": _flip,
}


def random_case(seed: int, number: int, buffer: np.ndarray) -> tuple[str, lengths.Case, float]:
    """With its function, and the bytes of its result. Sizes and lengths are uniform in their logarithms."""
    rng, function = np.random.default_rng([seed, number]), list(FUNCTIONS)[number % len(FUNCTIONS)]
    dtype = np.dtype(rng.choice(["u1", "i2", "f4", "f4", "f8"]))
    written = SMALLEST * (LARGEST / SMALLEST) ** rng.random()
    result = np.dtype("f4") if dtype.kind != "f" and rng.random() < 0.3 else None
    has_out = function not in ("unpack", "split") and rng.random() < 0.3
    rank, widening = int(rng.choice([2, 2, 3, 3, 4])), (result or dtype).itemsize // dtype.itemsize
    most = written / (dtype.itemsize * widening * SHORTEST_CHANGING)
    while math.prod(shape := (2 * (MOST_PIECES / 2) ** rng.random(rank - 1)).astype(int).tolist()) > most:
        pass
    changing, axis = rng.permutation(rank)[:2].tolist()
    shape.insert(changing, None)
    while (axes := tuple(rng.permutation(rank).tolist())) == tuple(range(rank)):
        pass
    choice = Choice(axis, axes, result, partial(np.ndarray, buffer=buffer) if has_out else lambda *_: None)
    name = f"{tuple(shape)} {dtype}, ".replace("None", "n")
    name += f"axes {axes}" if function == "transpose" else f"axis {axis}"
    name += ", to float32" * (result is not None) + ", out" * has_out
    return function, lengths.Case(name, tuple(shape), dtype, *FUNCTIONS[function](choice), widening), written


def measure(numbers: Iterable[int], seed: int = 0) -> list[Cell]:
    memory, buffer = lengths.memory_for(LARGEST), np.ones(2 * LARGEST, np.uint8)

    def timed(number: int) -> Cell:
        function, case, written = random_case(seed, number, buffer)
        return Cell(number, function, case.name, written / 1e6, lengths.ratio(case, written, memory, ROUNDS))

    cells = [*map(timed, progress(numbers))]
    return settle(cells, slowest(cells, RETIMED), timed, "against_numpy")


def show(cells: list[Cell], count: int) -> str:
    worst = table(["call", "function", "of", "MB", "time / NumPy's"], slowest(cells, count))
    return "\n\n".join([worst, summary(cells)])


def summary(cells: list[Cell]) -> str:
    ratios = [cell.against_numpy for cell in cells]
    row = len(cells), statistics.median(ratios), float(np.percentile(ratios, 90)), max(ratios)
    return table(["random calls", "time / NumPy's, median", "nine in ten", "worst"], [row])
