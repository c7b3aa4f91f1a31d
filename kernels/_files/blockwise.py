"""Check and run a request whose inputs include a reader, or whose targets include a store."""

import dataclasses

import numpy as np
from numpy.lib.array_utils import byte_bounds

from unweave.shapes._inside import (
    Dims,
    Mappings,
    Reader,
    backing,
    grains,
    inlet,
    is_a,
    planner,
)

from .._call import overlap, prepared
from .._call.request import Join, Request
from .._engine.runtime.schedule import Parallel
from . import extents, flatten, mapped, passes
from .outlets import DatasetOutlet, MemoryOutlet, Outlet, ZarrOutlet
from .progress import STORE_SECONDS, Progress

Ends = tuple[np.ndarray | Reader, ...]


def check(sources: Ends, targets: Ends) -> None:
    """Refuse a target that is an input or another target, in memory or in a file."""
    mappings, phantoms = Mappings(), extents.Phantoms()
    written = [(number, array) for number, array in enumerate(map(extents.memory_of, targets)) if array is not None]
    read = [(number, array) for number, array in enumerate(map(extents.memory_of, sources)) if array is not None]
    for number, array in written:
        if isinstance(targets[number], Reader) and overlap.overlaps_itself(array):
            raise ValueError(f"{_out(number, targets)} has strides {array.strides}, so its elements share memory")
    _check_apart(read, written, "memory", sources, targets)

    written = [
        (number, phantoms.of(extent))
        for number, target in enumerate(targets)
        for extent in extents.of(target, mappings, writing=True)
    ]
    if written:
        read = [
            (number, phantoms.of(extent))
            for number, source in enumerate(sources)
            for extent in extents.of(source, mappings)
        ]
        _check_apart(read, written, "storage", sources, targets)


def run(request: Request, sources: Ends, targets: Ends, parallel: Parallel) -> None:
    if not request.written:
        return
    mappings = Mappings()
    inlets, outlets = [inlet(source, mappings) for source in sources], _outlets(targets, mappings)
    spares_holes = request.spares_holes or not all(isinstance(target, np.ndarray) for target in targets)
    request = dataclasses.replace(request, spares_holes=spares_holes)
    arrays = tuple(source for source in sources if isinstance(source, np.ndarray))
    in_place = tuple(outlet.array for outlet in outlets if isinstance(outlet, MemoryOutlet))
    if len(arrays) == len(sources) and len(in_place) == len(targets) and _is_small(arrays):
        prepared.execute(request, arrays, in_place, parallel)
        return
    with Progress(request.written, None if any(map(_is_stored, sources + targets)) else False, STORE_SECONDS) as bar:
        work = flatten.run if request.join is Join.FLATTEN else passes.run
        work(request, inlets, outlets, parallel, bar)


def first_block_shape(reader: Reader, axis: int) -> Dims:
    """The shape of the first block that unpacking `reader` into memory would read."""
    order = tuple(dim for dim in range(len(reader.shape)) if dim != axis)
    pieces = grains.of_memory(reader.shape, reader.dtype, order)
    blocks = planner.plan(reader.shape, [grains.of_reader(reader), pieces], reader.dtype.itemsize)
    return tuple(part.stop for part in next(iter(blocks))) if len(blocks) else reader.shape


def _outlets(targets: Ends, mappings: Mappings) -> list[Outlet]:
    """Mapped files that are small enough to stay resident are written as memory."""
    arrays = [target if isinstance(target, np.ndarray) else backing(target) for target in targets]
    found = [mappings.of(array) if isinstance(array, np.ndarray) else None for array in arrays]
    small = _is_small(tuple(array for array, mapping in zip(arrays, found) if mapping))
    outlets: list[Outlet] = []
    for target, array, mapping in zip(targets, arrays, found):
        if not isinstance(array, np.ndarray) and isinstance(target, Reader):
            outlets.append(DatasetOutlet(target) if is_a(array, "h5py", "Dataset") else ZarrOutlet(target))
        elif mapping and mapping.is_shared and not small:
            outlets.append(mapped.MappedOutlet(array, mapping))
        else:
            if mapping and mapping.is_shared:
                mapped.claim(array, mapping)
            outlets.append(MemoryOutlet(array))
    return outlets


def _is_small(arrays: tuple[np.ndarray, ...]) -> bool:
    return sum(high - low for low, high in map(byte_bounds, arrays)) <= planner.BUDGET_BYTES


def _is_stored(end: np.ndarray | Reader) -> bool:
    """A subclass of Reader may be anything, and gets no bar."""
    return not isinstance(end, np.ndarray) and backing(end) is not None


def _check_apart(
    read: list[tuple[int, np.ndarray]], written: list[tuple[int, np.ndarray]], what: str, sources: Ends, targets: Ends
) -> None:
    """Each array comes with the number of the input or target that it belongs to."""
    if not written:
        return
    inputs, outputs = tuple(array for _, array in read), tuple(array for _, array in written)
    pairs: list[tuple[int | None, int | None]]
    if len(inputs) <= len(outputs):
        pairs = [(place, overlap.first_sharing(outputs, array)) for place, array in enumerate(inputs)]
    else:
        pairs = [(overlap.first_sharing(inputs, array), place) for place, array in enumerate(outputs)]
    for one, other in pairs:
        if one is not None and other is not None:
            source = "the input" if len(sources) == 1 else f"input {read[one][0]}"
            target = _out(written[other][0], targets)
            raise ValueError(f"{target} shares {what} with {source}; expected {what} of its own")
    if len(targets) > 1 and (pair := overlap.first_pair(outputs)):
        first, second = (_out(written[place][0], targets) for place in sorted(pair))
        raise ValueError(f"{first} and {second} share {what}; expected disjoint targets")


def _out(number: int, targets: Ends) -> str:
    return "out" if len(targets) == 1 else f"out[{number}]"
