"""Look for slow steps: `copy` from and into seeded random views whose innermost axis is stepped, on one thread."""

import math
from functools import partial

import numpy as np

from perf import crops, views

COUNT = 600
DTYPES = ["u1", "u2", "u4", "u4", "u8", "u8", "c16", "c16"]
STEPS = [2, 2, 3, 4, 4, 5, 8]
HIGHEST_RANK = 7


def random_steps(memory: np.ndarray, seed: int, number: int) -> np.ndarray:
    """Most are permuted, and some are mirrored or stepped along another axis too."""
    rng = np.random.default_rng([seed, number])
    while True:
        dtype = np.dtype(rng.choice(DTYPES))
        shape = views.random_shape(rng, dtype.itemsize)
        steps = [*[1] * (len(shape) - 1), int(rng.choice(STEPS))]
        if rng.random() < 0.3:
            steps[rng.integers(len(shape))] *= int(rng.integers(2, 5))
        stored = [size * step for size, step in zip(shape, steps)]
        is_small = math.prod(shape) * dtype.itemsize <= crops.LARGEST
        if is_small and len(shape) <= HIGHEST_RANK and math.prod(stored) * dtype.itemsize <= crops.LARGEST_STORED:
            break
    index = tuple(slice(None, None, -step if rng.random() < 0.15 else step) for step in steps)
    view = np.ndarray(stored, dtype, memory)[index]
    return view.transpose(rng.permutation(len(shape))) if rng.random() < 0.8 else view


measure = partial(crops.measure, draw=random_steps)
show = partial(crops.show, title="steps")
summary = partial(crops.summary, title="steps")
