"""Look for calls that lose to NumPy: seeded random ones on lists of pieces, with `out=` on one thread."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from perf.timing import Call, progress, race, settle, slowest, table, warm_up
from unweave import kernels

COUNT = 800
SMALLEST, LARGEST = 1_000_000, 30_000_000
MOST_PIECES = 3000
RETIMED = 120  # of the worst

Layout = Callable[[Sequence[int], np.dtype], np.ndarray]


class Pair(NamedTuple):
    ours: Call
    numpy: Call
    targets: Sequence[np.ndarray]


class Cell(NamedTuple):
    number: int
    function: str
    kind: str
    whole: str
    against_numpy: float


def _copy_each(targets: Iterable[np.ndarray], sources: Iterable[np.ndarray]) -> None:
    for target, source in zip(targets, sources):
        np.copyto(target, source)


class Sides(NamedTuple):
    """How a call's arrays are made: each from a shape and a dtype."""

    source: Layout
    target: Layout
    converts: bool

    def reading(self, values: np.ndarray) -> np.ndarray:
        source = self.source(values.shape, values.dtype)
        source[...] = values
        return source

    def writing(self, like: np.ndarray) -> np.ndarray:
        other = np.dtype("f8" if like.dtype == "f4" else "f4")
        return self.target(like.shape, other if self.converts else like.dtype)


def _unpack(_: np.random.Generator, x: np.ndarray, axis: int, sides: Sides) -> Pair:
    x = sides.reading(x)
    views = list(np.moveaxis(x, axis, 0))
    out = list(map(sides.writing, views))
    ours = partial(kernels.unpack, x, axis, dtype=out[0].dtype, out=out, parallel=False)
    return Pair(ours, partial(_copy_each, out, views), out)


def _pack(_: np.random.Generator, x: np.ndarray, axis: int, sides: Sides) -> Pair:
    pieces, out = list(map(sides.reading, np.moveaxis(x, axis, 0))), sides.writing(x)
    ours = partial(kernels.pack, pieces, axis, dtype=out.dtype, out=out, parallel=False)
    return Pair(ours, partial(np.stack, pieces, axis, out), [out])


def _split(rng: np.random.Generator, x: np.ndarray, axis: int, sides: Sides) -> Pair:
    x, cuts = sides.reading(x), _cuts(rng, x.shape[axis])
    views = np.split(x, cuts, axis)
    out = list(map(sides.writing, views))
    ours = partial(kernels.split, x, cuts, axis, dtype=out[0].dtype, out=out, parallel=False)
    return Pair(ours, partial(_copy_each, out, views), out)


def _concat(rng: np.random.Generator, x: np.ndarray, axis: int, sides: Sides) -> Pair:
    pieces, out = list(map(sides.reading, np.split(x, _cuts(rng, x.shape[axis]), axis))), sides.writing(x)
    ours = partial(kernels.concat, pieces, axis, dtype=out.dtype, out=out, parallel=False)
    return Pair(ours, partial(np.concatenate, pieces, axis, out), [out])


def _cuts(rng: np.random.Generator, length: int) -> list[int]:
    return np.sort(rng.choice(np.arange(1, length), int((length - 1) ** rng.random()), replace=False)).tolist()


def _view_layout(rng: np.random.Generator) -> Layout:
    """Arrays that are permuted, or else stepped, mirrored or cropped along one axis, all in the same way."""
    step, margin = [(1, 0), (int(rng.integers(2, 5)), 0), (-1, 0), (1, int(rng.integers(1, 5)))][rng.integers(4)]
    priorities = rng.random(4)

    def layout(shape: Sequence[int], dtype: np.dtype) -> np.ndarray:
        order = np.argsort(priorities[: len(shape)])
        if (step, margin) == (1, 0):
            return np.empty([shape[dim] for dim in order], dtype).transpose(np.argsort(order))
        axis, stored = order[0], list(shape)
        stored[axis] = shape[axis] * abs(step) + margin
        return np.empty(stored, dtype)[(*[slice(None)] * axis, slice(margin or None, None, step))]

    return layout


FUNCTIONS = {"unpack": _unpack, "pack": _pack, "split": _split, "concat": _concat}
KINDS = "plain", "converting", "from views", "into views"


def _random_whole(rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """With an axis to cut. Sizes and lengths are uniform in their logarithms."""
    dtype = np.dtype(rng.choice(["u1", "u2", "f4", "f4", "f8"]))
    elements = SMALLEST * (LARGEST / SMALLEST) ** rng.random() / dtype.itemsize
    while 2 * math.prod(shape := (2 * 300 ** rng.random(rng.integers(1, 4))).astype(int).tolist()) > elements:
        pass
    shape.insert(rng.integers(len(shape) + 1) if rng.random() < 0.4 else 0, math.ceil(elements / math.prod(shape)))
    axis = rng.choice([axis for axis, length in enumerate(shape) if length <= MOST_PIECES])
    return rng.integers(0, 256, shape, "u1").astype(dtype), int(axis)


def random_call(seed: int, number: int) -> tuple[str, str, str, Pair]:
    """Its function, its kind, and its whole in words."""
    rng = np.random.default_rng([seed, number])
    function, kind = list(FUNCTIONS)[number % len(FUNCTIONS)], KINDS[number // len(FUNCTIONS) % len(KINDS)]
    (x, axis), view = _random_whole(rng), _view_layout(rng)
    sides = Sides(
        view if kind == "from views" else np.empty, view if kind == "into views" else np.empty, kind == "converting"
    )
    return function, kind, f"{x.shape} {x.dtype}, axis {axis}", FUNCTIONS[function](rng, x, axis, sides)


def _cell(seed: int, number: int) -> Cell:
    function, kind, whole, (ours, numpy, targets) = random_call(seed, number)
    for target in targets:  # recycled memory may hold the right answer already
        target.fill(255)
    warm_up(ours, sum(target.nbytes for target in targets))
    obtained = [target.tobytes() for target in targets]
    numpy()
    assert obtained == [target.tobytes() for target in targets], f"unweave is wrong on call {number} of seed {seed}"
    seconds = race({"unweave": ours, "NumPy": numpy}, rounds=2, rewarm=True)
    return Cell(number, function, kind, whole, seconds["unweave"] / seconds["NumPy"])


def measure(numbers: Iterable[int], seed: int = 0) -> list[Cell]:
    timed = partial(_cell, seed)
    cells = [*map(timed, progress(numbers))]
    return settle(cells, slowest(cells, RETIMED), timed, "against_numpy")


def show(cells: list[Cell], count: int) -> str:
    worst = slowest(cells, count)
    return "\n\n".join([table(["call", "function", "kind", "whole", "time / NumPy's"], worst), summary(cells)])


def summary(cells: list[Cell]) -> str:
    def spread(function: str, kind: str) -> str | None:
        ratios = [cell.against_numpy for cell in cells if (cell.function, cell.kind) == (function, kind)]
        return f"{statistics.median(ratios):.2f} (worst {max(ratios):.2f})" if ratios else None

    rows = [[function, *(spread(function, kind) for kind in KINDS)] for function in FUNCTIONS]
    return table(["median time / NumPy's", *KINDS], rows)
