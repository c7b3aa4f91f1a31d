import numpy as np
import pytest
from oracle import assert_same, converted, pieces_of, random_array

from unweave.kernels import nhwc_to_nchw, unpack

MEAN, STD = [123.675, -0.0, 1e-3], [58.395, 255, -1e-4]


@pytest.mark.parametrize("target", ["f2", "f4", "f8"])
@pytest.mark.parametrize("source", ["u1", "i1", "i2", "u2", "i4", "u4", "i8", "f2", "f4", "f8", ">u2", "?"])
def test_bit_equal_to_numpy(rng, source, target):
    x = random_array(rng, (70_000, 3), source) if source != "?" else rng.random((500, 3)) < 0.5
    for options in ({}, {"mean": MEAN}, {"std": 255}, {"mean": MEAN, "std": STD}, {"mean": 0, "std": 0}):
        assert_same(unpack(x, 1, dtype=target, **options), pieces_of(converted(x, target, **options), 1))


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


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"mean": [1, 2]}, ValueError, r"mean has shape \(2,\).* 3 pieces"),
        ({"std": [[1, 2, 3]]}, ValueError, "std has shape"),
        ({"std": "2"}, TypeError, "std is '2'"),
        ({"mean": 1j}, TypeError, "mean"),
        ({"dtype": "i4"}, TypeError, "dtype is i4"),
        ({"dtype": "nonsense"}, TypeError, "expected float16"),
        ({"x": np.ones((3, 2), complex), "mean": 1}, TypeError, "real numbers"),
    ],
)
def test_bad_arguments_write_nothing(options, error, words):
    out = np.zeros((3, 2), "f4")
    with pytest.raises(error, match=words):
        unpack(**{"x": np.ones((3, 2), "u1"), "out": out} | options)
    assert not out.any()
