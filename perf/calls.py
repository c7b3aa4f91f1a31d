"""Look for calls that lose to NumPy: seeded random ones on lists of pieces, with `out=` on one thread."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from perf.timing import Call, progress, race, table, warm_up
from unweave import kernels

COUNT = 600
SMALLEST, LARGEST = 1_000_000, 30_000_000
MOST_PIECES = 3000
CLOSE = 0.9  # of NumPy's time: from here one timing is too noisy to tell


class Pair(NamedTuple):
    ours: Call
    numpy: Call
    targets: Sequence[np.ndarray]


class Cell(NamedTuple):
    number: int
    kind: str
    layout: str
    against_numpy: float


def _copy_each(targets: Iterable[np.ndarray], sources: Iterable[np.ndarray]) -> None:
    for target, source in zip(targets, sources):
        np.copyto(target, source)


def _unpack(_: np.random.Generator, x: np.ndarray, axis: int, converts: bool = False) -> Pair:
    views, dtype = list(np.moveaxis(x, axis, 0)), _other_type(x) if converts else x.dtype
    out = [np.empty(view.shape, dtype) for view in views]
    ours = partial(kernels.unpack, x, axis, dtype=dtype, out=out, parallel=False)
    return Pair(ours, partial(_copy_each, out, views), out)


def _pack(rng: np.random.Generator, x: np.ndarray, axis: int, converts: bool = False, stepped: bool = False) -> Pair:
    step = int(rng.choice([-1, 2, 3, 4])) if stepped else 1
    pieces = [np.repeat(view, abs(step), -1)[..., ::step] for view in np.moveaxis(x, axis, 0)]
    out = np.empty(x.shape, _other_type(x) if converts else x.dtype)
    ours = partial(kernels.pack, pieces, axis, dtype=out.dtype, out=out, parallel=False)
    return Pair(ours, partial(np.stack, pieces, axis, out), [out])


def _split(rng: np.random.Generator, x: np.ndarray, axis: int) -> Pair:
    cuts = _cuts(rng, x.shape[axis])
    views = np.split(x, cuts, axis)
    out = [np.empty(view.shape, x.dtype) for view in views]
    return Pair(partial(kernels.split, x, cuts, axis, out=out, parallel=False), partial(_copy_each, out, views), out)


def _concat(rng: np.random.Generator, x: np.ndarray, axis: int) -> Pair:
    pieces, out = [view.copy() for view in np.split(x, _cuts(rng, x.shape[axis]), axis)], np.empty_like(x)
    ours = partial(kernels.concat, pieces, axis, out=out, parallel=False)
    return Pair(ours, partial(np.concatenate, pieces, axis, out), [out])


def _other_type(x: np.ndarray) -> np.dtype:
    return np.dtype("f8" if x.dtype == "f4" else "f4")


def _cuts(rng: np.random.Generator, length: int) -> list[int]:
    return np.sort(rng.choice(np.arange(1, length), int((length - 1) ** rng.random()), replace=False)).tolist()


KINDS: dict[str, Callable[[np.random.Generator, np.ndarray, int], Pair]] = {
    "unpack": _unpack,
    "pack": _pack,
    "split": _split,
    "concat": _concat,
    "unpack, converting": partial(_unpack, converts=True),
    "pack, converting": partial(_pack, converts=True),
    "pack of stepped views": partial(_pack, stepped=True),
}


def _random_whole(rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """With an axis to cut. Sizes and lengths are uniform in their logarithms."""
    dtype = np.dtype(rng.choice(["u1", "u2", "f4", "f4", "f8"]))
    elements = SMALLEST * (LARGEST / SMALLEST) ** rng.random() / dtype.itemsize
    while 2 * math.prod(shape := (2 * 300 ** rng.random(rng.integers(1, 4))).astype(int).tolist()) > elements:
        pass
    shape.insert(rng.integers(len(shape) + 1) if rng.random() < 0.4 else 0, math.ceil(elements / math.prod(shape)))
    axis = rng.choice([axis for axis, length in enumerate(shape) if length <= MOST_PIECES])
    return rng.integers(0, 256, shape, "u1").astype(dtype), int(axis)


def _cell(seed: int, number: int) -> Cell:
    rng, kind = np.random.default_rng([seed, number]), list(KINDS)[number % len(KINDS)]
    x, axis = _random_whole(rng)
    ours, numpy, targets = KINDS[kind](rng, x, axis)
    for target in targets:  # recycled memory may hold the right answer already
        target.fill(255)
    warm_up(ours, x.nbytes)
    obtained = [target.tobytes() for target in targets]
    numpy()
    assert obtained == [target.tobytes() for target in targets], f"unweave is wrong on call {number} of seed {seed}"
    calls = {"unweave": ours, "NumPy": numpy}
    seconds = race(calls, rounds=1)
    if seconds["unweave"] > CLOSE * seconds["NumPy"]:
        seconds = race(calls)
    return Cell(number, kind, f"{x.shape} {x.dtype}, axis {axis}", seconds["unweave"] / seconds["NumPy"])


def measure(numbers: Iterable[int], seed: int = 0) -> list[Cell]:
    return [_cell(seed, number) for number in progress(numbers)]


def show(cells: list[Cell], count: int) -> str:
    worst = sorted(cells, key=lambda cell: -cell.against_numpy)[:count]
    return "\n\n".join([table(["call", "kind", "whole", "time / NumPy's"], worst), summary(cells)])


def summary(cells: list[Cell]) -> str:
    ratios = {kind: [cell.against_numpy for cell in cells if cell.kind == kind] for kind in KINDS}
    rows = [[kind, len(own), statistics.median(own), max(own)] for kind, own in ratios.items() if own]
    return table(["kind", "calls", "time / NumPy's, median", "worst"], rows)
