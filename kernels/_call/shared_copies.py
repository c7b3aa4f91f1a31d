"""One-liners that gain on NumPy mainly by threads. Each cuts its call into pairs of views, for a general mover.

The kernel reads their shapes without the GIL. So it never gets the caller's own arrays, which a thread could reshape.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._engine.plan import tuning
from .._engine.plan.recipes import CHUNK, LINE, Cast, Elements, LongRuns, ShortRuns
from .._engine.runtime import schedule
from .._engine.runtime.pair_walk import General, block_of, pair_tables
from .._engine.runtime.program import setting_for
from .._engine.runtime.schedule import Runner
from . import allocate
from .arguments import from_the_front
from .conversion import operands, promotion
from .fixed_values import needs_fixed_values
from .function import Function
from .joiners import joiner
from .one_liners import DtypePairs, is_plain_copy, keeps_dtype
from .pairs import pairs
from .prepared import for_targets
from .request import Cut, Join, Request
from .selections import OneLiner, Part, Picks, Selection

FEWEST_RUNS = 64  # in a block of under a kilobyte: starting it takes as long as they do


class Grain(NamedTuple):
    """The runs that the walk would hand to its mover."""

    run_bytes: float  # on average
    are_elements: bool  # no run has two

    @property
    def is_long(self) -> bool:
        return self.run_bytes >= tuning.current.numpy_run_from


def grain_of(request: Request, sources: tuple, outs: tuple) -> Grain | None:
    """None if the call is too large for a shared copy, or its pieces or blocks too small."""
    written, tuned = request.written, tuning.current
    pieces = max(len(sources), len(outs), 1 if request.cut is Cut.UNSTACK else request.count)
    if not tuned.shared_piece_from * pieces <= written < tuned.shared_below:
        return None
    if request.cut is Cut.UNSTACK and not outs:
        request = request.uncut()
    targets = outs or tuple(np.empty(*result) for result in request.results())  # their pages are never touched
    runs = blocks = 0
    for source, target, conversion, axis, picks, *_ in pairs(for_targets(request, targets), sources, targets):
        if target.size:
            first = axis + 1 if picks is not None or (conversion and conversion.varies) else 0
            steps = source.strides, target.strides, source.itemsize, target.itemsize
            length, rows, _ = block_of(target.shape, *steps, first, target.ndim)
            runs, blocks = runs + target.size // length, blocks + target.size // (length * rows)
    suits = written >= blocks * tuned.numpy_run_from or runs >= blocks * FEWEST_RUNS
    return Grain(written / runs, runs == sum(target.size for target in targets)) if suits else None


def shared_copy(
    function: Function, request: Request, dtypes: DtypePairs, grain: Grain, has_outs: bool, arguments: tuple
) -> OneLiner | None:
    """For the sort of this call. None if it converts as the general kernels cannot."""
    conversion, parallel = request.conversion, arguments[0]
    if conversion and conversion.varies and request.join is Join.STACK and request.axes[request.axis] != 0:
        return None  # the values vary within each source
    casts = [_cast(request, *pair) for pair in dtypes]
    if not all(cast or is_plain_copy(request, *pair) for cast, pair in zip(casts, dtypes)):
        return None
    weight = request.weight(dtypes[0][0])
    recipes = [_recipe(request, grain, cast, read.itemsize) for cast, (read, _) in zip(casts, dtypes)]
    setting = setting_for(request.written, weight, False, parallel)
    run = schedule.runner(pair_tables(recipes, request.axis, setting, in_turns=not grain.is_long), weight, parallel)
    table = conversion.table(casts[0]) if conversion and casts[0] and needs_fixed_values(request, arguments) else None
    copier = _OnThreads(request, run, table)
    if request.join is not Join.ONE:
        return joiner(request, copier, keeps_dtype(request, dtypes))
    selection = Selection(function, request, copier)
    return selection.fill if has_outs else selection.make


def _cast(request: Request, read: np.dtype, written: np.dtype) -> Cast | None:
    if request.terms or read != written:
        conversion = request.conversion or promotion(read, written)
        return conversion and conversion.cast(read)
    return None


def _recipe(request: Request, grain: Grain, cast: Cast | None, width: int) -> General:
    """While the helpers rest, single elements take a third longer as short runs than in NumPy."""
    if not cast and grain.are_elements and request.picks is None and width in (1, 2, 4, 8, CHUNK):
        return Elements(width)
    return ShortRuns(cast) if cast or grain.run_bytes < LINE else LongRuns()


class _OnThreads:
    """A Copier. With a `table` of values, it ignores the numbers of a call."""

    def __init__(self, request: Request, run: Runner, table: np.ndarray | None) -> None:
        self._has_terms, self._axis, self._run, self._table = bool(request.terms), request.axis, run, table
        self._dtype = request.conversion.dtype if request.conversion else None
        self._is_bare = not request.terms and request.picks is None

    def fresh(self, parts: Sequence[Part], numbers: tuple) -> tuple[np.ndarray, ...]:
        targets = []
        for part in parts:
            targets.append(np.empty(part.shape, self._dtype or part.dtype))
        self.fill(parts, fresh := tuple(targets), numbers)
        return fresh

    def unstacked(self, part: Part, numbers: tuple) -> tuple[np.ndarray, ...]:
        if not allocate.has_many(shape := part.shape):
            return allocate.each(self.fresh((part,), numbers)[0])
        stack = np.empty(shape, self._dtype or part.dtype)
        return allocate.each_while_filling(self._run, self._sources((part,), numbers), stack)

    def fill(self, parts: Sequence[Part], targets: tuple[np.ndarray, ...], numbers: tuple) -> None:
        self._run(tuple(parts) if self._is_bare else self._sources(parts, numbers), targets)

    def _sources(self, parts: Sequence[Part], numbers: tuple) -> tuple:
        if type(first := parts[0]) is Picks:
            parts = first.whole, from_the_front(first.indices, "indices", first.whole.shape, first.axis)
        if self._table is not None:
            if self._table.shape[1] not in (1, len(parts) if len(parts) > 1 else first.shape[self._axis]):
                raise ValueError("another thread has reshaped the input")
            return *parts, self._table
        if self._has_terms and self._dtype:
            return *parts, operands(numbers, self._dtype)
        return tuple(parts)
