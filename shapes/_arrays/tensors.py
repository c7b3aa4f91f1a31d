"""CPU torch tensors. This module is imported only once a tensor shows that torch is loaded."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from .._checks import Dims
from .._reader import Reader, Region
from . import dtypes
from .kind import Kind


class Tensors(Kind):
    can_be_out = True
    wraps_results = True

    def source(self, value: torch.Tensor, name: str) -> np.ndarray | Reader:
        _refuse_recorded(value, name)
        memory = _view(value, name)
        return _Resolved(value, memory) if value.is_conj() or value.is_neg() else memory

    def target(self, value: torch.Tensor, name: str) -> np.ndarray:
        memory = self.source(value, name)
        if isinstance(memory, Reader):
            raise ValueError(f"{name} is a lazily conjugated or negated view; expected a plain tensor")
        return memory

    def mark_written(self, value: torch.Tensor) -> None:
        if not value.is_inference():
            torch.autograd.graph.increment_version(value)  # or autograd would go on trusting its old contents

    def wrap(self, results: tuple[np.ndarray, ...]) -> tuple:
        return tuple(map(_tensor, results))


def as_float32(array: np.ndarray) -> np.ndarray:
    """An array of a travelling float dtype, widened. `np.array` makes it what torch takes: writable and forwards."""
    return _tensor(np.array(array, order="C")).float().numpy()


class _Resolved(Reader):
    """A lazily conjugated or negated tensor, whose values are not the bytes in its `memory`."""

    def __init__(self, tensor: torch.Tensor, memory: np.ndarray) -> None:
        super().__init__(memory.shape, memory.dtype)
        self.memory: Any = memory
        self.conjugated, self.negated = tensor.is_conj(), tensor.is_neg()

    def at(self, index: Dims) -> object:
        return self._resolved(self.memory[(*index, ...)])[()]

    def read(self, region: Region) -> np.ndarray:
        return self._resolved(self.memory[(*region, ...)])

    def _resolved(self, block: np.ndarray) -> np.ndarray:
        tensor = _tensor(np.array(block, order="C"))
        tensor = tensor.conj_physical() if self.conjugated else tensor
        return _view(-tensor if self.negated else tensor, "x")


def _refuse_recorded(tensor: torch.Tensor, name: str) -> None:
    """Whatever torch is recording would miss this call, and take its result for a constant."""
    if _is_tracing():
        raise TypeError(
            f"{name} is being traced by torch, which cannot record these kernels; call them outside the traced "
            "function, or use torch.compile"
        )
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        raise TypeError(
            f"{name} is inside a torch.func transform such as vmap or grad, which cannot record these kernels; call "
            "them outside it"
        )
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(
            f"{name} requires grad, which these kernels cannot record; pass {name}.detach(), or use torch.no_grad()"
        )
    if forward_ad.unpack_dual(tensor).tangent is not None:
        raise TypeError(f"{name} has a forward-mode tangent, which these kernels cannot carry; pass {name}.detach()")


def _is_tracing() -> bool:
    return torch._C._is_tracing() or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) is not None


def _view(tensor: torch.Tensor, name: str) -> np.ndarray:
    """`tensor.numpy()` knows too few dtypes, and would forbid resizing the tensor ever after."""
    if not tensor.is_cpu:
        raise TypeError(f"{name} is on device {tensor.device}; expected a CPU tensor, so pass {name}.cpu()")
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(
            f"{name} is sparse, quantized or nested; expected a dense tensor, as from .to_dense() or .dequantize()"
        )
    dtype, shape, steps = dtypes.of_torch(tensor.dtype), tuple(tensor.shape), tensor.stride()
    reach = tensor.storage_offset() + 1 + sum((size - 1) * step for size, step in zip(shape, steps))
    if 0 not in shape and (not tensor.data_ptr() or reach * dtype.itemsize > tensor.untyped_storage().nbytes()):
        raise ValueError(f"{name} has shape {shape} but no storage of that size; expected a tensor with data")
    interface = {
        "version": 3,
        "data": (tensor.data_ptr() or 1, False),
        "typestr": dtype.str,
        "descr": dtype.descr,
        "shape": shape,
        "strides": tuple(step * dtype.itemsize for step in steps),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, tensor=tensor))


def _tensor(array: np.ndarray) -> torch.Tensor:
    if name := dtypes.torch_name(array.dtype):
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, name))
    return torch.from_numpy(array)
