"""The readers that users make: of an array, of a buffer, and of a mapped file."""

import math
import os
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from . import _checks
from ._arrays.door import as_sliceable
from ._backed import BackedReader
from ._checks import Dims
from ._dims import Shape
from ._npy import Layout, read_header


class ArrayReader(BackedReader):
    """Reads an ndarray, or anything sliceable that has a shape and a dtype, such as an h5py dataset."""

    def __init__(self, array: Any) -> None:
        array = as_sliceable(array, "array")
        if not all(hasattr(array, name) for name in ("shape", "dtype", "__getitem__")):
            raise TypeError(f"array is a {type(array).__name__}; expected something sliceable with a shape and a dtype")
        # nibabel's proxies declare the dtype on disk, but scale what they read. An empty slice would read it all.
        is_proxy = getattr(array, "is_proxy", None) is True
        super().__init__(array, array[(slice(0, 1),) * len(array.shape)].dtype if is_proxy else None)


class BufferReader(ArrayReader):
    """Reads a bytes-like object in place. `strides` and `offset` are in bytes; the default is row-major.

    >>> BufferReader(bytes([9, 1, 0, 2, 0]), (2,), "<u2", offset=1).at((-1,))
    np.uint16(2)
    """

    def __init__(
        self, buffer: Any, shape: Shape, dtype: DTypeLike, *, strides: Shape | None = None, offset: int = 0
    ) -> None:
        memory = np.frombuffer(buffer, np.uint8)  # also keeps a bytearray from being resized under us
        dims, item, offset = _checks.dims(shape, "shape"), _plain(dtype), _byte_count(offset, "offset")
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
    """Maps a file read-only: a `.npy`, or raw data with `shape` (one -1 allowed) and `dtype` after `offset` bytes.

    Raw data reaches to the end of the file, or is `nbytes` long. Its `order` is "C" or, for column-major, "F".
    """

    def __init__(
        self,
        path: str | os.PathLike,
        shape: Shape | None = None,
        dtype: DTypeLike | None = None,
        *,
        offset: int = 0,
        nbytes: int | None = None,
        order: Literal["C", "F"] = "C",
    ) -> None:
        name, offset = os.path.expanduser(path), _byte_count(offset, "offset")
        wanted = None if shape is None else _checks.integers(shape, "shape")
        nbytes = None if nbytes is None else _byte_count(nbytes, "nbytes")
        if not isinstance(order, str) or order not in ("C", "F"):
            raise ValueError(f'order is {order!r}; expected "C" or "F"')
        self._arguments = os.path.abspath(name), wanted, dtype, offset, nbytes, order
        with open(name, "rb") as file:
            size, start = os.fstat(file.fileno()).st_size, b"" if offset else file.read(12)
            if start.startswith(npy.MAGIC_PREFIX):
                layout = _npy_layout(file, name, size)
                _check_described(layout, name, wanted, dtype, nbytes, order)
            else:
                _refuse_containers(name, start)
                layout = Layout(*_raw_layout(name, size, start, wanted, dtype, offset, nbytes), offset, order)
            self._length = layout.offset + _data_bytes(layout)
            if self._length == layout.offset:  # nothing to map
                super().__init__(np.empty(layout.shape, layout.dtype))
            else:
                super().__init__(np.memmap(file, layout.dtype, "r", layout.offset, layout.shape, layout.order))

    def _check_readable(self) -> None:
        """Touching a mapped page that the file no longer has would kill the process."""
        mapping = self._array.base
        size = self._length if mapping is None else mapping.size()
        if size < self._length:
            raise ValueError(f"{self._arguments[0]} was truncated to {size} bytes; expected {self._length}")

    def __reduce__(self) -> tuple:
        return _reopen, (type(self), *self._arguments)  # a worker maps the file itself, and is not sent its contents


def _reopen(
    kind: type[FileReader],
    path: str,
    shape: Dims | None,
    dtype: DTypeLike,
    offset: int,
    nbytes: int | None = None,
    order: Literal["C", "F"] = "C",
) -> FileReader:
    if nbytes is None and order == "C":  # a subclass need not take these
        return kind(path, shape, dtype, offset=offset)
    return kind(path, shape, dtype, offset=offset, nbytes=nbytes, order=order)


