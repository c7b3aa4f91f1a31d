"""Check the arguments that several functions share."""

import math
import reprlib
from typing import Any

import numpy as np

from unweave.shapes._inside import Dims, as_values, axis_index, integer, integers, is_lazy

from .._engine.plan import tuning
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
    if hasattr(values, "__len__") and getattr(values, "ndim", None) != 0:
        check_piece_count(len(values))
    if hasattr(values, "ndim") or is_lazy(values):
        values = as_values(values, name).tolist()
    if isinstance(values, list | tuple) and bool in set(map(type, values)):
        raise TypeError(f"{name} is {reprlib.repr(values)}; expected integers, not booleans")
    return integers(values, name)


def picks(indices: object, name: str, shape: Dims, axis: int) -> np.ndarray:
    """`indices` on an axis, counted from the front."""
    chosen, length = piece_integers(indices, name), shape[axis]
    for index in (min(chosen), max(chosen)) if chosen else ():
        if not -length <= index < length:
            raise IndexError(f"{name} has {index}; expected {-length} to {length - 1} on axis {axis} of {shape}")
    return np.array(chosen, np.intp) % max(1, length)


def picked(request: Request, x: np.ndarray, indices: Any = None) -> np.ndarray | None:
    """For a one-liner: a view of `x` permuted, or a copy of its picks. None if that would be large."""
    whole = x.transpose(request.axes)
    if indices is None:
        return whole
    if type(indices) is not np.ndarray or indices.dtype.kind != "i" or indices.ndim != 1:
        indices = np.array(piece_integers(indices, "indices"), np.intp)
    if len(indices) * x.size * request.dtype.itemsize >= tuning.current.shortcut_below * whole.shape[request.axis]:
        return None
    if whole.flags.c_contiguous and whole.flags.aligned:  # `take` is quicker, but would copy all of any other array
        return whole.take(indices, request.axis)
    return whole[(slice(None),) * request.axis + (indices,)]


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
