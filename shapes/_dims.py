"""Functions of shapes. The first six follow the design of Tencent TNN's DimsVectorUtils."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, SupportsIndex

from . import _checks
from ._checks import Dims

Shape = Iterable[SupportsIndex]


class UnpackSizes(NamedTuple):
    """The tensor seen as three axes: before, along and after the unpacked one. Sizes count elements."""

    outer_size: int
    num_split: int
    copy_size: int


def count(dims: Shape, start: int = 0, end: int | None = None) -> int:
    """The product of `dims[start:end]`, which is 1 for an empty range. An `end` of -1 also means "to the end".

    >>> count((2, 3, 4), 1)
    12
    """
    return math.prod(_checks.dims(dims, "dims")[_range(start, end)])


def maximum(a: Shape, b: Shape, start: int = 0, end: int | None = None) -> Dims:
    """The longer shape (`a` on a tie), with the larger dimension wherever both have one in the range.

    >>> maximum((1, 5), (4, 2, 3))
    (4, 5, 3)
    """
    return _combine(max, a, b, _range(start, end))


def minimum(a: Shape, b: Shape, start: int = 0, end: int | None = None) -> Dims:
    """The longer shape (`a` on a tie), with the smaller dimension wherever both have one in the range.

    >>> minimum((1, 5), (4, 2, 3))
    (1, 2, 3)
    """
    return _combine(min, a, b, _range(start, end))


def equal(a: Shape, b: Shape, start: int = 0, end: int | None = None) -> bool:
    """Whether the shapes have one rank and agree in the range.

    >>> equal((1, 3, 8), (4, 3, 8), start=1)
    True
    """
    first, second, part = _checks.dims(a, "a"), _checks.dims(b, "b"), _range(start, end)
    return len(first) == len(second) and first[part] == second[part]


def nchw_to_nhwc(dims: Shape) -> Dims:
    """The shape with its channels last.

    >>> nchw_to_nhwc((8, 3, 480, 640))
    (8, 480, 640, 3)
    """
    batch, channels, height, width = _rank_four(dims)
    return batch, height, width, channels


def nhwc_to_nchw(dims: Shape) -> Dims:
    """The shape with its channels second.

    >>> nhwc_to_nchw((8, 480, 640, 3))
    (8, 3, 480, 640)
    """
    batch, height, width, channels = _rank_four(dims)
    return batch, channels, height, width


def unpack_sizes(shape: Shape, axis: int) -> UnpackSizes:
    """The three sizes of Unpack's loops.

    >>> unpack_sizes((8, 512, 3, 64), 2)
    UnpackSizes(outer_size=4096, num_split=3, copy_size=64)
    """
    dims = _checks.dims(shape, "shape")
    axis = _checks.axis_index(axis, len(dims))
    return UnpackSizes(math.prod(dims[:axis]), dims[axis], math.prod(dims[axis + 1 :]))


def unpack_shape(shape: Shape, axis: int) -> Dims:
    """The shape of each piece.

    >>> unpack_shape((1080, 1920, 3), -1)
    (1080, 1920)
    """
    dims = _checks.dims(shape, "shape")
    axis = _checks.axis_index(axis, len(dims))
    return dims[:axis] + dims[axis + 1 :]


def _range(start: int, end: int | None) -> slice:
    start, end = _checks.integer(start, "start"), -1 if end is None else _checks.integer(end, "end")
    if start < 0:
        raise ValueError(f"start is {start}; expected 0 or more")
    if end < -1:
        raise ValueError(f"end is {end}; expected 0 or more, or -1 or None for the end")
    return slice(start, None if end == -1 else end)


def _combine(choose: Callable[[int, int], int], a: Shape, b: Shape, part: slice) -> Dims:
    first, second = _checks.dims(a, "a"), _checks.dims(b, "b")
    result = list(first if len(first) >= len(second) else second)
    for index in range(min(len(first), len(second)))[part]:
        result[index] = choose(first[index], second[index])
    return tuple(result)


def _rank_four(dims: Shape) -> Dims:
    shape = _checks.dims(dims, "dims")
    if len(shape) != 4:
        raise ValueError(f"dims is {shape}; expected rank 4")
    return shape
