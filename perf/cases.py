"""Benchmark cases and their data."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


@dataclass
class Case:
    """`shape` is that of the whole tensor: the result, for pack and concat. `flip` reverses an axis as a view."""

    name: str
    op: str
    shape: list[int]
    dtype: str
    axis: int = -1
    axes: list[int] | None = None
    sizes: list[int] | None = None
    flip: int | None = None

    @cached_property
    def stored(self) -> np.ndarray:
        """The whole as it lies in memory."""
        values = np.random.default_rng(0).integers(0, 256, self.shape, np.uint8)
        return values.astype(self.dtype)

    @property
    def x(self) -> np.ndarray:
        return self.stored if self.flip is None else np.flip(self.stored, self.flip)

    @property
    def cuts(self) -> list[int]:
        return np.cumsum(self.sizes or [])[:-1].tolist()

    @cached_property
    def pieces(self) -> list[np.ndarray]:
        views = np.split(self.x, self.cuts, self.axis) if self.sizes else np.unstack(self.x, axis=self.axis)
        return [np.array(view, order="C") for view in views]

    @cached_property
    def expected(self) -> Any:
        if self.op in ("unpack", "split"):
            return self.pieces
        if self.op == "normalize":
            return ((self.x.astype(np.float32) - np.float32(MEAN)) / np.float32(STD)).transpose(0, 3, 1, 2)
        return self.x.transpose(self.axes) if self.op == "transpose" else self.x

    @cached_property
    def out(self) -> Any:
        """Targets as a user would make them, with their pages touched. Every contender gets these."""
        if self.op == "split":
            return [np.ones_like(piece) for piece in self.pieces]
        if self.op == "unpack":
            return np.ones((len(self.pieces), *self.pieces[0].shape), self.dtype)
        return np.ones(self.expected.shape, self.expected.dtype)


def load(name: str = "workloads") -> list[dict[str, Any]]:
    return json.loads((Path(__file__).parent / f"{name}.json").read_text())
