"""Transpose and the image layouts: one array in, the same elements in another order out."""

from collections.abc import Sequence
from typing import Any

from unweave import shapes
from unweave.shapes import _checks
from unweave.shapes._checks import Dims

from . import _allocate, _arguments, _dask, _targets, _torch, _transfer
from ._engine.conversion import Conversion
from ._engine.runtime.headers import survey
from ._inputs import Source, as_source, is_lazy, memory_of

# By rank: a batch, or one image. The shape functions say where each axis goes.
TO_NCHW = {4: shapes.nhwc_to_nchw(range(4)), 3: (2, 0, 1)}
TO_NHWC = {4: shapes.nchw_to_nhwc(range(4)), 3: (1, 2, 0)}
CHANNELS = -3


def transpose(x: Any, axes: Sequence[int] | None = None, *, out: Any = None, parallel: bool | None = None) -> Any:
    """A contiguous copy of `x` with its axes in the order `axes`, or reversed.

    >>> transpose(np.array([[1, 2, 3], [4, 5, 6]])).tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    source = _source(x)
    return _permute(x, source, _checks.permutation(axes, len(source.shape)), out, parallel)


def nchw_to_nhwc(x: Any, *, out: Any = None, parallel: bool | None = None) -> Any:
    """A contiguous copy of a batch, or of one image, with the channels last.

    >>> nchw_to_nhwc(np.zeros((8, 3, 32, 64))).shape
    (8, 32, 64, 3)
    """
    source = _source(x)
    return _permute(x, source, _order(TO_NHWC, source.shape), out, parallel)


def nhwc_to_nchw(
    x: Any, *, out: Any = None, dtype: Any = None, mean: Any = None, std: Any = None, parallel: bool | None = None
) -> Any:
    """A contiguous copy of a batch, a list of equal frames or one image, with the channels before the rows.

    `dtype`, `mean` and `std` compute `(x.astype(dtype) - mean) / std` in the same pass, with scalars or one value per
    channel. To swap the channels too, pass the view `x[..., ::-1]`.

    >>> frames = [np.full((4, 6, 3), 51, np.uint8), np.full((4, 6, 3), 255, np.uint8)]
    >>> batch = nhwc_to_nchw(frames, dtype="float32", std=255)
    >>> batch.shape, batch[:, 0, 0, 0]
    ((2, 3, 4, 6), array([0.2, 1. ], dtype=float32))
    """
    frames = _frames(x)
    sources = frames or [_source(x)]
    axes = _order(TO_NCHW, sources[0].shape)
    _dask.require_length(sources[0], len(axes) - 1)
    sources, conversion = _arguments.converting(sources, sources[0].shape[-1], dtype, mean, std)
    if not frames:
        return _permute(x, sources[0], axes, out, parallel, conversion)

    _arguments.check_parallel(parallel)
    shape, dtype = shapes.nhwc_to_nchw((len(frames), *frames[0].shape)), (conversion or sources[0]).dtype
    if out is None:
        batch = _allocate.array(shape, dtype)
        (out,) = _torch.like(x[0], (batch,))
    else:
        batch = _targets.one(out, shape, dtype, survey(tuple(map(memory_of, sources))))
    for source, image in zip(sources, batch):
        _transfer.copy(_transfer.permuted(source, axes), image, parallel, conversion)
    return out


def _permute(
    x: Any, source: Any, axes: Dims, out: Any, parallel: bool | None, conversion: Conversion | None = None
) -> Any:
    _arguments.check_parallel(parallel)
    channel_axis = len(axes) + CHANNELS
    if is_lazy(source):
        return _dask.permute(source, axes, out, parallel, conversion, channel_axis)
    source, dtype = _transfer.permuted(source, axes), (conversion or source).dtype
    if out is None:
        target = _allocate.array(source.shape, dtype)
        (out,) = _torch.like(x, (target,))
    else:
        target = _targets.one(out, source.shape, dtype, source)
    _transfer.copy(source, target, parallel, conversion, channel_axis)
    return out


def _source(x: Any) -> Any:
    return x if is_lazy(x) else as_source(x)


def _order(orders: dict[int, Dims], shape: Dims) -> Dims:
    if len(shape) not in orders:
        raise ValueError(f"x has shape {shape}; expected rank 4, or rank 3 for one image")
    return orders[len(shape)]


def _frames(x: Any) -> list[Source]:
    """The frames, if `x` is a list of them and not one image spelled as nested lists."""
    if not isinstance(x, list | tuple) or not x or len(as_source(x[0], "x[0]").shape) != 3:
        return []
    frames = [as_source(frame, f"x[{index}]") for index, frame in enumerate(x)]
    for index, frame in enumerate(frames):
        if frame.shape != frames[0].shape:
            raise ValueError(f"x[{index}] has shape {frame.shape}; expected {frames[0].shape}, as in x[0]")
        if frame.dtype != frames[0].dtype:
            raise TypeError(f"x[{index}] has dtype {frame.dtype}; expected {frames[0].dtype}, as in x[0]")
    return frames
