"""Stores: arrays that live in files."""

from typing import Any

from .._backed import BackedReader
from .kind import Kind


class Store(BackedReader):
    """An array in a file, read in blocks."""


class Stores(Kind):
    def source(self, value: Any, name: str) -> Store:
        return Store(value)
