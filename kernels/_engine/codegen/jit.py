"""Compile a function on first use, and cache it on disk without ever running stale code.

Numba's own cache key leaves out flags and helpers in other files, and gives the closures of one factory one symbol.
So each function gets one signature and a name that carries a hash of everything its code depends on.
"""

import contextlib
import functools
import hashlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import llvmlite
import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable)

ENABLED = not numba.config.DISABLE_JIT

# A child forked while another thread compiles would inherit a lock that nobody releases.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


_loaded: list[Any] = []  # they own their code, which is called by its address alone


class Kernel(NamedTuple):
    call: Callable[..., Any]
    address: int  # for `pointers.call`
    dispatcher: Any

    def c_address(self) -> int:
        """For a caller in C. It needs `no_cfunc_wrapper=False`."""
        (result,) = self.dispatcher.overloads.values()
        return result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)


def helper(function: Function) -> Function:
    """Let kernels call `function`. Its code becomes part of theirs."""
    return register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function)


def njit_once(function: Callable[..., Any], signature: Any, variant: object = None, **flags: bool) -> Kernel:
    """`njit(signature, **flags)(function)`. `variant` tells apart the closures of one factory."""
    flags = {"nogil": True, "no_cfunc_wrapper": True, **flags}
    compile_ = functools.partial(numba.njit, signature, error_model="numpy", **flags)
    with _interrupts_deferred(), global_compiler_lock:
        identity = repr((_fingerprint(), signature, variant, flags)).encode()
        function.__qualname__ = f"{function.__name__}_{hashlib.sha256(identity).hexdigest()[:24]}"
        try:
            dispatcher = compile_(cache=True)(function)
        except Exception:  # nowhere to write, a full disk or a damaged file
            dispatcher = compile_()(function)
            with contextlib.suppress(Exception):
                numba.njit(cache=True)(function).recompile()  # empties the index, so the next process saves afresh
        (result,) = dispatcher.overloads.values()
        address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        _loaded.append(dispatcher)
        return Kernel(result.entry_point, address, dispatcher)


@functools.cache
def cpu() -> tuple[str, str, str]:
    """The triple, name and features that Numba compiles for, `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` included."""
    with global_compiler_lock:
        return cpu_target.target_context.codegen().magic_tuple()


@functools.cache
def vector_bytes() -> int:
    features = cpu()[2].split(",")
    return 64 if "+avx512bw" in features else 32 if "+avx2" in features else 16


@functools.cache
def byte_shuffle_bytes() -> int:
    """The widest register in which single bytes are quick to move from one chunk to another."""
    return vector_bytes() if "+avx512vbmi" in cpu()[2].split(",") else min(32, vector_bytes())


@functools.cache
def is_amd() -> bool:
    return "+sse4a" in cpu()[2].split(",")


@functools.cache
def waits_for_stores() -> bool:
    """Intel's server CPUs take missed stores one after another."""
    return vector_bytes() == 64 and not is_amd()


@functools.cache
def converts_halves() -> bool:
    """Without such instructions LLVM would call helpers that Numba does not link."""
    triple, _, features = cpu()
    return "+f16c" in features.split(",") or triple.startswith(("aarch64", "arm64"))


@functools.cache
def _fingerprint() -> tuple:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    settings = [getattr(numba.config, name) for name in ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK")]
    return hashlib.sha256(sources).hexdigest(), numba.__version__, llvmlite.__version__, cpu(), settings


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Hold back Ctrl-C. LLVM's callbacks into Python would swallow it and leave the compiler half-initialised."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    caught: list[tuple] = []
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])
