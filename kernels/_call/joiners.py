"""One-liners with many inputs. Each pairs a view of every input with its place in the whole, for a Copier."""

import itertools

import numpy as np

from . import allocate
from .arguments import axis_first
from .request import Join, Request
from .selections import Copier, OneLiner, shapes_agree


def joiner(request: Request, copier: Copier, keeps_dtype: bool) -> OneLiner:
    """With `keeps_dtype` the whole has that of the inputs, metadata included."""
    if request.join is Join.FIELDS:
        return _Records(request, copier).join
    along = _AlongAnAxis(request, copier, keeps_dtype)
    return {Join.STACK: along.stack, Join.CONCAT: along.concatenate, Join.FLATTEN: along.flatten}[request.join]


class _AlongAnAxis:
    """The shapes are checked on the very views that the copier gets."""

    def __init__(self, request: Request, copier: Copier, keeps_dtype: bool) -> None:
        axis = request.axes.index(0) if request.join is Join.STACK else request.axis
        self._axis, self._before, self._copier = axis, (slice(None),) * axis, copier
        self._order, self._pieces_first = request.order_in_a_source, axis_first(len(request.shape), axis)
        self._dtype = None if keeps_dtype else request.dtype

    def stack(self, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray | None:
        views = [x.transpose(self._order) for x in sources]
        shape = [*views[0].shape]
        shape.insert(self._axis, len(views))
        whole = outs[0] if outs else np.empty(shape, self._dtype or views[0].dtype)
        parts = allocate.each(whole.transpose(self._pieces_first))
        if not shapes_agree(views, parts):
            return None
        self._copier.fill(views, parts, arguments[2:6])
        return whole

    def concatenate(self, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray | None:
        views, axis, before = tuple(map(np.ndarray.view, sources)), self._axis, self._before
        shape = [*views[0].shape]
        for x in views[1:]:
            shape[axis] += x.shape[axis]
        whole, parts, start = outs[0] if outs else np.empty(shape, self._dtype or views[0].dtype), [], 0
        for x in views:
            own = x.shape
            end = start + own[axis]
            part = whole[(*before, slice(start, end))] if axis else whole[start:end]
            if part.shape != own:
                return None
            parts.append(part)
            start = end
        if outs and whole.shape[axis] != start:
            return None
        self._copier.fill(views, tuple(parts), arguments[2:6])
        return whole

    def flatten(self, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray | None:
        views = tuple(map(np.ndarray.view, sources))
        edges = [*itertools.accumulate([x.size for x in views], initial=0)]
        whole = outs[0] if outs else np.empty(edges[-1], self._dtype or views[0].dtype)
        if (line := whole.view()).shape != (edges[-1],):
            return None
        parts = [line[start:end].reshape(x.shape) for x, start, end in zip(views, edges, edges[1:])]
        self._copier.fill(views, tuple(parts), arguments[2:6])
        return whole


class _Records:
    def __init__(self, request: Request, copier: Copier) -> None:
        self._dtype, self._names, self._rank = allocate.unshared(request.dtype), request.fields, len(request.shape)
        self._make, self._copier = np.zeros if allocate.starts_as_zeros(request) else np.empty, copier

    def join(self, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray | None:
        views = tuple(map(np.ndarray.view, sources))
        whole = outs[0] if outs else self._make(views[0].shape[: self._rank], allocate.unshared(self._dtype))
        parts = tuple(map(whole.__getitem__, self._names))
        if not shapes_agree(views, parts):
            return None
        self._copier.fill(views, parts, arguments[2:6])
        return whole
