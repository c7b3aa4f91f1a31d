"""Choose the one-liner for a sort of call, and the time that it may take."""

from .._engine.plan import tuning
from .._engine.runtime.schedule import crew
from .allocate import is_one_stack
from .first_runs import PLANNED_NS_PER_BYTE
from .fixed_values import FixedValues, may_fix_values, needs_fixed_values
from .function import Function
from .one_liners import one_liner
from .pairs import has_long_runs
from .request import Cut, Join, Request
from .shared_copies import shared_copy
from .shortcuts import Budget, Shortcut

PLANNING_MARGIN = 1.5  # too small a budget loses to NumPy, and too large a one only ties


def shortcut_for(
    function: Function, request: Request, sources: tuple, outs: tuple, arguments: tuple, rounding_ns: int | None
) -> Shortcut | None:
    """For the sort of this call. Those are planned one by one, unless their family shares plans in `rounding_ns`."""
    parallel, fixes_values = arguments[0], needs_fixed_values(request, arguments)
    picks_in_a_join = request.join is not Join.ONE and request.picks is not None
    if parallel or picks_in_a_join or (fixes_values and not may_fix_values(request)):
        return None
    line = one_liner(function, request, sources[0].dtype, outs)
    if not line and not request.conversion:
        return None
    is_large = sum(x.nbytes for x in sources) >= tuning.current.compile_from
    kernel_gains = crew(parallel, request.written)[1] > 1 or (is_large and not line)
    shared = shared_copy(function, request, sources, outs, parallel, fixes_values) if kernel_gains else None
    if shared:
        line, rounding_ns = shared, None
    elif not line or not _may_beat_a_plan(request) or (fixes_values and rounding_ns is not None):
        return None
    if fixes_values:
        line = FixedValues(line, request, arguments).run
    return Shortcut(line, _budget(request, outs, rounding_ns), bool(shared) or has_long_runs(request, sources, outs))


def _may_beat_a_plan(request: Request) -> bool:
    """With NumPy's one-liner. Describing a pick takes what threads save on a long run."""
    tuned, picks = tuning.current, 0 if request.picks is None else len(request.picks)
    return 0 < request.written < tuned.shortcut_below + picks * tuned.numpy_run_from


def _budget(request: Request, outs: tuple, rounding_ns: int | None) -> Budget:
    tuned = tuning.current
    fixed_ns = tuned.member_ns + (PLANNING_MARGIN * tuned.planning_ns if rounding_ns is None else rounding_ns)
    fixed_ns += tuned.values_ns if request.conversion and request.conversion.values else 0
    are_alike = request.join is Join.STACK or request.cut is Cut.UNSTACK
    piece_ns = tuned.view_ns if is_one_stack(request, outs) else tuned.like_piece_ns if are_alike else tuned.piece_ns
    return Budget(fixed_ns + request.written * PLANNED_NS_PER_BYTE, piece_ns)
