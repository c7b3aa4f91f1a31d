"""NumPy's arrays, and whatever NumPy can make one of."""

from typing import Any

import numpy as np

from .._checks import is_a
from . import units
from .kind import Kind, Meaning, Target


class Array(Kind):
    """An ndarray or a subclass, such as a quantity of astropy or unyt."""

    can_be_out = True

    def source(self, value: np.ndarray, name: str) -> np.ndarray:
        return np.asarray(value)

    def borrow(self, values: tuple) -> tuple[np.ndarray, ...] | None:
        return values if type(values[0]) is np.ndarray else None

    def target(self, value: np.ndarray, name: str) -> Target:
        return self.source(value, name)

    def sliceable(self, value: np.ndarray, name: str) -> np.ndarray:
        self.source(value, name)
        return value

    def meaning(self, value: np.ndarray) -> Meaning | None:
        if isinstance(value, np.recarray):  # its attributes are its fields
            return None
        return units.meaning(getattr(value, "unit", getattr(value, "units", None)))


class Scalar(Kind):
    def source(self, value: object, name: str) -> np.ndarray:
        return np.asarray(value)


class Nested(Kind):
    """A list or the like of numbers, arrays or more lists. The door takes each array in it by its own kind."""


class ArrayLike(Kind):
    """Any other object. It may offer `__array__`, a buffer, a length with items, or DLPack."""

    gives_another = True

    def source(self, value: Any, name: str) -> np.ndarray:
        if (
            hasattr(value, "__dlpack__")
            and not hasattr(value, "__array__")
            and not hasattr(value, "__array_interface__")
        ):
            return np.from_dlpack(value)
        array = np.asanyarray(value)
        if is_a(array, "numpy.ma", "MaskedArray"):  # netCDF4 masks all that it reads
            refuse_hidden(np.ma.getmask(array), name)
            return np.asarray(array)
        if array.dtype == object and not array.ndim and array[()] is value:
            remedy = ". Pass list(...) of it" if hasattr(value, "__iter__") else ""
            raise TypeError(f"{name} is of type {type(value).__name__}; expected an array{remedy}")
        return array


def refuse_hidden(mask: Any, name: str) -> None:
    if _any(np.asarray(mask)):
        raise TypeError(f"{name} has masked values, whose mask would be lost; fill them first, as with .filled(value)")


def _any(mask: np.ndarray) -> bool:
    return any(_any(mask[field]) for field in mask.dtype.names) if mask.dtype.names else bool(mask.any())
