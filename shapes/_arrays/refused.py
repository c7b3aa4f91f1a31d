"""Things that are no arrays, although NumPy would make one of them without a word."""

import reprlib
from typing import Any, NoReturn

from .kind import Kind


class Refused(Kind):
    def __init__(self, remedy: str) -> None:
        self.remedy = remedy

    def source(self, value: Any, name: str) -> NoReturn:
        raise TypeError(f"{name} is of type {type(value).__name__}; expected an array. {self.remedy}")

    def sliceable(self, value: Any, name: str) -> NoReturn:
        self.source(value, name)

    def check_sequence(self, value: Any, name: str) -> NoReturn:
        raise TypeError(f"{name} is of type {type(value).__name__}; expected a sequence of arrays. {self.remedy}")


class Path(Kind):
    def source(self, value: Any, name: str) -> NoReturn:
        raise TypeError(f"{name} is {reprlib.repr(value)}; expected an array. To read a file, pass FileReader(path)")

    def sliceable(self, value: Any, name: str) -> NoReturn:
        self.source(value, name)

    def check_sequence(self, value: Any, name: str) -> NoReturn:
        raise TypeError(
            f"{name} is {reprlib.repr(value)}; expected a sequence of arrays. "
            "To read files, pass a FileReader for each, and to write them, see unpack_to_files"
        )


MAPPING = Refused("Pass the entries that you mean, such as one by its key or list(mapping.values())")
SET = Refused("A set has no order: pass a list")
BYTES = Refused("To read raw bytes, pass BufferReader(data, shape, dtype)")
SPARSE = Refused("It is sparse: make it dense first, with .toarray() or .todense()")
SYMBOLIC = Refused("It is being traced, and these kernels cannot be recorded: call them outside the trace")
