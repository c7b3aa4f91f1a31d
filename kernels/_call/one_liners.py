"""What a user would write in NumPy, for all calls of one *sort*.

Those have the function, dtypes, rank and fixed arguments of a call that passed its checks. Lengths, the number of
arrays, a conversion's numbers, `indices` and cuts are free, so they are checked here. In any doubt a one-liner writes
nothing, and raises or gives None. Its targets must be writable, and apart from each other and the sources.
"""

import functools
import itertools
import operator
from typing import Any

import numpy as np

from .conversion import cast_numbers, convert_in_place
from .function import Function
from .joiners import joiner
from .pairs import has_holes
from .request import Cut, Join, Request
from .selections import ByNumPy, OneLiner, Selection

DtypePairs = list[tuple[np.dtype, np.dtype]]


def dtype_pairs(request: Request, sources: tuple, outs: tuple) -> DtypePairs:
    """What is read and what is written, for each input, target or field. If all are alike, there is one."""
    read, written = [x.dtype for x in sources], [out.dtype for out in outs] or [request.dtype]
    if request.join is Join.FIELDS:
        written = [request.dtype[name].base for name in request.fields]
    if request.cut is Cut.FIELDS:
        read = [request.dtype[name].base for name in request.fields]
        written = written if outs else [dtype for _, dtype in request.results()]
    pairs = [*zip(read, written)] if request.fields else [*itertools.product(read, written)]
    return pairs[:1] if len(set(pairs)) == 1 else pairs


def one_liner(function: Function, request: Request, dtypes: DtypePairs, has_outs: bool) -> OneLiner | None:
    """For the sort of this call. None if NumPy could not give every bit."""
    conversion = request.conversion
    if not all(is_plain_copy(request, *pair) or _converts(request, *pair) for pair in dtypes):
        return None
    if has_outs and request.cut is not Cut.ONE and conversion and conversion.varies:  # each piece would need its own
        return None
    line: OneLiner
    if request.join is Join.ONE:
        selection = Selection(function, request, ByNumPy(request))
        line = selection.fill if has_outs else selection.make
    elif request.join is Join.FIELDS:
        line = joiner(request, ByNumPy(request), keeps_dtype=False)
    else:
        line = _join(request, None if keeps_dtype(request, dtypes) else request.dtype, has_outs)
        line = functools.partial(_with_terms, line, request.dtype) if request.terms else line
    may_warn = request.terms or any(read.kind == "f" and read != written for read, written in dtypes)
    return np.errstate(all="ignore")(line) if may_warn else line


def is_plain_copy(request: Request, read: np.dtype, written: np.dtype) -> bool:
    """NumPy would drop the padding of records."""
    return read == written and not request.terms and not has_holes(read)


def keeps_dtype(request: Request, dtypes: DtypePairs) -> bool:
    return len(dtypes) == 1 and request.conversion is None


def _converts(request: Request, read: np.dtype, written: np.dtype) -> bool:
    """Whether NumPy can do so in place."""
    is_exact = not request.terms and written.kind in "iuf" and np.can_cast(read, written)
    return read.kind in "biuf" and (is_exact or written in (np.float32, np.float64))


def _join(request: Request, dtype: np.dtype | None, has_outs: bool) -> OneLiner:
    if request.join is not Join.STACK:
        return functools.partial(_concatenate, None if request.join is Join.FLATTEN else request.axis, dtype)
    axis, order = request.axes.index(0), request.order_in_a_source
    is_pile = axis == 0 and len(order) > 0 and not has_outs
    stack = functools.partial(_pile, dtype) if is_pile else functools.partial(_stack, axis, dtype)
    return stack if order == sorted(order) else functools.partial(_transposed, stack, order)


def _transposed(stack: OneLiner, order: list[int], sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray:
    return stack(tuple([x.transpose(order) for x in sources]), outs, arguments)


def _with_terms(join: OneLiner, dtype: np.dtype, sources: tuple, outs: tuple, arguments: tuple) -> np.ndarray:
    """The join casts. A second pass for the terms is quicker than a call for each piece."""
    cast_numbers(arguments[2:6], dtype)  # a bad number must raise before any write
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
