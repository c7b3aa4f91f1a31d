"""One-liners for long runs, where mainly threads can gain on NumPy. Each cuts its call into pairs of views.

The kernel reads their shapes without the GIL. So it never gets the caller's own arrays, which a thread could reshape.
"""

from collections.abc import Sequence

import numpy as np

from .._engine.plan import tuning
from .._engine.runtime import schedule
from .._engine.runtime.pair_walk import pair_tables
from .._engine.runtime.program import setting_for
from .._engine.runtime.schedule import Parallel, Runner
from . import allocate
from .arguments import axis_first, from_the_front
from .conversion import operands
from .function import Function
from .one_liners import OneLiner
from .pairs import run_bytes
from .request import Cut, Join, Request
from .selections import Part, Picks, Selection, shapes_agree


def shared_copy(
    function: Function, request: Request, sources: tuple, outs: tuple, parallel: Parallel, fixes_values: bool
) -> OneLiner | None:
    """For the sort of this call, which copies bits or converts. None if it is large, or has short runs or pieces."""
    written, tuned = request.written, tuning.current
    pieces = max(len(sources), len(outs), request.count if request.cut is Cut.SPLIT else 1)
    if request.join is Join.FLATTEN or written >= tuned.shared_below:
        return None
    if written < tuned.shared_piece_from * pieces or run_bytes(request, sources, outs) < tuned.numpy_run_from:
        return None
    conversion = request.conversion
    cast = conversion.cast(sources[0].dtype) if conversion else None
    varies_in_each_source = request.join is Join.STACK and request.axes[request.axis] != 0
    if conversion and (not cast or (conversion.varies and varies_in_each_source)):
        return None
    weight = request.weight(sources[0].dtype)
    run = schedule.runner(pair_tables(cast, request.axis, setting_for(written, weight, False, parallel)), weight, parallel)
    copier = _OnThreads(request, run, conversion.table(cast) if conversion and cast and fixes_values else None)
    if request.join is Join.ONE:
        selection = Selection(function, request, copier)
        return selection.fill if outs else selection.make
    joiner = _Joiner(request, copier)
    return joiner.stack if request.join is Join.STACK else joiner.concatenate


class _OnThreads:
    """A Copier. With a `table` of values, it ignores the numbers of a call."""

    def __init__(self, request: Request, run: Runner, table: np.ndarray | None) -> None:
        self._conversion, self._axis, self._run, self._table = request.conversion, request.axis, run, table

    def fresh(self, parts: Sequence[Part], numbers: tuple) -> tuple[np.ndarray, ...]:
        dtype = self.result_dtype(parts[0])
        targets = tuple([np.empty(part.shape, dtype) for part in parts])
        self._run(self._sources(parts, numbers), targets)
        return targets

    def unstacked(self, part: Part, numbers: tuple) -> tuple[np.ndarray, ...]:
        if not allocate.has_many(shape := part.shape):
            return allocate.each(self.fresh((part,), numbers)[0])
        stack = np.empty(shape, self.result_dtype(part))
        return allocate.each_while_filling(self._run, self._sources((part,), numbers), stack)

    def fill(self, parts: Sequence[Part], targets: tuple[np.ndarray, ...], numbers: tuple) -> None:
        self._run(self._sources(parts, numbers), targets)

    def result_dtype(self, part: Part) -> np.dtype:
        return self._conversion.dtype if self._conversion else part.dtype

    def _sources(self, parts: Sequence[Part], numbers: tuple) -> tuple:
        if type(first := parts[0]) is Picks:
            parts = first.whole, from_the_front(first.indices, "indices", first.whole.shape, first.axis)
        if self._table is not None:
            if self._table.shape[1] not in (1, len(parts) if len(parts) > 1 else first.shape[self._axis]):
                raise ValueError("another thread has reshaped the input")
            return *parts, self._table
        if self._conversion and self._conversion.terms:
            return *parts, operands(numbers, self._conversion.dtype)
        return tuple(parts)


class _Joiner:
    """The shapes are checked on the very views that the kernel gets."""

    def __init__(self, request: Request, copier: _OnThreads) -> None:
        axis = request.axes.index(0) if request.join is Join.STACK else request.axis
        self._axis, self._before, self._copier = axis, (slice(None),) * axis, copier
        self._order, self._pieces_first = request.order_in_a_source, axis_first(len(request.shape), axis)

    def stack(self, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray | None:
        views = [x.transpose(self._order) for x in sources]
        shape = [*views[0].shape]
        shape.insert(self._axis, len(views))
        whole = outs[0] if outs else np.empty(shape, self._copier.result_dtype(views[0]))
        parts = allocate.each(whole.transpose(self._pieces_first))
        if not shapes_agree(views, parts):
            return None
        self._copier.fill(views, parts, arguments[2:6])
        return whole

    def concatenate(self, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray | None:
        views = [*map(np.ndarray.view, sources)]
        axis, shape = self._axis, [*views[0].shape]
        shape[axis] = sum([x.shape[axis] for x in views])
        whole, parts, start = outs[0] if outs else np.empty(shape, self._copier.result_dtype(views[0])), [], 0
        for x in views:
            end = start + x.shape[axis]
            parts.append(whole[(*self._before, slice(start, end))])
            if parts[-1].shape != x.shape:
                return None
            start = end
        if whole.shape[axis] != start:
            return None
        self._copier.fill(views, tuple(parts), arguments[2:6])
        return whole
