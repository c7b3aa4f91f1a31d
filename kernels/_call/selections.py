"""One-liners with one input: what a function selects from it, and NumPy's way to copy that."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from unweave.shapes._inside import Dims

from . import allocate
from .arguments import index_array
from .conversion import convert_in_place
from .function import Function
from .request import Cut, Request

OneLiner = Callable[[tuple, tuple, tuple], Any]  # from the sources, targets and arguments to the results

_shape = operator.attrgetter("shape")


class Picks(NamedTuple):
    """Of `whole`. The `indices` are words, and may be out of range."""

    whole: np.ndarray
    axis: int
    indices: np.ndarray

    @property
    def shape(self) -> Dims:
        shape = [*self.whole.shape]
        shape[self.axis] = len(self.indices)
        return tuple(shape)

    @property
    def dtype(self) -> np.dtype:
        return self.whole.dtype

    def taken(self) -> np.ndarray:
        whole, flags = self.whole, self.whole.flags
        if flags.c_contiguous and flags.aligned:  # `take` is quicker, but would copy all of any other array
            return whole.take(self.indices, self.axis)
        return np.ascontiguousarray(whole[(slice(None),) * self.axis + (self.indices,)])

    def views(self) -> list[np.ndarray]:
        """For picks on the first axis."""
        return [self.whole[index, ...] for index in self.indices.tolist()]


Part = np.ndarray | Picks


class Stacks(NamedTuple):
    """Picks that are too large for their pieces to share one allocation."""

    picks: Picks
    height: int

    def each(self) -> list[Picks]:
        whole, axis, indices = self.picks
        return [
            Picks(whole, axis, indices[start : start + self.height]) for start in range(0, len(indices), self.height)
        ]


def picked(request: Request, x: np.ndarray, indices: Any = None) -> Part | Stacks | None:
    """`x` permuted, or its picks. None if that is too large for pieces to share, or for NumPy to hold a copy of."""
    whole, axis = x.transpose(request.axes), request.axis
    size = whole.size * max(whole.itemsize, request.dtype.itemsize)
    if indices is None:
        return whole if size <= allocate.SHARED_BYTES else None
    shape = whole.shape
    picks, piece = Picks(whole, axis, index_array(indices, "indices", shape, axis)), size // (shape[axis] or 1)
    if len(picks.indices) * piece <= allocate.SHARED_BYTES:
        return picks
    may_stack = request.cut is Cut.UNSTACK and piece <= allocate.SHARED_BYTES
    return Stacks(picks, allocate.most_in_a_stack(piece)) if may_stack else None


class Copier(Protocol):
    """`numbers` are the call's `scale`, `offset`, `mean` and `std`. Picks are always the only part."""

    def fresh(self, parts: Sequence[Part], numbers: tuple) -> tuple[np.ndarray, ...]: ...

    def unstacked(self, part: Part, numbers: tuple) -> tuple[np.ndarray, ...]: ...

    def fill(self, parts: Sequence[Part], targets: tuple[np.ndarray, ...], numbers: tuple) -> None: ...


class Selection:
    """Its copier gets only views, since another thread could reshape the caller's own arrays."""

    def __init__(self, function: Function, request: Request, copier: Copier) -> None:
        self._request, self._select = dataclasses.replace(request, picks=None, spans=None), function.select
        self._copier, self._cuts = copier, request.cut is not Cut.ONE

    def make(self, sources: tuple, _: tuple, arguments: tuple) -> np.ndarray | tuple | None:
        selected = self._select(self._request, sources[0], *arguments[6:])
        if selected is None:
            return None
        if type(selected) is list:
            return self._copier.fresh(selected, arguments[2:6])
        if type(selected) is Stacks:
            stacks = [self._copier.fresh((picks,), arguments[2:6])[0] for picks in selected.each()]
            return allocate.each_of_all(stacks)
        if self._cuts:
            return self._copier.unstacked(selected, arguments[2:6])
        return self._copier.fresh((selected,), arguments[2:6])[0]

    def fill(self, sources: tuple, outs: tuple, arguments: tuple) -> tuple | None:
        selected = self._select(self._request, sources[0], *arguments[6:])
        if selected is None or type(selected) is Stacks:
            return None
        parts: Sequence[Part] = (selected,)
        if self._cuts:
            parts = selected.views() if type(selected) is Picks else allocate.each(selected)
        targets = tuple(map(np.ndarray.view, outs))
        if not shapes_agree(parts, targets):
            return None
        self._copier.fill(parts, targets, arguments[2:6])
        return outs


class ByNumPy:
    """A Copier."""

    def __init__(self, request: Request) -> None:
        self._has_terms, self._dtype, self._picks = bool(request.terms), request.dtype, request.picks is not None
        self._copy: Callable[[Any], np.ndarray] = np.asarray if self._picks else np.ndarray.copy
        if request.conversion:
            self._copy = operator.methodcaller("astype", request.conversion.dtype, order="C")

    def fresh(self, parts: Sequence[Part], numbers: tuple) -> tuple[np.ndarray, ...]:
        copy = functools.partial(self._convert, numbers) if self._has_terms else self._copy
        return tuple(map(copy, map(_as_array, parts) if self._picks else parts))

    def unstacked(self, part: Part, numbers: tuple) -> tuple[np.ndarray, ...]:
        return allocate.each(self.fresh((part,), numbers)[0])

    def fill(self, parts: Sequence[Part], targets: tuple[np.ndarray, ...], numbers: tuple) -> None:
        for part, target in zip(map(_as_array, parts), targets):
            if self._has_terms:
                convert_in_place(part, target, numbers)
            else:
                target[...] = part

    def _convert(self, numbers: tuple, x: Any) -> np.ndarray:
        return convert_in_place(x, np.empty(x.shape, self._dtype), numbers)


def shapes_agree(parts: Sequence[Part], targets: Sequence[np.ndarray]) -> bool:
    return [*map(_shape, parts)] == [*map(_shape, targets)]


def _as_array(part: Part) -> np.ndarray:
    return part.taken() if isinstance(part, Picks) else part
