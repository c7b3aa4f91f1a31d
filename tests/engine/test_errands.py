"""The views of many pieces are made while the helpers copy."""

import functools
import sys
from unittest import mock

import numpy as np
import pytest
from oracle import assert_fresh, assert_same, pieces_of, random_array
from tuned import as_if_large, by_shared_copies, in_round_lengths

from unweave import kernels
from unweave.kernels._call import allocate
from unweave.kernels._engine.runtime import errands, helpers

TUNINGS = {
    "planned": (as_if_large, 1),
    "rounded": (functools.partial(in_round_lengths, helpers_from=4096), 1),
    "shared": (by_shared_copies, 0),
}


@pytest.fixture
def made(monkeypatch):
    """A list that fills with the number of views that each helped move has made, whatever cores this machine has."""
    found, leader, before = [], helpers.leader(), helpers._roster.copy()

    def noting(holder, sources, targets):
        leader.call(holder, sources, targets)
        if type(targets) is errands.WithErrand and (views := targets.errand.func.__self__):
            found.append(len(views))

    monkeypatch.setattr(helpers, "leader", lambda: leader._replace(call=noting))
    monkeypatch.setattr(helpers, "most_threads", lambda: 2)
    helpers._roster[["rest", "review", "wake_from", "rest_until", "review_at"]] = 0
    yield found
    helpers._roster[...] = before


@pytest.mark.parametrize("name", TUNINGS)
def test_every_way_to_the_helpers_has_the_errand(rng, made, name):
    tuning, axis = TUNINGS[name]
    with tuning():
        for length in range(520, 530):
            x = random_array(rng, np.roll([70, length], axis), "f4")
            made.clear()
            pieces = kernels.unpack(x, axis)
            assert_same(pieces, pieces_of(x, axis))
            assert_fresh(pieces, x)
    assert made == [70]


@pytest.mark.parametrize("name", TUNINGS)
def test_with_no_helper_to_be_had_the_views_come_afterwards(rng, made, name):
    tuning, axis = TUNINGS[name]
    with tuning(), mock.patch.object(helpers, "most_threads", lambda: 1):
        for length in range(520, 525):
            x = random_array(rng, np.roll([70, length], axis), "f4")
            assert_same(kernels.unpack(x, axis), pieces_of(x, axis))
    assert not made


def test_pieces_of_no_axes_are_still_arrays(rng, made):
    x = random_array(rng, (70,), "V2000")
    with as_if_large():
        assert_same(kernels.unpack(x), pieces_of(x, 0))


def test_an_errand_that_fails_raises_once_the_move_is_done(rng, made):
    x, stacks = random_array(rng, (5000, 70), "f4"), []

    def failing(targets, _):
        stacks.extend(targets)
        return errands.with_errand(targets, functools.partial(bytes, sys.maxsize // 2))

    with as_if_large():
        with mock.patch.object(allocate, "with_errand", failing), pytest.raises(MemoryError):
            kernels.unpack(x, 1)
        assert_same(stacks[0], x.T)
        assert_same(kernels.unpack(x, 1), pieces_of(x, 1))
