"""Pack and concat: the mirrors of unpack and split."""

import math
from collections.abc import Iterable
from typing import Any, SupportsIndex, Unpack, overload

import numpy as np

from unweave.shapes._inside import Dims, as_numbers, as_sequence, axis_index, dtype_name, opaque

from .._call.conversion import same_type
from .._call.converting import Converting
from .._call.function import Function
from .._call.request import Join, Request
from .._engine.runtime.survey import Group
from .hints import Array, Casts, Converts, Dtype, Input, Out, Same, Values
from .perform import perform


@overload
def pack(
    arrays: Iterable[Same] | Same, axis: SupportsIndex = 0, *, out: None = None, **options: Unpack[Converts]
) -> Same: ...
@overload
def pack(
    arrays: Iterable[Input] | Input, axis: SupportsIndex = 0, *, out: None = None, **options: Unpack[Converts]
) -> Array: ...
@overload
def pack(arrays: Iterable[Input] | Input, axis: SupportsIndex = 0, *, out: Out, **options: Unpack[Converts]) -> Out: ...
@opaque
def pack(
    arrays: Iterable[Input] | Input,
    axis: SupportsIndex = 0,
    *,
    out: object = None,
    dtype: Dtype = None,
    scale: Values = None,
    offset: Values = None,
    mean: Values = None,
    std: Values = None,
    parallel: bool | None = None,
) -> Any:
    """Join arrays of one shape along a new `axis`, as `np.stack` does.

    It converts as `unpack` does, with scalars or one value per array.

    >>> pack([np.array([1, 2, 3]), np.array([-1, -2, -3])], axis=-1).tolist()
    [[1, -1], [2, -2], [3, -3]]
    >>> pack([[1.0, 0.25], [-1.5, 0.0]], axis=1, dtype="int16", scale=32768).tolist()
    [[32767, -32768], [8192, 0]]
    """
    return perform(PACK, _listed(arrays), out, (parallel, dtype, scale, offset, mean, std, axis))


@overload
def concat(
    arrays: Iterable[Same] | Same, axis: SupportsIndex | None = 0, *, out: None = None, **options: Unpack[Casts]
) -> Same: ...
@overload
def concat(
    arrays: Iterable[Input] | Input, axis: SupportsIndex | None = 0, *, out: None = None, **options: Unpack[Casts]
) -> Array: ...
@overload
def concat(
    arrays: Iterable[Input] | Input, axis: SupportsIndex | None = 0, *, out: Out, **options: Unpack[Casts]
) -> Out: ...
@opaque
def concat(
    arrays: Iterable[Input] | Input,
    axis: SupportsIndex | None = 0,
    *,
    out: object = None,
    dtype: Dtype = None,
    parallel: bool | None = None,
) -> Any:
    """Join arrays along an `axis` that they have, as `np.concatenate` does. None flattens them first.

    >>> concat([np.array([[0, 1, 2], [4, 5, 6]]), np.array([[3], [7]])], axis=-1).tolist()
    [[0, 1, 2, 3], [4, 5, 6, 7]]
    """
    return perform(CONCAT, _listed(arrays), out, (parallel, dtype, None, None, None, None, axis))


def _listed(arrays: object) -> tuple:
    given = tuple(arrays) if type(arrays) is list or type(arrays) is tuple else as_sequence(arrays, "arrays")
    if not given:
        raise ValueError("arrays is empty; expected at least one array")
    return given


def _describe_pack(sources: Group, converting: Converting, given_axis: object) -> Request:
    own = sources.arrays[0].shape
    axis, count = axis_index(given_axis, len(own) + 1), len(sources.arrays)
    check_shapes(sources, "arrays")
    dtype = promoted(sources, "arrays")
    conversion = converting.per_piece(dtype, count, mixed=not sources.one_dtype)
    return Request(
        shape=(*own[:axis], count, *own[axis:]),
        dtype=conversion.dtype if conversion else dtype,
        axes=(*range(1, axis + 1), 0, *range(axis + 1, len(own) + 1)),
        join=Join.STACK,
        axis=axis,
        conversion=conversion,
    )


def _describe_concat(sources: Group, converting: Converting, given_axis: object) -> Request:
    own, axis = sources.arrays[0].shape, 0
    shape: Dims
    if given_axis is None:
        join, shape = Join.FLATTEN, (sum(math.prod(source.shape) for source in sources.arrays),)
    else:
        axis = axis_index(given_axis, len(own))
        check_shapes(sources, "arrays", axis)
        join, shape = Join.CONCAT, (*own[:axis], _total_length(sources, axis), *own[axis + 1 :])
    dtype = promoted(sources, "arrays")
    conversion = converting.per_piece(dtype, len(sources.arrays), mixed=not sources.one_dtype)
    axes = tuple(range(len(shape)))
    return Request(shape, conversion.dtype if conversion else dtype, axes, join, axis=axis, conversion=conversion)


def _total_length(sources: Group, axis: int) -> int:
    """In Python's integers, which cannot wrap."""
    if sources.uniform:
        return len(sources.arrays) * sources.arrays[0].shape[axis]
    if sources.lengths is not None:
        return sum(sources.lengths[axis])
    return sum(source.shape[axis] for source in sources.arrays)


def check_shapes(sources: Group, name: str, free_axis: int | None = None) -> None:
    first: Dims = sources.arrays[0].shape
    fixed = [dim for dim in range(len(first)) if dim != free_axis]
    lengths, count = sources.lengths, len(sources.arrays)
    if sources.uniform or (lengths is not None and all(lengths[dim].count(first[dim]) == count for dim in fixed)):
        return
    for index, source in enumerate(sources.arrays):
        shape = source.shape
        if len(shape) != len(first) or any(shape[dim] != first[dim] for dim in fixed):
            but = "" if free_axis is None else f" on every axis but {free_axis}"
            known = "; call .compute_chunk_sizes() first" * any(map(math.isnan, shape + first))
            raise ValueError(f"{name}[{index}] has shape {shape}; expected {first}, as in {name}[0]{but}{known}")


def promoted(sources: Group, name: str) -> np.dtype:
    """NumPy's choice, except that a dtype which all share keeps its byte order."""
    first = sources.arrays[0].dtype
    if sources.one_dtype:
        return first
    dtypes = list(dict.fromkeys(source.dtype for source in sources.arrays))
    if all(same_type(first, dtype) for dtype in dtypes):
        return max(dtypes, key=lambda dtype: dtype.names is not None)  # a tensor's, since the result is one
    try:
        return np.concatenate([as_numbers(np.empty(0, dtype)) for dtype in dtypes]).dtype
    except TypeError:
        listed = ", ".join(map(dtype_name, dtypes))
        raise TypeError(f"{name} has dtypes {listed}; expected some with a common dtype") from None


PACK, CONCAT = (Function(describe, "arrays[{}]", fixed=1) for describe in (_describe_pack, _describe_concat))
