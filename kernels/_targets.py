"""Check `out`, completely and before anything is written."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unweave.shapes._checks import Dims, refuse_masked_or_lazy

from . import _overlap, _torch
from ._engine.runtime.headers import Survey, survey
from ._inputs import Source, all_arrays, as_sequence, memory_of


def is_array(out: Any) -> bool:
    return isinstance(out, np.ndarray) or _torch.is_tensor(out)


def as_target(out: Any, name: str) -> np.ndarray:
    if type(out) is np.ndarray:
        return out
    if not is_array(out):
        raise TypeError(f"{name} is of type {type(out).__name__}; expected a NumPy array or a torch tensor")
    refuse_masked_or_lazy(out, name)
    return np.asarray(out) if isinstance(out, np.ndarray) else _torch.as_target(out, name)


def one(out: Any, shape: Dims, dtype: np.dtype, sources: Source | Survey) -> np.ndarray:
    """`out` as one array that can take the result of reading `sources`."""
    target = as_target(out, "out")
    _check(target, "out", shape, dtype)
    if isinstance(sources, Survey):
        index = _overlap.first_sharing(sources, target)
        if index is not None:
            raise ValueError(f"out shares memory with input {index}; expected memory of its own")
    elif _overlap.shares(target, memory_of(sources)):
        raise ValueError("out shares memory with the input; expected memory of its own")
    return target


def several(
    out: Any, count: int, shapes: Sequence[Dims], dtype: np.dtype, source: Source, axis: int = -1, name: str = "out"
) -> tuple[tuple, Survey | None]:
    """`out` as given and as surveyed. `shapes` has a shape for each of the `count` pieces, or one for all."""
    given = as_sequence(out, name)
    if len(given) != count:
        raise ValueError(f"{name} has {len(given)} arrays; expected {count}")
    if not count:
        return given, None
    arrays = given if all_arrays(given) else tuple(as_target(item, f"{name}[{i}]") for i, item in enumerate(given))
    targets = survey(arrays, axis)
    for index, target in enumerate(targets.samples if len(shapes) == 1 else arrays):
        _check(target, f"{name}[{index}]", shapes[index % len(shapes)], dtype)
    shared = _overlap.first_sharing(targets, memory_of(source))
    if shared is not None:
        raise ValueError(f"{name}[{shared}] shares memory with the input; expected memory of its own")
    if pair := _overlap.first_pair(targets):
        raise ValueError(f"{name}[{min(pair)}] and {name}[{max(pair)}] share memory; expected disjoint targets")
    return given, targets


def _check(target: np.ndarray, name: str, shape: Dims, dtype: np.dtype) -> None:
    if target.shape != shape:
        raise ValueError(f"{name} has shape {target.shape}; expected {shape}")
    if target.dtype != dtype:
        raise TypeError(f"{name} has dtype {target.dtype}; expected {dtype}")
    flags = target.flags
    if not flags.forc and _overlap.overlaps_itself(target):
        raise ValueError(f"{name} has strides {target.strides}, so its elements share memory; expected distinct ones")
    if not flags.writeable:
        raise ValueError(f"{name} is read-only; expected a writable array")
