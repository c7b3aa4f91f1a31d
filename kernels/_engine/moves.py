"""The engine's front: copy between two strided arrays, or between a whole and a list of pieces."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .codegen import jit
from .conversion import Conversion
from .plan.planner import FEW_PIECES, FEW_RAGGED, RELAY_FROM, SPARSEST, Move, plan
from .plan.recipes import LINE, converted_size
from .runtime import threads
from .runtime.headers import PIECE, Survey, address, survey
from .runtime.run import Job

Parallel = bool | None


def copy(
    source: np.ndarray,
    target: np.ndarray,
    parallel: Parallel,
    conversion: Conversion | None = None,
    axis: int | None = None,
) -> None:
    """Copy between arrays of one shape. A conversion has scales for each index on `axis`, or one pair for all."""
    size, dtype = target.nbytes, source.dtype
    if not size:
        return
    if conversion is None:
        if dtype.hasobject or not jit.ENABLED or dtype != target.dtype:  # StringDType counts as holding objects
            np.copyto(target, source, casting="unsafe")
            return
        cast, axis, scales = None, None, None
    else:
        cast, scales = conversion.cast(dtype), conversion.scales
        if cast is None:
            conversion.apply(source, target, axis)
            return
    thread_count = threads.count(parallel, size) if parallel or size >= threads.THREADS_FROM else 1
    misaligned = size >= RELAY_FROM and address(target) % LINE > 0
    if job := _job(thread_count, misaligned, source.shape, dtype.itemsize, source.strides, target.strides, cast, axis):
        job.run(source, target, None, scales)
        return
    assert conversion and axis is not None  # only a move with pieces is handed back
    for index in range(source.shape[axis]):
        piece: Any = (*[slice(None)] * axis, index, ...)
        copy(source[piece], target[piece], parallel, conversion.of([index]))


def gather(pieces: Survey, whole: np.ndarray, axis: int, parallel: Parallel) -> None:
    """Fill `whole` from `pieces`. Either they lack `axis` and each takes one index on it, or they share its length."""
    move = _describe(whole, axis, pieces, joins=True) if pieces.arrays[0].dtype == whole.dtype else None
    if not (move and _run(move, whole, pieces.table, parallel)):
        for view, piece in zip(views(whole, axis, pieces.arrays), pieces.arrays):
            copy(piece, view, parallel)


def scatter(
    whole: np.ndarray,
    axis: int,
    pieces: Survey,
    parallel: Parallel,
    conversion: Conversion | None = None,
    indices: np.ndarray | None = None,
) -> None:
    """The mirror of `gather`. With `indices`, each piece takes the index that it names."""
    move = _describe(whole, axis, pieces, joins=False, conversion=conversion)
    table = pieces.table
    if move and indices is not None:
        if _scatter_densely(move, whole, pieces, parallel, conversion, indices):
            return
        table = table.copy()
        table["start"] = indices
        move = move._replace(shape=(*move.shape[:axis], len(table), *move.shape[axis + 1 :]), spans=len(table))
    if not (move and _run(move, whole, table, parallel, conversion)):
        for index, (view, piece) in enumerate(zip(views(whole, axis, pieces.arrays, indices), pieces.arrays)):
            copy(view, piece, parallel, conversion and conversion.of([index]))


def views(whole: np.ndarray, axis: int, pieces: Sequence[Any], indices: Any = None) -> Iterator[np.ndarray]:
    """The part of `whole` that belongs to each piece."""
    places: Any = range(len(pieces)) if indices is None else indices
    if len(pieces[0].shape) == whole.ndim:
        ends = itertools.accumulate((piece.shape[axis] for piece in pieces), initial=0)
        places = itertools.starmap(slice, itertools.pairwise(ends))
    before = (slice(None),) * axis
    return (whole[(*before, place, ...)] for place in places)


def forecast(source: np.ndarray, target_strides: tuple[int, ...], parallel: Parallel) -> tuple[str, int]:
    """The kernel and the number of threads that `copy` would use. Nothing is compiled or started."""
    if not source.nbytes:
        return "none", 1
    if source.dtype.hasobject or not jit.ENABLED:
        return "numpy", 1
    count = threads.count(parallel, source.nbytes, start=False)
    planned = plan(Move(source.shape, source.itemsize, source.strides, target_strides), jit.vector_bytes(), count)
    assert planned
    return planned.recipe.name, count


def _describe(
    whole: np.ndarray, axis: int, pieces: Survey, joins: bool, conversion: Conversion | None = None
) -> Move | None:
    """One move for all the pieces, or None if they have too little in common."""
    if not (pieces.uniform or pieces.ragged) or not whole.nbytes or whole.dtype.hasobject:
        return None
    cast = conversion.cast(whole.dtype) if conversion else None
    if conversion and not cast:
        return None
    first, shape, strides, itemsize = pieces.arrays[0], whole.shape, whole.strides, whole.itemsize
    piece_strides, spans, lengths = first.strides, 0, ()
    if pieces.ragged:
        # A piece's share of a row becomes one run, and its strides are given as if its length were 1.
        itemsize *= math.prod(shape[axis + 1 :])
        if not whole[(0,) * axis].flags.c_contiguous or itemsize in strides[:axis]:
            return None
        shape, strides = shape[: axis + 1], (*strides[:axis], itemsize)
        piece_strides = tuple(itemsize * math.prod(shape[dim + 1 : axis]) for dim in range(axis))
        nonzero = [length for length in pieces.table["length"].tolist() if length]
        spans, lengths = len(nonzero), tuple(nonzero) if len(nonzero) <= FEW_RAGGED else ()
    elif first.ndim == whole.ndim:  # equal lengths: as if the axis were two
        shape = (*shape[:axis], len(pieces.arrays), *first.shape[axis:])
        strides = (*strides[:axis], strides[axis] * first.shape[axis], *strides[axis:])
    piece_strides = (*piece_strides[:axis], 0, *piece_strides[axis:])
    source, target = (piece_strides, strides) if joins else (strides, piece_strides)
    return Move(shape, itemsize, source, target, cast, axis, joins, False, spans, lengths)


def _scatter_densely(
    move: Move,
    whole: np.ndarray,
    pieces: Survey,
    parallel: Parallel,
    conversion: Conversion | None,
    indices: np.ndarray,
) -> bool:
    """Run the vector steps over every index and store only the chosen ones, if enough are chosen for that to pay."""
    assert move.axis is not None
    length = move.shape[move.axis]
    chosen = len(set(indices.tolist()))
    if max(length if length > FEW_PIECES else 0, len(indices)) > SPARSEST * chosen:
        return False
    table, owner, numbers = np.zeros(length, PIECE), np.zeros(length, np.intp), np.arange(len(indices))
    owner[indices] = numbers  # of the pieces that repeat an index, one gets it here
    table["address"][indices] = pieces.table["address"][owner[indices]]
    if not _run(move._replace(skips=chosen < length), whole, table, parallel, conversion and conversion.of(owner)):
        return False
    if chosen < len(indices):
        repeats = numbers[owner[indices] != numbers]
        rest = survey(tuple(pieces.arrays[index] for index in repeats))
        scatter(whole, move.axis, rest, parallel, conversion and conversion.of(repeats), indices[repeats])
    return True


def _run(
    move: Move, whole: np.ndarray, table: np.ndarray, parallel: Parallel, conversion: Conversion | None = None
) -> bool:
    if 0 < move.spans < len(table):
        table = table[table["length"] > 0]
    size = converted_size(move.size, move.cast)
    misaligned = size >= RELAY_FROM and bool(address(whole) % LINE if move.joins else np.ptp(table["address"] % LINE))
    job = _job(threads.count(parallel, size), misaligned, *move)
    if job:
        job.run(whole, whole, table, conversion.scales if conversion else None)
    return job is not None


@functools.lru_cache(maxsize=512)
def _job(thread_count: int, misaligned: bool, *layout: Any) -> Job | None:
    move = Move(*layout)._replace(misaligned=misaligned)
    planned = plan(move, jit.vector_bytes(), thread_count)
    return Job(move, planned, thread_count) if planned else None
