"""Unpack: one contiguous array for each index of an axis."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, Unpack, overload

import numpy as np

from unweave.shapes._inside import opaque

from .._call.arguments import describe_unpack
from .._call.converting import Converting
from .._call.function import Function
from .._call.request import Request
from .._call.selections import Part, Stacks, picked
from .._engine.runtime.survey import Group
from .hints import Array, Dtype, Input, Integers, Out, Same, Unpacks, Values
from .perform import perform


@overload
def unpack(x: Same, axis: SupportsIndex = 0, *, out: None = None, **options: Unpack[Unpacks]) -> tuple[Same, ...]: ...
@overload
def unpack(x: Input, axis: SupportsIndex = 0, *, out: None = None, **options: Unpack[Unpacks]) -> tuple[Array, ...]: ...
@overload
def unpack(
    x: Input, axis: SupportsIndex = 0, *, out: Sequence[Out] | Out, **options: Unpack[Unpacks]
) -> tuple[Out, ...]: ...
@opaque
def unpack(
    x: Input,
    axis: SupportsIndex = 0,
    *,
    num: SupportsIndex | None = None,
    indices: Integers | None = None,
    out: object = None,
    dtype: Dtype = None,
    scale: Values = None,
    offset: Values = None,
    mean: Values = None,
    std: Values = None,
    parallel: bool | None = None,
) -> tuple[Any, ...]:
    """Remove `axis`, and return a contiguous copy of what lay at each index on it.

    >>> left, right = unpack(np.array([[1, -1], [2, -2], [3, -3]]), axis=-1)
    >>> left, right
    (array([1, 2, 3]), array([-1, -2, -3]))

    Args:
        x: An array, anything `np.asarray` takes, a Reader, a store, a CPU torch tensor or a Dask array.
        axis: The axis to remove.
        num: If given, the length that the axis must have.
        indices: The pieces to return, in order. Negatives and repeats are allowed.
        out: An array for each piece, or one array whose first axis counts the pieces.
        dtype, scale, offset, mean, std: Compute `(x * scale + offset - mean) / std` in the same pass. Each value is a
            scalar, or has one number per returned piece. Integer results are rounded and clipped.
        parallel: None uses threads where they gain, True asks for them at any size, False never starts one.
    """
    return perform(UNPACK, (x,), out, (parallel, dtype, scale, offset, mean, std, axis, num, indices))


def describe(sources: Group, converting: Converting, axis: object, num: object, indices: object) -> Request:
    (x,) = sources.arrays
    return describe_unpack(x.shape, x.dtype, axis, num, indices, converting)


def _select(request: Request, x: np.ndarray, _: object, num: object, indices: object) -> Part | Stacks | None:
    return picked(request, x, indices) if num is None or num == x.shape[request.axes[0]] else None


UNPACK = Function(describe, cuts=True, fixed=2, select=_select)
