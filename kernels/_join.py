"""Pack and concat: the mirrors of unpack and split."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from unweave.shapes import _checks

from . import _allocate, _arguments, _targets, _torch, _transfer
from ._engine import moves
from ._engine.runtime.headers import survey
from ._inputs import Source, all_arrays, as_sequence, as_source, memory_of


def pack(arrays: Iterable[Any], axis: int = 0, *, out: Any = None, parallel: bool | None = None) -> Any:
    """Join arrays of one shape along a new `axis`, as `np.stack` does.

    >>> pack([np.array([1, 2, 3]), np.array([-1, -2, -3])], axis=-1).tolist()
    [[1, -1], [2, -2], [3, -3]]
    """
    return _join(arrays, axis, out, parallel, new_axis=True)


def concat(arrays: Iterable[Any], axis: int = 0, *, out: Any = None, parallel: bool | None = None) -> Any:
    """Join arrays along an `axis` that they have, as `np.concatenate` does.

    >>> concat([np.array([[0, 1, 2], [4, 5, 6]]), np.array([[3], [7]])], axis=-1).tolist()
    [[0, 1, 2, 3], [4, 5, 6, 7]]
    """
    return _join(arrays, axis, out, parallel, new_axis=False)


def _join(arrays: Iterable[Any], axis: int, out: Any, parallel: bool | None, new_axis: bool) -> Any:
    _arguments.check_parallel(parallel)
    given = as_sequence(arrays, "arrays")
    if not given:
        raise ValueError("arrays is empty; expected at least one array")
    sources, tensor, in_memory = given, None, all_arrays(given)
    if not in_memory:
        sources = tuple(as_source(item, f"arrays[{index}]") for index, item in enumerate(given))
        if len({source.dtype for source in sources}) > 1:
            sources = tuple(map(_torch.widened, sources))
        tensor, in_memory = next(filter(_torch.is_tensor, given), None), all_arrays(sources)

    shape = sources[0].shape
    axis = _checks.axis_index(axis, len(shape) + new_axis)
    pieces = survey(sources if in_memory else tuple(map(memory_of, sources)), -1 if new_axis else axis)
    before, after = shape[:axis], shape[axis + (not new_axis) :]
    if in_memory and (pieces.uniform or pieces.ragged):
        dtype, length = sources[0].dtype, pieces.length
    else:
        _check_shapes(sources, None if new_axis else axis)
        dtype = _promoted(sources)
        length = len(sources) if new_axis else sum(source.shape[axis] for source in sources)

    shape = (*before, length, *after)
    whole = _allocate.array(shape, dtype) if out is None else _targets.one(out, shape, dtype, pieces)
    result = _torch.like(tensor, (whole,))[0] if out is None else out
    if in_memory:
        moves.gather(pieces, whole, axis, parallel)
    else:
        for source, view in zip(sources, moves.views(whole, axis, sources)):
            _transfer.copy(source, view, parallel)
    return result


def _check_shapes(sources: Sequence[Source], free_axis: int | None) -> None:
    first = sources[0].shape
    for index, source in enumerate(sources):
        shape = source.shape
        if len(shape) != len(first) or any(shape[dim] != first[dim] for dim in range(len(first)) if dim != free_axis):
            but = "" if free_axis is None else f" on every axis but {free_axis}"
            raise ValueError(f"arrays[{index}] has shape {shape}; expected {first}, as in arrays[0]{but}")


def _promoted(sources: Sequence[Source]) -> np.dtype:
    """NumPy's choice, except that a dtype which all share keeps its byte order."""
    dtypes = list(dict.fromkeys(source.dtype for source in sources))
    if len(dtypes) == 1:
        return dtypes[0]
    try:
        return np.concatenate([np.empty(0, dtype) for dtype in dtypes]).dtype
    except TypeError:
        raise TypeError(f"arrays has dtypes {', '.join(map(str, dtypes))}; expected some with a common dtype") from None
