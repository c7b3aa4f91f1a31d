"""Make functions that write instructions callable from the movers' `@njit` loops, as their innermost steps."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.extending import intrinsic, models, register_model, typeof_impl

from ..plan.recipes import LINE, Elements, Fill, Gather, Recipe, ShortRuns, Weave
from .emitter import Emitter, Value
from .jit import helper
from .pointers import memcpy

AHEAD = 32 * LINE  # prefetch distance where memory is taken in order


class _RecipeType(types.Dummy):
    """A recipe named in `@njit` code reaches the intrinsics in its type. At run time it is nothing."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        super().__init__(repr(recipe))


register_model(_RecipeType)(models.OpaqueModel)
lower_constant(_RecipeType)(lambda context, *_: context.get_dummy_value())
for _kind in (ShortRuns, Elements, Fill, Gather, Weave):
    typeof_impl.register(_kind, lambda recipe, _: _RecipeType(recipe))


def step(write: Callable[..., None]) -> Any:
    """Make `write(emitter, recipe, *values)` callable from `@njit` code as `step(recipe, (*values))`."""

    def typed(_: Any, recipe: Any, values: Any) -> tuple[Any, Callable]:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
            write(Emitter(builder), getattr(recipe, "recipe", None), *cgutils.unpack_tuple(builder, args[1]))

        return types.none(recipe, values), emit

    return intrinsic(typed)


@step
def stream_line(emitter: Emitter, _: None, target: Value, source: Value) -> None:
    emitter.stream(target, emitter.load(source, LINE))


@helper
def stream_out(target: int, slot: int, size: int, tail: int, is_first: bool, is_last: bool) -> None:
    """One part of a stretch, from scratch. The first has a line or more, and the others need room for one before them.

    The lines at the ends of the stretch are stored. One that lies between two parts waits in `tail` for the second.
    """
    start, stop = -(target % LINE), size - (target + size) % LINE
    if start and is_first:
        start += LINE
        memcpy(target, slot, start)
    elif start:
        memcpy(slot - LINE, tail, LINE)
    for offset in range(start, stop, LINE):
        stream_line(None, (target + offset, slot + offset))
    if stop < size and is_last:
        memcpy(target + stop, slot + stop, size - stop)
    elif stop < size:
        memcpy(tail, slot + size - LINE, LINE)


@step
def prefetch(emitter: Emitter, _: None, address: Value) -> None:
    emitter.prefetch(address)
