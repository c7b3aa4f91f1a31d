"""Bring what a reader returns to its declared dtype, or refuse: a cast must never change a value."""

import contextlib
import warnings

import numpy as np
from numpy.typing import ArrayLike

from . import _checks

REMEDY = "declare a dtype that holds them all (for text, a length such as 'U20', or object), or cast them yourself"


def block(values: ArrayLike, dtype: np.dtype, name: str) -> np.ndarray:
    """`values` as an array of `dtype`."""
    array = unmasked(values, name, dtype)
    if array.dtype == dtype:
        return array
    if dtype.kind == "O" or _holds_every_value(dtype, array.dtype):
        return array.astype(dtype)
    with contextlib.suppress(TypeError, ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        cast = array.astype(np.empty(0, dtype).dtype)  # an unsized `str` is allocated with one letter
        if _same(cast.astype(array.dtype), array) and _same_signs(cast, array):
            return cast
    raise TypeError(f"{name} has values of dtype {array.dtype} that the reader's dtype {dtype} would change; {REMEDY}")


def elements(values: list, dtype: np.dtype, name: str) -> np.ndarray:
    """`values` as a flat array of `dtype`. Numbers may round to the nearest float, as Python's do in NumPy."""
    kinds = set(map(type, values))
    if not all(issubclass(kind, int | float | complex | str | bytes | np.generic) for kind in kinds):
        for value in values:
            _refuse_hidden(value, name)
    array = np.empty(len(values), dtype)
    for position, value in enumerate(values):
        array[position] = value
    if array.dtype.names:
        for place, field in enumerate(array.dtype.names):
            if not array.dtype[field].shape and all(issubclass(kind, tuple | np.void) for kind in kinds):
                elements([value[place] for value in values], array.dtype[field], name)
    elif dtype.kind in "biuSU":
        wanted = np.array(values, dtype.kind).tolist() if dtype.kind in "SU" else values
        for kept, value in zip(array.tolist(), wanted):
            if kept != value and (dtype.kind in "SU" or not isinstance(value, str | bytes)):
                raise TypeError(f"{name} is {value!r}, which the reader's dtype {dtype} makes {kept!r}; {REMEDY}")
    return array


def unmasked(values: ArrayLike, name: str, dtype: np.dtype) -> np.ndarray:
    """`values` as a plain array. netCDF4 masks every block, so only a mask that hides something is refused."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, list | tuple):
        _checks.refuse_masked_or_lazy(values, name)
        if dtype.kind in "OV":  # NumPy could not tell records and objects from rows
            return np.asarray(values, dtype)
    array = np.asanyarray(values)  # CCDData and others give their mask through `__array__`
    _refuse_hidden(array, name)
    return np.asarray(array)


def _refuse_hidden(values: object, name: str) -> None:
    masked = _checks.is_a(values, "numpy.ma", "MaskedArray") or _checks.is_a(values, "astropy.utils.masked", "Masked")
    if masked and b"\x01" in np.asarray(values.mask).tobytes():  # type: ignore[attr-defined]
        raise TypeError(f"{name} is masked, and its hidden values would pass as data; fill them, as with .filled()")


def _holds_every_value(dtype: np.dtype, other: np.dtype) -> bool:
    """NumPy calls int64 to float64 safe too, so a safe cast must also widen."""
    widens = other.kind in "biuf" and dtype.kind in "iuf" and dtype.itemsize > other.itemsize
    return np.can_cast(other, dtype, "safe" if widens else "equiv")


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(((first == second) | ((first != first) & (second != second))).all())


def _same_signs(first: np.ndarray, second: np.ndarray) -> bool:
    """-1 survives the way to an unsigned type and back."""
    return first.dtype.kind not in "iu" or second.dtype.kind not in "iu" or _same(first < 0, second < 0)
