"""Shortcuts for lengths that change while a value for each piece or channel stays."""

from unittest import mock

import numpy as np
import pytest
from oracle import assert_same, converted, random_array
from tuned import by_shared_copies, by_shortcuts

from unweave import kernels
from unweave.kernels._call import shared_copies, shortcuts
from unweave.kernels._engine.codegen import jit


@pytest.fixture
def taken():
    with (
        mock.patch.object(shortcuts, "Done", side_effect=shortcuts.Done) as done,
        mock.patch("unweave.kernels._engine.runtime.helpers.most_threads", lambda: 2),
    ):
        yield done


def along(values, rank):
    return {term: np.reshape(own, (-1,) + (1,) * rank) if np.ndim(own) else own for term, own in values.items()}


def frames(x, dtype, **values):
    return kernels.nhwc_to_nchw([*[np.moveaxis(x, 0, 2)] * 2], dtype=dtype, **values)[1]


# Each converts a (3, 5, length) array by values along its first axis, and gives an array of that shape.
CALLS = {
    "copy": lambda x, dtype, **values: kernels.copy(x, dtype=dtype, **along(values, 2)),
    "a middle axis": lambda x, dtype, **values: kernels.transpose(
        x, (1, 0, 2), dtype=dtype, **along(values, 1)
    ).swapaxes(0, 1),
    "unpack": lambda x, dtype, **values: np.array(kernels.unpack(x, dtype=dtype, **values)),
    "into a list": lambda x, dtype, **values: np.array(kernels.unpack(x, out=[*np.empty(x.shape, dtype)], **values)),
    "into a stack": lambda x, dtype, **values: np.array(kernels.unpack(x, out=np.empty(x.shape, dtype), **values)),
    "pack": lambda x, dtype, **values: kernels.pack([*x], 1, dtype=dtype, **values).swapaxes(0, 1),
    "frames": frames,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("result", ["f4", "i2"])
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_each_piece_gets_its_own_value_and_a_changed_one_is_noticed(rng, taken, tuning, name, result):
    scale, counts = np.float32([0.5, 3, -7]), []
    with tuning(compile_from=1 << 30):
        for turn in range(5):
            scale[1] += turn == 4
            x, values = random_array(rng, (3, 5, 110 + turn), "u1"), {"scale": scale, "offset": 1, "std": [1, 2, 4]}
            expected = np.moveaxis(converted(np.moveaxis(x, 0, 2), result, **values), 2, 0)
            assert_same(CALLS[name](x, result, **values).copy(), expected)
            counts.append(taken.call_count)
    by_kernel = tuning is by_shared_copies and name != "frames"
    by_numpy = result == "f4" and name != "into a list"
    assert counts == ([0, 1, 2, 3, 3] if by_kernel or by_numpy else [0] * 5)


@pytest.mark.parametrize(("result", "values"), [("u1", {}), ("u1", {"scale": 255}), ("f2", {"mean": 0.3})])
def test_conversions_that_numpy_has_no_line_for_go_to_the_kernel_even_on_one_thread(rng, taken, result, values):
    with by_shortcuts(compile_from=100_000):
        for turn in range(3):
            x = rng.uniform(-1, 300, (100, 400 + turn)).astype("f4")[:, 5:]
            assert_same(kernels.copy(x, dtype=result, parallel=False, **values), converted(x, result, **values))
    assert taken.call_count == (2 if result != "f2" or jit.converts_halves() else 0)


def test_a_shape_that_changes_under_a_call_never_reaches_the_kernel(taken):
    fresh = shared_copies._OnThreads.fresh

    def reshaped(self, parts, numbers):
        return fresh(self, [parts[0].reshape(6, -1)], numbers)

    with by_shared_copies(), mock.patch.object(shared_copies._OnThreads, "fresh", reshaped):
        for length in 100, 102:
            assert_same(kernels.copy(np.ones((3, length)), scale=[[1], [2], [3]]), np.ones((3, length)).cumsum(0))
    assert not taken.called
