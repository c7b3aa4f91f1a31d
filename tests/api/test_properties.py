import differential
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_fresh, assert_same, pieces_of, random_array

from unweave import kernels

parallels = st.sampled_from([None, True, False])


@st.composite
def tensors(draw):
    """An array with any strides, and one of its axes."""
    shape = draw(st.lists(st.integers(0, 5), max_size=4))
    shape.insert(draw(st.integers(0, len(shape))), draw(st.integers(1, 150)))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    dtype = draw(st.sampled_from(["u1", "f2", ">f4", "c16", "V3"]))
    x = random_array(np.random.default_rng(0), [size * abs(step) for size, step in zip(shape, steps)], dtype)
    x = x[tuple(slice(None, None, step) for step in steps)].transpose(draw(st.permutations(range(len(shape)))))
    return x, draw(st.integers(-x.ndim, x.ndim - 1))


@settings(max_examples=150)
@given(tensors(), parallels)
def test_unpack_and_pack(tensor, parallel):
    x, axis = tensor
    pieces = kernels.unpack(x, axis, parallel=parallel)
    assert_same(pieces, pieces_of(x, axis))
    assert_fresh(pieces, x)
    if pieces:
        assert_same(kernels.pack(pieces, axis, parallel=parallel), x)


@given(tensors(), st.lists(st.integers(0, 8), max_size=4).map(sorted), parallels)
def test_split_and_concat(tensor, cuts, parallel):
    x, axis = tensor
    pieces = kernels.split(x, cuts, axis, parallel=parallel)
    assert_same(pieces, np.split(x, cuts, axis))
    assert_same(kernels.concat(pieces, axis, parallel=parallel), x)


@given(tensors(), st.data(), parallels)
def test_a_permutation_and_its_inverse(tensor, data, parallel):
    x, _ = tensor
    axes = data.draw(st.permutations(range(x.ndim)))
    moved = kernels.transpose(x, axes, parallel=parallel)
    assert_same(moved, x.transpose(axes))
    assert_same(kernels.transpose(moved, np.argsort(axes), parallel=parallel), x)


@pytest.mark.parametrize(
    "seeds", [range(16), *(pytest.param(range(16 + n, 600, 4), marks=pytest.mark.slow) for n in range(4))], ids=str
)
def test_a_slice_of_the_differential_run(seeds):
    for seed in seeds:
        differential.run_case(seed)
