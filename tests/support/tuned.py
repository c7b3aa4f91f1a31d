"""Run the engine with another tuning, and see what it plans."""

import contextlib
import sys
from unittest import mock

from unweave.kernels._call import cache, first_runs
from unweave.kernels._engine.plan import panels, planner, tuning
from unweave.kernels._engine.plan.moves import Setting
from unweave.kernels._engine.runtime import jobs, samples

NO_SHORTCUTS = {"shortcut_from_calls": sys.maxsize}
PLAN_EACH_SHAPE = {"plan_from_elements": 0, "planning_ns": 0, "family_from_calls": sys.maxsize} | NO_SHORTCUTS
NO_NUMPY_IN_FAMILIES = {"rounding_ns": 0, "round_from": 0, "round_runs_from": 0}


def setting(written, **changes):
    """The widest registers and 32 MiB of cache, whatever this machine has."""
    return Setting(tuning.current, 64, 64, 32 << 20, written, 1 << 20)._replace(**changes)


@contextlib.contextmanager
def tuned(**changes):
    cache.forget()
    first_runs._history.cache_clear()
    try:
        with mock.patch.object(tuning, "current", tuning.current._replace(**changes)):
            yield
    finally:
        cache.forget()


def as_shipped(**changes):
    return tuned(**tuning.Tuning(**changes)._asdict())


def eagerly(**changes):
    """Small moves take their tuned kernels from the first call."""
    return tuned(**PLAN_EACH_SHAPE | {"compile_from": 0} | changes)


def generally():
    """Small moves take the general kernels from the first call, unless their own are loaded."""
    return tuned(**PLAN_EACH_SHAPE)


def as_if_large(**changes):
    """Small moves are streamed, relayed, cut into blocks and shared with helpers, as large ones are."""
    past_the_cache = {"stream_from_cache_share": 0, "brief_from_cache_share": 0, "relay_above": 0}
    small_blocks = {"block_bytes": 4096, "block_pieces": 64, "gather_bytes": 4096}
    return eagerly(**{**past_the_cache, **small_blocks, "helpers_from": 32 << 10, **changes})


def in_families():
    return as_shipped(family_from_calls=1, **NO_SHORTCUTS)


def by_shortcuts(**changes):
    """One call founds a shortcut, which then never rests."""
    return as_shipped(**{"shortcut_from_calls": 1, "member_ns": 10**12} | changes)


def by_shared_copies(**changes):
    """Shortcuts take the helpers for any size, run and piece."""
    return by_shortcuts(**{"helpers_from": 64, "numpy_run_from": 1, "shared_piece_from": 0} | changes)


def in_round_lengths(**changes):
    """One shape founds a family, and NumPy takes no member that round lengths can."""
    return tuned(**PLAN_EACH_SHAPE | {"family_from_calls": 1} | NO_NUMPY_IN_FAMILIES | changes)


@contextlib.contextmanager
def rivals_only(tuning=as_if_large):
    """A move that has a rival plan takes it, from the first call."""
    with (
        tuning(trial_from=0, trial_after_calls=sys.maxsize),
        mock.patch.object(samples, "quicker_rival", lambda _, make_rival, *__: make_rival()),
    ):
        yield


@contextlib.contextmanager
def without_panels():
    """Large tiles keep the plan that panels would take the place of."""
    with (
        mock.patch.object(panels, "instead_of", lambda *_: None),
        mock.patch.object(planner, "plan", planner.plan.__wrapped__),
    ):
        yield


@contextlib.contextmanager
def plans(forget=True):
    """A list that fills with the plans which are compiled for calls."""
    found, job = [], jobs.job
    if forget:
        cache.forget()
    with mock.patch.object(jobs, "job", lambda move, plan: found.append(plan) or job(move, plan)):
        yield found
