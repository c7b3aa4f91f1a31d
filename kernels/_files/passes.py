"""Take a request in one pass if some block suits all its inputs and results, and else in two."""

import dataclasses
import math
from collections.abc import Sequence
from io import RawIOBase
from typing import NamedTuple

import numpy as np

from unweave.shapes._inside import (
    Grain,
    Inlet,
    MemoryInlet,
    Passes,
    PermutedReader,
    ReaderInlet,
    Spill,
    temporary_file,
)

from .._call.request import Cut, Join, Request
from .._engine.runtime.schedule import Parallel
from .outlets import Outlet, SpillOutlet
from .progress import Progress
from .sweep import Sweep


class Wanted(NamedTuple):
    axis: int
    indices: np.ndarray  # ascending


def run(
    request: Request, inlets: Sequence[Inlet], outlets: Sequence[Outlet], parallel: Parallel, bar: Progress
) -> None:
    if not request.written:
        return
    if request.cut is Cut.UNSTACK and request.picks is not None:  # so that the picks of a chunk come together
        order = np.argsort(request.picks, kind="stable")
        request, outlets = _of_results(request, order), [outlets[number] for number in order]
    if request.join is Join.STACK and request.picks is not None and request.axes[request.axis] == 0:
        used, places = np.unique(request.picks, return_inverse=True)
        request, inlets = dataclasses.replace(request, picks=places), [inlets[number] for number in used]
    sweep = Sweep(request, inlets, outlets)
    blocks = sweep.plan()
    if not blocks.wants_two_passes:
        sweep.run(blocks, parallel, bar)
    elif sweep.reads_only_memory or any(inlet.source.dtype.hasobject for inlet in inlets):  # no file holds objects
        _for_results(sweep, parallel, bar)
    else:
        with temporary_file() as file:
            _for_results(_spilled(sweep, file, parallel, bar), parallel, bar)


def _for_results(sweep: Sweep, parallel: Parallel, bar: Progress) -> None:
    """Heed only the chunks of the results. If those disagree among themselves, take one result at a time."""
    blocks = sweep.plan([dataclasses.replace(grain, chunks={}) for grain in sweep.input_grains()])
    if blocks.fits or len(sweep.outlets) == 1:
        sweep.run(blocks, parallel, bar)
        return
    for number, outlet in enumerate(sweep.outlets):
        if math.prod(outlet.shape):
            _for_results(Sweep(_of_results(sweep.request, np.array([number])), sweep.inlets, [outlet]), parallel, bar)


def _of_results(request: Request, numbers: np.ndarray) -> Request:
    """The request for some of its results, in that order."""
    if request.cut is Cut.FIELDS:
        return dataclasses.replace(request, fields=tuple(request.fields[number] for number in numbers))
    if request.spans is not None:
        return dataclasses.replace(request, spans=request.spans[numbers])
    return dataclasses.replace(
        request,
        shape=(len(numbers), *request.shape[1:]),
        picks=numbers if request.picks is None else request.picks[numbers],
        conversion=request.conversion and request.conversion.of(numbers),
    )


def _spilled(sweep: Sweep, file: RawIOBase, parallel: Parallel, bar: Progress) -> Sweep:
    """The same work, on copies of the inputs in `file`. They hold only what is picked."""
    request, own_axes, wanted = sweep.request, sweep.inputs.own_axes, None
    if request.picks is not None and (picked := own_axes[request.axis]) is not None:
        indices, places = np.unique(request.picks, return_inverse=True)
        request, wanted = dataclasses.replace(request, picks=places), Wanted(picked, indices)
    largest = max(sweep.result_grains(), key=lambda grain: math.prod(grain.shape))
    inlets = list(sweep.inlets)
    for number, inlet in enumerate(inlets):
        if math.prod(inlet.source.shape) and (wanted or not isinstance(inlet, MemoryInlet)):
            axes = [own_axes.index(axis) if axis in own_axes else None for axis in range(len(inlet.source.shape))]
            inlets[number] = copied(inlet, [largest.seen_as(axes)], file, parallel, bar, wanted)
    return Sweep(request, inlets, sweep.outlets)


def copied(
    inlet: Inlet, results: list[Grain], file: RawIOBase, parallel: Parallel, bar: Progress, wanted: Wanted | None = None
) -> Inlet:
    """The first of two passes: a copy of an input in `file`, laid out for a pass with the grains of `results`."""
    dtype, grain = inlet.source.dtype, inlet.grain().picked(*wanted) if wanted else inlet.grain()
    first, order = Passes.of(grain, results, dtype.itemsize)
    spill = Spill(file, tuple(grain.shape[axis] for axis in order), dtype)
    request = Request(spill.shape, dtype, order)
    if wanted:
        request = dataclasses.replace(request, axis=order.index(wanted.axis), picks=wanted.indices)
    bar.total += request.written
    Sweep(request, [inlet], [SpillOutlet(spill)]).run(first.permuted(order), parallel, bar)
    return ReaderInlet(PermutedReader(spill, np.argsort(order)))
