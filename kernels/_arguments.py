"""Check the arguments that several functions share."""

import contextlib
import reprlib
from typing import Any

import numpy as np

from unweave.shapes import _checks
from unweave.shapes._checks import Dims

from . import _torch
from ._engine.conversion import Conversion
from ._inputs import is_lazy

MOST_PIECES = 10_000_000  # each costs a Python object of over 100 bytes


def check_parallel(parallel: Any) -> None:
    if parallel is not None and not isinstance(parallel, (bool, np.bool_)):
        raise TypeError(f"parallel is {parallel!r}; expected None, True or False")


def check_piece_count(count: int) -> None:
    if count > MOST_PIECES:
        raise ValueError(
            f"that would make {count:,} pieces; expected at most {MOST_PIECES:,}. "
            "Use transpose to bring the axis to the front of one array instead"
        )


def selection(shape: Dims, axis: Any, num: Any, indices: Any) -> tuple[int, np.ndarray | None, int]:
    """What to unpack: the axis, the indices on it counted from the front (None for all), and the number of pieces."""
    axis = _checks.axis_index(axis, len(shape))
    length = shape[axis]
    if num is not None and _checks.integer(num, "num") != length:
        raise ValueError(f"num is {num}; expected {length}, the length of axis {axis} of the shape {shape}")
    if indices is None:
        check_piece_count(length)
        return axis, None, length
    chosen = piece_integers(indices, "indices")
    for index in (min(chosen), max(chosen)) if chosen else ():
        if not -length <= index < length:
            raise IndexError(f"indices has {index}; expected {-length} to {length - 1} on axis {axis} of {shape}")
    return axis, np.array(chosen, np.intp) % max(1, length), len(chosen)


def piece_integers(values: Any, name: str) -> Dims:
    """One integer per piece. Booleans are refused, since they look like a mask."""
    if is_lazy(values):
        _checks.refuse_masked_or_lazy(values, name)
    if hasattr(values, "__len__") and getattr(values, "ndim", None) != 0:
        check_piece_count(len(values))
        if len(values) and isinstance(next(iter(values)), bool):
            raise TypeError(f"{name} is {reprlib.repr(values)}; expected integers, not booleans")
    return _checks.integers(values, name)


def converting(sources: list, count: int, dtype: Any, mean: Any, std: Any) -> tuple[list, Conversion | None]:
    """Sources of one dtype as they must be read, and what `dtype`, `mean` and `std` ask of `count` pieces of each."""
    scaled = mean is not None or std is not None
    if dtype is None and not scaled:
        return sources, None
    sources = [_torch.widened(source) for source in sources]
    source = sources[0].dtype
    if not np.can_cast(source, np.float64, "same_kind"):
        raise TypeError(f"dtype, mean and std need real numbers, but x has dtype {source}")
    if dtype is None:
        dtype = source.newbyteorder("=") if issubclass(source.type, np.floating) else np.float32
    target = _float_dtype(dtype)
    if target == source and not scaled:
        return sources, None
    scales = np.empty((count, 2))
    scales[:, 0] = 0 if mean is None else _scale(mean, "mean", target, count)
    scales[:, 1] = 1 if std is None else _scale(std, "std", target, count)
    return sources, Conversion(target, scales, scaled)


def _float_dtype(dtype: Any) -> np.dtype:
    with contextlib.suppress(TypeError):
        if (target := np.dtype(_torch.dtype_name(dtype))) in (np.float16, np.float32, np.float64):
            return target
    raise TypeError(f"dtype is {dtype}; expected float16, float32 or float64")


def _scale(given: Any, name: str, dtype: np.dtype, count: int) -> np.ndarray:
    _checks.refuse_masked_or_lazy(given, name)
    expected = f"expected a number, or one for each of the {count} pieces or channels"
    try:
        values = np.asarray(given)
    except ValueError:
        raise ValueError(f"{name} is {reprlib.repr(given)}; {expected}") from None
    if not np.can_cast(values.dtype, np.float64, "same_kind"):
        raise TypeError(f"{name} is {reprlib.repr(given)}; {expected}")
    if values.shape not in ((), (count,)):
        raise ValueError(f"{name} has shape {values.shape}; {expected}")
    return np.asarray(given, dtype)
