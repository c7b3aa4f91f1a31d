"""View CPU torch tensors as arrays and back. torch is imported only once a tensor shows that it is loaded."""

import functools
from types import SimpleNamespace
from typing import Any

import numpy as np

from unweave.shapes import ArrayReader, Reader
from unweave.shapes._checks import is_a
from unweave.shapes._reader import Region

PREFIX = "torch."


def is_tensor(value: Any) -> bool:
    return value is not None and type(value) is not np.ndarray and is_a(value, "torch", "Tensor")


def dtype_name(dtype: Any) -> Any:
    """A torch dtype as NumPy spells it, and anything else unchanged."""
    return str(dtype).removeprefix(PREFIX) if is_a(dtype, "torch", "dtype") else dtype


def as_source(tensor: Any, name: str) -> np.ndarray | Reader:
    array = _view(tensor, name)
    return _Computed(array, tensor) if tensor.is_conj() or tensor.is_neg() else array


def as_target(tensor: Any, name: str) -> np.ndarray:
    import torch

    array = _view(tensor, name)
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError(f"{name} is a lazily conjugated or negated view; expected a plain tensor")
    if not tensor.is_inference():
        torch.autograd.graph.increment_version(tensor)  # or autograd would go on trusting its old contents
    return array


def widened(source: Any) -> Any:
    """A source of bfloat16 or float8, which NumPy cannot compute with, read as float32. Any other unchanged."""
    tensor = getattr(source.base, "tensor", None) if isinstance(source, np.ndarray) and _foreign(source.dtype) else None
    return _Computed(source, tensor, widen=True) if tensor is not None and tensor.is_floating_point() else source


def like(x: Any, arrays: tuple[np.ndarray, ...]) -> tuple:
    """The arrays as tensors if `x` is one."""
    return tuple(map(_tensor, arrays)) if is_tensor(x) else arrays


class _Computed(ArrayReader):
    """A tensor whose values are not the bytes in its memory, worked out block by block."""

    def __init__(self, memory: np.ndarray, tensor: Any, widen: bool = False) -> None:
        super().__init__(memory)
        self.tensor, self.widen = tensor, widen
        if widen:
            self.dtype = np.dtype(np.float32)

    def read(self, region: Region) -> np.ndarray:
        block = self.tensor[region].resolve_conj().resolve_neg()
        return _view(block.float() if self.widen else block, "x")


def _view(tensor: Any, name: str) -> np.ndarray:
    """`tensor.numpy()` knows too few dtypes, and would forbid resizing the tensor ever after."""
    import torch

    if not tensor.is_cpu:
        raise TypeError(f"{name} is on device {tensor.device}; expected a CPU tensor, so pass {name}.cpu()")
    if tensor.requires_grad:
        raise TypeError(f"{name} requires grad, which these kernels cannot record; pass {name}.detach()")
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError(
            f"{name} is sparse, quantized or nested; expected a dense tensor, as from .to_dense() or .dequantize()"
        )
    dtype, shape, steps = _numpy_dtype(tensor.dtype), tuple(tensor.shape), tensor.stride()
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


def _tensor(array: np.ndarray) -> Any:
    import torch

    if name := _foreign(array.dtype):
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, name))
    return torch.from_numpy(array)


@functools.cache
def _numpy_dtype(dtype: Any) -> np.dtype:
    """A dtype that NumPy lacks travels as a record, whose one field is named after it."""
    name = dtype_name(dtype)
    return np.dtype(name if hasattr(np, name) else [(PREFIX + name, f"V{dtype.itemsize}")])


def _foreign(dtype: np.dtype) -> str | None:
    """The torch name of a dtype that NumPy lacks."""
    return dtype.names[0].removeprefix(PREFIX) if dtype.names and dtype.names[0].startswith(PREFIX) else None
