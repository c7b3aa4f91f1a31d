"""Who runs a shape that has not come before, until its family is founded. The clock is a fake one."""

import itertools
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from oracle import assert_same, pieces_of, random_array
from tuned import NO_SHORTCUTS, as_shipped, plans

from unweave import kernels
from unweave.kernels._call import first_runs

FRAMES = 300_000


@pytest.fixture
def planned():
    with as_shipped(family_from_calls=sys.maxsize, **NO_SHORTCUTS), plans() as found:
        yield found


def numpy_takes(monkeypatch, times):
    clock = itertools.accumulate(step for time in times for step in (0, time))
    monkeypatch.setattr(first_runs, "time", SimpleNamespace(monotonic_ns=clock.__next__))


def who_runs(planned, arrays, **options):
    """A letter for each call: "p" if it was planned."""
    letters = ""
    for x in arrays:
        planned.clear()
        assert_same(kernels.unpack(x, 1, **options), pieces_of(x, 1))
        letters += "p" if planned else "-"
    return letters


@pytest.fixture
def clips(rng):
    x = random_array(rng, (FRAMES + 200, 2), "i2")
    return [x[: FRAMES + extra] for extra in range(200)]


def test_numpy_runs_new_lengths_while_it_is_quick_and_one_that_recurs_is_planned(monkeypatch, planned, clips):
    numpy_takes(monkeypatch, itertools.repeat(300_000))
    assert who_runs(planned, [*clips[:4], clips[2], clips[4]]) == "p---p-"


def test_new_lengths_are_planned_where_numpy_is_slow(monkeypatch, planned, clips):
    numpy_takes(monkeypatch, itertools.repeat(5_000_000))
    assert who_runs(planned, clips[:50]) == "p--" + "p" * 47


def test_one_slow_run_of_numpy_does_not_count(monkeypatch, planned, clips):
    numpy_takes(monkeypatch, itertools.cycle([5_000_000, 300_000]))
    assert who_runs(planned, clips[:8]) == "p-------"


def test_a_slow_spell_is_forgotten(monkeypatch, planned, clips):
    numpy_takes(monkeypatch, itertools.chain([800_000, 800_000], itertools.repeat(300_000)))
    letters = who_runs(planned, clips[:60])
    assert letters.startswith("p--pppp") and letters.endswith("-----")


def test_the_first_of_each_family_is_planned_so_that_one_call_warms_it_up(planned):
    shapes = (FRAMES, 2), (FRAMES, 3), (2 * FRAMES, 2), (240_000, 2), (255_000, 2)
    arrays = [*(np.zeros(shape, "i2") for shape in shapes), np.zeros((FRAMES // 2, 2), "f4")]
    assert who_runs(planned, arrays) == "p" * 6


def test_numpy_joins_many_plain_pieces_of_new_lengths_but_does_not_convert_them(monkeypatch, planned, rng):
    numpy_takes(monkeypatch, itertools.repeat(100_000))
    for dtype, expected in (None, "p--"), ("i4", "ppp"):
        letters = ""
        for extra in range(3):
            pieces = [random_array(rng, (3000 + number + extra,), "i2") for number in range(200)]
            planned.clear()
            assert_same(kernels.concat(pieces, dtype=dtype), np.concatenate(pieces, dtype=dtype))
            letters += "p" if planned else "-"
        assert letters == expected


def test_numpy_is_not_tried_on_large_moves_or_if_threads_are_asked_for(planned, clips):
    assert who_runs(planned, [np.zeros((3_000_000 + extra, 2), "i2") for extra in range(3)]) == "ppp"
    assert who_runs(planned, clips[:3], parallel=True) == "ppp"
