import itertools
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numbers_at_the_edge import BFLOAT16, RESULTS, SOURCES, TERMS, awkward
from oracle import assert_same, converted, pieces_of, random_array
from tuned import as_if_large, eagerly, tuned

from unweave.kernels import concat, copy, nchw_to_nhwc, nhwc_to_nchw, pack, split, transpose, unpack

MEAN, STD = [123.675, -0.0, 1e-3], [58.395, 255, -1e-4]
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
TUNED = [
    ("u1", "f4"),
    ("f4", "u1"),
    (">i2", "f4"),
    ("f4", "i2"),
    ("u1", "f2"),
    ("f4", BFLOAT16),
    ("f2", "f4"),
    ("f8", "f4"),
]


@pytest.mark.parametrize("source", [*SOURCES, np.dtype("g"), np.dtype(ml_dtypes.float8_e4m3fn)], ids=str)
def test_every_pair_before_any_kernel_is_due(source):
    x = np.nan_to_num(awkward(np.dtype("f8"))).astype(source) if source == "g" else awkward(source)
    with tuned(compile_after_calls=10**9):
        for dtype in RESULTS:
            for terms in TERMS:
                assert_same(copy(x, dtype=dtype, **terms), converted(x, dtype, **terms))


@pytest.mark.slow
@pytest.mark.parametrize(("source", "dtype"), TUNED, ids=str)
def test_tuned_pairs_in_every_direction(source, dtype):
    x, terms = awkward(np.dtype(source), 3 * 4001).reshape(-1, 3), {"scale": 0.5, "mean": MEAN}
    expected = converted(x, dtype, **terms)
    with as_if_large():
        assert_same(unpack(x, 1, dtype=dtype, **terms), pieces_of(expected, 1))
        assert_same(pack(list(x.T.copy()), 1, dtype=dtype, **terms), expected)
        assert_same(copy(x, dtype=dtype, **terms), expected)
        assert_same(copy(x, dtype=dtype), converted(x, dtype))


@pytest.mark.parametrize("repeats", [1, 400_000])
def test_what_wraps_in_other_libraries(repeats):
    def last(values, **options):
        return copy(np.tile(np.float32(values), repeats), **options)[-3:].tolist()

    assert last([0.9999, 1.2, -0.1], dtype="u1", scale=255) == [255, 255, 0]
    assert last([1.0, 1.02, -1.5], dtype="i2", scale=32768) == [32767, 32767, -32768]
    assert last([0.5, 1.5, np.nan], dtype="i2", scale=1) == [0, 2, 0]


def test_every_byte_survives_normalising_and_coming_back():
    images = np.broadcast_to(np.arange(256, dtype="u1")[:, None], (2, 700, 256, 3)).copy()
    batch = nhwc_to_nchw(images, scale=1 / 255, **IMAGENET)
    mean, std = 255 * np.array([*IMAGENET.values()])
    assert_same(nchw_to_nhwc(batch, dtype="u1", scale=std, offset=mean), images)


def test_64_bit_integers_are_exact():
    assert copy(np.array([2**63 + 1, 2**62 + 1], "u8"), dtype="i8").tolist() == [2**63 - 1, 2**62 + 1]
    assert pack([np.int64([2**62 + 1]), np.uint64([2**63 + 1])], dtype="u8").tolist() == [[2**62 + 1], [2**63 + 1]]
    assert concat([np.int8([-5]), np.float32([300.5])], dtype="u1").tolist() == [0, 255]


@pytest.mark.parametrize("dtype", ["f2", "c8", "M8[s]", "U3"])
def test_only_the_byte_order(rng, dtype):
    x = random_array(rng, (50, 3), dtype)
    swapped = x.dtype.newbyteorder()
    assert_same(split(x, [1], 1, dtype=swapped), np.split(x.byteswap().view(swapped), [1], 1))


def test_a_std_that_overflows_float16():
    x = np.array([[0, 30_000, 65_535]], "u2")
    with pytest.raises(ValueError, match=r"std is 65535.*scale"):
        unpack(x, dtype="f2", std=65_535)
    assert_same(unpack(x, dtype="f2", scale=1 / 65_535), [np.float16([0, 0.4578, 1])])


