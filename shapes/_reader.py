"""The Reader interface, after the design of Samsung ONE, and its lazy views."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from types import EllipsisType
from typing import Generic, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import _checks, _lossless
from ._checks import Dims
from ._dims import Shape
from ._window import Region, Window, forwards, turned

T = TypeVar("T")
BasicIndex = SupportsIndex | slice | EllipsisType | None


class Reader(ABC, Generic[T]):
    """A tensor that is read by index. Supply `at`, and every kernel takes it; override `read` to make that fast.

    Slicing one reads nothing, and gives another Reader.

    >>> class Table(Reader[int]):
    ...     def at(self, index):
    ...         return 10 * index[0] + index[1]
    >>> np.asarray(Table((2, 3), "int32")[:, ::-1]).tolist()
    [[2, 1, 0], [12, 11, 10]]
    """

    def __init__(self, shape: Shape, dtype: DTypeLike) -> None:
        self.shape: Dims = _checks.dims(shape, "shape")
        self.dtype: np.dtype = _lossless.sized(np.dtype(dtype))

    @functools.cached_property  # unlike a property, it lets a subclass set its own
    def ndim(self) -> int:
        return len(self.shape)

    @abstractmethod
    def at(self, index: Dims) -> T:
        """The element at `index`."""

    def read(self, region: Region) -> np.ndarray:
        """The elements in `region`, which has one slice per axis."""
        ranges = checked_ranges(region, self.shape)
        values = [self.at(index) for index in itertools.product(*ranges)]
        flat = _lossless.elements(values, self.dtype, f"a result of {type(self).__name__}.at")
        return flat.reshape([len(indices) for indices in ranges])

    # There is no __len__, which would make an empty reader false.
    def __getitem__(self, index: BasicIndex | tuple[BasicIndex, ...]) -> "Reader[T]":
        return sliced(self, index)

    def __iter__(self) -> Iterator["Reader[T]"]:
        if not self.shape:
            raise TypeError("the reader has rank 0; expected rank 1 or more to iterate over")
        return (self[index] for index in range(self.shape[0]))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False and not unwrapped(self)[0]._shares_its_blocks():
            raise ValueError(f"copy is False, but a {type(self).__name__} has no array to share")
        block = self.read(tuple(slice(0, size) for size in self.shape))
        return np.array(_lossless.unmasked(block, _result_of_read(self), self.dtype), dtype, copy=copy)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype})"

    def _shares_its_blocks(self) -> bool:
        return False


class ReaderView(Reader[T]):
    """Reads a window of another reader."""

    def __init__(self, base: Reader[T], window: Window) -> None:
        super().__init__(window.shape, base.dtype)
        self._base, self._window = base, window

    def at(self, index: Dims) -> T:
        element = self._window.sliced(checked_position(index, self.shape))
        return self._base.at(tuple(indices[0] for indices in element.ranges))

    def read(self, region: Region) -> np.ndarray:
        checked_ranges(region, self.shape)
        part = self._window.sliced(tuple(region))
        if 0 in part.shape:
            return np.empty(part.shape, self.dtype)
        return part.arranged(turned(checked_read(self._base, forwards(part.ranges)), part.ranges))


class PermutedReader(ReaderView[T]):
    """Reads `reader` with its axes in the order `axes`, as `np.transpose` would, and copies nothing.

    >>> from unweave.shapes import ArrayReader
    >>> PermutedReader(ArrayReader(np.zeros((8, 3, 32, 64))), (0, 2, 3, 1)).shape
    (8, 32, 64, 3)
    """

    def __init__(self, reader: Reader[T], axes: Shape) -> None:
        if not isinstance(reader, Reader):
            raise TypeError(f"reader is a {type(reader).__name__}; expected a Reader, such as ArrayReader(array)")
        base, window = unwrapped(reader)
        super().__init__(base, window.permuted(_checks.permutation(axes, len(reader.shape))))


def sliced(reader: Reader[T], index: object) -> Reader[T]:
    """`reader[index]`, also where a subclass gives that another meaning."""
    base, window = unwrapped(reader)
    return ReaderView(base, window.sliced(index))


def unwrapped(reader: Reader[T]) -> tuple[Reader[T], Window]:
    """The reader beneath any slices and permutations, and the part of it that they show."""
    if isinstance(reader, ReaderView) and type(reader) in (ReaderView, PermutedReader):
        return reader._base, reader._window
    return reader, Window.whole(reader.shape)


def checked_read(reader: Reader, region: Region) -> np.ndarray:
    """A subclass's `read` is checked, because the kernels take its shape and dtype on trust."""
    name, expected = _result_of_read(reader), tuple(map(len, checked_ranges(region, reader.shape)))
    block = _lossless.block(reader.read(region), np.dtype(reader.dtype), name)
    if block.shape != expected:
        raise ValueError(f"{name} has shape {block.shape}; expected {expected} for the region {region}")
    return block


def checked_position(index: Dims, shape: Dims) -> Dims:
    index = _checks.integers(index, "index")
    if len(index) != len(shape) or not all(-size <= i < size for i, size in zip(index, shape)):
        raise IndexError(f"index is {index}; expected one within the shape {shape}")
    return tuple(i % size for i, size in zip(index, shape))


def checked_ranges(region: Region, shape: Dims) -> list[range]:
    if not isinstance(region, tuple | list) or not all(isinstance(part, slice) for part in region):
        raise TypeError(f"region is {region!r}; expected a tuple of slices")
    if len(region) != len(shape):
        raise IndexError(f"region has {len(region)} slices; expected one for each axis of the shape {shape}")
    return [range(size)[part] for part, size in zip(region, shape)]


def _result_of_read(reader: Reader) -> str:
    return f"the result of {type(reader).__name__}.read"
