"""Lazy results. This module imports Dask, so it is itself imported only once a Dask array has come."""

import math
from collections.abc import Iterator
from dataclasses import replace

import dask
import dask.array as da
import numpy as np

from unweave.shapes._inside import Source, as_numbers, as_source, dtype_name, is_lazy, torch_name

from .._call.arguments import known_length
from .._call.request import Cut, Join, Request
from .tasks import Task


def build(request: Request, sources: tuple[Source, ...], parallel: bool | None) -> tuple[da.Array, ...]:
    """One Dask array for each result of `request`. Nothing is computed."""
    if request.join is Join.FIELDS or request.cut is Cut.FIELDS:
        raise TypeError("fields of Dask arrays are not supported; index the records by name, or call .compute() first")
    if torch_name(request.dtype):
        raise TypeError(f"a Dask array cannot hold torch's {dtype_name(request.dtype)}; pass the tensor's .float()")
    if not request.count:
        return ()
    arrays, threads = list(map(_as_dask, sources)), bool(parallel)  # Dask keeps the cores busy already
    one = replace(request, cut=Cut.ONE, spans=None)
    if request.spans is not None:
        before = [slice(None)] * request.axis
        parts = (arrays[0][(*before, slice(start, start + length))] for start, length in request.spans.tolist())
        return tuple(_whole(replace(one, shape=part.shape), [part], threads) for part in parts)
    whole = _whole(one, arrays, threads)
    return tuple(whole[index, ...] for index in range(request.count)) if request.cut is Cut.UNSTACK else (whole,)


def _as_dask(source: Source) -> da.Array:
    """An array in memory is copied now, so that the result does not depend on when it is computed."""
    if is_lazy(source):
        return _checked(source)
    data = as_numbers(source).copy() if isinstance(source, np.ndarray) else source
    chunks = "auto" if math.prod(data.shape) and not data.dtype.hasobject else -1
    return da.from_array(data, chunks, name=False, asarray=True, meta=_meta(len(data.shape), data.dtype))


def _checked(array: da.Array) -> da.Array:
    """Without empty chunks, which Dask's own `take` and `ravel` fail on."""
    as_source(array._meta, "each block of the Dask array")  # refuses masked and sparse ones
    filled = {axis: tuple(filter(None, sizes)) or (0,) for axis, sizes in enumerate(array.chunks) if 0 in sizes}
    return array.rechunk(filled) if filled and array.size > 0 else array


def _whole(request: Request, arrays: list[da.Array], threads: bool) -> da.Array:
    """The one result of a request with no cut."""
    if math.prod(request.shape) == 0:  # not so if a length is unknown
        return da.empty(request.shape, dtype=request.dtype, chunks=-1)
    if request.join in (Join.CONCAT, Join.FLATTEN):
        arrays = [array for array in arrays if 0 not in array.shape] or arrays
    if request.join is Join.FLATTEN:
        request, arrays = replace(request, join=Join.CONCAT), list(map(_raveled, arrays))
    if request.picks is not None:
        request, arrays = _picked(request, request.picks, arrays)
    if request.join is Join.ONE:
        return _blockwise(request, arrays, threads, 0)
    parts, start = [], 0
    for group in _groups(request, arrays):
        parts.append(_declared(_blockwise(request, group, threads, start), np.dtype(np.uint8)))
        start += len(group)
    axis = request.axes.index(0) if request.join is Join.STACK else request.axis
    return _declared(da.concatenate(parts, axis, allow_unknown_chunksizes=True), request.dtype)


def _declared(array: da.Array, dtype: np.dtype) -> da.Array:
    """The same tasks under another dtype. Told the true one, `da.concatenate` would swap bytes and repack records."""
    return da.Array(array.dask, array.name, array.chunks, meta=_meta(array.ndim, dtype))


def _meta(rank: int, dtype: np.dtype) -> np.ndarray:
    return np.empty((0,) * rank, dtype)


def _raveled(array: da.Array) -> da.Array:
    for axis in range(array.ndim if array.ndim > 1 else 0):
        known_length(array.shape, axis)
    return array.ravel()


def _picked(request: Request, picks: np.ndarray, arrays: list[da.Array]) -> tuple[Request, list[da.Array]]:
    """A task picks from its own block. Picks across chunks are Dask's, which then reads only those that it needs."""
    axis = request.axes[request.axis] - (request.join is Join.STACK)
    if axis < 0:  # among the inputs themselves
        return replace(request, picks=None), [arrays[pick] for pick in picks]
    if all(array.numblocks[axis] == 1 for array in arrays):
        return request, arrays
    return replace(request, picks=None), [da.take(array, picks, axis) for array in arrays]


def _groups(request: Request, arrays: list[da.Array]) -> Iterator[list[da.Array]]:
    """Neighbours whose blocks one task joins: as many as make a chunk of the size that Dask is set to."""
    limit = dask.utils.parse_bytes(dask.config.get("array.chunk-size"))
    group: list[da.Array] = []
    total = 0.0
    for array in arrays:
        size = math.prod(array.chunksize) * request.dtype.itemsize
        if math.isnan(size) or (request.join is Join.CONCAT and array.numblocks[request.axis] > 1):
            size = math.inf
        if group and total + size > limit:
            yield group
            group, total = [], 0
        group.append(array)
        total += size
    yield group


def _blockwise(request: Request, arrays: list[da.Array], threads: bool, start: int) -> da.Array:
    """A task for each block of the result. The first of `arrays` is input number `start`.

    Axes are labelled by their place in the joined tensor, before it is permuted.
    """
    if request.join is Join.CONCAT and len(arrays) == 1:
        request = replace(request, join=Join.ONE)
    stacks, labels = request.join is Join.STACK, range(len(request.axes))
    own = labels[stacks:]
    chunks, arrays = _unified(request, arrays, own)
    changed = {request.axes[request.axis]: (len(request.picks),)} if request.picks is not None else {}
    if request.join is Join.CONCAT:
        changed = {request.axis: (sum(array.shape[request.axis] for array in arrays),)}
    new = {0: (len(arrays),)} if stacks else {}
    chunks |= changed | new

    inputs = [item for array in arrays for item in (array, tuple(own))]
    for values in request.conversion.values if request.conversion else ():
        if values.size == 1:
            inputs += [values, None]
        else:
            label = request.axes[request.axis]
            part = values[start : start + len(arrays)] if label in new else values
            inputs += [da.from_array(part, (chunks[label],)), (label,)]
    return da.blockwise(
        Task(request, len(arrays), threads),
        request.axes,
        *inputs,
        new_axes=new,
        adjust_chunks=changed,
        align_arrays=False,
        meta=_meta(len(labels), request.dtype),
        token="unweave",
    )


def _unified(request: Request, arrays: list[da.Array], labels: range) -> tuple[dict, list[da.Array]]:
    """The arrays cut into like chunks, on every axis but that of a concat, and those chunks by label."""
    arguments = []
    for number, array in enumerate(arrays):
        free = request.axis if request.join is Join.CONCAT else None
        arguments += [array, tuple(-1 - number if label == free else label for label in labels)]
    return da.unify_chunks(*arguments, warn=False)
