"""One-liners for plain long runs, where only threads can gain on NumPy. Each cuts its call into pairs of views.

The kernel reads their shapes without the GIL. So it never gets the caller's own arrays, which a thread could reshape.
"""

import operator
from collections.abc import Sequence

import numpy as np

from .._engine.plan import tuning
from .._engine.runtime import schedule
from .._engine.runtime.pair_walk import PAIR_TABLES
from .._engine.runtime.schedule import Parallel, Runner
from . import allocate
from .function import Function
from .one_liners import OneLiner
from .request import Cut, Join, Request

_shape = operator.attrgetter("shape")


def shared_copy(
    function: Function, request: Request, sources: tuple, outs: tuple, parallel: Parallel
) -> OneLiner | None:
    """For the sort of this call, which has long runs and a one-liner in NumPy. None if that is as quick."""
    written = request.written
    pieces = max(len(sources), len(outs), request.count if request.cut is Cut.SPLIT else 1)
    if request.picks is not None or request.join is Join.FLATTEN or schedule.crew(parallel, written)[1] == 1:
        return None
    if written < tuning.current.shared_piece_from * pieces:
        return None
    shared = _SharedCopy(function, request, schedule.runner(PAIR_TABLES, written, parallel))
    if request.join is Join.ONE:
        return shared.fill if outs else shared.make
    return shared.stack if request.join is Join.STACK else shared.concatenate


class _SharedCopy:
    def __init__(self, function: Function, request: Request, copy: Runner) -> None:
        self._select, self._request, self._copy = function.select, request, copy
        self._before, self._unstacks = (slice(None),) * request.axis, request.cut is Cut.UNSTACK

    def make(self, sources: tuple, _: tuple, arguments: tuple) -> np.ndarray | tuple | None:
        selected = self._select(self._request, sources[0], *arguments[6:])
        if selected is None:
            return None
        if type(selected) is list:
            pieces = tuple([np.empty(part.shape, part.dtype) for part in selected])
            self._copy(tuple(selected), pieces)
            return pieces
        result = np.empty(selected.shape, selected.dtype)
        self._copy((selected,), (result,))
        return allocate.each(result) if self._unstacks else result

    def fill(self, sources: tuple, outs: tuple, arguments: tuple) -> tuple | None:
        selected = self._select(self._request, sources[0], *arguments[6:])
        if selected is None:
            return None
        parts = (selected,) if self._request.cut is Cut.ONE else allocate.each(selected)
        targets = tuple(map(np.ndarray.view, outs))
        if [*map(_shape, parts)] != [*map(_shape, targets)]:
            return None
        self._copy(parts, targets)
        return outs

    def stack(self, sources: tuple, outs: tuple, _: tuple) -> np.ndarray | None:
        return self._join([x[(*self._before, None)] for x in sources], outs)

    def concatenate(self, sources: tuple, outs: tuple, _: tuple) -> np.ndarray | None:
        return self._join([*map(np.ndarray.view, sources)], outs)

    def _join(self, views: Sequence[np.ndarray], outs: tuple) -> np.ndarray | None:
        axis, shape = self._request.axis, [*views[0].shape]
        shape[axis] = sum([x.shape[axis] for x in views])
        whole, parts, start = outs[0] if outs else np.empty(shape, views[0].dtype), [], 0
        for x in views:
            end = start + x.shape[axis]
            parts.append(whole[(*self._before, slice(start, end))])
            if parts[-1].shape != x.shape:
                return None
            start = end
        if whole.shape[axis] != start:
            return None
        self._copy(tuple(views), tuple(parts))
        return whole
