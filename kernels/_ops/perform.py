"""The way of every call:  arrays in -> prepared call -> allocate -> run -> arrays out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unweave.shapes import _inside as door
from unweave.shapes._inside import Source

from .._call import allocate, cache, targets
from .._call.converting import resolved
from .._call.function import Function, Out
from .._call.request import Cut, Request
from .._engine.runtime.survey import group
from .._files import blockwise


@door.opaque
def perform(function: Function, given: tuple, out: Any, arguments: tuple) -> Any:
    """`arguments` are as `Function` lists them. NumPy's own arrays need no door."""
    if type(given[0]) is not np.ndarray:
        # Plain tensors with no `out` or `dtype` need little of the door, and the rest would add a third to their time.
        kind = door.common_kind(given)
        if out is None and arguments[1] is None and kind and (views := kind.borrow(given)):
            allocating: Any = cache.find(function, views, None, arguments)
            results = allocating.results(views)
            return kind.wrap(results) if function.cuts else kind.wrap((results,))[0]
        return through_the_door(function, given, out, arguments)
    outs = tuple(out) if function.cuts and type(out) is list else out
    call: Any = cache.find(function, given, outs, arguments) if function.cuts or type(out) is not tuple else None
    if call is None:
        return through_the_door(function, given, out, arguments)
    if out is None:
        return call.results(given)
    written = outs if type(outs) is tuple else (out,)
    if call.may_overlap:
        call.check_apart(given, written, function.out)
    call.run(given, written)
    return allocate.each(out) if function.cuts and written is not outs else outs


def through_the_door(
    function: Function, given: tuple, out: Any, arguments: tuple, view: Callable[[Source], Source] | None = None
) -> Any:
    """For arrays of any kind. `view` is applied to each source."""
    sources: tuple = door.as_sources(given, function.inputs)
    if view:
        sources = tuple(map(view, sources))
    several = function.cuts and out is not None and not door.is_array(out)
    outs = door.as_sequence(out, function.out) if several else () if out is None else (out,)
    arguments = _as_meant(given, outs, arguments)
    written: tuple = door.as_targets(outs, function.out + "[{}]" * several) if outs else ()
    viewed = written if several else written[0] if written else None

    call: Any = cache.find(function, sources, viewed, arguments)
    if call and out is None:
        results = call.results(sources)
        return door.wrap(given, results) if function.cuts else door.wrap(given, (results,))[0]
    if call:
        if call.may_overlap:
            call.check_apart(sources, written, function.out)
        door.mark_written(outs)
        call.run(sources, written)
    elif out is None:
        results = _fresh(_request(function, sources, None, arguments), given, sources, arguments[0])
        return results if function.cuts else results[0]
    else:
        request = _request(function, sources, viewed, arguments)
        targets.check_apart(request, _in_memory(sources), _in_memory(written), function.out)
        blockwise.check(sources, written)
        door.mark_written(outs)
        blockwise.run(request, sources, written, arguments[0])
    if function.cuts and not several:  # a stack. A store's pieces stay unread
        return allocate.each(out) if isinstance(out, np.ndarray) or type(written[0]) is np.ndarray else (*written[0],)
    return outs if several else out


def _as_meant(given: tuple, outs: tuple, arguments: tuple) -> tuple:
    """Units must agree, and what "bfloat16" stands for depends on whether there are tensors."""
    parallel, dtype, scale, offset, mean, std = arguments[:6]
    if scale is None and (outs or offset is not None or mean is not None or std is not None):
        units = [
            ("x", given[0]),
            ("out", outs if std is None else ()),
            ("offset", offset),
            ("mean", mean),
            ("std", std),
        ]
        door.check_meanings(units, bare_is_fine=True)
    return arguments if dtype is None else (parallel, resolved(dtype, given + outs), *arguments[2:])


def _request(function: Function, sources: tuple, out: Out, arguments: tuple) -> Request:
    """For sources or targets that are not in memory."""
    if out is not None and any(map(door.is_lazy, sources)):
        raise TypeError("out cannot be used with a Dask array, whose result is lazy; use dask.array.store")
    request = function.request(group(sources), out, arguments)
    if request.conversion and request.conversion.crossed:
        raise ValueError("the values vary along different axes, which only arrays in memory allow; expected one axis")
    return request


def _fresh(request: Request, given: tuple, sources: tuple, parallel: bool | None) -> tuple:
    if any(map(door.is_lazy, sources)):
        from .._lazy import graphs  # which imports Dask

        return graphs.build(request, sources, parallel)
    fresh = allocate.allocator(request)(request.dtype)
    if isinstance(fresh, tuple):
        blockwise.run(request, sources, fresh, parallel)
        return door.wrap(given, fresh)
    blockwise.run(request.uncut(), sources, (fresh,), parallel)
    return door.wrap(given, allocate.each(fresh) if request.cut is Cut.UNSTACK else (fresh,))


def _in_memory(sides: tuple) -> tuple[np.ndarray, ...]:
    return tuple(side if type(side) is np.ndarray else np.empty(0) for side in sides)
