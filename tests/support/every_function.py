"""Each way that one input enters the library, for an `x` of shape (2, 2, 3): ours, and NumPy's on a plain array."""

import tempfile

import numpy as np
import pytest

from unweave import kernels


def _to_files(x):
    with tempfile.TemporaryDirectory() as folder:
        kernels.unpack_to_files(x, folder + "/{index}.npy", -1)
        return [np.load(f"{folder}/{index}.npy") for index in range(3)]


def _planes(x):
    return np.moveaxis(x, -1, 0)


CALLS = {
    "unpack": (lambda x: kernels.unpack(x, -1), _planes),
    "split": (lambda x: kernels.split(x, 3, -1), lambda x: np.split(x, 3, -1)),
    "transpose": (kernels.transpose, np.transpose),
    "copy": (lambda x: kernels.copy(x), np.copy),
    "nhwc_to_nchw": (kernels.nhwc_to_nchw, _planes),
    "nchw_to_nhwc": (kernels.nchw_to_nhwc, lambda x: np.moveaxis(x, 0, -1)),
    "frames": (lambda x: kernels.nhwc_to_nchw([x, x]), lambda x: [_planes(x)] * 2),
    "pack": (lambda x: kernels.pack([x, x], -1), lambda x: np.stack([x, x], -1)),
    "concat": (lambda x: kernels.concat([x, x], 1), lambda x: np.concatenate([x, x], 1)),
    "nested": (lambda x: kernels.transpose([[x], [x]]), lambda x: np.transpose([[x], [x]])),
    "rearrange": (lambda x: kernels.rearrange(x, "h w c -> c h w"), _planes),
    "pack_fields": (lambda x: kernels.pack_fields({"a": x})["a"], np.copy),
    "unpack_to_files": (_to_files, _planes),
}

# Each way that several inputs go into one result.
JOINS = {
    "pack": kernels.pack,
    "concat": kernels.concat,
    "flatten": lambda items: kernels.concat(items, None),
    "frames": kernels.nhwc_to_nchw,
    "nested": kernels.transpose,
    "nested deeper": lambda items: kernels.pack([[item] for item in items]),
    "rearrange": lambda items: kernels.rearrange(items, "n ... -> ... n"),
}


def assert_read_as(x, plain):
    for name, (ours, numpys) in CALLS.items():
        np.testing.assert_array_equal(np.asarray(ours(x)), np.asarray(numpys(plain)), name, strict=True)


def assert_refused(x, message, but=()):
    for name, (ours, _) in CALLS.items():
        if name not in but:
            with pytest.raises(TypeError, match=message):
                ours(x)
