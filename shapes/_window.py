"""Slices and permutations as a value, so that any number of them fold into one."""

import operator
from collections.abc import Iterable
from typing import NamedTuple, SupportsIndex

import numpy as np

from ._checks import Dims

Region = tuple[slice, ...]


class Window(NamedTuple):
    """The part of a base tensor that a view shows."""

    ranges: tuple[range, ...]  # the indices taken, for each axis of the base
    axes: tuple[int | None, ...]  # the base's axis, for each axis of the view; None for a new one
    shape: Dims

    @classmethod
    def whole(cls, shape: Dims) -> "Window":
        return cls(tuple(map(range, shape)), tuple(range(len(shape))), tuple(shape))

    def permuted(self, axes: Dims) -> "Window":
        return Window(self.ranges, tuple(self.axes[axis] for axis in axes), tuple(self.shape[axis] for axis in axes))

    def sliced(self, index: object) -> "Window":
        """The window after NumPy's basic indexing."""
        ranges, axes, shape = list(self.ranges), list[int | None](), list[int]()
        remaining = zip(self.axes, self.shape)
        for item in _spelled_out(index, self.shape):
            if item is None:
                axes.append(None)
                shape.append(1)
                continue
            axis, size = next(remaining)
            if isinstance(item, slice):
                axes.append(axis)
                shape.append(len(range(size)[item]))
            elif -size <= item < size:
                item = slice(item % size, item % size + 1)
            else:
                raise IndexError(f"index is {index!r}; expected one within the shape {self.shape}")
            if axis is not None:
                ranges[axis] = ranges[axis][item]
        return Window(tuple(ranges), tuple(axes), tuple(shape))

    def region(self) -> Region:
        """What the window takes of the base."""
        return tuple(map(as_slice, self.ranges))

    def arranged(self, block: np.ndarray) -> np.ndarray:
        """A view of `block`, which holds `region()`, with the window's axes."""
        if 0 in self.shape:
            return np.empty(self.shape, block.dtype)
        kept = [axis for axis in self.axes if axis is not None]
        dropped = [axis for axis in range(block.ndim) if axis not in kept]
        return block.transpose(kept + dropped).reshape(self.shape)  # only axes of length 1 come and go

    def of(self, array: np.ndarray) -> np.ndarray:
        return self.arranged(view(array, self.region()))


def view(array: np.ndarray, index: Iterable[slice | SupportsIndex]) -> np.ndarray:
    """`array[index]`, but never a scalar."""
    items: tuple = (*index, ...)
    return array[items]


def forwards(ranges: Iterable[range]) -> Region:
    """The same indices in ascending order, since h5py, Zarr and most subclasses of Reader cannot read backwards."""
    return tuple(as_slice(indices if indices.step > 0 else indices[::-1]) for indices in ranges)


def turned(block: np.ndarray, ranges: Iterable[range]) -> np.ndarray:
    """A block that was read `forwards`, in the order of `ranges`."""
    return view(block, (slice(None, None, 1 if indices.step > 0 else -1) for indices in ranges))


def as_slice(indices: range) -> slice:
    """A slice as plain as can be, since readers may look at nothing but `start` and `stop`."""
    if len(indices) < 2:
        return slice(indices[0], indices[0] + 1) if indices else slice(0, 0)
    stop = indices[-1] + (1 if indices.step > 0 else -1)
    return slice(indices[0], None if stop < 0 else stop, None if indices.step == 1 else indices.step)


def _spelled_out(index: object, shape: Dims) -> list[int | slice | None]:
    """`index` with an integer or a slice for every axis."""
    given = index if isinstance(index, tuple) else (index,)
    ellipses = [place for place, item in enumerate(given) if item is ...]
    items = [_basic(item) for item in given if item is not ...]
    missing = len(shape) - sum(item is not None for item in items)
    if missing < 0 or len(ellipses) > 1:
        raise IndexError(f"index is {index!r}; expected at most one ... and one item for each axis of {shape}")
    place = ellipses[0] if ellipses else len(items)
    return [*items[:place], *[slice(None)] * missing, *items[place:]]


def _basic(item: object) -> int | slice | None:
    if item is None or isinstance(item, slice):
        return item
    if isinstance(item, bool | np.bool_) or getattr(item, "shape", None) or not isinstance(item, SupportsIndex):
        raise TypeError(
            f"an index is of type {type(item).__name__}; expected an integer, a slice, None or ... "
            "To pick by a list, use unpack(indices=)"
        )
    return operator.index(item)