def _npy_layout(file: BinaryIO, name: str, size: int) -> Layout:
    file.seek(0)
    try:
        layout = read_header(file)
    except ValueError as error:
        raise ValueError(f"{name} has {size} bytes and a truncated or damaged .npy header: {error}") from None
    if layout.dtype.hasobject:
        raise ValueError(f"{name} holds pickled Python objects, which are never loaded")
    dims, needed = _checks.dims(layout.shape, f"the shape in {name}"), layout.offset + _data_bytes(layout)
    if size < needed:
        raise ValueError(f"{name} is truncated: it has {size} bytes; shape {dims} of {layout.dtype} needs {needed}")
    return layout


def _check_described(
    layout: Layout, name: str, shape: Dims | None, dtype: DTypeLike | None, nbytes: int | None, order: str
) -> None:
    """A `.npy` describes itself, so whatever the caller says of it must agree."""
    dims, item = layout.shape, layout.dtype
    fits = shape is None or (len(shape) == len(dims) and all(given in (-1, dim) for given, dim in zip(shape, dims)))
    if not fits or (dtype is not None and np.dtype(dtype) != item):
        raise ValueError(f"{name} is a .npy file of shape {dims} and dtype {item}, but {shape} and {dtype} were given")
    if nbytes not in (None, _data_bytes(layout)):
        raise ValueError(f"nbytes is {nbytes}, but {name} is a .npy file with {_data_bytes(layout)} bytes of data")
    if order == "F" and layout.order == "C" and sum(dim > 1 for dim in dims) > 1:
        raise ValueError(f'order is "F", but {name} is a .npy file in row-major order')


def _refuse_containers(name: str, start: bytes) -> None:
    if start[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and start[8:] == b"WAVE":
        raise ValueError(
            f"{name} starts with a WAV header, whose length varies, and more than samples may follow it; read it with "
            'the Reader on soundfile that docs/stores.md gives under "Sound files"'
        )
    if start.startswith(b"\x89HDF\r\n\x1a\n"):
        raise ValueError(f"{name} is an HDF5 file; open it with h5py and pass the dataset")


def _raw_layout(
    name: str, size: int, start: bytes, shape: Dims | None, dtype: DTypeLike | None, offset: int, nbytes: int | None
) -> tuple[Dims, np.dtype]:
    if shape is None or dtype is None:
        kind = "a pickle, which is never loaded" if start[:1] == b"\x80" else "not a .npy file"
        raise ValueError(f"{name} ({size} bytes) is {kind}; raw data needs both shape and dtype")
    if shape.count(-1) > 1 or min(shape, default=0) < -1:
        raise ValueError(f"shape is {shape}; expected at most one -1 and no other negative dimension")
    if nbytes is not None and offset + nbytes > size:
        raise ValueError(f"{name} has {size} bytes; offset {offset} and nbytes {nbytes} need {offset + nbytes}")
    item, available = _plain(dtype), size - offset if nbytes is None else nbytes
    unit = abs(math.prod(shape)) * item.itemsize
    dims = tuple(max(0, available) // (unit or 1) if dim == -1 else dim for dim in shape)
    needed = math.prod(dims) * item.itemsize
    if available != needed:
        needs = f"shape {shape} of {item} needs " + (f"a multiple of {unit}, such as " if -1 in shape else "")
        if nbytes is not None:
            raise ValueError(f"nbytes is {nbytes}; {needs}{needed}")
        remedy = ". If a trailer follows the data, pass nbytes" if available > needed else ""
        raise ValueError(f"{name} has {size} bytes; {needs}{needed} after the offset of {offset}{remedy}")
    return dims, item


def _data_bytes(layout: Layout) -> int:
    return math.prod(layout.shape) * layout.dtype.itemsize


def _plain(dtype: DTypeLike) -> np.dtype:
    item = np.dtype(dtype)
    if item.hasobject or item.shape:
        raise TypeError(f"dtype is {item}; expected one without Python objects or a shape of its own")
    return item


def _byte_count(value: int, name: str) -> int:
    count = _checks.integer(value, name)
    if count < 0:
        raise ValueError(f"{name} is {count}; expected 0 or more")
    return count
