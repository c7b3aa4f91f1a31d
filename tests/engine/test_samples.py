"""The first call of a move times a sample of each plan. The clock is a fake one."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from oracle import assert_same, random_array
from tuned import as_if_large

from unweave import kernels
from unweave.kernels._engine.runtime import samples, schedule
from unweave.kernels._engine.runtime.walk import Tables


def race(monkeypatch, holder, rival, units=(320, 64), least_ns=0):
    """Each plan has a list of what the whole move would take at the speed of its next sample."""
    walked, now = [], [0]

    def walk(arrays, scratch, start, stop, sources, targets):
        name, times, count = arrays
        walked.append((name, start, stop))
        now[0] += times.pop(0) * (stop - start) / count

    def walker():
        return SimpleNamespace(call=walk)

    def make_rival():
        now[0] += 10**6  # which must not count against it
        return Tables(("rival", rival, units[1]), units[1], 64, walker)

    monkeypatch.setattr(samples, "time", SimpleNamespace(monotonic_ns=lambda: now[0]))
    held = Tables(("holder", holder, units[0]), units[0], 64, walker)
    winner = samples.quicker_rival(held, make_rival, least_ns, (), ())
    return winner is not None and winner.arrays[0] == "rival", walked


@pytest.mark.parametrize("units", [(320, 64), (16, 5000), (5000, 1)])
@pytest.mark.parametrize(("rival", "wins"), [(50, True), (85, True), (95, False), (300, False)])
def test_only_a_clear_winner_starts_however_the_plans_are_cut(monkeypatch, units, rival, wins):
    favoured, walked = race(monkeypatch, [100, 100], [rival], units)
    assert favoured == wins
    assert all(0 <= start < stop <= units[name == "rival"] for name, start, stop in walked)


def test_no_sample_follows_another_over_the_same_part(monkeypatch):
    assert race(monkeypatch, [100, 100], [50])[1] == [("holder", 0, 10), ("rival", 32, 34), ("holder", 10, 20)]


def test_page_faults_in_the_first_sample_do_not_unseat_the_holder(monkeypatch):
    assert not race(monkeypatch, [3000, 100], [200])[0]


def test_no_rival_runs_against_a_plan_that_none_can_beat(monkeypatch):
    assert race(monkeypatch, [100], [1], least_ns=101) == (False, [("holder", 0, 10)])


def test_a_plan_of_a_few_large_blocks_is_not_sampled(monkeypatch):
    assert race(monkeypatch, [100], [1], units=(15, 64)) == (False, [])


@pytest.mark.parametrize("parallel", [False, None, True])
@pytest.mark.parametrize(("times", "winner"), [((1, 10**9), 0), ((10**9, 1, 10**9), 1)])
def test_the_winner_moves_everything_and_nothing_else(monkeypatch, rng, parallel, times, winner):
    clock = itertools.accumulate(step for time in times for step in (0, time))
    monkeypatch.setattr(samples, "time", SimpleNamespace(monotonic_ns=clock.__next__))
    sampled, started, foretell, runner = [], [], samples._foretell, schedule.runner
    monkeypatch.setattr(samples, "_foretell", lambda tables, *rest: sampled.append(tables) or foretell(tables, *rest))
    monkeypatch.setattr(schedule, "runner", lambda tables, *rest: started.append(tables) or runner(tables, *rest))
    x, memory = random_array(rng, (2, 10, 5003), "u4").T, np.zeros((5003, 10, 6), "u4")
    with as_if_large(trial_from=0, quickest_element_ns=0):
        assert_same(kernels.copy(x, out=memory[..., :2], parallel=parallel), x)
    assert not memory[..., 2:].any()
    assert len(sampled) == len(times) and len(started) == 1 and started[0] is sampled[winner]
