"""xarray and pandas. As in NumPy, they are taken by position, so their labels must not say otherwise."""

from collections.abc import Hashable, Iterable
from typing import Any, NoReturn

import numpy as np

from .._backed import BackedReader
from .._checks import is_a
from .kind import Kind, Meaning, Wrapper

EXACT_IN_DOUBLE = 2**53


class Xarray(Wrapper):
    """A DataArray or a Variable."""

    def contents(self, value: Any) -> Any:
        variable = value if is_a(value, "xarray", "Variable") else value.variable
        # No public attribute tells whether `.data` would load a file.
        in_file = is_a(variable._data, "xarray.core.indexing", "ExplicitlyIndexed") and not variable._in_memory
        return BackedReader(_InFile(variable)) if in_file else variable.data

    def meaning(self, value: Any) -> Meaning:
        return _order("dimensions", value.dims, "bring them to one order with .transpose()")


class _InFile:
    """A variable that is read, and decoded, only as it is sliced."""

    def __init__(self, variable: Any) -> None:
        self.variable, self.shape, self.dtype = variable, variable.shape, variable.dtype
        chunks = variable.encoding.get("preferred_chunks", {})
        sizes = tuple(chunks.get(dimension, 1) for dimension in variable.dims)
        self.chunks = sizes if chunks else None

    def __getitem__(self, index: tuple) -> np.ndarray:
        return self.variable[index].values


class Column(Kind):
    """A pandas Series, index or extension array. Missing numbers come as NaN."""

    def source(self, value: Any, name: str) -> np.ndarray:
        array = np.asarray(value)
        declared = getattr(value.dtype, "categories", value).dtype
        if declared.kind in "iu" and array.dtype.kind == "f" and (abs(array) >= EXACT_IN_DOUBLE).any():
            raise TypeError(
                f"{name} has missing values, and integers that would be rounded beside NaN; use .fillna() or .dropna()"
            )
        return array


class Frame(Kind):
    def source(self, value: Any, name: str) -> np.ndarray:
        return np.asarray(value)

    def meaning(self, value: Any) -> Meaning:
        return _order("columns", value.columns, "bring them to one order with frame[columns]")

    def check_sequence(self, value: Any, name: str) -> NoReturn:
        raise TypeError(
            f"{name} is a DataFrame, whose items are the names of its columns; expected a sequence of arrays. "
            "Pass a list of the columns, or use pack_fields"
        )


def _order(what: str, labels: Iterable[Hashable], remedy: str) -> Meaning:
    """Those that have the same labels must have them in the same order."""
    ordered = tuple(labels)
    return Meaning((what, frozenset(ordered), len(ordered)), ordered, f"has the {what} {ordered}", remedy)
