"""Lead a move with the helpers, or alone while they would not pay. In Python this took as long as moving 100 kB.

The kernel holds the GIL but for the move itself. Callers that race without one can only misjudge what pays.
"""

import functools
from typing import Any

from ..codegen.jit import Kernel, helper, njit_once
from ..codegen.pointers import OBJECT, address_of, call, object_at, record, viewer
from . import c_api
from .headers import header_of, type_of
from .seats import nanoseconds, share_out
from .shares import work_at

LIMITS = {  # times are nanoseconds
    "pause": 1_000_000,  # after which the helpers are asleep or gone
    "wake_from": 700_000,  # fetching them then adds up to half to a shorter move
    "rest": 30,  # times a loss, so trying costs at most a thirtieth of the time
    "longest_rest": 250_000_000,
    "review": 150_000_000,  # a review after a pause takes a third of a small move; no idle helper ends this soon
}
CREDIT_NS = 2_000_000  # gains pay for this much of later losses: the odd delay of a helper is no reason to stop
CROWDED_LOSS_NS = 100_000  # more than waking costs: a helper may be on the core of its caller

# What all callers know. `asked` and `granted` are the threads of the last review, `balance` is what the helpers have
# saved of late, `carrier` is the type of targets that have an errand, and `errand` its name there.
ROSTER = record(f"first_seat carrier errand last_end balance rest_until review_at asked granted {' '.join(LIMITS)}")
# One program's part. `hire` is a callable that does a review, and `took` the time of the last run on all its threads.
TEAM = record("roster work waker hire threads took")
roster_at, team_at = viewer(ROSTER), viewer(TEAM)


def lead(holder: int, sources: int, targets: int) -> int:
    """Do the work of the TEAM that is first in `holder`, and return how many threads it had."""
    team, arrays = team_at(header_of(address_of(holder), 0).data), (address_of(sources), address_of(targets))
    roster, work = roster_at(team.roster), work_at(team.work)
    threads = _threads(team, roster)
    if not threads:
        return object_at(0)
    scratch = c_api.allocate(work.scratch_bytes * threads) if work.scratch_bytes else 0
    if work.scratch_bytes and not scratch:
        return object_at(c_api.raise_memory_error())
    start, saved, raised = nanoseconds(), 0, False
    if threads == 1:
        thread = c_api.release_gil()
        call(work.walker, (work.tables, scratch, 0, work.units, *arrays))
        c_api.take_gil(thread)
    else:
        errand = c_api.attribute(arrays[1], roster.errand) if type_of(arrays[1]) == roster.carrier else 0
        saved, raised = share_out(roster.first_seat, team.waker, team.work, threads, scratch, *arrays, errand)
        c_api.drop(errand)
    c_api.free(scratch)
    roster.last_end = end = nanoseconds()
    team.took = (end - start) * threads
    _settle(roster, saved, end)
    return object_at(0 if raised else c_api.new_integer(threads))


@helper
def _threads(team: Any, roster: Any) -> int:
    """0 if a review has raised."""
    now = nanoseconds()
    is_short_after_pause = team.took < roster.wake_from and now - roster.last_end > roster.pause
    if is_short_after_pause or now < roster.rest_until:
        return 1
    if now >= roster.review_at or team.threads > roster.asked:
        roster.review_at = now + roster.review
        outcome = c_api.call_object(team.hire)
        if not outcome:
            return 0
        c_api.drop(outcome)
    granted = roster.granted
    return team.threads if team.threads < granted else granted


@helper
def _settle(roster: Any, saved: int, now: int) -> None:
    """Helpers that have lost more than their credit get a rest."""
    if saved < -CROWDED_LOSS_NS:
        roster.review_at = 0
    balance = roster.balance + saved
    if balance < 0:
        rest = -balance * roster.rest
        roster.rest_until = now + (rest if rest < roster.longest_rest else roster.longest_rest)
    roster.balance = 0 if balance < 0 else balance if balance < CREDIT_NS else CREDIT_NS


@functools.cache
def leader() -> Kernel:
    return njit_once(lead, OBJECT(OBJECT, OBJECT, OBJECT), nogil=False)
