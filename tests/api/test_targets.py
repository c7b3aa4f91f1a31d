import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from oracle import assert_same, pieces_of

from unweave import shapes
from unweave.kernels import pack, split, transpose, unpack
from unweave.kernels._call import overlap

X = np.arange(1.0, 13).reshape(4, 3)


def test_the_targets_are_returned():
    out = [np.empty(4) for _ in range(3)]
    assert all(result is target for result, target in zip(unpack(X, 1, out=out), out, strict=True))
    stack = np.empty((3, 4))
    assert all(piece.base is stack for piece in unpack(X, 1, out=stack))
    assert transpose(X, out=stack) is stack and pack(list(X), 1, out=stack) is stack


@pytest.mark.parametrize(
    ("last", "error", "words"),
    [
        (lambda x, out: np.zeros(5), ValueError, r"out\[2\] has shape \(5,\); expected \(4,\)"),
        (lambda x, out: np.zeros(4, "f4"), TypeError, r"out\[2\] has dtype float32"),
        (lambda x, out: np.zeros(4, ">f8"), TypeError, "dtype"),
        (lambda x, out: np.frombuffer(bytes(32)), ValueError, r"out\[2\] is read-only"),
        (lambda x, out: [0.0] * 4, TypeError, "list"),
        (lambda x, out: np.ma.zeros(4), TypeError, "masked"),
        (lambda x, out: x[:, 0], ValueError, "shares memory with the input"),
        (lambda x, out: out[0], ValueError, r"out\[0\] and out\[2\]"),
        (lambda x, out: out[1][::-1], ValueError, r"out\[1\] and out\[2\]"),
        (lambda x, out: as_strided(np.zeros(4), strides=(4,)), ValueError, "elements share memory"),
    ],
)
def test_a_fault_in_the_last_target_leaves_the_first_unwritten(last, error, words):
    x, out = X.copy(), [np.zeros(4), np.zeros(4)]
    with pytest.raises(error, match=words):
        unpack(x, 1, out=[*out, last(x, out)])
    assert not np.any(out) and (x == X).all()


def test_other_faults():
    square = np.ones((3, 3))
    for source in (square, shapes.ArrayReader(square)):
        with pytest.raises(ValueError, match="shares memory"):
            transpose(source, out=square)
    with pytest.raises(ValueError, match="out has 2 arrays; expected 3"):
        unpack(X, 1, out=[np.empty(4)] * 2)
    with pytest.raises(ValueError, match=r"out\[1\] has shape"):
        split(X, [1], out=[np.empty((1, 3)), np.empty((1, 3))])
    rows = np.ones((21, 4))
    with pytest.raises(ValueError, match="input 19"):
        pack([*np.ones((19, 4)), rows[20]], out=rows[1:])


def test_disjoint_views_of_one_buffer_are_fine():
    buffer = np.zeros((4, 6))
    buffer[:, ::2] = X
    unpack(buffer[:, ::2], 1, out=list(buffer.T[1::2]))
    assert_same(buffer[:, 1::2], X)
    assert_same(unpack(X, 1, out=as_strided(np.zeros(20), (3, 4), (32, 24))), pieces_of(X, 1))


def test_interleaved_targets_are_searched_again_only_when_their_distances_change(monkeypatch):
    searches, first_pair = [], overlap.first_pair
    monkeypatch.setattr(overlap, "first_pair", lambda arrays: searches.append(1) or first_pair(arrays))
    x = np.arange(21.0).reshape(7, 3)
    tables = [np.zeros((7, 11)) for _ in range(4)]
    for table in tables[:3]:
        unpack(x, 1, out=[table[:, 0], table[:, 4], table[:, 8]])
        assert_same(table[:, ::4], x)
    assert len(searches) == 1
    table = tables[3]
    for _ in range(2):
        with pytest.raises(ValueError, match=r"out\[1\] and out\[2\]"):
            unpack(x, 1, out=[table[:, 0], table[:, 4], table[:, 4]])
    with pytest.raises(ValueError, match="shares memory with the input"):
        unpack(table.ravel()[:21].reshape(7, 3), 1, out=[table[:, 0], table[:, 4], table[:, 8]])
    assert not table.any()


def test_interleaved_targets_of_different_strides_are_not_paired(monkeypatch):
    memory = np.zeros(40_000, "u2")
    out = [memory[index :: 8000 + index][:2] for index in range(4000)]
    calls, shares = [], overlap.shares
    monkeypatch.setattr(overlap, "shares", lambda *pair: calls.append(1) or shares(*pair))
    x = np.arange(8000, dtype="u2").reshape(-1, 2)
    assert_same(unpack(x, out=out), list(x))
    with pytest.raises(ValueError, match=r"out\[3000\] and out\[3999\]"):
        unpack(x, out=[*out[:-1], memory[3999 :: 14_000 - 3999][:2]])
    assert len(calls) < 10_000


@pytest.mark.parametrize("most_paired", [0, 64])
def test_overlap_agrees_with_marking_every_byte(rng, monkeypatch, most_paired):
    monkeypatch.setattr(overlap, "MOST_PAIRED", most_paired)
    memory, verdicts = np.zeros(400, "u1"), set()
    for _ in range(3000):
        strides = rng.choice([-24, -4, 1, 2, 4, 6, 12, 24], 2)
        views, marks = [], []
        for _ in range(rng.integers(2, 5)):
            shape, offset = rng.integers(0, 4, 2), rng.integers(150, 200)
            strides = strides if rng.random() < 0.8 else rng.integers(-30, 30, 2)
            views.append(np.ndarray(shape, "u2", memory, offset, strides))
            marks.append([offset + strides @ index + byte for index in np.ndindex(*shape) for byte in (0, 1)])
            assert overlap.overlaps_itself(views[-1]) == (len(set(marks[-1])) < len(marks[-1]))
        shared = any(set(first) & set(second) for first, second in itertools.combinations(marks, 2))
        assert (overlap.first_pair(tuple(views)) is not None) == shared
        verdicts.add(shared)
    assert verdicts == {True, False}
