"""Read some indices of an axis, and as little else as the storage allows."""

import math

import numpy as np

from unweave.shapes._inside import Inlet, MemoryInlet, Reader, ReaderInlet, Region, storage_order, unwrapped, view

from .._call import prepared
from .._call.request import Request

PAGE_BYTES = 4096  # a shorter gap is read anyway
MOST_WASTE = 1.5  # of a span that is read whole, as its length over the number of picks
NUMPY_BYTES = 64 << 10  # NumPy picks so few in less time than a request takes to plan
NEAR = 4  # picks so near are read together, though they lie in two chunks


def is_dense(inlet: Inlet, axis: int, wanted: np.ndarray) -> bool:
    """Whether to read all from the first to the last of `wanted`, which ascends, and let the kernel pick."""
    if isinstance(inlet, MemoryInlet):
        return True
    return wanted[-1] - wanted[0] < MOST_WASTE * len(wanted) and len(_groups(inlet, axis, wanted)) == 1


def gathered(inlet: Inlet, region: Region, axis: int, wanted: np.ndarray) -> np.ndarray:
    """`region`, but with just the indices `wanted` on `axis`."""
    shape = [len(wanted) if dim == axis else part.stop - part.start for dim, part in enumerate(region)]
    source = inlet.source
    order = storage_order(source.strides) if isinstance(source, np.ndarray) else inlet.grain().order()
    result = np.empty([shape[dim] for dim in order], source.dtype).transpose(np.argsort(order))
    for group in _groups(inlet, axis, wanted):
        first, last = wanted[group][[0, -1]].tolist()
        span = inlet.narrowed(on_axis(region, axis, slice(first, last + 1)))
        _collect(span, axis, wanted[group] - first, view(result, [*[slice(None)] * axis, group]))
    return result


def on_axis(region: Region, axis: int, part: slice) -> Region:
    return (*region[:axis], part, *region[axis + 1 :])


def _collect(span: Inlet, axis: int, wanted: np.ndarray, result: np.ndarray) -> None:
    for part in span.parts():
        start, stop = wanted.searchsorted([part[axis].start, part[axis].stop]).tolist()
        if start < stop:
            target, picks = view(result, on_axis(part, axis, slice(start, stop))), wanted[start:stop] - part[axis].start
            with span.block(part) as block:
                _pick(block, axis, picks, target)


def _pick(block: np.ndarray, axis: int, picks: np.ndarray, target: np.ndarray) -> None:
    if target.nbytes <= NUMPY_BYTES and not target.dtype.names:  # it would leave out the padding of records
        np.moveaxis(target, axis, 0)[...] = np.moveaxis(block, axis, 0)[picks]
    else:
        request = Request(target.shape, target.dtype, tuple(range(target.ndim)), axis=axis, picks=picks)
        prepared.execute(request, (block,), (target,), False)


def _groups(inlet: Inlet, axis: int, wanted: np.ndarray) -> list[slice]:
    """The stretches of `wanted` that are each read as one span. No chunk is decoded twice, or for nothing."""
    # Of memory, only what is picked is touched.
    if not isinstance(inlet, ReaderInlet) or wanted[-1] - wanted[0] < len(wanted):
        return [slice(0, len(wanted))]
    grain, skipped = inlet.grain(), np.diff(wanted) - 1
    if axis in grain.chunks:
        chunks_on = np.diff(grain.chunk_numbers(axis, wanted))
        apart = (chunks_on > 1) | ((chunks_on == 1) & (skipped >= NEAR))
    elif type(unwrapped(inlet.source)[0]).read is Reader.read:  # every element costs a call of `at`
        apart = skipped > 0
    else:
        order = grain.order()
        stride = inlet.source.dtype.itemsize * math.prod(grain.shape[dim] for dim in order[order.index(axis) + 1 :])
        apart = skipped * stride >= PAGE_BYTES
    edges = [0, *(np.flatnonzero(apart) + 1).tolist(), len(wanted)]
    return list(map(slice, edges, edges[1:]))
