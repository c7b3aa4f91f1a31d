"""Benchmark cases and their data."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unweave import shapes

MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
MEAN_BY_PLANE, STD_BY_PLANE = np.float32([MEAN, STD])[..., None, None]
UNLISTED = "other shapes"

Description = dict[str, Any]  # the fields of a Case, as a file holds them


@dataclass
class Case:
    """`shape` is that of the whole tensor: the result, for pack and concat.

    `keep` takes the first so many indices of the last axis and `flip` then reverses an axis, both as views.
    `normalize` is `nhwc_to_nchw` to float32, `denormalize` is `nchw_to_nhwc` from float32 to `dtype`, and `fields` is
    `unpack_fields`.
    """

    name: str
    op: str
    shape: list[int]
    dtype: str
    axis: int = -1
    axes: list[int] | None = None
    sizes: list[int] | None = None
    keep: int | None = None
    flip: int | None = None
    group: str = "chosen"

    @cached_property
    def stored(self) -> np.ndarray:
        """The whole as it lies in memory."""
        if self.op == "denormalize":  # a model's output overshoots, so clipping is part of the job
            return np.random.default_rng(0).standard_normal(self.shape, np.float32)
        if self.op == "fields":
            return noise(math.prod(self.shape) * np.dtype(self.dtype).itemsize).view(self.dtype).reshape(self.shape)
        return noise(math.prod(self.shape), self.dtype).reshape(self.shape)

    @property
    def x(self) -> np.ndarray:
        kept = self.stored[..., : self.keep]
        return kept if self.flip is None else np.flip(kept, self.flip)

    @property
    def cuts(self) -> list[int]:
        return np.cumsum(self.sizes or [])[:-1].tolist()

    @cached_property
    def pieces(self) -> list[np.ndarray]:
        if self.op == "fields":
            views = [self.x[name] for name in self.x.dtype.names]
        else:
            views = np.split(self.x, self.cuts, self.axis) if self.sizes else list(np.moveaxis(self.x, self.axis, 0))
        return [np.array(view, order="C") for view in views]

    @property
    def has_many_results(self) -> bool:
        return self.op in ("unpack", "split", "fields")

    @cached_property
    def expected(self) -> list[np.ndarray]:
        if self.has_many_results:
            return self.pieces
        if self.op == "normalize":
            return [(self.x.transpose(0, 3, 1, 2).copy() - MEAN_BY_PLANE) / STD_BY_PLANE]
        if self.op == "denormalize":
            limits = np.iinfo(self.dtype)
            values = np.rint(self.x * STD_BY_PLANE + MEAN_BY_PLANE).clip(limits.min, limits.max)
            return [values.astype(self.dtype).transpose(0, 2, 3, 1)]
        return [self.x.transpose(self.axes) if self.op == "transpose" else self.x]

    @cached_property
    def out(self) -> Any:
        """Targets as a user would make them, with their pages touched. Every contender gets these."""
        targets = self.expected
        if self.op in ("split", "fields"):
            return [np.ones_like(target) for target in targets]
        stacked = (len(targets),) if self.op == "unpack" else ()
        return np.ones(stacked + targets[0].shape, targets[0].dtype)

    def as_split(self) -> "Case":
        """Records, for a library that has none: rows of the widest integers that fit, in the same memory."""
        widths = [piece.itemsize for piece in self.pieces]
        unit = math.gcd(8, *widths)
        rows, sizes = self.stored.size, [width // unit for width in widths]
        split = Case(self.name, "split", [rows, sum(sizes)], "u1" if unit == 1 else f"i{unit}", sizes=sizes)
        split.stored = self.stored.view(split.dtype).reshape(rows, -1)
        split.out = [target.view(split.dtype).reshape(rows, -1) for target in self.out]
        return split


def noise(count: int, dtype: str = "u1") -> np.ndarray:
    """Values from 0 to 255, quickly. They repeat after a prime number of them, which no stride is likely to match."""
    return np.resize(np.random.default_rng(0).integers(0, 256, min(count, 1_000_003), np.uint8).astype(dtype), count)


def spot_check(name: str, expected: np.ndarray, obtained: np.ndarray) -> None:
    """For tensors that NumPy would take far longer to move than the benchmark takes."""
    places = np.unravel_index(np.random.default_rng(0).integers(0, expected.size, 20_000), expected.shape)
    comparison = shapes.compare(expected[places], obtained[places])
    assert comparison.ok, f"unweave is wrong on {name}: {comparison}"


def load(path: Path) -> list[Description]:
    return json.loads(path.read_text())


def listed() -> list[Description]:
    """Our own cases, each in the group that it is averaged with."""
    folder, cases = Path(__file__).parent, []
    for case in load(folder / "workloads.json"):
        cases.append(case | {"group": "unpack" if case["op"] == "unpack" else "pack, split and layouts"})
    for case in load(folder / "more_workloads.json"):
        moves_bytes = case["op"] in ("copy", "transpose")
        cases.append(case | {"group": "views and short axes" if moves_bytes else "images out and records"})
    return cases + [case | {"group": UNLISTED} for case in load(folder / "unlisted.json")]
