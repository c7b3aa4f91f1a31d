"""A request as pairs of views, each to be copied from one to the other. NumPy can do that, and so can the engine."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from unweave.shapes._inside import as_numbers

from .._engine.plan import tuning
from .conversion import Conversion, chunks, is_real, is_result_type, same_type
from .request import Cut, Join, Request

MOST_PAIRS = 32  # each takes NumPy up to tens of microseconds
MOST_PLAIN_PIECES = 1024  # and each of these under one


class Pair(NamedTuple):
    """Views of one shape, but for `picks`. Those, and the conversion's values, go along `axis`."""

    source: np.ndarray
    target: np.ndarray
    conversion: Conversion | None
    axis: int = 0
    picks: np.ndarray | None = None
    reads: int = 0  # the numbers of the arrays of the call
    writes: int = 0

    def piece(self, index: int) -> "Pair":
        """What goes to one index of the target's axis."""
        picked = index if self.picks is None else self.picks[index]
        source, target = at(self.source, self.axis, picked), at(self.target, self.axis, index)
        return self._replace(source=source, target=target, conversion=_narrowed(self.conversion, index), picks=None)

    def copy(self) -> None:
        """NumPy's way."""
        if self.picks is not None:
            for index in range(len(self.picks)):
                self.piece(index).copy()
        elif self.conversion:
            self.conversion.apply(self.source, self.target, self.axis)
        elif self.source.dtype.hasobject:  # as does StringDType
            np.copyto(self.target, self.source, casting="unsafe")
        elif same_type(self.source.dtype, self.target.dtype):
            raw = np.dtype((np.void, self.target.itemsize))
            np.copyto(self.target.view(raw), self.source.view(raw))
        elif as_numbers(np.empty(0, self.source.dtype)).dtype == self.source.dtype:
            np.copyto(self.target, self.source, casting="unsafe")
        else:
            for written, read in chunks(self.target, self.source):
                written[...] = as_numbers(read)


def suits_numpy(request: Request, source_count: int, target_count: int) -> bool:
    """Whether what it takes for each piece adds up to less than planning."""
    pieces = source_count * target_count * (1 if request.picks is None else len(request.picks))
    return pieces <= MOST_PAIRS or (pieces <= MOST_PLAIN_PIECES and _is_plain(request))


def has_long_runs(request: Request, sources: tuple, outs: tuple) -> bool:
    """That are copied as they are."""
    is_plain = request.conversion is None and all(source.dtype == request.dtype for source in sources)
    return is_plain and _run_bytes(request, sources, outs) >= tuning.current.numpy_run_from


def _run_bytes(request: Request, sources: tuple, outs: tuple) -> int:
    """The mean length of the stretches of source that stay together."""
    x, stacked = sources[0], int(request.join is Join.STACK)
    if request.fields:
        return 0
    if any(out.ndim and out.strides[-1] != out.itemsize for out in outs):
        return 0
    run, goes_by_index = x.itemsize, request.picks is not None or (request.conversion and request.conversion.varies)
    for axis in reversed(range(len(request.axes))):
        dim, is_own = request.axes[axis] - stacked, axis == request.axis
        if dim < 0 or (x.shape[dim] > 1 and x.strides[dim] != run) or (is_own and goes_by_index):
            break
        if is_own and (request.join is Join.CONCAT or request.cut is not Cut.ONE):
            return run * request.shape[axis] // (len(sources) * request.count)
        run *= x.shape[dim]
    return run


def numpy_way(request: Request, arrays: tuple[np.ndarray, ...]) -> Callable[[Request, tuple, tuple], None]:
    """A function of the request, the sources and the targets, for any that have the dtypes of `arrays`."""
    if _is_plain(request) and not any(array.dtype.kind == "V" for array in arrays):
        return PLAIN_WAYS[request.join, request.cut]
    return _in_pairs


def _is_plain(request: Request) -> bool:
    """NumPy's own functions would drop the padding of records."""
    changes_nothing = request.conversion is None and request.picks is None
    return changes_nothing and request.dtype.kind != "V" and (request.join, request.cut) in PLAIN_WAYS


def _in_pairs(request: Request, sources: tuple, targets: tuple) -> None:
    for pair in all_pairs(request, sources, targets):
        pair.copy()


def _plain_copy(request: Request, sources: tuple, targets: tuple) -> None:
    targets[0][...] = sources[0].transpose(request.axes)


def _plain_split(request: Request, sources: tuple, targets: tuple) -> None:
    assert request.spans is not None
    whole, before = sources[0].transpose(request.axes), (slice(None),) * request.axis
    for target, (start, length) in zip(targets, request.spans.tolist()):
        target[...] = whole[(*before, slice(start, start + length))]


def _plain_stack(request: Request, sources: tuple, targets: tuple) -> None:
    stack = targets[0].transpose([*map(request.axes.index, range(len(request.axes)))])
    for index, source in enumerate(sources):
        stack[index, ...] = source


