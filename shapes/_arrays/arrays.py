"""NumPy's arrays, and whatever NumPy can make one of."""

from typing import Any

import numpy as np

from . import units
from .kind import Kind, Meaning


class Array(Kind):
    """An ndarray or a subclass, such as a quantity of astropy or unyt."""

    can_be_out = True

    def source(self, value: np.ndarray, name: str) -> np.ndarray:
        return np.asarray(value)

    def target(self, value: np.ndarray, name: str) -> np.ndarray:
        return self.source(value, name)

    def meaning(self, value: np.ndarray) -> Meaning | None:
        # Asked of the type, because a recarray has an attribute for each field.
        attribute = next((name for name in ("unit", "units") if hasattr(type(value), name)), None)
        return units.meaning(getattr(value, attribute)) if attribute else None


class Scalar(Kind):
    def source(self, value: object, name: str) -> np.ndarray:
        return np.asarray(value)


class Nested(Kind):
    """A list or tuple of numbers, arrays or more lists. The door looks inside it first."""

    def source(self, value: list | tuple, name: str) -> np.ndarray:
        return np.asarray(value)


class ArrayLike(Kind):
    """Any other object. It may offer `__array__`, a buffer, a length with items, or DLPack."""

    holds_another = True

    def source(self, value: Any, name: str) -> np.ndarray:
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        array = np.asanyarray(value)  # not `asarray`, which would drop a mask
        if array.dtype == object and not array.ndim and array[()] is value:
            remedy = ". Pass list(...) of it" if hasattr(value, "__iter__") else ""
            raise TypeError(f"{name} is of type {type(value).__name__}; expected an array{remedy}")
        return array
