"""Lazy results for Dask arrays: Dask schedules, and the engine moves each block."""

import functools
import math
from typing import Any

import numpy as np

from unweave.shapes._checks import Dims, axis_index, refuse_masked_or_lazy

from . import _allocate, _arguments, _transfer
from ._engine import moves
from ._engine.conversion import Conversion


def unpack(
    x: Any, axis: Any, num: Any, indices: Any, out: Any, dtype: Any, mean: Any, std: Any, parallel: bool | None
) -> tuple:
    require_length(x, axis_index(axis, x.ndim))
    axis, chosen, count = _arguments.selection(x.shape, axis, num, indices)
    _, conversion = _arguments.converting([x], count, dtype, mean, std)
    if chosen is not None:
        x = x[(*[slice(None)] * axis, chosen)]
    stack = permute(x, _transfer.axis_first_order(x.ndim, axis), out, parallel, conversion, 0)
    return tuple(stack[index, ...] for index in range(count))


def permute(x: Any, axes: Dims, out: Any, parallel: bool | None, conversion: Conversion | None, axis: int) -> Any:
    """`x` with its axes in the order `axes`. The conversion's scales go along `axis` of the result."""
    import dask.array as da

    if out is not None:
        raise TypeError("out cannot be used with a Dask array, whose result is lazy; use dask.array.store")
    refuse_masked_or_lazy(x._meta, "each block of x")
    dtype, positions = (conversion or x).dtype, []
    if conversion:  # each block is told which scales are its own
        positions = [da.arange(len(conversion.scales), chunks=(x.chunks[axes[axis]],)), (axes[axis],)]
    return da.blockwise(
        _permute_block,
        axes,
        x,
        tuple(range(x.ndim)),
        *positions,
        meta=np.empty((0,) * x.ndim, dtype),
        token="unweave",
        axes=axes,
        parallel=bool(parallel),  # Dask keeps the cores busy already
        conversion=conversion and functools.partial(Conversion, *conversion),
        axis=axis,
    )


def require_length(x: Any, axis: int) -> None:
    if math.isnan(x.shape[axis]):
        raise ValueError(f"x has an unknown length on axis {axis}; call x.compute_chunk_sizes() first")


def _permute_block(
    block: Any, positions: np.ndarray | None = None, *, axes: Dims, parallel: bool, conversion: Any, axis: int
) -> np.ndarray:
    refuse_masked_or_lazy(block, "a block of x")
    source, own = np.asarray(block).transpose(axes), conversion and conversion().of(positions)
    target = _allocate.array(source.shape, (own or source).dtype)
    moves.copy(source, target, parallel, own, axis)
    return target
