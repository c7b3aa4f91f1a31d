"""CPU torch tensors. This module is imported only once a tensor shows that torch is loaded."""

import ctypes
import functools
import math
import operator
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .._backed import BackedReader
from .._checks import Dims
from . import dtypes, recording
from .kind import Kind

# All addresses as one buffer, so that one call of `np.ndarray` views any of them. NumPy takes no buffer at address 0.
ORIGIN = 1
MEMORY: Any = (ctypes.c_char * (sys.maxsize // 2)).from_address(ORIGIN)

# Indexing an array that has a window at every address takes half the time of that call. Its size must not overflow.
ADDRESSES = 1 << 48
MOST_WINDOW_BYTES = 1 << 14

PLAIN = (torch.Tensor, torch.nn.Parameter)


class Tensors(Kind):
    can_be_out = True
    wraps_results = True
    is_bare = True

    def source(self, value: torch.Tensor, name: str) -> np.ndarray | BackedReader:
        recording.refuse(value, name)
        memory = _view(value, name)
        return BackedReader(_Computed(value, memory, memory.dtype)) if _is_deferred(value) else memory

    def borrow(self, values: tuple) -> tuple[np.ndarray, ...] | None:
        """`source` without its messages, in a fifth of the time. Each question to a tensor costs 30 to 100 ns."""
        if type(values[0]) not in PLAIN or recording.may_be_on():
            return None
        views = []
        dtype = shape = steps = None
        view_at: Any
        try:
            for tensor in values:
                if not tensor.is_cpu or tensor.is_neg() or (tensor.requires_grad and torch.is_grad_enabled()):
                    return None
                own_steps = None if tensor.is_contiguous() else tensor.stride()
                if tensor.dtype is not dtype or tensor.shape != shape or own_steps != steps:
                    dtype, shape, steps = tensor.dtype, tensor.shape, own_steps
                    if steps is None and (span := tensor.nbytes) > MOST_WINDOW_BYTES:  # a cache would only slow these
                        own, is_complex = _unquantized(dtype), dtype.is_complex
                        view_at, itemsize = functools.partial(np.ndarray, shape, own, MEMORY), own.itemsize
                    else:
                        view_at, itemsize, span, is_complex = _viewer(dtype, shape, steps)
                address, start = tensor.data_ptr(), tensor.storage_offset() * itemsize
                if address <= start or start + span > tensor.untyped_storage().nbytes():  # freed, or shrunk
                    return None
                if is_complex and tensor.is_conj():
                    return None
                views.append(view_at(address - ORIGIN))
        except (RuntimeError, IndexError):  # no shape, no storage, or an address that `_viewer` cannot reach
            return None
        return tuple(views)

    def target(self, value: torch.Tensor, name: str) -> np.ndarray:
        memory = self.source(value, name)
        if isinstance(memory, BackedReader):
            raise ValueError(f"{name} is a lazily conjugated or negated view; expected a plain tensor")
        return memory

    def sliceable(self, value: torch.Tensor, name: str) -> "np.ndarray | _Computed":
        recording.refuse(value, name)
        memory = _view(value, name)
        is_narrow = dtypes.is_travelling_float(memory.dtype)
        if memory.dtype.names and not is_narrow:
            raise TypeError(f"{name} has dtype {value.dtype}, which NumPy lacks; convert it with .to() first")
        # The view outlives the call, so the storage must stay where it is. Giving it to NumPy forbids resizing it.
        torch.empty(0, dtype=torch.uint8, device="cpu").set_(value.untyped_storage()).numpy()
        if is_narrow:
            return _Computed(value, memory, np.dtype(np.float32))
        return _Computed(value, memory, memory.dtype) if _is_deferred(value) else memory

    def mark_written(self, value: torch.Tensor) -> None:
        if not value.is_inference():
            torch.autograd.graph.increment_version(value)  # or autograd would go on trusting its old contents

    def wrap(self, results: tuple[np.ndarray, ...]) -> tuple:
        """The results of one call have one dtype."""
        is_lacking = results and results[0].dtype.kind == "V"
        return tuple(map(_tensor if is_lacking else torch.from_numpy, results))


def as_float32(array: np.ndarray) -> np.ndarray:
    return _copy(array).float().numpy()


class _Computed:
    """A tensor whose values are not the bytes in its `memory`. Slicing it works them out."""

    def __init__(self, tensor: torch.Tensor, memory: np.ndarray, dtype: np.dtype) -> None:
        self.memory, self.shape, self.dtype = memory, memory.shape, dtype
        self.conjugated, self.negated = tensor.is_conj(), tensor.is_neg()

    def __getitem__(self, index: Any) -> Any:
        block = _copy(self.memory[index])
        block = block.conj_physical() if self.conjugated else block
        block = -block if self.negated else block
        return _view(block if self.dtype == self.memory.dtype else block.float(), "x")[()]


def _is_deferred(tensor: torch.Tensor) -> bool:
    return tensor.is_conj() or tensor.is_neg()


def _view(tensor: torch.Tensor, name: str) -> np.ndarray:
    """`tensor.numpy()` knows too few dtypes, and would forbid resizing the tensor ever after."""
    if not tensor.is_cpu:
        raise TypeError(f"{name} is on device {tensor.device}; expected a CPU tensor, so pass {name}.cpu()")
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(
            f"{name} is sparse, quantized or nested; expected a dense tensor, as from .to_dense() or .dequantize()"
        )
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ and not _has_data(tensor):
        raise TypeError(f"{name} is a {type(tensor).__name__}, which has no data of its own; expected a plain tensor")
    dtype, shape, storage = dtypes.of_torch(tensor.dtype), tuple(tensor.shape), tensor.untyped_storage()
    strides, span = _layout(dtype.itemsize, shape, tensor.stride())
    start = tensor.storage_offset() * dtype.itemsize
    if span and (tensor.data_ptr() <= start or start + span > storage.nbytes()):
        raise ValueError(f"{name} has shape {shape} but no storage of that size; expected a tensor with data")
    interface = {
        "version": 3,
        "data": (tensor.data_ptr() or ORIGIN, False),
        "typestr": dtype.str,
        "descr": dtype.descr,
        "shape": shape,
        "strides": strides,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, storage=storage))


def _has_data(tensor: torch.Tensor) -> bool:
    """A subclass may only wrap other tensors, or stand for one."""
    try:
        return tensor.untyped_storage().device.type == "cpu" and bool(tensor.untyped_storage().data_ptr())
    except RuntimeError:
        return False


def _layout(itemsize: int, shape: Dims, steps: Dims | None) -> tuple[Dims | None, int]:
    """The strides in bytes, and the bytes that they span. `steps` are torch's strides. None stands for contiguous."""
    if 0 in shape:
        span = 0
    else:
        span = math.prod(shape) if steps is None else 1 + sum(map(operator.mul, shape, steps)) - sum(steps)
    return steps and tuple([step * itemsize for step in steps]), span * itemsize


@functools.lru_cache(maxsize=256)
def _viewer(own: torch.dtype, shape: Dims, steps: Dims | None) -> tuple[Callable[[int], np.ndarray], int, int, bool]:
    """A function that views such a tensor at an offset in MEMORY, its item size, its span, and if it is complex."""
    dtype, shape = _unquantized(own), tuple(shape)
    strides, span = _layout(dtype.itemsize, shape, steps)
    view_at: Any = functools.partial(np.ndarray, shape, dtype, MEMORY, strides=strides)
    if shape and 0 < math.prod(shape) * dtype.itemsize <= MOST_WINDOW_BYTES:
        strides = strides or np.empty(shape, dtype).strides
        view_at = np.ndarray((ADDRESSES, *shape), dtype, MEMORY, strides=(1, *strides)).__getitem__
    return view_at, dtype.itemsize, span, own.is_complex


@functools.cache
def _unquantized(own: torch.dtype) -> np.dtype:
    if str(own).startswith(("torch.qint", "torch.quint")):
        raise NotImplementedError("quantized")
    return dtypes.of_torch(own)


def _tensor(array: np.ndarray) -> torch.Tensor:
    if array.dtype.kind != "V":
        return torch.from_numpy(array)
    bits, own = _by_way_of(array.dtype)
    return torch.from_numpy(array.view(bits)).view(own)


@functools.cache
def _by_way_of(dtype: np.dtype) -> tuple[np.dtype, torch.dtype]:
    """Integers of the size of a dtype that NumPy lacks, and torch's own."""
    return np.dtype(f"i{dtype.itemsize}"), getattr(torch, dtypes.dtype_name(dtype))


def _copy(array: np.ndarray) -> torch.Tensor:
    """torch takes no array that is read-only or runs backwards."""
    return _tensor(np.array(array, order="C"))
