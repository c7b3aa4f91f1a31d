"""Every type that converts, and values on which conversions go wrong."""

import ml_dtypes
import numpy as np
from oracle import random_array

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
RESULTS = [*map(np.dtype, ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", ">i2", ">f4"]), BFLOAT16]
SOURCES = [*RESULTS, np.dtype(bool), np.dtype(">f8")]
TERMS = [{}, {"mean": -0.0, "std": 3}, {"scale": 0.5}, {"scale": -255, "offset": 1.5, "mean": 0.485, "std": 0.229}]


def awkward(dtype, size=4096):
    """Both ends of every range and their neighbours, ties, infinities and NaNs, and then random bits."""
    if dtype.kind == "b":
        return np.arange(size) % 3 == 0
    ends = [
        sign * 2**bits + step
        for bits in (7, 8, 15, 16, 24, 31, 32, 53, 63, 64)
        for sign in (1, -1)
        for step in (-1, 0, 1)
    ]
    if dtype.kind in "iu":
        edges = [value for value in (*ends, *range(-9, 9)) if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max]
    else:
        ties = [*np.arange(-9, 9) + 0.5, 126.5, 127.5, 254.5, 255.5, 32766.5, 65519.99, 65520, 2**-25, 2**-134]
        nearly_ties = [1 + 2.0**-bits + step for bits in (8, 11) for step in (-(2**-40), 0, 2**-40)]
        edges = [*map(float, ends), *ties, *nearly_ties, 0.0, -0.0, np.inf, -np.inf, np.nan, 3.4e38]
    x = random_array(np.random.default_rng(0), (size,), dtype)
    with np.errstate(over="ignore"):
        x[: len(edges)] = np.array(edges, dtype)
        if dtype.kind not in "iu":
            x[-(size // 4) :] = np.random.default_rng(0).normal(0, 200, size // 4).astype(dtype)
    return x
