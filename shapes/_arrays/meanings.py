"""Refuse arrays whose numbers stand for different things, such as metres and kilometres, in one result."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .._backed import backing
from .._reader import Reader
from . import arrays, units
from .kind import Meaning, Wrapper
from .lookup import kind_of

Named = tuple[str, Any]

PLAIN = {int, float, bool, complex, str, bytes, type(None), np.ndarray, *np.sctypeDict.values()}


def check_meanings(named: Sequence[Named], bare_is_fine: bool = False) -> None:
    """`bare_is_fine` lets a value with no unit pass beside one that has one, as `out` or `mean` may."""
    if _all_bare([value for _, value in named]):
        return
    first: dict[Hashable, tuple[str, Meaning]] = {}
    bare = []
    for name, value in _leaves(named):
        meanings = {meaning.subject: meaning for meaning in _meanings(value)}
        if units.UNIT not in meanings:
            bare.append((name, value))
        for subject, meaning in meanings.items():
            first_name, expected = first.setdefault(subject, (name, meaning))
            if meaning.value != expected.value:
                raise ValueError(f"{name} {meaning.text}, but {first_name} {expected.text}; {meaning.remedy}")
    if units.UNIT in first and not bare_is_fine:
        first_name, expected = first[units.UNIT]
        for name, value in bare:
            if not _fits_any_unit(value):
                raise ValueError(f"{name} has no unit, but {first_name} {expected.text}; {expected.remedy}")


def holds_only_plain(items: Iterable[object]) -> bool:
    return set(map(type, items)) <= PLAIN


def _all_bare(values: Iterable[Any]) -> bool:
    """A quick look, which spares most calls the rest."""
    for value in values:
        if type(value) in PLAIN or (kind := kind_of(value)).is_bare:
            continue
        if not isinstance(kind, arrays.Nested) or not (holds_only_plain(value) or _all_bare(value)):
            return False
    return True


def _leaves(named: Iterable[Named]) -> Iterator[Named]:
    """Each value, or what a list holds at any depth. A list of plain numbers and arrays counts as one value."""
    for name, value in named:
        if isinstance(kind_of(value), arrays.Nested) and not holds_only_plain(value):
            yield from _leaves((f"{name}[{index}]", item) for index, item in enumerate(value))
        else:
            yield name, value


def _meanings(value: object) -> Iterator[Meaning]:
    kind = kind_of(value)
    if (meaning := kind.meaning(value)) is not None:
        yield meaning
    if isinstance(kind, Wrapper):
        yield from _meanings(kind.contents(value))
    elif isinstance(value, Reader):
        yield from _meanings(backing(value))


def _fits_any_unit(value: Any) -> bool:
    """Zeros, NaN and infinities, which pad an array, mean the same in metres and in kilometres."""
    if not isinstance(kind_of(value), arrays.Array | arrays.Scalar | arrays.Nested):
        return False
    values = np.asarray(value)
    return values.dtype.kind in "iuf" and not values[np.isfinite(values)].any()
