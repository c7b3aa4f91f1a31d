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


def converted(x, dtype, mean=None, std=None, scale=None, offset=None):
    """The formula of docs/api.md, written out."""
    dtype = np.dtype(dtype)
    native = dtype if dtype.isnative else dtype.newbyteorder()
    plain = mean is std is scale is offset is None
    if plain and np.can_cast(x.dtype, dtype, "equiv"):
        return x.astype(dtype)
    if plain and x.dtype.kind in "biu" and dtype.kind in "iu":
        return _clipped(x.astype(object), dtype)
    if native in (np.float32, np.float64) or (native == np.float16 and scale is offset is None):
        working = native
    else:
        working = np.result_type(*(kind if kind.kind != "V" else np.float32 for kind in (x.dtype, dtype)), np.float32)
    with np.errstate(all="ignore"):
        y = x.astype(working)
        for operation, value in [(np.multiply, scale), (np.add, offset), (np.subtract, mean), (np.divide, std)]:
            if value is not None:
                y = np.asarray(operation(y, np.asarray(value, working)))
        if dtype.kind in "iu":
            return _clipped(np.rint(np.nan_to_num(y, nan=0).astype("g").clip(-(2.0**65), 2.0**65)), dtype)
        if dtype.kind == "V" and working != np.float32:  # ml_dtypes would round twice, by way of float32
            exponent = np.maximum(np.frexp(y)[1] - 8, -133)
            y = np.ldexp(np.rint(np.ldexp(y, -exponent)), exponent)
        return np.asarray(y).astype(dtype)


def _clipped(integers, dtype):
    limits = np.iinfo(dtype)
    return np.asarray(np.clip(integers, limits.min, limits.max)).astype(dtype)


def assign_fields(target, source):
    """Newer NumPy copies a record's padding too."""
    if not target.dtype.names:
        target[...] = source
    for name in target.dtype.names or ():
        assign_fields(target[name], source[name])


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
