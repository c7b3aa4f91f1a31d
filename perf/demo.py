"""Unpack an image and a recording, check the results, and time them beside NumPy."""

import numpy as np

from perf.timing import race, table
from unweave import kernels, shapes


def compare_with_numpy(name: str, x: np.ndarray) -> list:
    calls = {
        "unweave": lambda: kernels.unpack(x, axis=-1),
        "numpy": lambda: [piece.copy() for piece in np.unstack(x, axis=-1)],
    }
    for expected, obtained in zip(calls["numpy"](), calls["unweave"](), strict=True):
        comparison = shapes.compare(expected, obtained)
        if not comparison.ok:
            raise SystemExit(f"{name}: {comparison}")
    seconds = race(calls)
    ours, numpy = seconds["unweave"], seconds["numpy"]
    return [f"{name}, {x.shape} {x.dtype}", "equal", ours * 1e3, numpy * 1e3, f"{numpy / ours:.1f}x"]


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows = [
        compare_with_numpy("full-HD image", rng.integers(0, 256, (1080, 1920, 3), np.uint8)),
        compare_with_numpy("30 s of 5.1 audio", rng.integers(-(2**15), 2**15, (30 * 48_000, 6), np.int16)),
    ]
    print(table(["unpack(x, axis=-1)", "results", "unweave, ms", "NumPy, ms", "faster by"], rows))
