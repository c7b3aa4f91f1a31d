"""Prepared calls that the members of a family take turns with, each with its own values."""

import dataclasses
import enum
import functools
from typing import NamedTuple

from .._engine.runtime import survey
from .._engine.runtime.program import Program
from .._engine.runtime.schedule import Parallel
from . import allocate
from .conversion import Conversion
from .prepared import Prepared
from .request import Cut, Join, Request

MOST_LAYOUTS = 128


class Pitched(enum.Enum):
    """Which side is a stack whose first axis may have any stride."""

    NEITHER = enum.auto()
    SOURCE = enum.auto()
    TARGET = enum.auto()


class Kept(NamedTuple):
    """For arrays of any lengths. The shape and the values of `request` do not count."""

    request: Request
    parallel: Parallel
    pitched: Pitched = Pitched.NEITHER

    def run(self, conversion: Conversion | None, sources: tuple, targets: tuple) -> None:
        """A call is taken out while it runs, so no other caller can change its values."""
        idle = _idle(self.request, self._layout(sources, targets))
        try:
            call = idle.pop()
        except IndexError:
            call = self._prepare(conversion, sources, targets)
        if conversion and conversion is not call.conversion:
            call.revalue(conversion)
        call.run(sources, targets)
        idle.append(call)

    def _layout(self, sources: tuple, targets: tuple) -> bytes:
        """Two pieces of a stack show all that a plan depends on, but for their number."""
        count: tuple = ()
        if self.pitched is Pitched.SOURCE:
            sources, count = allocate.each(sources[0][:2]), (len(sources[0]),)
        elif self.pitched is Pitched.TARGET:
            targets, count = allocate.each(targets[0][:2]), (len(targets[0]),)
        return survey.signer()(sources, targets, count, survey.ALL_FREE)

    def _prepare(self, conversion: Conversion | None, sources: tuple, targets: tuple) -> Prepared:
        cut = self.request.cut
        shape = (sources if cut in (Cut.SPLIT, Cut.FIELDS) else targets)[0].shape
        shape = (len(targets), *shape) if cut is Cut.UNSTACK else shape
        request = dataclasses.replace(self.request, shape=shape, conversion=conversion)
        kind = {Pitched.NEITHER: Prepared, Pitched.SOURCE: _FromStack, Pitched.TARGET: _IntoStack}[self.pitched]
        return kind(request, self.parallel, recurs=True)


class _FromStack(Prepared):
    """It is planned for the pieces, which the walk then finds in the stack."""

    def _lowered(self, request: Request, sources: tuple, targets: tuple) -> Program | None:
        return super()._lowered(dataclasses.replace(request, join=Join.STACK), allocate.each(sources[0]), targets)


class _IntoStack(Prepared):
    def _lowered(self, request: Request, sources: tuple, targets: tuple) -> Program | None:
        return super()._lowered(dataclasses.replace(request, cut=Cut.UNSTACK), sources, allocate.each(targets[0]))


@functools.lru_cache(maxsize=MOST_LAYOUTS)
def _idle(request: Request, signature: bytes) -> list[Prepared]:
    return []


def forget() -> None:
    _idle.cache_clear()
