"""One pass over a request's tensor: read a block, run the request on it in memory, and write it."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from unweave.shapes._inside import Blocks, Grain, Inlet, MemoryInlet, ReaderInlet, Region, planner, view

from .._call import prepared
from .._call.request import Cut, Request
from .._engine.runtime.schedule import Parallel
from . import picking, placement
from .outlets import MemoryOutlet, Outlet
from .progress import Progress
from .writer import Stage, Write, Writer


class Sweep:
    def __init__(self, request: Request, inlets: Sequence[Inlet], outlets: Sequence[Outlet]) -> None:
        self.request, self.inlets, self.outlets = request, inlets, outlets
        self.inputs = placement.of_inputs(request, [inlet.source.shape for inlet in inlets])
        self.results = placement.of_results(request, [outlet.shape for outlet in outlets])
        self.itemsize = _itemsize(request, inlets, outlets)

    def input_grains(self) -> list[Grain]:
        grains = [self.inputs.grain(number, self.inlets[number].grain()) for number in _distinct(self.inlets)]
        picks, axis = self.request.picks, self.request.axis
        if picks is None:
            return grains
        if axis == self.inputs.along:  # an input that is picked twice is read once
            whole = np.stack([self.inputs.starts, self.inputs.starts + 1], axis=1)
            grains = [dataclasses.replace(grain, chunks={**grain.chunks, axis: whole}) for grain in grains]
        return [grain.picked(axis, picks) for grain in grains]

    def result_grains(self) -> list[Grain]:
        return [self.results.grain(number, self.outlets[number].grain()) for number in _distinct(self.outlets)]

    def plan(self, input_grains: list[Grain] | None = None) -> Blocks:
        """Blocks come in the order of the input's storage, unless that is memory."""
        small = (inlet.small_bytes() for inlet in self.inlets if isinstance(inlet, ReaderInlet))
        if math.prod(self.request.shape) * self.itemsize <= min(small, default=0):
            return planner.one_block(self.request.shape)
        sides = [input_grains or self.input_grains(), self.result_grains()]
        first, second = sides[::-1] if self.reads_only_memory else sides
        return planner.plan(self.request.shape, first + second, self.itemsize)

    @property
    def reads_only_memory(self) -> bool:
        return all(isinstance(inlet, MemoryInlet) for inlet in self.inlets)

    def run(self, blocks: Blocks, parallel: Parallel, progress: Progress) -> None:
        """While a thread of its own writes one block, the next is read. If that takes no time, it is also moved."""
        staged = [outlet for outlet in self.outlets if not isinstance(outlet, MemoryOutlet)]
        behind = parallel is not False and len(blocks) > 1 and staged and all(outlet.any_thread for outlet in staged)
        moves_ahead = behind and not any(isinstance(inlet, ReaderInlet) for inlet in self.inlets)
        stages = itertools.cycle([Stage(), Stage()] if moves_ahead else [Stage()])
        with Writer(bool(behind)) as writer:
            for region in filter(self.results.numbers, blocks):
                with contextlib.ExitStack() as lent:
                    read = self._read(region, lent)
                    if not moves_ahead:
                        writer.wait()
                    writes = self._moved(region, *read, next(stages), False if moves_ahead else parallel, progress)
                writer.write(writes)
                del read, writes  # before the next are made

    def _moved(
        self,
        region: Region,
        sources: tuple[np.ndarray, ...],
        picks: np.ndarray | None,
        stage: Stage,
        parallel: Parallel,
        progress: Progress,
    ) -> list[Write]:
        """Fill a region of the results: in place if they are memory, and else in blocks that are yet to be written."""
        numbers, conversion = self.results.numbers(region), self.request.conversion
        parts = list(zip(map(self.outlets.__getitem__, numbers), self.results.regions(numbers, region)))
        staged = [(outlet, own) for outlet, own in parts if not isinstance(outlet, MemoryOutlet)]
        blocks = stage.blocks([outlet for outlet, _ in staged], [own for _, own in staged])
        unused = iter(blocks)
        targets = tuple(
            view(outlet.array, own) if isinstance(outlet, MemoryOutlet) else next(unused) for outlet, own in parts
        )
        request = dataclasses.replace(
            self.request,
            shape=tuple(part.stop - part.start for part in region),
            picks=picks,
            conversion=conversion.of(region[self.request.axis]) if conversion and conversion.varies else conversion,
            spans=self.results.spans(region, numbers) if self.request.cut is Cut.SPLIT else None,
        )
        prepared.execute(request, sources, targets, parallel)
        progress.advance(request.written)
        return [(outlet, own, block) for (outlet, own), block in zip(staged, blocks)]

    def _read(self, region: Region, lent: contextlib.ExitStack) -> tuple[tuple[np.ndarray, ...], np.ndarray | None]:
        """The inputs' blocks for a region of the results, and what is left to pick from them."""
        if self.request.picks is None:
            return self._lent(self.inputs.numbers(region), region, lent), None
        picks, axis = self.request.picks[region[self.request.axis]], self.inputs.own_axes[self.request.axis]
        wanted, places = np.unique(picks, return_inverse=True)
        if axis is None:  # whole inputs are picked
            return self._lent(wanted.tolist(), region, lent), _unless_all(places)
        numbers = self.inputs.numbers(region)
        if all(picking.is_dense(self.inlets[number], axis, wanted) for number in numbers):
            first, last = wanted[[0, -1]].tolist()
            span = picking.on_axis(region, self.request.axis, slice(first, last + 1))
            return self._lent(numbers, span, lent), _unless_all(picks - first)
        regions = self.inputs.regions(numbers, region)
        gathered = (picking.gathered(self.inlets[number], own, axis, wanted) for number, own in zip(numbers, regions))
        return tuple(gathered), _unless_all(places)

    def _lent(self, numbers: list[int], region: Region, lent: contextlib.ExitStack) -> tuple[np.ndarray, ...]:
        regions, alone = self.inputs.regions(numbers, region), len(numbers) == 1
        blocks = (self.inlets[number].block(own, alone) for number, own in zip(numbers, regions))
        return tuple(map(lent.enter_context, blocks))


def _unless_all(picks: np.ndarray) -> np.ndarray | None:
    return None if np.array_equal(picks, np.arange(len(picks))) else picks


def _itemsize(request: Request, inlets: Sequence[Inlet], outlets: Sequence[Outlet]) -> int:
    """The most bytes that either side holds for one element of the tensor."""
    dtypes = [inlet.source.dtype for inlet in inlets] + [outlet.dtype for outlet in outlets]
    widest = max(dtype.itemsize for dtype in dtypes)
    if not request.fields:
        return widest
    numbers = sum(request.dtype[name].itemsize // max(1, request.dtype[name].base.itemsize) for name in request.fields)
    columns = max(dtype.itemsize for dtype in (dtypes[1:] if request.cut is Cut.FIELDS else dtypes[:-1]))
    return max(widest, numbers * columns)


def _distinct(ends: Sequence[Inlet | Outlet]) -> Iterable[int]:
    """The numbers of those whose grains may differ. There may be a million pieces in memory, all alike."""
    numbers: dict[object, int] = {}
    for number, end in enumerate(ends):
        array = end.source if isinstance(end, MemoryInlet) else end.array if isinstance(end, MemoryOutlet) else None
        numbers.setdefault(number if array is None else (array.shape, array.strides), number)
    return numbers.values()
