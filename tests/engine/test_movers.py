"""Every kernel, at each length from 0 to past twice its step, at misaligned addresses."""

import itertools

import numpy as np
import pytest
from differential import as_if_large
from every_kernel import FILLER, KERNELS, LENGTHS, exercise
from oracle import assert_same, converted, pieces_of, random_array

from unweave import kernels
from unweave.kernels._engine.codegen import jit
from unweave.kernels._engine.plan import planner as plan


@pytest.fixture(autouse=True)
def no_shortcut_for_small_moves(monkeypatch):
    monkeypatch.setattr(plan, "FEW_RUNS", 0)
    with as_if_large():
        yield


@pytest.mark.parametrize("name", KERNELS)
def test_lengths_and_alignments(name):
    for rows, offsets in itertools.product(LENGTHS, [[0], [16], [1, 63, 34, 8, 21]]):
        if offsets == [16] and rows < 135:
            continue
        margins, next_offset = [], itertools.cycle(offsets)

        def allocate(size, margins=margins, next_offset=next_offset):
            memory = np.full(size + 256, FILLER, "u1")
            start = 64 + -memory.ctypes.data % 64 + next(next_offset)
            margins += [memory[:start], memory[start + size :]]
            return memory[start : start + size]

        exercise(name, rows, allocate)
        assert (np.concatenate(margins) == FILLER).all()


@pytest.mark.parametrize("name", KERNELS)
def test_the_widest_registers_whatever_this_cpu_has(monkeypatch, name):
    monkeypatch.setattr(jit, "vector_bytes", lambda: 64)
    exercise(name, LENGTHS[-1], lambda size: np.empty(size, "u1"))


@pytest.mark.parametrize("parallel", [False, True])
def test_runs_of_every_width(rng, parallel):
    for width in [*range(1, 140), 511, 512, 513, 4097, 20_001]:
        x = random_array(rng, (3, 2, width), "u1")
        assert_same(kernels.unpack(x, 1, parallel=parallel), pieces_of(x, 1))
        assert_same(kernels.unpack(x, 1, std=3, parallel=parallel), pieces_of(converted(x, "f4", std=3), 1))


@pytest.mark.parametrize("dtype", ["u1", "u4"])
@pytest.mark.parametrize("shape", [(70, 45, 3), (3, 45, 70), (1100, 7, 5), (5, 7, 1100), (2, 70, 30, 3)])
def test_short_axes_folded_into_tiles(rng, shape, dtype):
    x = random_array(rng, shape, dtype)
    for view in (x, x[::-1], x[..., ::-1, ::-1], x[..., 1:, :]):
        assert_same(kernels.transpose(view), view.T)
        assert_same(kernels.transpose(view, out=np.empty_like(view.T, order="C")[::-1, ::-1]), view.T)


@pytest.mark.parametrize("dtype", ["u1", "u4"])
@pytest.mark.parametrize("count", [*range(33, 70), 127, 128, 129, 200])
def test_tiles_of_every_width(rng, count, dtype):
    x = random_array(rng, (67, count), dtype)
    assert_same(kernels.unpack(x, 1), pieces_of(x, 1))
    assert_same(kernels.pack([piece.copy() for piece in pieces_of(x, 1)], 1), x)
