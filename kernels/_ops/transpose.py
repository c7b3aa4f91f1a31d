"""Copy and transpose: one array in, the same elements out, contiguous and in any order."""

from typing import Any, Unpack, overload

from unweave.shapes._inside import opaque, permutation

from .._call.converting import Converting
from .._call.function import Function
from .._call.request import Request
from .._engine.runtime.survey import Group
from .hints import Array, Converts, Dtype, Input, Integers, Out, Same, Values
from .perform import perform


@overload
def copy(x: Same, *, out: None = None, **options: Unpack[Converts]) -> Same: ...
@overload
def copy(x: Input, *, out: None = None, **options: Unpack[Converts]) -> Array: ...
@overload
def copy(x: Input, *, out: Out, **options: Unpack[Converts]) -> Out: ...
@opaque
def copy(
    x: Input,
    *,
    out: object = None,
    dtype: Dtype = None,
    scale: Values = None,
    offset: Values = None,
    mean: Values = None,
    std: Values = None,
    parallel: bool | None = None,
) -> Any:
    """A contiguous copy of any view: flipped, rotated, cropped, strided, broadcast or a sliding window.

    It computes `(x * scale + offset - mean) / std` in the same pass. Each value broadcasts against the result, with at
    most one axis longer than 1. Integer results are rounded and clipped.

    >>> bgra = np.array([[10, 20, 30, 255], [40, 50, 60, 255]], np.uint8)
    >>> copy(bgra[..., 2::-1]).tolist()
    [[30, 20, 10], [60, 50, 40]]
    >>> copy([0.9999, 1.2, -0.1], dtype="uint8", scale=255).tolist()
    [255, 255, 0]
    """
    return perform(COPY, (x,), out, (parallel, dtype, scale, offset, mean, std))


@overload
def transpose(x: Same, axes: Integers | None = None, *, out: None = None, **options: Unpack[Converts]) -> Same: ...
@overload
def transpose(x: Input, axes: Integers | None = None, *, out: None = None, **options: Unpack[Converts]) -> Array: ...
@overload
def transpose(x: Input, axes: Integers | None = None, *, out: Out, **options: Unpack[Converts]) -> Out: ...
@opaque
def transpose(
    x: Input,
    axes: Integers | None = None,
    *,
    out: object = None,
    dtype: Dtype = None,
    scale: Values = None,
    offset: Values = None,
    mean: Values = None,
    std: Values = None,
    parallel: bool | None = None,
) -> Any:
    """A contiguous copy of `x` with its axes in the order `axes`, or reversed. It converts as `copy` does.

    >>> transpose(np.array([[1, 2, 3], [4, 5, 6]])).tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    return perform(TRANSPOSE, (x,), out, (parallel, dtype, scale, offset, mean, std, axes))


def _describe(sources: Group, converting: Converting, order: object) -> Request:
    (x,) = sources.arrays
    axes = permutation(order, len(x.shape))
    shape = tuple(x.shape[axis] for axis in axes)
    conversion, axis = converting.broadcast(x.dtype, shape)
    return Request(shape, conversion.dtype if conversion else x.dtype, axes, axis=axis, conversion=conversion)


def _describe_copy(sources: Group, converting: Converting) -> Request:
    return _describe(sources, converting, range(len(sources.arrays[0].shape)))


COPY, TRANSPOSE = Function(_describe_copy, fixed=0), Function(_describe, fixed=1)
