"""Find shared memory exactly, so that interleaved views pass, and in time linear in the number of arrays."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from .._engine.runtime.bounds import bounds, clearly_apart
from .._engine.runtime.headers import address

MOST_WORK = 1_000_000
MOST_PAIRED = 64
Span = tuple[int, int, int]  # low, high, and the number of the array


def shares(first: np.ndarray, second: np.ndarray) -> bool:
    try:
        return np.shares_memory(first, second, MOST_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def overlaps_itself(array: np.ndarray) -> bool:
    """Two elements that meet differ first on some axis, and can be shifted until one has index 0 there."""
    reach = array.itemsize
    for stride, size in sorted((abs(stride), size) for stride, size in zip(array.strides, array.shape) if size > 1):
        if stride < reach and array.size:
            rests = (array[(0,) * dim] for dim in range(array.ndim))
            return any(shares(rest[:1], rest[1:]) for rest in rests)
        reach += (size - 1) * stride
    return False


def first_sharing(arrays: tuple[np.ndarray, ...], other: np.ndarray) -> int | None:
    """The number of the first array that shares memory with `other`."""
    if clearly_apart(arrays, (other,)):
        return None
    (lows, highs), (low, high) = bounds(arrays).T, bounds((other,))[0]
    near = np.flatnonzero((lows < high) & (highs > low)).tolist()
    return next((index for index in near if shares(arrays[index], other)), None)


def first_pair(arrays: tuple[np.ndarray, ...]) -> tuple[int, int] | None:
    """The numbers of two arrays that share memory."""
    table = bounds(arrays)
    ordered = np.sort(table, axis=0)
    if (ordered[:-1, 1] <= ordered[1:, 0]).all():
        return None
    lows, highs = table.T.tolist()
    spans = [span for span in zip(lows, highs, itertools.count()) if span[0] < span[1]]
    for group in _groups(spans):
        for suspects in _sift(group, arrays, lows):
            many = len(suspects) > MOST_PAIRED
            for first, second in _marked(suspects, arrays, table) if many else itertools.combinations(suspects, 2):
                if shares(arrays[first], arrays[second]):
                    return first, second
    return None


def _marked(group: list[int], arrays: tuple[np.ndarray, ...], table: np.ndarray) -> Iterator[tuple[int, int]]:
    """Mark each array's memory on a map. One that meets a mark is paired with those before it."""
    origin, end = int(table[group, 0].min()), int(table[group, 1].max())
    starts = {index: address(arrays[index]) - origin for index in group}
    unit = math.gcd(*starts.values(), *(size for i in group for size in (arrays[i].itemsize, *arrays[i].strides)))
    marks = np.zeros((end - origin) // unit, bool)
    for place, index in enumerate(group):
        array = arrays[index]
        strides = (*(stride // unit for stride in array.strides), 1)
        own = np.ndarray((*array.shape, array.itemsize // unit), bool, marks, starts[index] // unit, strides)
        if own.any():
            yield from ((earlier, index) for earlier in group[:place])
        own[...] = True


def _groups(spans: list[Span]) -> Iterator[list[int]]:
    """The arrays whose spans chain together, wherever there are two or more."""
    group: list[int] = []
    end = 0
    for low, high, index in sorted(spans):
        if low >= end:
            if len(group) > 1:
                yield group
            group = []
        group.append(index)
        end = max(end, high)
    if len(group) > 1:
        yield group


def _sift(group: list[int], arrays: tuple[np.ndarray, ...], lows: list[int]) -> Iterator[list[int]]:
    """Narrow a group down to the arrays that may really meet.

    Columns of one buffer all span it, but modulo its row stride each keeps to its own few bytes.
    """
    origin = min(lows[index] for index in group)
    periods = {abs(stride) for index in group[:8] for stride in arrays[index].strides} - {0}
    for period in sorted(periods, reverse=True):
        spans = []
        for index in group:
            array, low = arrays[index], (lows[index] - origin) % period
            within = ((size - 1) * abs(stride) for size, stride in zip(array.shape, array.strides) if stride % period)
            high = low + array.itemsize + sum(within)
            spans += [(low, high, index), (0, high - period, index)] if high > period else [(low, high, index)]
        parts = [sorted(set(part)) for part in _groups(spans)]
        if all(len(part) < len(group) for part in parts):
            for part in parts:
                yield from _sift(part, arrays, lows) if len(part) > 1 else ()
            return
    yield group
