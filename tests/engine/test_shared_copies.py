"""Shortcuts that copy long runs on the helpers. Those of `test_shortcuts` also run this way."""

import itertools
from unittest import mock

import numpy as np
import pytest
from differential import FILLER, Case
from oracle import assert_same, random_array, raw
from tuned import by_shared_copies, by_shortcuts

from unweave import kernels
from unweave.kernels._engine.runtime import helpers, schedule
from unweave.kernels._engine.runtime.pair_walk import PAIR_TABLES, UNITS, pair_walker


@pytest.fixture
def shared(monkeypatch):
    """A list that fills with the number of pairs in each shared copy, whatever cores this machine has."""
    found, run = [], schedule._Scheduled.run

    def noting(self, sources, targets):
        if self.tables is PAIR_TABLES.arrays:
            found.append(len(sources))
        run(self, sources, targets)

    monkeypatch.setattr(schedule._Scheduled, "run", noting)
    monkeypatch.setattr(helpers, "most_threads", lambda: 2)
    return found


@pytest.mark.parametrize("seed", range(150))
def test_units_cover_any_pairs_in_any_order_and_spare_their_gaps(seed):
    case = Case(seed)
    dtype = case.pick(["u1", "V3", "f8", "V40"])
    sources = tuple(case.source(case.shape(case.rng.integers(5)), dtype) for _ in range(case.rng.integers(1, 4)))
    targets = tuple(map(case.target, sources))
    edges = sorted([0, *case.rng.integers(UNITS, size=case.pick([0, 1, 40])), UNITS])
    for start, stop in case.rng.permutation([*itertools.pairwise(edges)]):
        pair_walker().call((), 0, start, stop, sources, targets)
    for source, (memory, target) in zip(sources, case.buffers):
        assert raw(target) == raw(source)
        target[...] = np.full(target.itemsize, FILLER, "u1").view(dtype)[0]
        assert (memory == FILLER).all()


def test_a_unit_writes_no_more_than_its_share():
    source, target = np.ones((8, 3 * UNITS), "u1"), np.zeros((8, 4 * UNITS), "u1")
    pair_walker().call((), 0, 5, 7, (source,), (target[:, UNITS:],))
    assert np.flatnonzero(target).tolist() == [*range(UNITS + 5 * 24, UNITS + 7 * 24)]


def into(x):
    return np.empty_like(x, order="C")


# Each takes an array of about (4, 300, 512), and gives the result and NumPy's answer. Then comes its number of pairs.
LONG_RUNS = {
    "crop": (lambda x: (kernels.copy(x[:, 1:, 9:]), x[:, 1:, 9:]), 1),
    "heads": (lambda x: (kernels.transpose(x, (1, 0, 2), out=into(x.swapaxes(0, 1))), x.swapaxes(0, 1)), 1),
    "unpack": (lambda x: (kernels.unpack(x), [*x]), 1),
    "unpack into": (lambda x: (kernels.unpack(x, out=[*into(x)]), [*x]), 4),
    "split": (lambda x: (kernels.split(x, [200, 100], 1), np.split(x, [200, 100], 1)), 3),
    "pack": (lambda x: (kernels.pack([*x], 1), x.swapaxes(0, 1)), 4),
    "append": (lambda x: (kernels.concat([x[:, :-1], x[:, :0], x[:, -1:]], 1), x), 3),
}


@pytest.mark.parametrize("name", LONG_RUNS)
def test_long_runs_of_megabytes_are_shared(rng, shared, name):
    call, pairs = LONG_RUNS[name]
    with by_shortcuts():
        for extra in range(3):
            assert_same(*call(random_array(rng, (4, 300 + extra, 512), "f4")))
    assert shared == [pairs] * 2


@pytest.mark.parametrize(
    "call",
    [
        lambda x: kernels.copy(x, parallel=False),
        lambda x: kernels.copy(x[0]),
        lambda x: kernels.copy(x, dtype="f8"),
        lambda x: kernels.copy(x[..., :255]),
        lambda x: kernels.unpack(x, indices=[3, 2, 1]),
        lambda x: kernels.split(x, range(3, 300, 3), 1),
    ],
)
def test_the_rest_is_left_to_numpy(shared, call):
    with by_shortcuts():
        for extra in range(3):
            call(np.zeros((4, 300 + extra, 512), "f4"))
    assert not shared


def test_the_kernel_gets_none_of_the_callers_arrays(shared):
    with by_shared_copies(), mock.patch.object(schedule._Scheduled, "run") as run:
        for length in 100, 101:
            run.reset_mock()
            x, out = np.ones(length), np.zeros(length)
            kernels.concat([x], out=out), kernels.copy(x, out=out), kernels.split(x, 1, out=[out]), kernels.copy(x)
    given = [array for call in run.call_args_list for side in call.args for array in side]
    assert len(given) == 8 and not any(array is x or array is out for array in given)
