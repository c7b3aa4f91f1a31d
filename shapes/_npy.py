"""The header of a `.npy` file, in every version of the format."""

import io
import tokenize
from typing import BinaryIO, Literal, NamedTuple

import numpy as np
from numpy.lib import format as npy

from ._checks import Dims

ALIGNMENT = 64
GROWTH_DIGITS = 21  # NumPy leaves room to lengthen the first axis in place
VERSIONS = {(1, 0): (2, "latin1"), (2, 0): (4, "latin1"), (3, 0): (4, "utf8")}  # bytes of the length, and encoding


class Layout(NamedTuple):
    shape: Dims
    dtype: np.dtype
    offset: int
    order: Literal["C", "F"]


def read_header(file: BinaryIO) -> Layout:
    """NumPy has no public reader of version 3, so every header is handed to it as one of version 2."""
    version = npy.read_magic(file)
    if version not in VERSIONS:
        raise ValueError(f"its version is {version}; expected one of {list(VERSIONS)}")
    length_bytes, encoding = VERSIONS[version]
    length = int.from_bytes(file.read(length_bytes), "little")
    if len(text := file.read(length)) < length:
        raise ValueError(f"it ends after {len(text)} of {length} bytes")
    text = text.decode(encoding).encode("latin1", "backslashreplace")
    try:
        shape, fortran, dtype = npy.read_array_header_2_0(io.BytesIO(len(text).to_bytes(4, "little") + text), len(text))
    except (SyntaxError, TypeError, RecursionError, MemoryError, tokenize.TokenError) as error:  # of Python's parser
        raise ValueError(error) from None
    return Layout(shape, dtype, file.tell(), "F" if fortran else "C")


def header(shape: Dims, dtype: np.dtype) -> bytes:
    """The header of a row-major array, in the oldest version that can hold it."""
    descr = npy.dtype_to_descr(_known_to_numpy(dtype))
    text = f"{{'descr': {descr!r}, 'fortran_order': False, 'shape': {tuple(map(int, shape))}, }}"
    text += " " * (GROWTH_DIGITS - len(str(shape[0])) if shape else 0)
    for version, (length_bytes, encoding) in VERSIONS.items():
        magic, encoded = npy.magic(*version), text.encode(encoding, "replace")
        padded = encoded + b" " * (ALIGNMENT - (len(magic) + length_bytes + len(encoded) + 1) % ALIGNMENT) + b"\n"
        if encoded.decode(encoding) == text and len(padded) < 256**length_bytes:
            return magic + len(padded).to_bytes(length_bytes, "little") + padded
    raise ValueError("its description is too long")


def _known_to_numpy(dtype: np.dtype) -> np.dtype:
    """Raw bytes in place of another library's dtype, whose own code (`<f1` for float8_e5m2) `np.load` may not know."""
    if dtype.subdtype:
        return np.dtype((_known_to_numpy(dtype.base), dtype.shape))
    if dtype.names and dtype.fields:
        fields = [dtype.fields[name] for name in dtype.names]
        layout = {
            "names": dtype.names,
            "formats": [_known_to_numpy(field[0]) for field in fields],
            "offsets": [field[1] for field in fields],
            "titles": [field[2] if len(field) > 2 else None for field in fields],
            "itemsize": dtype.itemsize,
        }
        return np.dtype(layout)  # type: ignore[call-overload]
    return dtype if dtype.type.__module__.startswith("numpy") else np.dtype(f"V{dtype.itemsize}")
