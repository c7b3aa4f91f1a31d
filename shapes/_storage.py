"""The readers that users make: of an array, of a buffer, and of a mapped file."""

import math
import os
import tokenize
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from . import _checks
from ._arrays.door import as_sliceable
from ._backed import BackedReader
from ._checks import Dims
from ._dims import Shape


class ArrayReader(BackedReader):
    """Reads an ndarray, or anything sliceable that has a shape and a dtype, such as an h5py dataset."""

    def __init__(self, array: Any) -> None:
        array = as_sliceable(array, "array")
        if not all(hasattr(array, name) for name in ("shape", "dtype", "__getitem__")):
            raise TypeError(f"array is a {type(array).__name__}; expected something sliceable with a shape and a dtype")
        super().__init__(array)


class BufferReader(ArrayReader):
    """Reads a bytes-like object in place. `strides` and `offset` are in bytes; the default is row-major.

    >>> BufferReader(bytes([9, 1, 0, 2, 0]), (2,), "<u2", offset=1).at((-1,))
    np.uint16(2)
    """

    def __init__(
        self, buffer: Any, shape: Shape, dtype: DTypeLike, *, strides: Shape | None = None, offset: int = 0
    ) -> None:
        memory = np.frombuffer(buffer, np.uint8)  # also keeps a bytearray from being resized under us
        dims, item, offset = _checks.dims(shape, "shape"), _plain(dtype), _offset(offset)
        low, high, steps = offset, offset + math.prod(dims) * item.itemsize, None
        if strides is not None:
            steps = _checks.integers(strides, "strides")
            if len(steps) != len(dims):
                raise ValueError(f"strides is {steps}; expected one for each axis of the shape {dims}")
            reaches = [(size - 1) * step for size, step in zip(dims, steps)]
            if 0 not in dims:
                low += sum(reach for reach in reaches if reach < 0)
                high = offset + item.itemsize + sum(reach for reach in reaches if reach > 0)
        if low < 0 or high > memory.size:
            raise ValueError(f"buffer has {memory.size} bytes; shape {dims} of {item} needs bytes {low} to {high}")
        super().__init__(np.ndarray(dims, item, memory, offset, steps))


class FileReader(ArrayReader):
    """Maps a file read-only: a `.npy`, or raw data with `shape` (one -1 allowed) and `dtype` after `offset` bytes."""

    def __init__(
        self, path: str | os.PathLike, shape: Shape | None = None, dtype: DTypeLike | None = None, *, offset: int = 0
    ) -> None:
        name, offset = os.fspath(path), _offset(offset)
        wanted = None if shape is None else _checks.integers(shape, "shape")
        self._arguments = os.path.abspath(name), wanted, dtype, offset
        with open(name, "rb") as file:
            size, start = os.fstat(file.fileno()).st_size, b"" if offset else file.read(12)
            if start.startswith(npy.MAGIC_PREFIX):
                dims, item, offset, order = _npy_layout(file, name, size, wanted, dtype)
            else:
                dims, item, order = *_raw_layout(name, size, start, wanted, dtype, offset), "C"
            self._length = offset + math.prod(dims) * item.itemsize
            empty = self._length == offset
            super().__init__(np.empty(dims, item) if empty else np.memmap(file, item, "r", offset, dims, order))

    def _check_readable(self) -> None:
        """Touching a mapped page that the file no longer has would kill the process."""
        mapping = self._array.base
        size = self._length if mapping is None else mapping.size()
        if size < self._length:
            raise ValueError(f"{self._arguments[0]} was truncated to {size} bytes; expected {self._length}")

    def __reduce__(self) -> tuple:
        return _reopen, (type(self), *self._arguments)  # a worker maps the file itself, and is not sent its contents


def _reopen(kind: type[FileReader], path: str, shape: Dims | None, dtype: DTypeLike, offset: int) -> FileReader:
    return kind(path, shape, dtype, offset=offset)


def _npy_layout(
    file: BinaryIO, name: str, size: int, shape: Dims | None, dtype: DTypeLike | None
) -> tuple[Dims, np.dtype, int, Literal["C", "F"]]:
    file.seek(0)
    try:
        version = npy.read_magic(file)
        dims, fortran, item = (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(file)
    except (ValueError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(f"{name} has {size} bytes and a truncated or damaged .npy header: {error}") from None
    if item.hasobject:
        raise ValueError(f"{name} holds pickled Python objects, which are never loaded")
    needed = file.tell() + math.prod(_checks.dims(dims, f"the shape in {name}")) * item.itemsize
    if size < needed:
        raise ValueError(f"{name} is truncated: it has {size} bytes; shape {dims} of {item} needs {needed}")
    if version == (3, 0):  # field names in UTF-8, which only NumPy's loader decodes
        item = np.load(name, mmap_mode="r").dtype
    fits = shape is None or (len(shape) == len(dims) and all(given in (-1, dim) for given, dim in zip(shape, dims)))
    if not fits or (dtype is not None and np.dtype(dtype) != item):
        raise ValueError(f"{name} is a .npy file of shape {dims} and dtype {item}, but {shape} and {dtype} were given")
    return dims, item, file.tell(), "F" if fortran else "C"


def _raw_layout(
    name: str, size: int, start: bytes, shape: Dims | None, dtype: DTypeLike | None, offset: int
) -> tuple[Dims, np.dtype]:
    if start[:4] in (b"RIFF", b"RF64") and start[8:] == b"WAVE":
        raise ValueError(f"{name} starts with a WAV header; pass the offset of its samples, which is often 44")
    if start.startswith(b"\x89HDF\r\n\x1a\n"):
        raise ValueError(f"{name} is an HDF5 file; open it with h5py and pass the dataset")
    if shape is None or dtype is None:
        kind = "a pickle, which is never loaded" if start[:1] == b"\x80" else "not a .npy file"
        raise ValueError(f"{name} ({size} bytes) is {kind}; raw data needs both shape and dtype")
    if shape.count(-1) > 1 or min(shape, default=0) < -1:
        raise ValueError(f"shape is {shape}; expected at most one -1 and no other negative dimension")
    item = _plain(dtype)
    unit = abs(math.prod(shape)) * item.itemsize
    dims = tuple(max(0, size - offset) // (unit or 1) if dim == -1 else dim for dim in shape)
    needed = offset + math.prod(dims) * item.itemsize
    if size != needed:
        needs = f"a multiple of {unit}, such as {needed - offset}," if -1 in shape else unit
        raise ValueError(f"{name} has {size} bytes; shape {shape} of {item} needs {needs} after the offset of {offset}")
    return dims, item


def _plain(dtype: DTypeLike) -> np.dtype:
    item = np.dtype(dtype)
    if item.hasobject or item.shape:
        raise TypeError(f"dtype is {item}; expected one without Python objects or a shape of its own")
    return item


def _offset(offset: int) -> int:
    offset = _checks.integer(offset, "offset")
    if offset < 0:
        raise ValueError(f"offset is {offset}; expected 0 or more")
    return offset
