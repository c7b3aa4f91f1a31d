"""Check the arguments that several functions share."""

import math
import operator
import reprlib
import struct
from typing import Any

import numpy as np

from unweave.shapes._inside import Dims, as_values, axis_index, integer, integers, is_lazy

from .converting import Converting
from .request import Cut, Request

MOST_PIECES = 10_000_000  # each costs a Python object of over 100 bytes


def check_parallel(parallel: object) -> None:
    if parallel is not None and not isinstance(parallel, (bool, np.bool_)):
        raise TypeError(f"parallel is {parallel!r}; expected None, True or False")


def check_piece_count(count: int) -> None:
    if count > MOST_PIECES:
        raise ValueError(
            f"that would make {count:,} pieces; expected at most {MOST_PIECES:,}. "
            "Use transpose to bring the axis to the front of one array instead"
        )


def known_length(shape: Dims, axis: int) -> int:
    if math.isnan(shape[axis]):
        raise ValueError(f"x has an unknown length on axis {axis}; call x.compute_chunk_sizes() first")
    return shape[axis]


def piece_integers(values: Any, name: str) -> Dims:
    """One integer per piece. Booleans are refused, since they look like a mask."""
    is_list = type(values) is list  # probing one would add a twentieth to a split of 1 MB
    if is_list or (hasattr(values, "__len__") and getattr(values, "ndim", None) != 0):
        check_piece_count(len(values))
    if not is_list and (hasattr(values, "ndim") or is_lazy(values)):
        values = as_values(values, name).tolist()
    if isinstance(values, (list, tuple)):
        if operator.countOf(map(type, values), int) == len(values):
            return tuple(values)
        if bool in map(type, values):
            raise TypeError(f"{name} is {reprlib.repr(values)}; expected integers, not booleans")
    return integers(values, name)


def picks(indices: object, name: str, shape: Dims, axis: int) -> np.ndarray:
    """`indices` on an axis, counted from the front."""
    return from_the_front(index_array(indices, name, shape, axis), name, shape, axis)


def from_the_front(indices: np.ndarray, name: str, shape: Dims, axis: int) -> np.ndarray:
    length, unsigned = shape[axis], indices.view(np.uintp)  # in which negative ones are huge
    if not len(indices) or unsigned.item(unsigned.argmax()) < length:  # `max` takes five times as long to start
        return indices
    for index in int(indices.min()), int(indices.max()):
        if not -length <= index < length:
            raise _out_of_range(index, name, shape, axis)
    return indices % length


def index_array(indices: object, name: str, shape: Dims, axis: int) -> np.ndarray:
    """As words, which may still be out of range. It is a copy, and so stays as it is checked."""
    if type(indices) is np.ndarray and indices.ndim == 1 and indices.dtype.kind == "i":
        check_piece_count(len(indices))
        return indices.astype(np.intp)
    chosen = piece_integers(indices, name)
    try:
        return np.frombuffer(struct.pack(f"{len(chosen)}n", *chosen), np.intp)  # a quarter of the time of `np.array`
    except struct.error:
        raise _out_of_range(max(chosen, key=abs), name, shape, axis) from None


def _out_of_range(index: int, name: str, shape: Dims, axis: int) -> IndexError:
    return IndexError(f"{name} has {index}; expected {-shape[axis]} to {shape[axis] - 1} on axis {axis} of {shape}")


def describe_unpack(
    shape: Dims, dtype: np.dtype, axis: object, num: object, indices: object, converting: Converting
) -> Request:
    first = axis_index(axis, len(shape))
    length = known_length(shape, first)
    if num is not None and integer(num, "num") != length:
        raise ValueError(f"num is {num}; expected {length}, the length of axis {first} of the shape {shape}")
    chosen = None if indices is None else picks(indices, "indices", shape, first)
    count = length if chosen is None else len(chosen)
    check_piece_count(count)
    conversion = converting.per_piece(dtype, count)
    return Request(
        shape=(count, *shape[:first], *shape[first + 1 :]),
        dtype=conversion.dtype if conversion else dtype,
        axes=axis_first(len(shape), first),
        cut=Cut.UNSTACK,
        picks=chosen,
        conversion=conversion,
    )


def axis_first(rank: int, axis: int) -> Dims:
    return axis, *range(axis), *range(axis + 1, rank)
