"""Argument checks whose errors name the argument, what it was and what was expected."""

import operator
import reprlib
import sys
from typing import Any

import numpy as np

Dims = tuple[int, ...]


def integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {reprlib.repr(value)}; expected an integer") from None


def integers(values: Any, name: str) -> Dims:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise TypeError(f"{name} is {reprlib.repr(values)}; expected a sequence of integers") from None


def dims(values: Any, name: str) -> Dims:
    shape = integers(values, name)
    if min(shape, default=0) < 0:
        raise ValueError(f"{name} is {shape}; expected no negative dimension")
    return shape


def axis_index(axis: Any, rank: int, name: str = "axis") -> int:
    """`axis` counted from the front."""
    index = axis if type(axis) is int else integer(axis, name)
    if not rank:
        raise ValueError(f"{name} is {index}, but the tensor has rank 0; expected rank 1 or more")
    if not -rank <= index < rank:
        raise np.exceptions.AxisError(index, rank, f"{name} must be from {-rank} to {rank - 1}")
    return index % rank


def permutation(axes: Any, rank: int) -> Dims:
    """`axes` as `np.transpose` reads it."""
    if axes is None:
        return tuple(range(rank))[::-1]
    given = integers(axes, "axes")
    if len(given) == rank:
        order = tuple(axis_index(axis, rank, "axes") for axis in given)
        if len(set(order)) == rank:
            return order
    raise ValueError(f"axes is {given}; expected each of the {rank} axes once")


def is_a(value: Any, module: str, name: str) -> bool:
    """`isinstance` for an optional package, which cannot have made `value` unless it is imported already."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
