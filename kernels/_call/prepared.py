"""A call that is checked, described and planned, and can be run on any arrays of the same layouts."""

import numpy as np

from .._engine.codegen import jit
from .._engine.runtime.program import Program
from .._engine.runtime.schedule import Parallel, Runner
from .._engine.runtime.survey import group
from . import allocate, lowering
from .request import Cut, Request

MOST_BY_NUMPY = 32  # pieces, each of which costs it tens of microseconds


class Prepared:
    """It holds no array. `request` says how many targets there are: one stack of pieces has `Cut.ONE`."""

    def __init__(self, request: Request, parallel: Parallel) -> None:
        self.request, self.parallel = request, None if parallel is None else bool(parallel)
        self._runner: Runner | None = None
        self._program: Program | None = None

    def run(self, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...]) -> None:
        (self._runner or self._warm_up)(sources, targets)

    def program(self, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...]) -> Program | None:
        """None if NumPy does the work. Nothing is compiled for a single source and target."""
        if self._program is None and jit.ENABLED and self.request.written:
            request = for_targets(self.request, targets)
            self._program = lowering.program(request, group(sources), group(targets, as_targets=True), self.parallel)
        return self._program

    def _warm_up(self, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...]) -> None:
        """Until the tuned kernels are due, a move takes the general ones, and a conversion takes NumPy."""
        runner: Runner = self._by_numpy
        program = self.program(sources, targets)
        if program is None:
            self._runner = runner
        elif program.is_due():
            self._runner = runner = program.tuned()
        elif not program.converts or self._pieces(sources, targets) > MOST_BY_NUMPY:
            runner = program.general
        runner(sources, targets)

    def _pieces(self, sources: tuple, targets: tuple) -> int:
        return len(sources) * len(targets) * (1 if self.request.picks is None else len(self.request.picks))

    def _by_numpy(self, sources: tuple, targets: tuple) -> None:
        if self.request.written:
            for pair in lowering.all_pairs(for_targets(self.request, targets), sources, targets):
                pair.copy()


class Allocating(Prepared):
    """A call with no `out`."""

    def __init__(self, request: Request, parallel: Parallel, source_dtype: np.dtype) -> None:
        super().__init__(request, parallel)
        self._allocate, self._keeps_dtype = allocate.allocator(request), request.dtype is source_dtype
        self._unstack = allocate.unstacker(request.shape) if request.cut is Cut.UNSTACK else None

    def results(self, sources: tuple[np.ndarray, ...]) -> np.ndarray | tuple[np.ndarray, ...]:
        # Equal dtypes may differ in their metadata.
        fresh = self._allocate(sources[0].dtype if self._keeps_dtype else self.request.dtype)
        if isinstance(fresh, tuple):
            (self._runner or self._warm_up)(sources, fresh)
            return fresh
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
