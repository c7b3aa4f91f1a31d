"""Dtypes that NumPy lacks, such as bfloat16. Those of tensors travel as a record whose one field is named for them."""

import functools
from typing import Any

import numpy as np

PREFIX = "torch."


@functools.cache
def of_torch(dtype: Any) -> np.dtype:
    name = str(dtype).removeprefix(PREFIX)
    return np.dtype(name) if hasattr(np, name) else travelling(name, dtype.itemsize)


def travelling(name: str, itemsize: int) -> np.dtype:
    return np.dtype([(PREFIX + name, f"V{itemsize}")])


def torch_name(dtype: np.dtype) -> str | None:
    """The name of a travelling dtype, and None for any other."""
    return dtype.names[0].removeprefix(PREFIX) if dtype.names and dtype.names[0].startswith(PREFIX) else None


def is_travelling_float(dtype: np.dtype) -> bool:
    return "float" in (torch_name(dtype) or "")


def dtype_name(dtype: np.dtype) -> str:
    return torch_name(dtype) or str(dtype)


def of_ml_dtypes(name: str) -> np.dtype:
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError(f"dtype is {name}, which NumPy lacks; install ml_dtypes, or pass torch tensors") from None
    return np.dtype(getattr(ml_dtypes, name, name))
