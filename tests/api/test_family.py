import itertools

import numpy as np
import pytest
from oracle import assert_fresh, assert_same, converted, random_array
from tuned import eagerly, plans

from unweave.kernels import concat, copy, nchw_to_nhwc, nhwc_to_nchw, pack, split, transpose
from unweave.kernels._engine.codegen import jit, movers

X = np.arange(24).reshape(4, 6)


def test_cases_that_other_libraries_got_wrong():
    assert pack([np.ones((2, 3))] * 4, -1).shape == (2, 3, 4)
    assert_same(split(np.array([[1, 2], [3, 4]]), 2, -1), [np.array([[1], [3]]), np.array([[2], [4]])])
    assert [len(piece) for piece in split(np.ones(2), sizes=[0, 2, 0])] == [0, 2, 0]
    assert concat([np.arange(4)[::2], [9]]).tolist() == [0, 2, 9]
    buffer = np.full(6, -1)
    concat([[1], [2, 3]], out=buffer[::2])
    assert buffer.tolist() == [1, -1, 2, -1, 3, -1]


def test_joining_swapped_halves_into_their_array_raises():
    x = np.arange(6)
    with pytest.raises(ValueError, match="shares memory"):
        concat([x[3:], x[:3]], out=x)
    assert x.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("cuts", [[-1], [99], [4, 2], [], [0, 0, 6], 3, np.int8(2), np.array([1, 5])])
def test_cuts_mean_what_they_mean_to_numpy(cuts):
    pieces = split(X, cuts, 1)
    assert_same(pieces, np.split(X, cuts, 1))
    assert_fresh(pieces, X)


def test_sizes_take_one_rest():
    assert_same(split(X, sizes=[1, -1, 2], axis=1), np.split(X, [1, 4], 1))


def test_splitting_overlapping_windows():
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(1000), 5)
    assert_same(split(windows, [2], 1), np.split(windows, [2], 1))


@pytest.mark.parametrize("dtypes", [("u1", "i1"), ("f2", "i4"), ("S2", "U3"), (">i2", "<i2"), ("M8[D]", "M8[s]")])
def test_mixed_dtypes_promote_as_in_numpy(dtypes):
    arrays = [X.astype(dtype) for dtype in dtypes]
    assert_same(pack(arrays, 1), np.stack(arrays, 1))
    assert_same(concat(arrays, 1), np.concatenate(arrays, 1))


@pytest.mark.parametrize(
    "dtypes", [("?", "f4"), ("i1", "u1"), ("u8", "i2"), (">i2", "<i2"), ("f4", ">f8"), ("f2", "i2")]
)
def test_kernels_promote_numbers(rng, dtypes):
    arrays = [random_array(rng, (70, 9), dtype) for dtype in dtypes]
    with eagerly(), plans() as planned, np.errstate(invalid="ignore"):
        assert_same(pack(arrays, -1), np.stack(arrays, -1))
        assert_same(concat(arrays), np.concatenate(arrays))
    assert planned or not jit.converts_halves()


def test_a_shared_byte_order_is_kept():
    assert concat([X.astype(">f4"), X.astype(">f4")]).dtype.str == ">f4"


def test_read_only_inputs_among_writable_ones():
    arrays = [X, np.frombuffer(X.tobytes(), X.dtype).reshape(X.shape), X]
    for axis in (0, 1, 2):
        assert_same(pack(arrays, axis), np.stack(arrays, axis))


def test_any_iterable_can_be_joined():
    assert_same(pack((row for row in X), 1), X.T)
    assert_same(pack(X, 1), X.T)
    assert_same(pack([1, 2.5]), np.array([1, 2.5]))


def test_every_permutation(rng):
    x = random_array(rng, (3, 17, 2, 40), "f4")
    for axes in itertools.permutations(range(4)):
        assert_same(transpose(x, axes), x.transpose(axes))
    assert_same(transpose(x), x.T)
    assert_same(transpose(x, (-1, 0, 1, 2)), x.transpose(3, 0, 1, 2))


def test_layouts(rng):
    batch = random_array(rng, (2, 20, 30, 3), "u1")
    planar = batch.transpose(0, 3, 1, 2)
    for given, expected in [
        (batch, planar),
        (list(batch), planar),
        (batch[0], planar[0]),
        (batch[..., ::-1], planar[:, ::-1]),
    ]:
        assert_same(nhwc_to_nchw(given), expected)
    assert nhwc_to_nchw(batch[0].tolist()).tolist() == planar[0].tolist()
    assert_same(nchw_to_nhwc(planar.copy()), batch)
    assert_same(nchw_to_nhwc(planar[0].copy()), batch[0])


