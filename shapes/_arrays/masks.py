"""Arrays that hide some of their values. A result has no mask, so the hidden values would come out as data."""

from typing import Any

import numpy as np

from . import units
from .arrays import Array, refuse_hidden
from .kind import Kind, Meaning, Wrapper


class NumpyMasked(Array):
    def source(self, value: np.ndarray, name: str) -> np.ndarray:
        raise TypeError(f"{name} is a masked array, whose mask would be lost; pass its .data or .filled()")

    def check_sequence(self, value: np.ndarray, name: str) -> None:
        self.source(value, name)


class AstropyMasked(Array):
    def source(self, value: Any, name: str) -> np.ndarray:
        refuse_hidden(value.mask, name)
        return np.asarray(value.unmasked)


class AstropyData(Wrapper):
    """NDData and CCDData."""

    def contents(self, value: Any) -> Any:
        return value.data

    def source(self, value: Any, name: str) -> Any:
        refuse_hidden(value.mask, name)
        return self.contents(value)

    def meaning(self, value: Any) -> Meaning | None:
        return units.meaning(value.unit)


class AstropyTable(Kind):
    def source(self, value: Any, name: str) -> np.ndarray:
        for column in value.colnames:
            refuse_hidden(getattr(value[column], "mask", False), f"{name}[{column!r}]")
        return np.asarray(value)

    def meaning(self, value: Any) -> Meaning | None:
        found = {column: getattr(value[column], "unit", None) for column in value.colnames}
        text = f"has the units {', '.join(f'{column}: {unit}' for column, unit in found.items())}"
        return Meaning(frozenset(found), found, text, "convert each column to one unit with .to()")
