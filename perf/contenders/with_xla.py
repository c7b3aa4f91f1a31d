"""XLA's ways, through JAX: compiled beforehand, on inputs that are already its own. It has no `out`."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np

from perf.cases import MEAN, MEAN_BY_PLANE, STD, STD_BY_PLANE, Case
from perf.contenders import Way

jax.config.update("jax_enable_x64", True)


def ways(case: Case, threads: int) -> Iterator[Way]:
    if case.op == "fields":
        case = case.as_split()
    mean, std = np.float32([MEAN, STD])

    def seen(x: jax.Array) -> jax.Array:
        kept = x[..., : case.keep]
        return kept if case.flip is None else jnp.flip(kept, case.flip)

    def to_integers(values: jax.Array) -> jax.Array:
        limits = np.iinfo(case.dtype)
        return jnp.rint(values).clip(limits.min, limits.max).astype(case.dtype)

    functions = {
        "unpack": [
            lambda x: jnp.moveaxis(seen(x), case.axis, 0).copy(),
            lambda x: jnp.unstack(seen(x), axis=case.axis),
        ],
        "pack": [lambda xs: jnp.stack(xs, case.axis), lambda xs: jnp.moveaxis(jnp.stack(xs), 0, case.axis)],
        "split": [lambda x: jnp.split(x, case.cuts, case.axis)],
        "concat": [lambda xs: jnp.concatenate(xs, case.axis)],
        "transpose": [lambda x: x.transpose(case.axes)],
        "copy": [lambda x: seen(x).copy()],
        "normalize": [lambda x: ((seen(x).astype(np.float32) - mean) / std).transpose(0, 3, 1, 2)],
        "denormalize": [
            lambda x: to_integers(x * STD_BY_PLANE + MEAN_BY_PLANE).transpose(0, 2, 3, 1),
            lambda x: jnp.stack([to_integers(x[:, c] * std[c] + mean[c]) for c in range(3)], -1),
        ],
    }[case.op]
    if case.op == "unpack" and case.shape[case.axis] > 64:
        del functions[1]  # it takes minutes to compile, and loses
    argument = jax.device_put(case.pieces if case.op in ("pack", "concat") else case.stored)
    for function in map(jax.jit, functions):
        yield Way(lambda function=function: jax.block_until_ready(function(argument)))
