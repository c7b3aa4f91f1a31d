"""What the tests hold results against: NumPy's own indexing, compared as bytes."""

import numpy as np


def random_array(rng, shape, dtype):
    """Every bit is random, so a float array has NaNs with payloads and a record has noise in its padding."""
    dtype = np.dtype(dtype)
    size = int(np.prod(shape, dtype=np.int64)) * dtype.itemsize
    return np.ndarray(shape, dtype, bytearray(rng.bytes(size)))


def raw(array):
    return np.asarray(array).view(f"V{array.dtype.itemsize}").tobytes() if array.dtype.itemsize else b""


def pieces_of(x, axis):
    return [np.moveaxis(x, axis, 0)[index, ...] for index in range(x.shape[axis])]


def converted(x, dtype, mean=None, std=None):
    with np.errstate(all="ignore"):
        result = x.astype(dtype)
        if mean is not None:
            result = result - np.asarray(mean, dtype)
        if std is not None:
            result = result / np.asarray(std, dtype)
    return np.asarray(result)


def assert_same(obtained, expected):
    """Arrays, or sequences of them, with equal shapes, dtypes and bytes."""
    if isinstance(expected, list | tuple):
        assert len(obtained) == len(expected)
        for pair in zip(obtained, expected):
            assert_same(*pair)
        return
    assert isinstance(obtained, np.ndarray)
    assert (obtained.shape, obtained.dtype) == (expected.shape, expected.dtype)
    same = obtained.tolist() == expected.tolist() if expected.dtype.hasobject else raw(obtained) == raw(expected)
    assert same, f"contents differ for shape {expected.shape} of {expected.dtype}"


def assert_fresh(results, *inputs):
    for result in results:
        assert result.flags.c_contiguous and result.flags.writeable
        assert all(stride >= 0 for stride in result.strides)
        assert not any(np.may_share_memory(result, x) for x in inputs)
