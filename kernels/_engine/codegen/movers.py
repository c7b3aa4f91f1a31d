"""The compiled loop for each recipe."""

from ..plan.recipes import BareRuns, Elements, Fill, Gather, Panels, Recipe, Relay, RelayedRuns, ShortRuns, Weave
from . import gather_movers, memcpy_movers, panel_movers, run_movers, run_relay, weave_movers
from .jit import Kernel, njit_once
from .structs import SIGNATURE, Mover

compiled: dict[Recipe, Kernel] = {}


def mover(recipe: Recipe) -> Kernel:
    if recipe not in compiled:
        # After `avoid_sse4a`, LLVM would not inline even `min` unless forced.
        kernel = njit_once(loop(recipe), SIGNATURE, recipe, no_cpython_wrapper=True, forceinline=True)
        compiled.setdefault(recipe, kernel)
    return compiled[recipe]


def loop(recipe: Recipe) -> Mover:
    if isinstance(recipe, Panels):
        return panel_movers.panelling(recipe)
    if isinstance(recipe, Weave):
        return weave_movers.relaying(recipe) if recipe.relay is Relay.LEGS else weave_movers.weaving(recipe)
    if isinstance(recipe, ShortRuns):
        return run_movers.striding(recipe)
    if isinstance(recipe, Elements):
        return run_movers.stepping(recipe)
    if isinstance(recipe, BareRuns):
        return run_movers.bare_runs
    if isinstance(recipe, RelayedRuns):
        return run_relay.relayed_runs
    if isinstance(recipe, Fill):
        return run_movers.filling(recipe)
    if isinstance(recipe, Gather):
        return gather_movers.slicing(recipe) if recipe.width else gather_movers.picking
    return memcpy_movers.long_runs
