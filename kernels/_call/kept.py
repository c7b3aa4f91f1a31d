"""Prepared calls that the members of a family take turns with, each with its own values."""

import dataclasses
import functools
from typing import NamedTuple

from .._engine.runtime import survey
from .._engine.runtime.schedule import Parallel
from .conversion import Conversion
from .prepared import Prepared
from .request import Cut, Request

MOST_LAYOUTS = 128


class Kept(NamedTuple):
    """For arrays of any lengths. The shape and the values of `request` do not count."""

    request: Request
    parallel: Parallel

    def run(self, conversion: Conversion | None, sources: tuple, targets: tuple) -> None:
        """A call is taken out while it runs, so no other caller can change its values."""
        idle = _idle(self.request, survey.signer()(sources, targets, ()))
        try:
            call = idle.pop()
        except IndexError:
            call = self._prepare(conversion, sources, targets)
        if conversion and conversion is not call.conversion:
            call.revalue(conversion)
        call.run(sources, targets)
        idle.append(call)

    def _prepare(self, conversion: Conversion | None, sources: tuple, targets: tuple) -> Prepared:
        cut = self.request.cut
        shape = (sources if cut in (Cut.SPLIT, Cut.FIELDS) else targets)[0].shape
        shape = (len(targets), *shape) if cut is Cut.UNSTACK else shape
        request = dataclasses.replace(self.request, shape=shape, conversion=conversion)
        return Prepared(request, self.parallel, recurs=True)


@functools.lru_cache(maxsize=MOST_LAYOUTS)
def _idle(request: Request, signature: bytes) -> list[Prepared]:
    return []


def forget() -> None:
    _idle.cache_clear()
