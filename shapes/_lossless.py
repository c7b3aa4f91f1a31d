"""Bring what a reader returns to its declared dtype, or refuse: a cast must never change a value."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from . import _checks

REMEDY = "declare a dtype that holds them all (for text, a length such as 'U20', or object), or cast them yourself"


def sized(dtype: np.dtype) -> np.dtype:
    """NumPy allocates one letter for a plain `str` or `bytes`, but lets a cast to them keep any number."""
    return np.empty(0, dtype).dtype if dtype.kind in "SU" else dtype


def block(values: ArrayLike, dtype: np.dtype, name: str) -> np.ndarray:
    """`values` as an array of `dtype`."""
    array, dtype = unmasked(values, name, dtype), sized(dtype)
    if array.dtype == dtype:
        return array
    if dtype.kind == "O" or _holds_every_value(dtype, array.dtype):
        return array.astype(dtype)
    real = array.real if array.dtype.kind == "c" and dtype.kind != "c" else array
    with contextlib.suppress(TypeError, ValueError, OverflowError), np.errstate(all="ignore"):
        cast = real.astype(dtype)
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
    with np.errstate(all="ignore"):
        for position, value in enumerate(values):
            array[position] = value
    if dtype.names:
        for place, field in enumerate(dtype.names):
            if not dtype[field].shape and all(issubclass(kind, tuple | np.void) for kind in kinds):
                elements([value[place] for value in values], dtype[field], name)
    elif dtype.kind != "O":
        changed = _changed(array, values)
        if changed.size:
            given, kept = values[changed[0]], array[changed[0]]
            raise TypeError(f"{name} is {given!r}, which the reader's dtype {dtype} makes {kept!r}; {REMEDY}")
    return array


def _changed(array: np.ndarray, values: list) -> np.ndarray:
    """The places where `array` does not hold the value that it was given."""
    kind = array.dtype.kind
    with np.errstate(all="ignore"):
        if kind in "SU" or (kind in "Mm" and not any(isinstance(value, int | np.integer) for value in values)):
            given = np.array(values, kind).reshape(-1)  # as long or as fine as it takes
            return np.flatnonzero((array != given) & (given == given))
        if kind in "fc":
            given = np.array(values, np.clongdouble).reshape(-1)
            return np.flatnonzero((np.isinf(array) & np.isfinite(given)) | ((abs(given.imag) > 0) & (kind == "f")))
    if kind in "biu":
        pairs = zip(array.tolist(), values)
        return np.flatnonzero([kept != value and not isinstance(value, str | bytes) for kept, value in pairs])
    return np.empty(0, np.intp)


def unmasked(values: ArrayLike, name: str, dtype: np.dtype) -> np.ndarray:
    """`values` as a plain array. netCDF4 masks every block, so only a mask that hides something is refused."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, list | tuple):
        _refuse_hidden(values, name)
        if dtype.kind in "OV":  # NumPy could not tell records and objects from rows
            return np.asarray(values, dtype)
    array = np.asanyarray(values)  # CCDData and others give their mask through `__array__`
    _refuse_hidden(array, name)
    return np.asarray(array)


def _refuse_hidden(values: object, name: str) -> None:
    if isinstance(values, list | tuple) and not set(map(type, values)) <= {int, float, np.ndarray}:
        for item in values:
            _refuse_hidden(item, name)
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
