"""CPU torch tensors. This module is imported only once a tensor shows that torch is loaded."""

import ctypes
import functools
import math
import sys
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
MEMORY = (ctypes.c_char * (sys.maxsize // 2)).from_address(ORIGIN)

PLAIN = (torch.Tensor, torch.nn.Parameter)


class Tensors(Kind):
    can_be_out = True
    wraps_results = True

    def source(self, value: torch.Tensor, name: str) -> np.ndarray | BackedReader:
        recording.refuse(value, name)
        memory = _view(value, name)
        return BackedReader(_Computed(value, memory, memory.dtype)) if _is_deferred(value) else memory

    def borrow(self, values: tuple) -> tuple[np.ndarray, ...] | None:
        """`source` without its messages, in a fifth of the time. Each question to a tensor costs 30 to 100 ns."""
        if type(values[0]) not in PLAIN or recording.may_be_on():
            return None
        views = []
        last_dtype = last_shape = last_steps = None
        try:
            for tensor in values:
                if not tensor.is_cpu or tensor.is_neg() or (tensor.requires_grad and torch.is_grad_enabled()):
                    return None
                steps = None if tensor.is_contiguous() else tensor.stride()
                if tensor.dtype is not last_dtype or tensor.shape != last_shape or steps != last_steps:
                    last_dtype, last_shape, last_steps = tensor.dtype, tensor.shape, steps
                    dtype, shape, strides, itemsize, reach, is_complex = _layout(last_dtype, last_shape, steps)
                if is_complex and tensor.is_conj():
                    return None
                if (tensor.storage_offset() + reach) * itemsize > tensor.untyped_storage().nbytes():
                    return None
                views.append(np.ndarray(shape, dtype, MEMORY, tensor.data_ptr() - ORIGIN, strides))
        except (RuntimeError, ValueError, TypeError):  # no shape, no storage or no address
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
        # The view outlives the call, so the storage must stay where it is. Giving it to NumPy forbids resizing it.
        torch.empty(0, dtype=torch.uint8, device="cpu").set_(value.untyped_storage()).numpy()
        if dtypes.is_travelling_float(memory.dtype):
            return _Computed(value, memory, np.dtype(np.float32))
        return _Computed(value, memory, memory.dtype) if _is_deferred(value) else memory

    def mark_written(self, value: torch.Tensor) -> None:
        if not value.is_inference():
            torch.autograd.graph.increment_version(value)  # or autograd would go on trusting its old contents

    def wrap(self, results: tuple[np.ndarray, ...]) -> tuple:
        is_numpys = results and results[0].dtype.kind != "V"
        return tuple(map(torch.from_numpy if is_numpys else _tensor, results))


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
    dtype, shape, strides, itemsize, reach, _ = _layout(tensor.dtype, tensor.shape, tensor.stride())
    storage = tensor.untyped_storage()
    if reach and (not storage.data_ptr() or (tensor.storage_offset() + reach) * itemsize > storage.nbytes()):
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


@functools.lru_cache(maxsize=256)
def _layout(dtype: torch.dtype, shape: Dims, steps: Dims | None) -> tuple[np.dtype, Dims, Dims | None, int, int, bool]:
    """NumPy's dtype, shape and strides, the item size, the elements spanned, and whether they are complex."""
    if str(dtype).startswith(("torch.qint", "torch.quint")):
        raise TypeError(f"{dtype} is quantized")
    strides, reach = None, math.prod(shape)
    if steps is not None and reach:
        strides = tuple(step * dtype.itemsize for step in steps)
        reach = 1 + sum((size - 1) * step for size, step in zip(shape, steps))
    return dtypes.of_torch(dtype), tuple(shape), strides, dtype.itemsize, reach, dtype.is_complex


def _tensor(array: np.ndarray) -> torch.Tensor:
    if array.dtype.kind != "V":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, dtypes.dtype_name(array.dtype)))


def _copy(array: np.ndarray) -> torch.Tensor:
    """torch takes no array that is read-only or runs backwards."""
    return _tensor(np.array(array, order="C"))
