"""Find where two tensors differ."""

import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _blocks, _checks
from ._checks import Dims
from ._display import html_table
from ._reader import Reader
from ._storage import ArrayReader

EXACT_IN_DOUBLE = 2**53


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
    if first.shape != second.shape:
        raise ValueError(f"obtained has shape {second.shape}; expected {first.shape}")
    for name, value in (("atol", atol), ("rtol", rtol), ("limit", _checks.integer(limit, "limit"))):
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{name} is {value!r}; expected a number")
        if not value >= 0:
            raise ValueError(f"{name} is {value}; expected 0 or more")
    count, diffs = 0, list[Diff]()
    itemsize = max(first.dtype.itemsize, second.dtype.itemsize, 8)  # values may be widened to doubles
    for region in _blocks.tiling(first.shape, itemsize, _blocks.BLOCK_BYTES):
        blocks = _blocks.read(first, region), _blocks.read(second, region)
        with np.errstate(all="ignore"):
            wrong = np.flatnonzero(~_agree(blocks[0].ravel(), blocks[1].ravel(), atol, rtol))
        count += wrong.size
        for position in wrong[: limit - len(diffs)]:
            within = np.unravel_index(position, blocks[0].shape)
            index = tuple(part.start + int(i) for part, i in zip(region, within))
            diffs.append(Diff(index, *(block[(*within, ...)].copy()[()] for block in blocks)))
    return Comparison(count, diffs)


def _source(value: Any, name: str) -> np.ndarray | Reader:
    _checks.refuse_masked_or_lazy(value, name)
    if _checks.is_a(value, "h5py", "Dataset"):
        return ArrayReader(value)
    if _checks.is_a(value, "torch", "Tensor"):
        narrow = value.is_floating_point() and value.element_size() < 4  # NumPy has no bfloat16 or float8
        return (value.float() if narrow else value).numpy(force=True)
    return _blocks.in_memory(value) if isinstance(value, Reader) else np.asarray(value)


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
