"""Look for slow crops: `copy` from and into seeded random parts of wider arrays, on one thread."""

import math
import statistics
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from perf.cases import noise
from perf.timing import progress, race, settle, slowest, table, warm_up
from unweave import kernels

COUNT = 600
DTYPES = ["u1", "u2", "V3", "u4", "u4", "u8", "u8", "c16"]
SMALLEST, LARGEST, LARGEST_STORED = 1_000_000, 10_000_000, 120_000_000
MOST_WIDENED = 12  # times an axis of the crop
RETIMED = 60  # of the worst
WAYS = "from", "into"

Draw = Callable[[np.ndarray, int, int], np.ndarray]  # a view of some memory, from a seed and a number


class Cell(NamedTuple):
    number: int
    way: str
    layout: str
    against_numpy: float


def random_crop(memory: np.ndarray, seed: int, number: int) -> np.ndarray:
    """One long axis and up to three short ones. One inner axis is cropped, and one may be stepped or mirrored."""
    rng = np.random.default_rng([seed, number])
    while True:
        dtype, count = np.dtype(rng.choice(DTYPES)), rng.integers(1, 4)
        short = (2 * 40 ** rng.random(count) ** 1.5).astype(int).tolist()
        length = math.ceil(SMALLEST * (LARGEST / SMALLEST) ** rng.random() / dtype.itemsize / math.prod(short))
        shape = [*short, length] if rng.random() < 0.2 else [length, *short]
        steps, (stepped, cropped) = [1] * len(shape), rng.integers(1, len(shape), size=2)
        steps[stepped] = int(rng.choice([-2, -1, -1, 1, 2, 3, 4]))
        spans = [size * abs(step) for size, step in zip(shape, steps)]
        stored = list(spans)
        stored[cropped] = int(spans[cropped] * MOST_WIDENED ** rng.random()) + 1
        if length >= 8 and math.prod(stored) * dtype.itemsize <= LARGEST_STORED:
            break
    crop = np.ndarray(stored, dtype, memory)[tuple(map(slice, spans))]
    crop = crop[tuple(slice(None, None, step) for step in steps)]
    return crop.transpose(rng.permutation(len(shape))) if rng.random() < 0.4 else crop


def measure(numbers: Iterable[int], seed: int = 0, draw: Draw = random_crop) -> list[Cell]:
    timed = partial(_cell, draw, noise(LARGEST_STORED), np.ones(LARGEST_STORED, np.uint8), seed)
    cells = [*map(timed, progress(numbers))]
    return settle(cells, slowest(cells, RETIMED), timed, "against_numpy")


def _cell(draw: Draw, read: np.ndarray, written: np.ndarray, seed: int, number: int) -> Cell:
    way = WAYS[number % len(WAYS)]
    crop = draw(read if way == "from" else written, seed, number)
    dense = np.ndarray(crop.shape, crop.dtype, written if way == "from" else read)
    source, target = (crop, dense) if way == "from" else (dense, crop)
    ours = partial(kernels.copy, source, out=target, parallel=False)
    target[...] = np.zeros((), crop.dtype)  # an earlier pass has left the right answer
    warm_up(ours, crop.nbytes)
    assert target.tobytes() == source.tobytes(), f"unweave is wrong on case {number} of seed {seed}"
    seconds = race({"unweave": ours, "NumPy": partial(np.copyto, target, source)}, rounds=2, rewarm=True)
    layout = f"{crop.itemsize} B, {crop.shape} by {crop.strides}"
    return Cell(number, way, layout, seconds["unweave"] / seconds["NumPy"])


def show(cells: list[Cell], count: int, title: str = "crops") -> str:
    header = ["case", "way", "element, and shape by strides in bytes", "time / NumPy's"]
    return "\n\n".join([table(header, slowest(cells, count)), summary(cells, title)])


def summary(cells: list[Cell], title: str = "crops") -> str:
    rows = []
    for way in WAYS:
        if ratios := [cell.against_numpy for cell in cells if cell.way == way]:
            rows.append([f"{way} ({len(ratios)})", statistics.median(ratios), max(ratios)])
    return table([title, "time / NumPy's, median", "worst"], rows)
