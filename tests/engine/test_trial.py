"""A move that recurs tries its rival plan. The clock is a fake one, so nothing here depends on speed."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from oracle import assert_same, pieces_of, random_array
from tuned import as_if_large, eagerly, plans, rivals_only, tuned

from unweave import kernels
from unweave.kernels._engine.codegen import movers
from unweave.kernels._engine.plan.recipes import Elements
from unweave.kernels._engine.runtime import trial


class Race:
    """Plan "a" holds the move at first. Each plan takes the time that its function gives for the number of the call."""

    def __init__(self, monkeypatch, a, b, least_ns=0):
        self.now, self.ran, self.rivals_made = 0, "", 0
        monkeypatch.setattr(trial, "time", SimpleNamespace(monotonic_ns=lambda: self.now))

        def make_rival():
            self.rivals_made += 1
            self.now += 10**6  # which must not count against it
            return self.runner("b", b)

        self.trial = trial.Trial(self.runner("a", a), make_rival, least_ns, calls_before=4)

    def runner(self, name, time):
        def run(sources, targets):
            self.ran += name
            self.now += time(len(self.ran))

        return run

    def calls(self, count):
        before = len(self.ran)
        for _ in range(count):
            self.trial.run((), ())
        assert len(self.ran) == before + count
        return self.ran[before:]


def always(time):
    return lambda call: time


@pytest.mark.parametrize(
    ("rival", "expected"),
    [(80, "aaaaabbaabbbbbb"), (97, "aaaaabbaaaaaaaa"), (120, "aaaaabbaaaaaaaa"), (200, "aaaaabaaaaaaaaa")],
)
def test_only_a_clear_winner_takes_over_and_a_hopeless_one_runs_once(monkeypatch, rival, expected):
    assert Race(monkeypatch, always(100), always(rival)).calls(15) == expected


def test_a_hopeless_rival_takes_a_hundredth_of_the_time(monkeypatch):
    race = Race(monkeypatch, always(100), always(600))
    assert race.calls(3000).count("b") * 600 <= 3000 * 100 / 100 + 600
    assert race.rivals_made == 1


def test_no_rival_is_made_for_a_plan_that_none_can_beat(monkeypatch):
    race = Race(monkeypatch, always(100), always(1), least_ns=101)
    assert set(race.calls(2000)) == {"a"} and not race.rivals_made


def test_caches_that_are_still_filling_do_not_favour_the_rival(monkeypatch):
    race = Race(monkeypatch, lambda call: max(100, 1000 - 100 * call), lambda call: max(110, 1010 - 100 * call))
    assert race.calls(30)[9:] == "a" * 21


def test_one_lucky_call_after_the_other_plan_does_not_count(monkeypatch):
    assert Race(monkeypatch, always(100), lambda call: 50 if call == 6 else 110).calls(30)[9:] == "a" * 21


def test_a_wrong_choice_is_soon_undone(monkeypatch):
    race = Race(monkeypatch, lambda call: 300 if call < 10 else 100, always(200))
    assert race.calls(47)[9:] == "b" * 17 + "aabb" + "a" * 17


def test_the_choice_follows_a_change_in_the_machine(monkeypatch):
    race = Race(monkeypatch, lambda call: 100 if call < 5000 else 300, always(200))
    assert race.calls(5000).count("b") < 10
    assert race.calls(trial.LONGEST_REST + 10)[-5:].count("b") >= 3


@pytest.mark.parametrize("interrupted", range(5, 10))
def test_an_interrupted_call_is_not_timed(monkeypatch, interrupted):
    def time(usual, call):
        if call == interrupted:
            raise KeyboardInterrupt
        return usual

    race = Race(monkeypatch, lambda call: time(100, call), lambda call: time(80, call))
    with pytest.raises(KeyboardInterrupt):
        race.calls(9)
    assert race.calls(10)[-4:] == "bbbb"


@pytest.fixture
def restless(monkeypatch):
    """Every call is part of a trial, on a clock that has each plan win in turn."""
    clock = itertools.accumulate(itertools.cycle([0, 100, 0, 10, 0, 10, 0, 100, 0, 100]))
    monkeypatch.setattr(trial, "time", SimpleNamespace(monotonic_ns=clock.__next__))
    monkeypatch.setattr(trial, "SHORTEST_REST", 0)
    with as_if_large(trial_from=0, trial_after_calls=0, quickest_element_ns=0), plans() as found:
        yield
    assert len({plan.recipe.name for plan in found}) == 2


@pytest.mark.parametrize("parallel", [False, None, True])
def test_every_call_of_a_trial_moves_its_own_arrays(rng, restless, parallel):
    for _ in range(12):
        x = random_array(rng, (50, 9, 400), "u4")[:, ::-1, ::9].T
        assert_same(kernels.copy(x, parallel=parallel), x)


def test_many_threads_share_one_trial(rng, restless):
    inputs = [random_array(rng, (300, 400), "u4")[:, ::20] for _ in range(8)] * 40
    with ThreadPoolExecutor(8) as pool:
        for x, result in zip(inputs, pool.map(kernels.copy, inputs)):
            assert_same(result, x)


def test_a_rival_is_compiled_by_the_first_call_even_if_that_does_not_plan_it(monkeypatch):
    monkeypatch.delitem(movers.compiled, Elements(4), raising=False)
    with tuned(plan_from_elements=0, quickest_element_ns=math.inf), plans() as found:
        kernels.copy(np.zeros((1000, 5000), "u4")[:, ::20])
    assert Elements(4) in movers.compiled and len(found) == 1


@pytest.mark.parametrize(
    ("x", "options", "has_rival"),
    [
        (np.zeros((300, 400), "u4")[:, ::9].T, {}, True),
        (np.zeros((300, 400), "u1")[:, ::4].T, {}, True),
        (np.zeros((300, 400), "c16").T, {}, True),
        (np.zeros((9, 143, 100), "f8").swapaxes(1, 2), {}, True),
        (np.zeros((3000, 62), "f8")[:, :3].T, {}, True),
        (np.zeros((3000, 62), "u4")[:, :40].T, {}, False),
        (np.zeros((3000, 3), "f8").T, {}, False),
        (np.zeros((600, 700), "f8").T, {}, False),
        (np.zeros((300, 400), "u4")[:, ::9].T, {"dtype": "f4"}, False),
        (np.zeros((300, 400), "V12")[:, ::9].T, {}, False),
        (np.zeros((300, 400), "u4").T, {}, False),
        (np.zeros((300, 400, 4), "u1")[..., 2::-1], {}, False),
        (np.zeros((300, 400), "u4")[:, :300], {}, False),
    ],
)
def test_which_moves_have_a_rival(x, options, has_rival):
    with rivals_only(eagerly), plans() as found:
        kernels.copy(x, **options)
    assert (found[-1].recipe.name == "elements") == has_rival


@pytest.mark.parametrize(
    ("rows", "run", "has_rival"), [(400, 240, True), (400, 128, True), (400, 100, False), (40_000, 240, False)]
)
def test_runs_of_a_few_lines_have_a_rival_only_well_within_the_cache(rng, rows, run, has_rival):
    x = random_array(rng, (rows, 2 * run), "u1")[:, :run]
    with rivals_only(eagerly), plans() as found:
        assert_same(kernels.copy(x), x)
    assert (found[-1].recipe.name == "bare runs") == has_rival


@pytest.mark.parametrize(
    ("shape", "has_rival"),
    [
        ((3, 50, 12, 128), True),
        ((2, 9, 7, 1091), True),
        ((3, 50, 3, 512), False),
        ((3, 50, 12, 100), False),
        ((2, 9, 7, 4096), False),
    ],
)
def test_so_have_many_transposed_runs_of_under_a_page(rng, shape, has_rival):
    x = random_array(rng, shape, "u1")[:, ::-1].transpose(0, 2, 1, 3)
    with rivals_only(eagerly), plans() as found:
        assert_same(kernels.copy(x), x)
    assert (found[-1].recipe.name == "bare runs") == has_rival


@pytest.mark.parametrize("indices", [None, [4, 0, 0, 2]])
def test_a_rival_takes_listed_pieces_one_after_another(rng, indices):
    x = random_array(rng, (7, 3001, 5), "u4")[::-1]
    memory = np.zeros((len(indices or range(5)), 7, 3001, 2), "u4")
    with rivals_only(), plans() as found:
        pieces = kernels.unpack(x, 2, indices=indices, out=list(memory[..., 0]))
        assert_same(pieces, pieces_of(x[..., indices or slice(None)], 2))
    assert found[-1].recipe.name == "elements" and found[-1].grid.pieces.size == len(memory)
    assert not memory[..., 1].any()


@pytest.mark.parametrize(
    ("columns", "pitch", "has_rival"), [(300, 300, False), (300, 310, False), (300, 600, True), (600, 1200, False)]
)
def test_a_transposition_has_a_rival_if_it_writes_short_rows_among_gaps(rng, columns, pitch, has_rival):
    x = random_array(rng, (columns, 400), "u4").T
    for move in partial(kernels.copy, x), partial(kernels.pack, list(map(np.copy, x.T)), 1):
        memory = np.zeros((400, pitch), "u4")
        with rivals_only(eagerly), plans() as found:
            assert_same(move(out=memory[:, :columns]), x)
        assert (found[-1].recipe.name == "elements") == has_rival and not memory[:, columns:].any()
