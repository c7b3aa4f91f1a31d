"""Intrinsics that let `@njit` code work on raw addresses. Nothing here is bounds-checked."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

STACK_BYTES = 4096


def record(fields: str) -> np.dtype:
    """A struct of machine words."""
    return np.dtype([(name, np.intp) for name in fields.split()], align=True)


def viewer(item: np.dtype | type) -> Any:
    """An intrinsic that reads an address as a record of dtype `item`, or as a pointer to scalars."""
    element = from_dtype(np.dtype(item))
    result = element if isinstance(element, types.Record) else types.CPointer(element)

    def view(_: Any, address: Any) -> tuple[Any, Callable]:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(result))

        return result(types.intp), emit

    return intrinsic(view)


words_at = viewer(np.intp)


@intrinsic
def stack_scratch(_: Any) -> tuple[Any, Callable]:
    """The address of STACK_BYTES that last until the caller returns."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        words = cgutils.alloca_once(builder, cgutils.intp_t, STACK_BYTES // 8)
        return builder.ptrtoint(words, cgutils.intp_t)

    return types.intp(), emit


@intrinsic
def take_ticket(_: Any, counter: Any) -> tuple[Any, Callable]:
    """Add 1 to the word at `counter`, atomically, and return what it was."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        word = builder.inttoptr(args[0], cgutils.intp_t.as_pointer())
        return builder.atomic_rmw("add", word, cgutils.intp_t(1), "monotonic")

    return types.intp(types.intp), emit


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> tuple[Any, Callable]:
    """Call the compiled function at `address`. Callers then need no copy of it, and cache independently of it."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        kinds = tuple(arguments)
        callee = builder.inttoptr(args[0], context.call_conv.get_function_type(types.none, kinds).as_pointer())
        context.call_conv.call_function(builder, callee, types.none, kinds, cgutils.unpack_tuple(builder, args[1]))

    return types.none(types.intp, arguments), emit


@intrinsic
def memcpy(_: Any, target: Any, source: Any, size: Any) -> tuple[Any, Callable]:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        target, source = (builder.inttoptr(address, ir.IntType(8).as_pointer()) for address in args[:2])
        cgutils.raw_memcpy(builder, target, source, args[2], 1)

    return types.none(types.intp, types.intp, types.intp), emit


@intrinsic
def fence(_: Any) -> tuple[Any, Callable]:
    """Make streamed stores visible to other threads."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.fence("seq_cst")

    return types.none(), emit
