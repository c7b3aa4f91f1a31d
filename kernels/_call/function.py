"""A public function, as the cache knows it."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from unweave.shapes._inside import Target

from .._engine.runtime.survey import Group, group
from . import targets
from .arguments import check_parallel
from .converting import Converting
from .request import Request

Out = Target | tuple[Target, ...] | None


def _permuted(request: Request, x: np.ndarray, *_: object) -> np.ndarray:
    return x.transpose(request.axes)


@dataclasses.dataclass(frozen=True, eq=False)
class Function:
    """Its arguments are always `parallel`, `dtype`, `scale`, `offset`, `mean`, `std`, and then its own."""

    describe: Callable[..., Request]  # of the sources as a Group, a Converting, and its own arguments
    inputs: str = "x"  # their name in messages
    cuts: bool = False  # it has several results
    out: str = "out"
    fixed: int | None = None  # if it has shortcuts: how many of its own arguments are the same in all calls of a sort
    # What a one-liner copies from one input, given a request of the sort, that input and its own arguments: a view, its
    # Picks or Stacks, a list of unequal pieces, or None to decline. It checks the arguments that are not fixed.
    select: Callable[..., Any] = _permuted
    fixed_bits: int = dataclasses.field(init=False)  # one for each argument that is, `parallel` and `dtype` included

    def __post_init__(self) -> None:
        object.__setattr__(self, "fixed_bits", 0b11 | (2 ** (self.fixed or 0) - 1) << 6)

    def request(self, sources: Group, out: Out, arguments: tuple) -> Request:
        """Check all but shared memory, and describe the call."""
        check_parallel(arguments[0])
        outs = out if isinstance(out, tuple) else () if out is None else (out,)
        converting = Converting._make((*arguments[1:6], outs[0].dtype if outs else None))
        request = self.describe(sources, converting, *arguments[6:])
        if max(request.shape, default=0) > sys.maxsize or request.written > sys.maxsize:
            raise ValueError(f"the result would have shape {request.shape}, which is too large for any array")
        if out is None:
            return request
        return targets.fitted(request, group(outs, as_targets=True), is_one=out is not outs, name=self.out)
