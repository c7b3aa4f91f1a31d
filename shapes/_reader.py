"""The Reader interface, after the design of Samsung ONE, and the readers that wrap other tensors."""

import itertools
from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import _checks
from ._checks import Dims
from ._dims import Shape

T = TypeVar("T")
Region = tuple[slice, ...]


class Reader(ABC, Generic[T]):
    """A tensor that is read by index. Supply `at`, and every kernel takes it; override `read` to make that fast.

    >>> class Table(Reader[int]):
    ...     def at(self, index):
    ...         return 10 * index[0] + index[1]
    >>> np.asarray(Table((2, 3), "int32")).tolist()
    [[0, 1, 2], [10, 11, 12]]
    """

    def __init__(self, shape: Shape, dtype: DTypeLike) -> None:
        self.shape: Dims = _checks.dims(shape, "shape")
        self.dtype: np.dtype = np.dtype(dtype)

    @abstractmethod
    def at(self, index: Dims) -> T:
        """The element at `index`."""

    def read(self, region: Region) -> np.ndarray:
        """The elements in `region`, which has one slice per axis."""
        ranges = _ranges(region, self.shape)
        block = np.empty([len(indices) for indices in ranges], self.dtype)
        flat = block.reshape(-1)
        for position, index in enumerate(itertools.product(*ranges)):
            flat[position] = self.at(index)
        return block

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        block = self.read(tuple(slice(0, size) for size in self.shape))
        if copy is False and not isinstance(unwrapped(self)[1], np.ndarray):
            raise ValueError(f"copy is False, but a {type(self).__name__} has no array to share")
        return np.array(block, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype})"


class ArrayReader(Reader[Any]):
    """Reads an ndarray, or anything sliceable that has a shape and a dtype, such as an h5py dataset."""

    def __init__(self, array: Any) -> None:
        _checks.refuse_masked_or_lazy(array, "array")
        if not all(hasattr(array, name) for name in ("shape", "dtype", "__getitem__")):
            raise TypeError(f"array is a {type(array).__name__}; expected something sliceable with a shape and a dtype")
        self._array = array.numpy() if _checks.is_a(array, "torch", "Tensor") else array
        super().__init__(self._array.shape, self._array.dtype)

    def at(self, index: Dims) -> Any:
        return self._array[_position(index, self.shape)]

    def read(self, region: Region) -> np.ndarray:
        ranges = _ranges(region, self.shape)
        if not all(ranges):
            return np.empty([len(indices) for indices in ranges], self.dtype)
        # h5py and zarr only slice forwards.
        forwards = (slice(min(r[0], r[-1]), max(r[0], r[-1]) + 1, abs(r.step)) for r in ranges)
        block: Any = np.asarray(self._array[(*forwards, ...)], self.dtype)
        return block[(*(slice(None, None, -1 if r.step < 0 else 1) for r in ranges), ...)]


class PermutedReader(Reader[T]):
    """Reads `reader` with its axes in the order `axes`, as `np.transpose` would, and copies nothing.

    >>> PermutedReader(ArrayReader(np.zeros((8, 3, 32, 64))), (0, 2, 3, 1)).shape
    (8, 32, 64, 3)
    """

    def __init__(self, reader: Reader[T], axes: Shape) -> None:
        if not isinstance(reader, Reader):
            raise TypeError(f"reader is a {type(reader).__name__}; expected a Reader, such as ArrayReader(array)")
        self._reader, self._axes = reader, _checks.permutation(axes, len(reader.shape))
        super().__init__([reader.shape[axis] for axis in self._axes], reader.dtype)

    def at(self, index: Dims) -> T:
        return self._reader.at(self._restored(_position(index, self.shape)))

    def read(self, region: Region) -> np.ndarray:
        _ranges(region, self.shape)
        return checked_read(self._reader, self._restored(region)).transpose(self._axes)

    def _restored(self, items: tuple) -> tuple:
        return tuple(items[self._axes.index(axis)] for axis in range(len(items)))


def checked_read(reader: Reader, region: Region) -> np.ndarray:
    """A subclass's `read` is checked, because the kernels take its shape on trust."""
    block, name = reader.read(region), f"the result of {type(reader).__name__}.read"
    _checks.refuse_masked_or_lazy(block, name)
    block, expected = np.asarray(block, reader.dtype), tuple(map(len, _ranges(region, reader.shape)))
    if block.shape != expected:
        raise ValueError(f"{name} has shape {block.shape}; expected {expected} for the region {region}")
    return block


def unwrapped(reader: Reader) -> tuple[Reader, Any, Dims]:
    """The reader beneath any permutations, the array that it wraps if any, and the order in which its axes appear."""
    axes = tuple(range(len(reader.shape)))
    while isinstance(reader, PermutedReader) and type(reader).read is PermutedReader.read:
        axes = tuple(map(reader._axes.__getitem__, axes))
        reader = reader._reader
    return reader, reader._array if isinstance(reader, ArrayReader) else None, axes


def _position(index: Dims, shape: Dims) -> Dims:
    index = _checks.integers(index, "index")
    if len(index) != len(shape) or not all(-size <= i < size for i, size in zip(index, shape)):
        raise IndexError(f"index is {index}; expected one within the shape {shape}")
    return tuple(i % size for i, size in zip(index, shape))


def _ranges(region: Region, shape: Dims) -> list[range]:
    if not isinstance(region, tuple | list) or not all(isinstance(part, slice) for part in region):
        raise TypeError(f"region is {region!r}; expected a tuple of slices")
    if len(region) != len(shape):
        raise IndexError(f"region has {len(region)} slices; expected one for each axis of the shape {shape}")
    return [range(size)[part] for part, size in zip(region, shape)]
