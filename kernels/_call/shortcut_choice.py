"""Choose the one-liner for a sort of call, and the time that it may take."""

from .._engine.plan import tuning
from .._engine.runtime.schedule import crew
from .allocate import is_one_stack
from .family_runs import Reuse
from .first_runs import PLANNED_NS_PER_BYTE
from .fixed_values import FixedValues, may_fix_values, needs_fixed_values
from .function import Function
from .one_liners import dtype_pairs, one_liner
from .pairs import has_long_runs
from .request import Cut, Join, Request
from .shared_copies import grain_of, shared_copy
from .shortcuts import Budget, Shortcut

PLANNING_MARGIN = 1.5  # too small a budget loses to NumPy, and too large a one only ties


def shortcut_for(
    function: Function, request: Request, sources: tuple, outs: tuple, arguments: tuple, reuse: Reuse | None
) -> Shortcut | None:
    """For the sort of this call. Those are planned one by one, unless their family can `reuse` plans."""
    parallel, fixes_values = arguments[0], needs_fixed_values(request, arguments)
    picks_in_a_join = request.join is not Join.ONE and request.picks is not None
    if parallel or not request.written or picks_in_a_join or (fixes_values and not may_fix_values(request)):
        return None
    dtypes = dtype_pairs(request, sources, outs)
    line, is_long = one_liner(function, request, dtypes, bool(outs)), has_long_runs(request, sources, outs)
    is_large = sum(x.nbytes for x in sources) >= tuning.current.compile_from
    has_helpers = crew(parallel, request.weight(sources[0].dtype))[1] > 1
    grain = grain_of(request, sources, outs) if has_helpers or (is_large and not line) else None
    if grain and not grain.is_long and request.conversion and reuse:
        grain = None  # it would compile a kernel that seldom beats those of the family
    if grain and (shared := shared_copy(function, request, dtypes, grain, bool(outs), arguments)):
        line, is_long, reuse = shared, grain.is_long, None if grain.is_long else reuse
    elif not line or not _may_beat_a_plan(request) or (fixes_values and reuse):
        return None
    if fixes_values:
        line = FixedValues(line, request, arguments).run
    return Shortcut(line, _budget(request, outs, reuse, has_helpers), is_long)


def _may_beat_a_plan(request: Request) -> bool:
    """With NumPy's one-liner. Describing a pick takes what threads save on a long run."""
    tuned, picks = tuning.current, 0 if request.picks is None else len(request.picks)
    return request.written < tuned.shortcut_below + picks * tuned.numpy_run_from


def _budget(request: Request, outs: tuple, reuse: Reuse | None, has_helpers: bool) -> Budget:
    tuned, moving_ns = tuning.current, request.written * PLANNED_NS_PER_BYTE
    if reuse is None:
        call_ns = PLANNING_MARGIN * tuned.planning_ns + moving_ns
    elif has_helpers:  # the head and the tail each hire them, and are small enough to come from the cache
        call_ns = min(2 * reuse.rounding + moving_ns / 2, reuse.quickest)
    else:
        call_ns = min(reuse.rounding + moving_ns, reuse.quickest)
    call_ns += tuned.member_ns * (2 if outs else 1) + (tuned.values_ns if request.terms else 0)
    are_alike = request.join is Join.STACK or request.cut is Cut.UNSTACK
    piece_ns = tuned.view_ns if is_one_stack(request, outs) else tuned.like_piece_ns if are_alike else tuned.piece_ns
    return Budget(call_ns, piece_ns)
