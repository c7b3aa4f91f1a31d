"""Readers."""

import numpy as np

from .._backed import in_memory
from .._reader import Reader
from .kind import Kind


class Readers(Kind):
    def source(self, value: Reader, name: str) -> np.ndarray | Reader:
        return in_memory(value)
