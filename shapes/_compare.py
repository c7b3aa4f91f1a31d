"""Find where two tensors differ."""

import contextlib
import numbers
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _checks, _planner, _spill
from ._arrays import door, lazy
from ._checks import Dims
from ._display import html_table
from ._inlets import Inlet, MemoryInlet, ReaderInlet, inlet
from ._mappings import Mappings
from ._reader import PermutedReader, Reader
from ._window import view

EXACT_IN_DOUBLE = 2**53
DOUBLE_BYTES = 8  # values may be widened to doubles
TILE_BYTES = 512 << 10  # what is compared at once, so that its temporaries stay in the cache
INDEX = operator.attrgetter("index")


class Diff(NamedTuple):
    index: Dims  # type: ignore[assignment]
    expected: Any
    obtained: Any


@dataclass(frozen=True)
class Comparison:
    """`count` elements differ, and `diffs` lists the first of them. It is true if there are none."""

    count: int
    diffs: list[Diff]

    @property
    def ok(self) -> bool:
        return not self.count

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = (f"  at {diff.index}: expected {diff.expected}, obtained {diff.obtained}" for diff in self.diffs)
        return "\n".join([self._summary(), *lines])

    def _repr_html_(self) -> str:
        return html_table(self._summary(), Diff._fields, self.diffs)

    def _summary(self) -> str:
        shown = f", the first {len(self.diffs)} shown" if 0 < len(self.diffs) < self.count else ""
        return f"{self.count:,} difference{'s' * (self.count > 1)}{shown}" if self.count else "no differences"


def compare(expected: Any, obtained: Any, *, atol: float = 0, rtol: float = 0, limit: int = 10) -> Comparison:
    """Compare two readers or arrays block by block, and list the first `limit` differences in row-major order.

    Values agree when `|obtained - expected| <= atol + rtol * |expected|`; with no tolerance the test is exact.
    NaN equals NaN, and an infinity equals only itself.

    >>> compare([[1, 2], [3, 4]], [[1, 2], [0, 4]])
    1 difference
      at (1, 0): expected 3, obtained 0
    """
    first, second = _source(expected, "expected"), _source(obtained, "obtained")
    door.check_meanings([("expected", expected), ("obtained", obtained)], bare_is_fine=True)
    if first.shape != second.shape:
        raise ValueError(f"obtained has shape {second.shape}; expected {first.shape}")
    for name, value in (("atol", atol), ("rtol", rtol), ("limit", _checks.integer(limit, "limit"))):
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{name} is {value!r}; expected a number")
        if not value >= 0:
            raise ValueError(f"{name} is {value}; expected 0 or more")

    count, diffs = 0, list[Diff]()
    for corner, wanted, got in _tiles(first, second):
        with np.errstate(all="ignore"):
            wrong = _differences(wanted, got, atol, rtol)
        count += wrong.size
        # Tiles come in the order of storage, so a later one may hold earlier differences.
        if wrong.size and limit and (len(diffs) < limit or corner < diffs[-1].index):
            for position in wrong[:limit]:
                within = np.unravel_index(position, wanted.shape)
                index = tuple(start + int(i) for start, i in zip(corner, within))
                diffs.append(Diff(index, *(view(tile, within).copy()[()] for tile in (wanted, got))))
            if len(diffs) >= limit:
                diffs = sorted(diffs, key=INDEX)[:limit]
    return Comparison(count, sorted(diffs, key=INDEX))


def _source(value: object, name: str) -> np.ndarray | Reader:
    source = door.as_source(door.as_detached(value), name)
    if door.is_lazy(source):
        raise lazy.refusal(name)
    return source


def _tiles(first: np.ndarray | Reader, second: np.ndarray | Reader) -> Iterator[tuple[Dims, np.ndarray, np.ndarray]]:
    """The index of each tile's first element, and the tile of either side."""
    itemsize = max(first.dtype.itemsize, second.dtype.itemsize)
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and 0 < first.size * itemsize <= TILE_BYTES:
        yield (0,) * first.ndim, door.as_numbers(first), door.as_numbers(second)
        return
    with _paired(first, second, itemsize) as (one, other, blocks):
        for region in blocks:
            with one.block(region, alone=not isinstance(one, ReaderInlet)) as wanted, other.block(region) as got:
                for tile in _planner.tiles(wanted.shape, blocks.order, TILE_BYTES // max(itemsize, DOUBLE_BYTES)):
                    corner = tuple(outer.start + inner.start for outer, inner in zip(region, tile))
                    yield corner, door.as_numbers(view(wanted, tile)), door.as_numbers(view(got, tile))


@contextlib.contextmanager
def _paired(
    first: np.ndarray | Reader, second: np.ndarray | Reader, itemsize: int
) -> Iterator[tuple[Inlet, Inlet, _planner.Blocks]]:
    """Both sides, and blocks that suit both. If there are none, the first goes through a temporary file."""
    mappings = Mappings()
    one, other = inlet(first, mappings), inlet(second, mappings)
    grains = [one.grain(), other.grain()]
    blocks = _planner.plan(first.shape, grains[::-1] if isinstance(one, MemoryInlet) else grains, itemsize)
    if not blocks.wants_two_passes or isinstance(one, MemoryInlet) or first.dtype.hasobject:
        yield one, other, blocks
        return
    passes = _spill.Passes.of(grains[0], grains[1:], itemsize)
    with _spill.temporary_file() as file:
        spill = _spill.Spill(file, tuple(first.shape[axis] for axis in passes.order), first.dtype)
        for region in passes.first:
            with one.block(region) as block:
                spill.write(tuple(region[axis] for axis in passes.order), block.transpose(passes.order).copy())
        again = inlet(PermutedReader(spill, np.argsort(passes.order)), mappings)
        yield again, other, _planner.plan(first.shape, [grains[1], again.grain()], itemsize)


def _differences(expected: np.ndarray, obtained: np.ndarray, atol: float, rtol: float) -> np.ndarray:
    """The row-major positions where two tiles differ."""
    if expected.dtype == obtained.dtype and expected.dtype.kind in "biufc" and (expected == obtained).all():
        return np.empty(0, np.intp)  # the usual case, in one pass
    return np.flatnonzero(~_agree(expected.ravel(), obtained.ravel(), atol, rtol))


def _agree(expected: np.ndarray, obtained: np.ndarray, atol: float, rtol: float) -> np.ndarray:
    if expected.dtype.names and expected.dtype.names == obtained.dtype.names:
        fields = (_agree(expected[name], obtained[name], atol, rtol) for name in expected.dtype.names)
        return np.all([field.reshape(len(expected), -1).all(axis=1) for field in fields], axis=0)
    numeric = all(np.can_cast(side.dtype, complex, "same_kind") for side in (expected, obtained))
    tolerant = numeric and (atol or rtol)
    if tolerant or (numeric and expected.dtype != obtained.dtype):
        common = np.result_type(*(side.dtype for side in (expected, obtained) if side.dtype.kind in "fc"), float)
        if any(_overflows_double(side) for side in (expected, obtained)):
            common = np.dtype(object)  # Python's numbers are exact
        expected, obtained = expected.astype(common), obtained.astype(common)
    same = (expected == obtained) | ((expected != expected) & (obtained != obtained))
    if tolerant:
        finite = (abs(expected) < np.inf) & (abs(obtained) < np.inf)
        same |= finite & (abs(obtained - expected) <= atol + rtol * abs(expected))
    return same


def _overflows_double(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" and max(int(values.max(initial=0)), -int(values.min(initial=0))) > EXACT_IN_DOUBLE
