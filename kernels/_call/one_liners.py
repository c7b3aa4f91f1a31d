"""What a user would write in NumPy, for all calls of one *sort*.

Those have the function, dtypes, rank and fixed arguments of a call that passed its checks. Lengths, the number of
arrays, a conversion's numbers, `indices` and cuts are free, so they are checked here. In any doubt a one-liner writes
nothing, and raises or gives None. Its targets must be writable, and apart from each other and the sources.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .conversion import Conversion, cast_numbers, convert_in_place
from .function import Function
from .pairs import has_holes
from .request import Cut, Join, Request
from .selections import ByNumPy, Selection

OneLiner = Callable[[tuple, tuple, tuple], Any]  # from the sources, targets and arguments to the results


def one_liner(function: Function, request: Request, source: np.dtype, outs: tuple) -> OneLiner | None:
    """For the sort of this call, which has one dtype on each side. None if NumPy could not give every bit."""
    result, conversion = outs[0].dtype if outs else request.dtype, request.conversion
    if not (_converts(conversion, source) if conversion else result == source and not has_holes(source)):
        return None
    if request.join is not Join.ONE:
        join = _join(request, outs)
        return functools.partial(_convert, join, conversion) if conversion else join
    if outs and request.cut is not Cut.ONE and conversion and conversion.varies:  # each piece would need its own
        return None
    selection = Selection(function, request, ByNumPy(request, source))
    return selection.fill if outs else selection.make


def _converts(conversion: Conversion, source: np.dtype) -> bool:
    """Whether it can do so in place."""
    result = conversion.dtype
    is_exact = not conversion.terms and result.kind in "iuf" and np.can_cast(source, result)
    return source.kind in "biuf" and (is_exact or result in (np.float32, np.float64))


def _join(request: Request, outs: tuple) -> OneLiner:
    dtype = request.dtype if request.conversion else None
    if request.join is not Join.STACK:
        return functools.partial(_concatenate, None if request.join is Join.FLATTEN else request.axis, dtype)
    axis, order = request.axes.index(0), request.order_in_a_source
    is_pile = axis == 0 and len(order) > 0 and not outs
    stack = functools.partial(_pile, dtype) if is_pile else functools.partial(_stack, axis, dtype)
    return stack if order == sorted(order) else functools.partial(_transposed, stack, order)


def _transposed(stack: OneLiner, order: list[int], sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray:
    return stack(tuple([x.transpose(order) for x in sources]), outs, arguments)


@np.errstate(all="ignore")
def _convert(join: OneLiner, conversion: Conversion, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray:
    """The join casts. A second pass for any terms is quicker than a call for each piece."""
    if not conversion.terms:
        return join(sources, outs, arguments)
    cast_numbers(arguments[2:6], conversion.dtype)  # a bad number must raise before any write
    whole = join(sources, outs, arguments)
    return convert_in_place(whole, whole, arguments[2:6])


def _concatenate(axis: int | None, dtype: np.dtype | None, sources: Any, outs: tuple, _: tuple) -> np.ndarray:
    """NumPy checks the shapes before it writes. Its own result follows the inputs' order in memory."""
    if outs:
        return np.concatenate(sources, axis, outs[0])
    return np.ascontiguousarray(np.concatenate(sources, axis, dtype=sources[0].dtype if dtype is None else dtype))


def _stack(axis: int, dtype: np.dtype | None, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray:
    with_an_axis = operator.itemgetter((slice(None),) * axis + (None,))
    return _concatenate(axis, dtype, [*map(with_an_axis, sources)], outs, arguments)


def _pile(dtype: np.dtype | None, sources: tuple, outs: tuple, _: tuple) -> np.ndarray:
    """It takes 0.6 to 0.9 of the time of `_stack`. NumPy would read a tuple as one record."""
    return np.array([*sources], sources[0].dtype if dtype is None else dtype)
