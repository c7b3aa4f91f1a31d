"""Look for slow views: `copy` of seeded random ones, with `out=` on one thread."""

import functools
import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from perf.cases import noise
from perf.timing import progress, race, settle, slowest, table, warm_up
from unweave import kernels

DTYPES = ["u1", "u1", "u2", "u2", "V3", "u4", "u4", "u4", "V6", "u8", "u8", "V12", "c16"]
COUNT = 1000
SMALLEST, LARGEST = 1_000_000, 30_000_000
LONGEST_STEP = 4
RETIMED = 100  # of each kind of worst


class Cell(NamedTuple):
    number: int
    view: np.ndarray
    dense: bool  # permuted and flipped only, so that each stored byte is read once
    cost: float
    against_numpy: float


def random_view(memory: np.ndarray, seed: int, number: int) -> tuple[np.ndarray, bool]:
    """A view of `memory`, and whether it is dense. Sizes and ranks are uniform in their logarithms."""
    rng = np.random.default_rng([seed, number])
    dtype = np.dtype(rng.choice(DTYPES))
    shape = random_shape(rng, dtype.itemsize)
    rank = len(shape)
    stored, steps = list(shape), [1] * rank
    stepped, broadcast = rng.random() < 0.25, rng.random() < 0.15
    if stepped:
        axis = rng.integers(rank)
        steps[axis] = int(rng.integers(2, LONGEST_STEP + 1))
        stored[axis] *= steps[axis]
    if broadcast:
        stored[rng.integers(rank)] = 1
    if rng.random() < 0.4:
        for axis in rng.choice(rank, rng.integers(1, rank // 2 + 1), replace=False):
            steps[axis] *= -1
    view = np.ndarray(stored, dtype, memory)[tuple(slice(None, None, step) for step in steps)]
    axes = rng.permutation(rank) if rng.random() < 0.8 else range(rank)
    return np.broadcast_to(view, shape).transpose(axes), not (stepped or broadcast)


def random_shape(rng: np.random.Generator, itemsize: int) -> list[int]:
    while True:
        rank = int(2 * (21 / 2) ** rng.random())
        left = SMALLEST * (LARGEST / SMALLEST) ** rng.random() / itemsize
        shape = []
        for others in range(rank - 1, 0, -1):
            even_share = left ** (1 / (others + 1))
            length = rng.integers(2, 9) if rng.random() < 0.4 else even_share ** rng.uniform(0.5, 1.5)
            shape.append(max(2, int(min(length, left / 2**others))))
            left /= shape[-1]
        shape.append(max(2, round(left)))
        if SMALLEST <= math.prod(shape) * itemsize <= LARGEST:
            return rng.permutation(shape).tolist()


def measure(numbers: Iterable[int], seed: int = 0) -> list[Cell]:
    source, targets = noise(LARGEST * LONGEST_STEP), [np.ones(LARGEST, np.uint8) for _ in range(2)]
    timed = functools.partial(_cell, source, targets, seed)
    cells = [*map(timed, progress(numbers))]
    return settle(cells, worst(cells, RETIMED), timed, "cost", "against_numpy")


def _cell(source: np.ndarray, targets: list[np.ndarray], seed: int, number: int) -> Cell:
    view, dense = random_view(source, seed, number)
    obtained, expected = (target[: view.nbytes] for target in targets)
    out = np.ndarray(view.shape, view.dtype, obtained)
    calls = {
        "unweave": functools.partial(kernels.copy, view, out=out, parallel=False),
        "NumPy": functools.partial(np.copyto, out, view),
        "copy": functools.partial(np.copyto, obtained, source[: view.nbytes]),
    }
    warm_up(calls["unweave"], view.nbytes)
    np.copyto(np.ndarray(view.shape, view.dtype, expected), view)
    assert np.array_equal(obtained, expected), f"unweave is wrong on view {number} of seed {seed}"
    seconds = race(calls, rounds=2, rewarm=True)
    return Cell(number, view, dense, seconds["unweave"] / seconds["copy"], seconds["unweave"] / seconds["NumPy"])


def worst(cells: list[Cell], count: int) -> list[Cell]:
    """The costliest dense views, and then the slowest of all against NumPy."""
    costliest = sorted((cell for cell in cells if cell.dense), key=lambda cell: -cell.cost)
    return list({cell.number: cell for cell in costliest[:count] + slowest(cells, count)}.values())


def show(cells: list[Cell], count: int) -> str:
    rows = []
    for number, view, dense, cost, against_numpy in worst(cells, count):
        strides = tuple(stride // view.itemsize for stride in view.strides)
        layout = f"{view.shape} by {strides}".replace(", ", ",")
        rows.append([number, cost, against_numpy, view.nbytes / 1e6, view.itemsize, "yes" if dense else "no", layout])
    header = ["view", "cost", "time / NumPy's", "MB", "element", "dense", "shape, by strides in elements"]
    return f"{table(header, rows)}\n\n{summary(cells)}"


def summary(cells: list[Cell]) -> str:
    dense, against_numpy = [cell.cost for cell in cells if cell.dense], [cell.against_numpy for cell in cells]
    header = ["views", "median cost", "worst with a dense source", "time / NumPy's, median", "worst"]
    median = statistics.median(cell.cost for cell in cells)
    return table(
        header, [[len(cells), median, max(dense, default=None), statistics.median(against_numpy), max(against_numpy)]]
    )
