"""Intrinsics that let `@njit` code work on raw addresses. Nothing here is bounds-checked."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

STACK_BYTES = 4096
WORD, WORD_POINTER = np.dtype(np.intp).itemsize, cgutils.intp_t.as_pointer()


def record(fields: str) -> np.dtype:
    """A struct of machine words."""
    return np.dtype([(name, np.intp) for name in fields.split()], align=True)


def filled(kind: np.dtype, **fields: int) -> np.ndarray:
    """One record, with every field given by name."""
    return np.array([tuple(fields[name] for name in kind.names or ())], kind)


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


class _ObjectType(types.Dummy):
    """A Python object that `@njit` code sees as its address. It borrows an argument, and hands over a result."""


OBJECT = _ObjectType("object address")
register_model(_ObjectType)(lambda manager, kind: models.PrimitiveModel(manager, kind, cgutils.intp_t))
unbox(_ObjectType)(lambda _, value, boxing: NativeValue(boxing.builder.ptrtoint(value, cgutils.intp_t)))
box(_ObjectType)(lambda _, value, boxing: boxing.builder.inttoptr(value, boxing.pyapi.pyobj))


@intrinsic
def address_of(_: Any, value: Any) -> tuple[Any, Callable]:
    return types.intp(OBJECT), lambda context, builder, _, args: args[0]


@intrinsic
def object_at(_: Any, address: Any) -> tuple[Any, Callable]:
    return OBJECT(types.intp), lambda context, builder, _, args: args[0]


@intrinsic
def stack_scratch(_: Any) -> tuple[Any, Callable]:
    """The address of STACK_BYTES that last until the caller returns."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        words = cgutils.alloca_once(builder, cgutils.intp_t, STACK_BYTES // WORD)
        return builder.ptrtoint(words, cgutils.intp_t)

    return types.intp(), emit


def _atomic(operation: str) -> Any:
    """An intrinsic that changes the word at an address, and returns what it was."""

    def change(_: Any, address: Any, value: Any) -> tuple[Any, Callable]:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, builder.inttoptr(args[0], WORD_POINTER), args[1], "seq_cst")

        return types.intp(types.intp, types.intp), emit

    return intrinsic(change)


atomic_add, atomic_swap = _atomic("add"), _atomic("xchg")


@intrinsic
def atomic_read(_: Any, address: Any) -> tuple[Any, Callable]:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load_atomic(builder.inttoptr(args[0], WORD_POINTER), "seq_cst", WORD)

    return types.intp(types.intp), emit


@intrinsic
def atomic_replace(_: Any, address: Any, old: Any, new: Any) -> tuple[Any, Callable]:
    """Whether the word at `address` was `old`, in which case it is now `new`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(builder.inttoptr(args[0], WORD_POINTER), args[1], args[2], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(types.intp, types.intp, types.intp), emit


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
def memset(_: Any, target: Any, source: Any, size: Any) -> tuple[Any, Callable]:
    """Repeat the byte at `source`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        target, source = (builder.inttoptr(address, ir.IntType(8).as_pointer()) for address in args[:2])
        cgutils.memset(builder, target, args[2], builder.load(source))

    return types.none(types.intp, types.intp, types.intp), emit


@intrinsic
def fence(_: Any) -> tuple[Any, Callable]:
    """Make streamed stores visible to other threads."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        if context.codegen().magic_tuple()[0].startswith("x86"):  # LLVM's own fence is a locked `or` there
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse.sfence"), [])
        else:
            builder.fence("seq_cst")

    return types.none(), emit
