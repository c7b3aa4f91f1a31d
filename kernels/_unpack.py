"""Unpack: one contiguous array for each index of an axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _allocate, _arguments, _dask, _targets, _torch, _transfer
from ._engine.runtime.headers import Survey, survey
from ._inputs import as_source, is_lazy


def unpack(
    x: Any,
    axis: int = 0,
    *,
    num: int | None = None,
    indices: Sequence[int] | np.ndarray | None = None,
    out: Any = None,
    dtype: Any = None,
    mean: Any = None,
    std: Any = None,
    parallel: bool | None = None,
) -> tuple:
    """Remove `axis`, and return a contiguous copy of what lay at each index on it.

    >>> left, right = unpack(np.array([[1, -1], [2, -2], [3, -3]]), axis=-1)
    >>> left, right
    (array([1, 2, 3]), array([-1, -2, -3]))

    Args:
        x: An array, anything `np.asarray` takes, a Reader, a CPU torch tensor or a Dask array.
        axis: The axis to remove.
        num: If given, the length that the axis must have.
        indices: The pieces to return, in order. Negatives and repeats are allowed.
        out: An array for each piece, or one array whose first axis counts the pieces.
        dtype, mean, std: Compute `(x.astype(dtype) - mean) / std` in the same pass. `dtype` is float16, float32 or
            float64. `mean` and `std` are scalars or have one value per returned piece.
        parallel: None uses threads where they gain, True asks for them at any size, False never starts one.
    """
    _arguments.check_parallel(parallel)
    plain = type(x) is np.ndarray  # a tiny call is mostly Python's function calls, so the common case skips a few
    if not plain and is_lazy(x):
        return _dask.unpack(x, axis, num, indices, out, dtype, mean, std, parallel)
    source = x if plain else as_source(x)
    axis, chosen, count = _arguments.selection(source.shape, axis, num, indices)
    (source,), conversion = _arguments.converting([source], count, dtype, mean, std)
    shape, dtype = source.shape[:axis] + source.shape[axis + 1 :], conversion.dtype if conversion else source.dtype

    targets: np.ndarray | Survey | None
    if out is None:
        fresh = _allocate.equal_pieces(count, shape, dtype)
        pieces = _allocate.each(fresh) if plain else _torch.like(x, _allocate.each(fresh))
        targets = fresh if isinstance(fresh, np.ndarray) else survey(fresh) if count else None
    elif _targets.is_array(out):
        targets = _targets.one(out, (count, *shape), dtype, source)
        pieces = _allocate.each(out)
    else:
        pieces, targets = _targets.several(out, count, [shape], dtype, source)

    if isinstance(targets, np.ndarray):
        if chosen is None:
            _transfer.copy(_transfer.axis_first(source, axis), targets, parallel, conversion)
            return pieces
        targets = survey(_allocate.each(targets)) if count else None
    if targets:
        _transfer.unpack(source, axis, targets, parallel, conversion, chosen)
    return pieces