def _plain_concat(request: Request, sources: tuple, targets: tuple) -> None:
    np.concatenate(sources, request.axis, out=targets[0], casting="unsafe")


PLAIN_WAYS = {
    (Join.ONE, Cut.ONE): _plain_copy,
    (Join.ONE, Cut.SPLIT): _plain_split,
    (Join.STACK, Cut.ONE): _plain_stack,
    (Join.CONCAT, Cut.ONE): _plain_concat,
}


def all_pairs(request: Request, sources: tuple, targets: tuple) -> list[Pair]:
    found = [pair for pair in pairs(request, sources, targets) if pair.target.nbytes]
    spares = request.spares_holes or request.join is Join.FIELDS
    return [part for pair in found for part in without_holes(pair)] if spares else found


def pairs(request: Request, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...]) -> Iterator[Pair]:
    if request.join is not Join.ONE:
        yield from _joined(request, sources, targets[0])
        return
    whole, axis, conversion = sources[0].transpose(request.axes), request.axis, request.conversion
    if request.cut is Cut.ONE:
        yield Pair(whole, targets[0], conversion, axis, request.picks)
    for index, target in enumerate(() if request.cut is Cut.ONE else targets):
        if request.cut is Cut.FIELDS:
            source = whole[request.fields[index]]
            same = source.dtype == target.dtype
            yield Pair(source, target, None if same else conversion, writes=index)
        elif request.spans is not None:
            start, length = request.spans[index].tolist()
            yield Pair(at(whole, axis, slice(start, start + length)), target, conversion, writes=index)
        else:
            source = at(whole, 0, index if request.picks is None else request.picks[index])
            yield Pair(source, target, _narrowed(conversion, index), writes=index)


def _joined(request: Request, sources: tuple[np.ndarray, ...], whole: np.ndarray) -> Iterator[Pair]:
    axis, conversion, start = request.axis, request.conversion, 0
    if request.join is Join.STACK:
        yield from _stacked(request, sources, whole)
    for index, source in enumerate(() if request.join is Join.STACK else sources):
        if request.join is Join.FIELDS:
            target = whole[request.fields[index]]
            converts = is_real(source.dtype) and is_result_type(target.dtype) and source.dtype != target.dtype
            conversion = Conversion(target.dtype) if converts else None
        else:
            length = source.size if request.join is Join.FLATTEN else source.shape[axis]
            target, start = at(whole, axis, slice(start, start + length)).reshape(source.shape), start + length
        yield Pair(source, target, conversion, reads=index)


def _stacked(request: Request, sources: tuple[np.ndarray, ...], whole: np.ndarray) -> Iterator[Pair]:
    new, axis = request.axes.index(0), request.axis
    order = request.order_in_a_source
    for index in range(whole.shape[new]):
        if axis == new:
            reads = index if request.picks is None else int(request.picks[index])
            along = Pair(sources[reads], whole, _narrowed(request.conversion, index), reads=reads)
        else:
            along = Pair(sources[index], whole, request.conversion, axis - (axis > new), request.picks, reads=index)
        yield along._replace(source=along.source.transpose(order), target=at(whole, new, index))


def at(array: np.ndarray, axis: int, index: int | slice) -> np.ndarray:
    return array[(*[slice(None)] * axis, index, ...)]


def filled_ranges(dtype: np.dtype) -> list[tuple[int, int]]:
    """The start and the end of each stretch of a record's bytes that belongs to fields."""
    if dtype.subdtype:
        parts = [(dtype.base, start) for start in range(0, dtype.itemsize, max(1, dtype.base.itemsize))]
        if not dtype.base.names:
            return [(0, dtype.itemsize)]
    elif dtype.fields is None:
        return [(0, dtype.itemsize)]
    else:
        parts = [field[:2] for field in dtype.fields.values()]
    ranges: list[tuple[int, int]] = []
    for start, end in sorted((at + low, at + high) for part, at in parts for low, high in filled_ranges(part)):
        if ranges and start <= ranges[-1][1]:
            start, end = ranges[-1][0], max(end, ranges.pop()[1])
        ranges.append((start, end))
    return ranges


def without_holes(pair: Pair) -> list[Pair]:
    """A copy of records, as copies of the bytes that belong to their fields."""
    dtype = pair.target.dtype
    if not has_holes(dtype) or dtype.hasobject or pair.source.dtype != dtype:  # NumPy copies these field by field
        return [pair]
    parts = [(np.dtype(f"V{end - start}"), start) for start, end in filled_ranges(dtype)]
    return [pair._replace(source=pair.source.getfield(*part), target=pair.target.getfield(*part)) for part in parts]


def has_holes(dtype: np.dtype) -> bool:
    return dtype.names is not None and filled_ranges(dtype) != [(0, dtype.itemsize)]


def _narrowed(conversion: Conversion | None, index: int) -> Conversion | None:
    return conversion and conversion.of(slice(index, index + 1))
