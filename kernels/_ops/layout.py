"""The image layouts: channels last, or before the rows."""

from collections.abc import Sequence
from typing import Any, Unpack, overload

import numpy as np

from unweave import shapes
from unweave.shapes._inside import Dims, as_sources, dtype_name, opaque, sliced

from .._call import arguments
from .._call.converting import Converting
from .._call.function import Function
from .._call.request import Join, Request
from .._call.selections import picked
from .._engine.runtime.survey import Group
from .hints import Array, Dtype, Input, Integers, Out, PicksChannels, Same, Values
from .join import check_shapes, promoted
from .perform import perform, through_the_door

# By rank: a batch, or one image. The shape functions say where each axis goes.
TO_NCHW = {4: shapes.nhwc_to_nchw(range(4)), 3: (2, 0, 1)}
TO_NHWC = {4: shapes.nchw_to_nhwc(range(4)), 3: (1, 2, 0)}


@overload
def nhwc_to_nchw(x: Same | Sequence[Same], *, out: None = None, **options: Unpack[PicksChannels]) -> Same: ...
@overload
def nhwc_to_nchw(x: Input, *, out: None = None, **options: Unpack[PicksChannels]) -> Array: ...
@overload
def nhwc_to_nchw(x: Input, *, out: Out, **options: Unpack[PicksChannels]) -> Out: ...
@opaque
def nhwc_to_nchw(
    x: Any,
    *,
    channels: Integers | None = None,
    out: object = None,
    dtype: Dtype = None,
    scale: Values = None,
    offset: Values = None,
    mean: Values = None,
    std: Values = None,
    parallel: bool | None = None,
) -> Any:
    """A contiguous copy of a batch, a list of equal frames or one image, with the channels before the rows.

    `channels` picks and orders the source's: [2, 1, 0] makes RGB of BGR or BGRA, and [0, 0, 0] of gray. It computes
    `(x * scale + offset - mean) / std` in the same pass, with scalars or one value per channel of the result.

    >>> frames = [np.full((4, 6, 3), 51, np.uint8), np.full((4, 6, 3), 255, np.uint8)]
    >>> batch = nhwc_to_nchw(frames, dtype="float32", std=255)
    >>> batch.shape, batch[:, 0, 0, 0]
    ((2, 3, 4, 6), array([0.2, 1. ], dtype=float32))
    """
    given = parallel, dtype, scale, offset, mean, std, channels
    rank = None if type(x) is np.ndarray else _item_rank(x)
    if rank is None:
        return perform(NCHW, (x,), out, given)
    if rank == 2:  # gray frames
        return through_the_door(NCHW_OF_LIST, tuple(x), out, given, view=_with_a_channel)
    return perform(NCHW_OF_LIST, tuple(x), out, given)


@overload
def nchw_to_nhwc(x: Same | Sequence[Same], *, out: None = None, **options: Unpack[PicksChannels]) -> Same: ...
@overload
def nchw_to_nhwc(x: Input, *, out: None = None, **options: Unpack[PicksChannels]) -> Array: ...
@overload
def nchw_to_nhwc(x: Input, *, out: Out, **options: Unpack[PicksChannels]) -> Out: ...
@opaque
def nchw_to_nhwc(
    x: Any,
    *,
    channels: Integers | None = None,
    out: object = None,
    dtype: Dtype = None,
    scale: Values = None,
    offset: Values = None,
    mean: Values = None,
    std: Values = None,
    parallel: bool | None = None,
) -> Any:
    """A contiguous copy of a batch, a list of equal images or one image, with the channels last.

    It picks `channels` and converts as `nhwc_to_nchw` does. Integer results are rounded and clipped.

    >>> images = nchw_to_nhwc(np.full((8, 3, 32, 64), 0.5), dtype="uint8", scale=255)
    >>> images.shape, images.max()
    ((8, 32, 64, 3), np.uint8(128))
    """
    given = parallel, dtype, scale, offset, mean, std, channels
    if type(x) is np.ndarray or _item_rank(x) is None:
        return perform(NHWC, (x,), out, given)
    return perform(NHWC_OF_LIST, tuple(x), out, given)


def _item_rank(x: object) -> int | None:
    """That of the frames or planes, if `x` is a list of them and not one image spelled as nested lists."""
    if not isinstance(x, list | tuple) or not x:
        return None
    rank = len(as_sources((x[0],), "x[0]")[0].shape)
    return rank if rank == 3 or (rank == 2 and not isinstance(x[0], list | tuple)) else None


def _with_a_channel(frame: Any) -> Any:
    return sliced(frame, (..., None)) if isinstance(frame, shapes.Reader) else frame[..., None]


def _function(orders: dict[int, Dims], channel_axis: int, join: Join) -> Function:
    """`channel_axis` is that of the result, counted from its end."""

    def describe(sources: Group, converting: Converting, channels: object) -> Request:
        stored, dtype = sources.arrays[0].shape, promoted(sources, "x")
        if join is Join.STACK:
            check_shapes(sources, "x")
            if orders is TO_NCHW:
                _check_dtypes(sources)
            stored = (len(sources.arrays), *stored)
        if len(stored) not in orders:
            raise ValueError(f"x has shape {stored}; expected rank 4, or rank 3 for one image")
        axes, axis = orders[len(stored)], len(stored) + channel_axis
        shape = [stored[dim] for dim in axes]
        shape[axis] = arguments.known_length(stored, axes[axis])
        picks = None if channels is None else arguments.picks(channels, "channels", stored, axes[axis])
        if picks is not None:
            shape[axis] = len(picks)
        conversion = converting.per_piece(dtype, shape[axis], mixed=not sources.one_dtype)
        dtype = conversion.dtype if conversion else dtype
        return Request(tuple(shape), dtype, axes, join, axis=axis, picks=picks, conversion=conversion)

    if join is Join.STACK:
        return Function(describe, "x[{}]", fixed=0)
    return Function(describe, fixed=0, select=picked)


def _check_dtypes(frames: Group) -> None:
    """Frames from 0 to 255 and from 0 to 1 would not be told apart in one batch."""
    first = frames.arrays[0].dtype
    for index, frame in enumerate(() if frames.one_dtype else frames.arrays):
        if frame.dtype != first:
            raise TypeError(f"x[{index}] has dtype {dtype_name(frame.dtype)}; expected {dtype_name(first)}, as in x[0]")


NCHW, NCHW_OF_LIST = (_function(TO_NCHW, -3, join) for join in (Join.ONE, Join.STACK))
NHWC, NHWC_OF_LIST = (_function(TO_NHWC, -1, join) for join in (Join.ONE, Join.STACK))
