"""Look for slow shapes: unpack and pack with `out=` on one thread, by piece count, element size and tensor size."""

import functools
import itertools
import statistics
from typing import Any

import numpy as np

from perf.timing import once, race, table
from unweave import kernels, shapes

PIECES = [*range(2, 34), 47, 64, 101, 128, 256, 385, 512, 1024, 1531, 2048, 4096]
DTYPES = {1: "u1", 2: "u2", 3: "V3", 4: "u4", 8: "u8", 12: "V12", 16: "c16"}
SIZES = [100_000, 1_000_000, 6_000_000, 25_000_000, 256_000_000]
Cell = dict[str, Any]


def run(pieces: list[int], widths: list[int], sizes: list[int]) -> list[Cell]:
    room = max(*sizes, max(pieces) * max(widths))
    source, target = np.random.default_rng(0).integers(0, 120, room, np.uint8), np.ones(room, np.uint8)
    cells = itertools.product(("unpack", "pack"), widths, pieces, sizes)
    return [_cell(*cell, source, target) for cell in cells]


def _cell(op: str, width: int, count: int, size: int, source: np.ndarray, target: np.ndarray) -> Cell:
    rows = max(1, size // (count * width))
    source, target = source[: rows * count * width], target[: rows * count * width]
    x = source.view(DTYPES[width]).reshape((rows, count) if op == "unpack" else (count, rows))
    out = target.view(x.dtype).reshape(x.shape[::-1])
    if op == "unpack":
        ours = functools.partial(kernels.unpack, x, 1, out=out, parallel=False)
        numpy = lambda: (np.copyto(out, x.T), tuple(out))  # noqa: E731
    else:
        ours = functools.partial(kernels.pack, list(x), 1, out=out, parallel=False)
        numpy = functools.partial(np.stack, list(x), 1, out=out)
    ours()
    sample = (slice(None, None, 1 + out.shape[0] // 200), slice(None, None, 1 + out.shape[1] // 200))
    assert shapes.compare(x.T[sample], out[sample]).ok, f"{op} is wrong for {count} pieces of {width} bytes"
    calls = {"unweave": ours, "copy": lambda: np.copyto(target, source)}
    if size <= 1_000_000:
        seconds = race(calls | {"numpy": numpy}, rounds=5)
    else:  # NumPy takes up to seconds here: time it once, and from 32 MB up on a part that still outgrows the cache
        part = min(1, 32e6 / size)
        kept = int(rows * part)
        if part < 1 and op == "unpack":
            numpy = functools.partial(np.copyto, out[:, :kept], x[:kept].T)
        elif part < 1:
            numpy = functools.partial(np.stack, list(x[:, :kept]), 1, out=out[:kept])
        seconds = race(calls, rounds=3) | {"numpy": once(numpy) / part}
    ratios = {"cost": seconds["unweave"] / seconds["copy"], "lead": seconds["numpy"] / seconds["unweave"]}
    return {"op": op, "width": width, "pieces": count, "size": size, **ratios}


def size_name(size: int) -> str:
    return f"{size / 1e6:g} MB" if size >= 1e6 else f"{size / 1e3:g} kB"


def show(cells: list[Cell]) -> str:
    sizes = sorted({cell["size"] for cell in cells})
    groups = {size_name(size): [cell for cell in cells if cell["size"] == size] for size in sizes} | {"all": cells}
    rows = []
    for name, group in groups.items():
        costs, worst = [cell["cost"] for cell in group], max(group, key=lambda cell: cell["cost"])
        where = f"{worst['op']}, {worst['pieces']} x {worst['width']} B"
        counts = len(group), sum(cost > 3 for cost in costs), sum(cell["lead"] < 1 for cell in group)
        leads = [cell["lead"] for cell in group]
        rows.append([name, statistics.median(costs), worst["cost"], where, *counts, min(leads)])
    header = ["size", "median cost", "worst", "worst cell", "cells", "over 3", "slower than NumPy", "lowest lead"]
    return table(header, rows)