def test_values_broadcast_against_the_result(rng):
    x, rows, columns = random_array(rng, (300, 70), "i2"), rng.random((70, 1)), rng.random(300)
    for terms in ({"mean": rows}, {"std": columns}, {"scale": [[2]], "std": rows}, {"mean": rows, "std": columns}):
        assert_same(transpose(x, **terms), converted(x.T, "f4", **terms))
    for wrong in (np.ones(70), np.ones((70, 300)), np.ones((1, 1, 300))):
        with pytest.raises(ValueError, match=r"scale has shape .*\(70, 300\)"):
            transpose(x, scale=wrong)


@pytest.mark.parametrize(
    "shape",
    [
        (8, 3, 40, 36),
        pytest.param((5, 40, 36, 3), marks=pytest.mark.slow),
        pytest.param((2, 4, 18, 3, 70), marks=pytest.mark.slow),
    ],
)
def test_values_follow_their_axis_through_every_permutation(rng, shape):
    x = rng.random(shape, "f4")
    with eagerly():
        for axes in itertools.permutations(range(x.ndim)):
            view = x.transpose(axes)
            for axis, size in enumerate(view.shape):
                mean = rng.random((size, *[1] * (x.ndim - 1 - axis)), "f4")
                assert_same(transpose(x, axes, mean=mean), view - mean)


def test_numpys_way_needs_no_full_size_temporary():
    x, out = np.ones((1000, 2000), "g"), np.empty((2000, 1000), "u1")
    transpose(x[:9], dtype="u1")
    tracemalloc.start()
    transpose(x, scale=np.arange(1000), out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 << 20 and out[-1].tolist() == np.arange(1000).clip(0, 255).tolist()


def test_frames_views_and_targets(rng):
    batch = random_array(rng, (3, 70, 90, 3), "u1")
    for view in (batch, batch[..., ::-1], batch[:, 5:, 7:80], batch[:, ::2, ::2], np.asfortranarray(batch)):
        expected = converted(view, "f4", MEAN, STD).transpose(0, 3, 1, 2)
        assert_same(nhwc_to_nchw(view, mean=MEAN, std=STD), expected)
        padded = np.zeros((3, 3, 80, 100), "f4")
        out = padded[..., : view.shape[1], : view.shape[2]]
        assert nhwc_to_nchw(list(view), mean=MEAN, std=STD, out=out) is out
        assert_same(out, expected)
        out[...] = 0
        assert not padded.any()


def test_scales_belong_to_the_returned_pieces(rng):
    x = random_array(rng, (5, 1000), "i2")
    for source, axis in ((x, 0), (x.T.copy(), 1)):
        assert_same(
            unpack(source, axis, indices=[4, 1, 4], mean=MEAN),
            [converted(x[i], "f4", m) for i, m in zip([4, 1, 4], MEAN)],
        )


@pytest.mark.parametrize(("source", "target"), [("u1", "f4"), ("i8", "f4"), ("f2", "f2"), (">f8", "f8")])
def test_default_dtype(source, target):
    assert unpack(np.ones((2, 2), source), std=2)[0].dtype == target


def test_default_dtype_of_bfloat16_and_with_out():
    x = np.ones((2, 2), BFLOAT16)
    assert [unpack(x, **terms)[0].dtype for terms in ({"scale": 2}, {"std": 2})] == [BFLOAT16, np.float32]
    assert copy(x, scale=300, out=np.empty((2, 2), "u1")).max() == 255


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"mean": [1, 2]}, ValueError, r"mean has shape \(2,\).* 3 pieces"),
        ({"std": [[1, 2, 3]]}, ValueError, "std has shape"),
        ({"std": "2"}, TypeError, "std is '2'"),
        ({"mean": 1j}, TypeError, "mean"),
        ({"dtype": "c8"}, TypeError, "dtype is complex64"),
        ({"dtype": "?"}, TypeError, "dtype is bool"),
        ({"dtype": "i4"}, TypeError, "out has dtype float32; expected int32"),
        ({"scale": [1, 2]}, ValueError, "scale has shape"),
        ({"dtype": "nonsense"}, TypeError, "expected float16"),
        ({"x": np.ones((3, 2), complex), "mean": 1}, TypeError, "real numbers"),
    ],
)
def test_bad_arguments_write_nothing(options, error, words):
    out = np.zeros((3, 2), "f4")
    with pytest.raises(error, match=words):
        unpack(**{"x": np.ones((3, 2), "u1"), "out": out} | options)
    assert not out.any()
