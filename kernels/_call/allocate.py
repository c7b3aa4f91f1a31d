"""Allocate results so that the movers can write whole cache lines. NumPy does it, since it asks for huge pages."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from unweave.shapes._inside import Dims

from .._engine.plan.recipes import LINE
from .._engine.runtime.errands import with_errand
from .._engine.runtime.headers import address
from .._engine.runtime.schedule import Runner
from .pairs import has_holes
from .request import Cut, Join, Request

ALIGNED_FROM = 32 << 10  # aligning takes a microsecond
PADDED_FROM = 1 << 10
# Pieces share allocations of at most this, so one that is kept holds little else. glibc's malloc also reuses blocks
# under 32 MiB, up to two of them. Larger ones come as fresh pages, and zeroing those takes twice as long as the move.
SHARED_BYTES = (32 << 20) - (64 << 10)
MANY_PIECES = 64  # the views of fewer take less time than it does to make an errand of them
BYTE = np.dtype(np.uint8)

Allocator = Callable[[np.dtype], np.ndarray | tuple[np.ndarray, ...]]


def allocator(request: Request) -> Allocator:
    """A function of the request's dtype that makes its results. Equal pieces may come as one stack."""
    shape, small = request.shape, request.written < ALIGNED_FROM
    if starts_as_zeros(request):
        return functools.partial(np.zeros, shape)
    if request.cut is Cut.ONE or (request.cut is Cut.UNSTACK and small):
        return functools.partial(np.empty if small else array, shape)
    if request.cut is Cut.UNSTACK:
        return _equal_pieces(shape[0], shape[1:], request.dtype.itemsize)
    results = request.results()
    if request.cut is Cut.FIELDS:
        return _ragged_pieces(results, has_own_dtypes=True)
    if small:
        return lambda dtype: tuple([np.empty(shape, dtype) for shape, _ in results])
    return _ragged_pieces(results, has_own_dtypes=False)


def starts_as_zeros(request: Request) -> bool:
    """No field is written to the padding of new records."""
    return request.join is Join.FIELDS and has_holes(request.dtype)


def unshared(dtype: np.dtype) -> np.dtype:
    """For a result. Its user may rename the fields of a record in place, which must not reach later calls."""
    return dtype.newbyteorder("|") if dtype.names else dtype


def array(shape: Dims, dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    if size < ALIGNED_FROM or dtype.hasobject:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, *_aligned(size))


def _equal_pieces(count: int, shape: Dims, itemsize: int) -> Allocator:
    """It makes one array whose first axis counts the pieces, or else an array for each."""
    strides = stack_strides(shape, itemsize)
    most = most_in_a_stack(strides[0])

    def stack(dtype: np.dtype, height: int = count) -> np.ndarray:
        if dtype.hasobject:
            return np.empty((height, *shape), dtype)
        memory, offset = _aligned(height * strides[0])
        return np.ndarray((height, *shape), dtype, memory, offset, strides)

    def pieces(dtype: np.dtype) -> tuple[np.ndarray, ...]:
        return each_of_all([stack(dtype, min(most, count - start)) for start in range(0, count, most)])

    return stack if count <= most else pieces


def is_one_stack(request: Request, outs: tuple) -> bool:
    """Whether the pieces are surely moved as one array, even with their padding, and so need no table."""
    return request.cut is Cut.UNSTACK and (len(outs) == 1 if outs else request.written <= SHARED_BYTES * 7 // 8)


def most_in_a_stack(pitch: int) -> int:
    return max(1, SHARED_BYTES // max(1, pitch))


def each(stack: Any) -> tuple:
    """The pieces of a stack, as views."""
    if isinstance(stack, np.ndarray) and stack.ndim == 1:  # iterating would give scalars
        return tuple(stack[index, ...] for index in range(len(stack)))
    # Without a limit, iteration ends by raising an IndexError, which takes half a microsecond.
    return tuple(itertools.islice(stack, len(stack)))


def each_of_all(stacks: list[np.ndarray]) -> tuple:
    """A tuple for each stack on the way would add a tenth to the time of many small pieces."""
    return tuple(itertools.chain.from_iterable(stack if stack.ndim > 1 else each(stack) for stack in stacks))


def has_many(shape: Dims) -> bool:
    """Whether a stack suits `each_while_filling`."""
    return len(shape) > 1 and shape[0] >= MANY_PIECES


def each_while_filling(run: Runner, sources: tuple, stack: np.ndarray) -> tuple:
    """Run a move into `stack`, and return `each` of it. The views are made while any helpers copy."""
    pieces: list[np.ndarray] = []
    views = itertools.islice(stack, len(stack))
    target = stack.view()  # each piece counts a reference in its base, on a line that the helpers would read
    run(sources, with_errand((target,), functools.partial(pieces.extend, views)))
    pieces.extend(views)
    return tuple(pieces)


def unstacker(shape: Dims) -> Callable[[np.ndarray], tuple]:
    """`each`, or a quicker function for a stack of this shape."""
    return operator.itemgetter(*range(shape[0])) if len(shape) > 1 and 1 < shape[0] <= 32 else each


def stack_strides(shape: Dims, itemsize: int) -> Dims:
    size, *strides = (itemsize * math.prod(shape[dim:]) for dim in range(len(shape) + 1))
    return pitch(size) if size >= PADDED_FROM else size, *strides


def _ragged_pieces(results: list[tuple[Dims, np.dtype]], has_own_dtypes: bool) -> Allocator:
    """Neighbours share an allocation while they fit. An empty piece, or one of objects, has its own."""
    rooms: list[int] = []  # the bytes of each allocation
    places: list[tuple[Dims, np.dtype, int | None, int]] = []  # with the number of an allocation, and the offset in it
    for shape, dtype in results:
        size = math.prod(shape) * dtype.itemsize
        if dtype.hasobject or not size:
            places.append((shape, dtype, None, 0))
            continue
        size = pitch(size)
        if not rooms or rooms[-1] + size > SHARED_BYTES:
            rooms.append(0)
        places.append((shape, dtype, len(rooms) - 1, rooms[-1]))
        rooms[-1] += size

    def allocate(common: np.dtype) -> tuple[np.ndarray, ...]:
        memories, pieces = [*map(_aligned, rooms)], []
        for shape, own, room, offset in places:
            dtype = own if has_own_dtypes else common
            if room is None:
                pieces.append(np.empty(shape, dtype))
            else:
                memory, start = memories[room]
                pieces.append(np.ndarray(shape, dtype, memory, start + offset))
        return tuple(pieces)

    return allocate


def pitch(size: int) -> int:
    """An odd number of lines, so that pieces fall into different sets of the cache."""
    return (-(-size // LINE) | 1) * LINE


def _aligned(size: int) -> tuple[np.ndarray, int]:
    """A buffer, and the offset in it of `size` bytes that start on a line."""
    memory = np.empty(size + LINE, BYTE)
    return memory, -address(memory) % LINE
