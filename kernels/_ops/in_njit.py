# mypy: allow-untyped-defs
# (Numba insists that an overload and its implementation have equal signatures, annotations included.)
"""`unpack`, `pack`, `transpose` and `copy` inside a caller's own `@njit` code.

The best kernel depends on sizes that are known only at run time. So a call takes the GIL for a few microseconds to have
the move planned, and gives it up again while the kernel runs. Arrays too small to repay that are copied on the spot.
"""

from typing import Any

import numpy as np
from numba import from_dtype, objmode, types
from numba.core.errors import TypingError
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload, register_jitable
from numba.np.numpy_support import as_dtype
from numpy.lib.stride_tricks import as_strided

from .._call.allocate import SHARED_BYTES
from .._call.arguments import MOST_PIECES, axis_first
from .join import pack
from .transpose import copy, transpose
from .unpack import unpack

PLANNED_FROM = 4096  # elements; here the plain loop takes as long as the trip through Python


@overload(unpack)
def _unpack_in_njit(x, axis=0):
    if not isinstance(x, types.Array) or not x.ndim:
        raise TypingError(f"x is {x}; expected an array of rank 1 or more")
    _check_axis(axis)
    rank = x.ndim
    result, stack_type = types.List(types.Array(x.dtype, rank - 1, "C")), types.Array(x.dtype, rank, "C")

    @register_jitable
    def planned(x, axis):
        with objmode(pieces=result):
            pieces = list(unpack(x, axis, parallel=False))
        return [piece for piece in pieces]  # noqa: C416 (a list that is not tied to Python's)

    @register_jitable
    def stacked(x, dim):
        """One array for all the pieces, since Numba takes 10 us for each that Python hands back in a list."""
        with objmode(stack=stack_type):
            stack = transpose(x, axis_first(rank, dim), parallel=False)
        return stack

    def implementation(x, axis=0):
        dim, shape = np.intp(axis) % rank, x.shape
        count = shape[dim]
        if not (-rank <= axis < rank and 0 < x.size * x.itemsize <= SHARED_BYTES and count <= MOST_PIECES):
            return planned(x, axis)
        if x.size < PLANNED_FROM:
            rows, whole = np.empty((count, x.size // count), x.dtype), x.ravel()
            for index in range(count):
                _copy_runs(whole, rows[index], shape, dim, index, False)
        else:
            rows = stacked(x, dim).reshape((count, -1))
        for index in range(dim, rank - 1):
            shape = tuple_setitem(shape, index, x.shape[index + 1])
        return [rows[index].reshape(shape[:-1]) for index in range(count)]

    return implementation


@overload(pack)
def _pack_in_njit(arrays, axis=0):
    listed = isinstance(arrays, types.List | types.ListType)
    kinds = [arrays.dtype] if listed else list(arrays) if isinstance(arrays, types.BaseTuple) else []
    if not kinds or not all(isinstance(kind, types.Array) and kind.ndim == kinds[0].ndim for kind in kinds):
        raise TypingError(f"arrays is {arrays}; expected a list or tuple of arrays of one rank")
    _check_axis(axis)
    rank, dtypes = kinds[0].ndim + 1, {kind.dtype for kind in kinds}
    dtype = from_dtype(np.result_type(*map(as_dtype, dtypes))) if len(dtypes) > 1 else kinds[0].dtype
    result = types.Array(dtype, rank, "C")

    @register_jitable
    def planned(arrays, axis):
        boxed = (arrays,)  # objmode takes no bare list
        with objmode(whole=result):
            whole = pack(boxed[0], axis, parallel=False)
        return whole

    def implementation(arrays, axis=0):
        pieces = [array for array in arrays]  # noqa: C416 (one kind of list, whatever the caller has)
        small = len(pieces) > 0 and 0 < len(pieces) * pieces[0].size < PLANNED_FROM and -rank <= axis < rank
        for piece in pieces:
            small = small and piece.shape == pieces[0].shape
        if not small:
            return planned(pieces, axis)
        dim, shape = np.intp(axis) % rank, pieces[0].shape + (len(pieces),)  # noqa: RUF005
        for index in range(rank - 1, dim, -1):
            shape = tuple_setitem(shape, index, shape[index - 1])
        whole = np.empty(tuple_setitem(shape, dim, len(pieces)), pieces[0].dtype)
        for index, piece in enumerate(pieces):
            _copy_runs(piece.ravel(), whole.ravel(), whole.shape, dim, index, True)
        return whole

    # Numba cannot loop over a tuple of unlike arrays.
    return implementation if len(set(kinds)) == 1 else lambda arrays, axis=0: planned(arrays, axis)


@overload(copy)
def _copy_in_njit(x):
    if not isinstance(x, types.Array):
        raise TypingError(f"x is {x}; expected an array")
    result = types.Array(x.dtype, x.ndim, "C")

    @register_jitable
    def planned(x):
        with objmode(whole=result):
            whole = copy(x, parallel=False)
        return whole

    return lambda x: x.copy() if x.size < PLANNED_FROM else planned(x)


@overload(transpose)
def _transpose_in_njit(x, axes=None):
    if not isinstance(x, types.Array):
        raise TypingError(f"x is {x}; expected an array")
    if axes is None or isinstance(axes, types.NoneType | types.Omitted):
        return lambda x, axes=None: copy(x.T)
    if not isinstance(axes, types.BaseTuple) or not all(isinstance(axis, types.Integer) for axis in axes):
        raise TypingError(f"axes is {axes}; expected a tuple of integers")
    rank, result = x.ndim, types.Array(x.dtype, x.ndim, "C")

    @register_jitable
    def planned(x, axes):
        with objmode(whole=result):
            whole = transpose(x, axes, parallel=False)
        return whole

    def implementation(x, axes=None):
        shape, strides, seen = x.shape, x.strides, 0
        for index in range(rank):
            dim = np.intp(axes[index]) % rank
            shape, strides = tuple_setitem(shape, index, x.shape[dim]), tuple_setitem(strides, index, x.strides[dim])
            seen |= (-rank <= axes[index] < rank) << dim
        valid = seen == (1 << rank) - 1  # or else Python has the message
        return as_strided(x, shape, strides).copy() if valid and x.size < PLANNED_FROM else planned(x, axes)

    fits = len(axes) == rank and isinstance(axes, types.UniTuple)
    return implementation if fits else lambda x, axes=None: planned(x, axes)


def _check_axis(axis: Any) -> None:
    if not isinstance(axis, int | types.Integer | types.Omitted):
        raise TypingError(f"axis is {axis}; expected an integer")


@register_jitable
def _copy_runs(source: Any, target: Any, shape: tuple, axis: int, piece: int, joins: bool) -> None:
    """Copy one piece out of, or into, a flat whole of this `shape`."""
    copy_size = 1
    for dim in range(axis + 1, len(shape)):
        copy_size *= shape[dim]
    for outer in range(min(source.size, target.size) // copy_size):
        in_whole, in_piece = (outer * shape[axis] + piece) * copy_size, outer * copy_size
        to, start = (in_whole, in_piece) if joins else (in_piece, in_whole)
        for inner in range(copy_size):
            target[to + inner] = source[start + inner]
