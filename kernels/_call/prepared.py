"""A call that is checked, described and planned, and can be run on any arrays of the same layouts."""

import dataclasses

import numpy as np

from .._engine.codegen import jit
from .._engine.runtime.program import Program
from .._engine.runtime.schedule import Parallel, Runner, may_share
from .._engine.runtime.survey import group
from . import allocate, first_runs, lowering
from .conversion import Conversion
from .pairs import numpy_way, suits_numpy
from .request import Cut, Request
from .targets import check_apart


class Prepared:
    """It holds no array. `request` says how many targets there are: one stack of pieces has `Cut.ONE`."""

    def __init__(self, request: Request, parallel: Parallel, recurs: bool = False) -> None:
        self.request, self.parallel = request, None if parallel is None else bool(parallel)
        self.conversion = request.conversion
        self._runner: Runner | None = None
        self._program: Program | None = None
        self._has_run = recurs
        self.first_run: Runner | None = None  # what its family offers
        self.may_overlap = True  # unless it is kept for calls whose arrays lie clearly apart
        self._safe_distances = b""

    def check_apart(self, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...], name: str) -> None:
        self._safe_distances = check_apart(self.request, sources, targets, name, self._safe_distances)

    def run(self, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...]) -> None:
        (self._runner or self._warm_up)(sources, targets)

    def revalue(self, conversion: Conversion) -> None:
        """Take values of the same shapes in the place of its own. Nobody else may be running it."""
        self.conversion = conversion
        if self._program and not self._program.revalue(conversion.values):
            self._program = self._runner = None

    def _planned(self, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...]) -> Program | None:
        """None if NumPy does the work."""
        if self._program is None and jit.ENABLED and self.request.written:
            self._program = self._lowered(self._present_request(targets), sources, targets)
        return self._program

    def _lowered(self, request: Request, sources: tuple, targets: tuple) -> Program | None:
        return lowering.program(request, group(sources), group(targets, as_targets=True), self.parallel)

    def _warm_up(self, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...]) -> None:
        """A small call is planned only once it recurs, and gets kernels of its own only once they are due."""
        request, is_first, self._has_run = self.request, not self._has_run, True
        if is_first and self.first_run:
            self.first_run(sources, targets)
            return
        numpy_will_do = suits_numpy(request, len(sources), len(targets)) and not self.parallel
        runner: Runner = self._by_numpy
        if is_first and numpy_will_do and first_runs.run_if_quicker(runner, request, sources, targets):
            return
        if (program := self._planned(sources, targets)) is None:
            self._runner = runner
        elif program.is_due():
            self._runner = runner = program.tuned(sources, targets)
        elif not (program.converts and numpy_will_do):
            runner = program.general()
        runner(sources, targets)

    def _by_numpy(self, sources: tuple, targets: tuple) -> None:
        if self.request.written:
            request = self._present_request(targets)
            numpy_way(request, sources + targets)(request, sources, targets)

    def _present_request(self, targets: tuple) -> Request:
        request = for_targets(self.request, targets)
        is_revalued = self.conversion is not request.conversion
        return dataclasses.replace(request, conversion=self.conversion) if is_revalued else request


class Allocating(Prepared):
    """A call with no `out`."""

    def __init__(self, request: Request, parallel: Parallel, source_dtype: np.dtype, recurs: bool) -> None:
        super().__init__(request, parallel, recurs)
        self._allocate, self._keeps_dtype = allocate.allocator(request), request.dtype is source_dtype
        self._unstack = allocate.unstacker(request.shape) if request.cut is Cut.UNSTACK else None
        self._has_errand = self._unstack and allocate.has_many(request.shape) and may_share(parallel, request.written)

    def results(self, sources: tuple[np.ndarray, ...]) -> np.ndarray | tuple[np.ndarray, ...]:
        # Equal dtypes may differ in their metadata.
        fresh = self._allocate(sources[0].dtype if self._keeps_dtype else allocate.unshared(self.request.dtype))
        if isinstance(fresh, tuple):
            (self._runner or self._warm_up)(sources, fresh)
            return fresh
        if self._has_errand:
            return allocate.each_while_filling(self._runner or self._warm_up, sources, fresh)
        (self._runner or self._warm_up)(sources, (fresh,))
        return self._unstack(fresh) if self._unstack else fresh


def for_targets(request: Request, targets: tuple) -> Request:
    """One stack in the place of its pieces is a result that needs no cut."""
    is_stack = request.cut is Cut.UNSTACK and len(targets) == 1 and len(targets[0].shape) == len(request.shape)
    return request.uncut() if is_stack else request


def execute(
    request: Request, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...], parallel: Parallel
) -> None:
    """Run a request once, with no checks."""
    Prepared(request, parallel).run(sources, targets)
