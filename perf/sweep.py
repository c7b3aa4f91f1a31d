"""Look for slow shapes: unpack and pack with `out=` on one thread, by piece count, element size and tensor size."""

import itertools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perf.cases import noise, spot_check
from perf.timing import progress, race, table, warm_up
from unweave import kernels

PIECES = [2, 3, 4, 6, 8, 13, 20, 25, 32, 64, 385, 1024, 4096]
WIDTHS = [1, 2, 3, 4, 8]
SIZES = [100_000, 2_000_000, 25_000_000]


class Cell(NamedTuple):
    op: str
    width: int
    pieces: int
    size: int
    cost: float


def measure(pieces: Sequence[int] = PIECES, widths: Sequence[int] = WIDTHS, sizes: Sequence[int] = SIZES) -> list[Cell]:
    room = max(*sizes, max(pieces) * max(widths))
    source, target = noise(room), np.ones(room, np.uint8)
    cells = itertools.product(("unpack", "pack"), widths, pieces, sizes)
    return [Cell(*cell, _cost(*cell, source, target)) for cell in progress(cells)]


def _cost(op: str, width: int, count: int, size: int, source: np.ndarray, target: np.ndarray) -> float:
    """The limit is a plain copy, and a Python object for each piece: `unpack` returns them and `pack` is given them."""
    rows = max(1, size // (count * width))
    source, target = source[: rows * count * width], target[: rows * count * width]
    x = source.view(f"V{width}").reshape((rows, count) if op == "unpack" else (count, rows))
    out = target.view(x.dtype).reshape(x.shape[::-1])
    planes = out if op == "unpack" else x

    def ours() -> object:
        if op == "unpack":
            return kernels.unpack(x, 1, out=out, parallel=False)
        return kernels.pack(tuple(planes), 1, out=out, parallel=False)

    def limit() -> object:
        np.copyto(target, source)
        return tuple(planes)

    warm_up(ours, x.nbytes)
    spot_check(f"{op} of {count} pieces of {width} bytes", x.T, out)
    seconds = race({"unweave": ours, "limit": limit}, rounds=3 if size < 100_000_000 else 2)
    return seconds["unweave"] / seconds["limit"]


def size_name(size: int) -> str:
    return f"{size / 1e6:g} MB" if size >= 1e6 else f"{size / 1e3:g} kB"


def show(cells: list[Cell]) -> str:
    costs = {cell[:-1]: cell.cost for cell in cells}
    ops, widths, pieces, sizes = (list(dict.fromkeys(values)) for values in zip(*costs))
    rows = [
        [f"{size_name(size)}, {op}, {width} B", *(costs[op, width, count, size] for count in pieces)]
        for size, op, width in itertools.product(sizes, ops, widths)
    ]
    return f"{table(['cost, by pieces', *map(str, pieces)], rows)}\n\n{summary(cells)}"


def summary(cells: list[Cell]) -> str:
    rows = []
    for size in dict.fromkeys(cell.size for cell in cells):
        group = [cell for cell in cells if cell.size == size]
        worst = max(group, key=lambda cell: cell.cost)
        where = f"{worst.op}, {worst.pieces} x {worst.width} B"
        rows.append([size_name(size), statistics.median(cell.cost for cell in group), worst.cost, where])
    return table(["size", "median cost", "worst", "worst cell"], rows)