@pytest.mark.parametrize(("shape", "axis"), [((256,), 0), ((256,), 1), ((3,), 0), ((2,), 1), ((20, 3), 1)])
def test_10_000_inputs_compile_nothing_that_100_did_not(shape, axis):
    def join(count):
        arrays = [np.full(shape, index, "f4") for index in range(count)]
        assert_same(pack(arrays, axis), np.stack(arrays, axis))
        ragged = [array[: 1 + index % 2] for index, array in enumerate(arrays)]
        assert_same(concat(ragged), np.concatenate(ragged))

    with eagerly():
        join(100)
        recipes = set(movers.compiled)
        join(10_000)
    assert set(movers.compiled) == recipes


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: pack([]), ValueError, "empty"),
        (lambda: pack(5), TypeError, "arrays is of type int"),
        (lambda: pack([X, X, X.T, X[0]]), ValueError, r"arrays\[2\] has shape \(6, 4\)"),
        (lambda: pack([X, X], 3), np.exceptions.AxisError, "axis 3"),
        (lambda: concat([X, X[:, :2]]), ValueError, r"arrays\[1\]"),
        (lambda: concat([X, X[0]], 1), ValueError, r"arrays\[1\]"),
        (lambda: concat([1, 2]), ValueError, "rank 0"),
        (lambda: concat([X, X.astype("M8[s]")]), TypeError, "common dtype"),
        (lambda: concat([X, np.ma.array(X)]), TypeError, r"arrays\[1\] is a masked"),
        (lambda: nhwc_to_nchw([X[None], np.ma.array(X[None])]), TypeError, "masked"),
        (lambda: split(X), TypeError, "neither"),
        (lambda: split(X, 2, sizes=[2, 2]), TypeError, "both"),
        (lambda: split(X, 3), ValueError, "divisor"),
        (lambda: split(X, 0), ValueError, "divisor"),
        (lambda: split(X, sizes=[1, 2]), ValueError, "adds up to 3; expected 4"),
        (lambda: split(X, sizes=[5, -1]), ValueError, "adds up to 5"),
        (lambda: split(X, sizes=[-1, -1]), ValueError, "at most one -1"),
        (lambda: transpose(X, (0, 0)), ValueError, "axes"),
        (lambda: transpose(X, (0,)), ValueError, "axes"),
        (lambda: transpose(X, (0, 2)), np.exceptions.AxisError, "axes"),
        (lambda: nhwc_to_nchw(X[None], channels=[6]), IndexError, "channels has 6"),
        (lambda: nchw_to_nhwc(X[None], channels=[True]), TypeError, "booleans"),
        (lambda: nhwc_to_nchw(X[None], channels=[0, 1], std=np.ones(6)), ValueError, "each of the 2"),
        (lambda: nhwc_to_nchw([X[None], X[None] / 2]), TypeError, r"x\[1\] has dtype"),
        (lambda: nhwc_to_nchw(X), ValueError, "rank 4"),
        (lambda: nhwc_to_nchw([X[None], X.T[None]]), ValueError, r"x\[1\] has shape"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_copies_of_views(rng):
    x = random_array(rng, (40, 50, 4), "u1")
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 5), (0, 1))
    for view in (
        x,
        x[..., 2::-1],
        np.rot90(x),
        x[3:30:2, ::-3],
        np.broadcast_to(x[..., :1], x.shape),
        windows,
        x[0, 0, 0],
    ):
        assert_same(copy(view), np.asarray(view))
        assert_fresh([copy(view)], x)


@pytest.mark.parametrize("channels", [[2, 1, 0], [0, 0, 0], [-1, 0, 2, 2], [1], []])
def test_channels(rng, channels):
    batch, mean = random_array(rng, (2, 20, 30, 4), "u1"), np.arange(len(channels))
    expected, planar = converted(batch[..., channels], "f4", mean), batch.transpose(0, 3, 1, 2).copy()
    for given in (batch, list(batch)):
        assert_same(nhwc_to_nchw(given, channels=channels, mean=mean), expected.transpose(0, 3, 1, 2))
    for given, result in ((planar, expected), (list(planar), expected), (list(planar[0]), expected[0])):
        assert_same(nchw_to_nhwc(given, channels=channels, mean=mean), result)


def test_a_list_of_gray_frames(rng):
    frames = random_array(rng, (8, 28, 28), "u1")
    assert_same(nhwc_to_nchw(list(frames)), frames[:, None])
    assert_same(nhwc_to_nchw(list(frames), channels=[0, 0, 0]), frames[:, None].repeat(3, 1))


def test_concat_flattens_with_no_axis():
    for arrays in ([X, X], [X.T, X.T], [X, X[1:, ::2], 7], [X, X[0], X[:0]], [X]):
        assert_same(concat(arrays, None), np.concatenate(arrays, None))


@pytest.mark.parametrize("rest", [(), (0,)])
def test_lengths_that_add_up_past_any_integer(rest):
    endless = np.broadcast_to(np.uint8(0), (2**62, *rest))
    for arrays in ([endless] * 4, [endless, endless[1:]] * 2):
        with pytest.raises(ValueError, match="too large"):
            concat(arrays)


@pytest.mark.parametrize("dtype", ["u1", ">f4", "M8[s]", "u1,f4"])
def test_many_small_ragged_pieces_of_a_view(rng, dtype):
    x, cuts = random_array(rng, (300, 7), dtype).T, np.cumsum(rng.integers(0, 4, 90)).tolist()
    assert_same(split(x, cuts, 1), np.split(x, cuts, 1))
