"""Check `out`, completely and before anything is written."""

import dataclasses

import numpy as np

from unweave.shapes._inside import Dims, Target, dtype_name

from .._engine.runtime.bounds import bounds, clearly_apart
from .._engine.runtime.survey import Group
from . import overlap
from .conversion import same_type
from .request import Cut, Request


def fitted(request: Request, targets: Group, is_one: bool, name: str) -> Request:
    """The request as it applies to these targets, which must fit it. `is_one` tells an array from a list of one."""
    if is_one and request.cut is not Cut.ONE:
        if request.cut is not Cut.UNSTACK:
            raise TypeError(f"{name} is one array; expected a sequence of {request.count}")
        request = request.uncut()
    if len(targets.arrays) != request.count:
        raise ValueError(f"{name} has {len(targets.arrays)} arrays; expected {request.count}")
    alike = targets.uniform and request.cut is Cut.UNSTACK
    for index, (target, result) in enumerate(zip(targets.arrays[: 1 if alike else None], request.results())):
        _check(target, _label(request, name, index), *result)
    in_memory = all(type(target) is np.ndarray for target in targets.arrays[:1])
    return dataclasses.replace(request, spares_holes=in_memory)


def check_apart(
    request: Request, sources: tuple[np.ndarray, ...], targets: tuple[np.ndarray, ...], name: str, passed: bytes = b""
) -> bytes:
    """What layouts alone cannot show, and so is checked in every call.

    Telling interleaved targets apart can take longer than the move. So it returns the distances between them, and
    trusts those that have `passed` before with the same layouts.
    """
    if not targets or clearly_apart(sources, targets):
        return passed
    if len(sources) > 1:
        if (index := overlap.first_sharing(sources, targets[0])) is not None:
            raise ValueError(f"{name} shares memory with input {index}; expected memory of its own")
    elif (index := overlap.first_sharing(targets, sources[0])) is not None:
        raise ValueError(f"{_label(request, name, index)} shares memory with the input; expected memory of its own")
    lows = bounds(targets)[:, 0]
    distances = (lows - lows[0]).tobytes()
    if distances != passed and (pair := overlap.first_pair(targets)):
        first, second = (_label(request, name, index) for index in sorted(pair))
        raise ValueError(f"{first} and {second} share memory; expected disjoint targets")
    return distances


def _label(request: Request, name: str, index: int) -> str:
    if request.cut is Cut.ONE:
        return name
    return f"{name}[{request.fields[index] if request.cut is Cut.FIELDS else index!r}]"


def _check(target: Target, name: str, shape: Dims, dtype: np.dtype) -> None:
    if target.shape != shape:
        raise ValueError(f"{name} has shape {target.shape}; expected {shape}")
    if not same_type(target.dtype, dtype):
        raise TypeError(f"{name} has dtype {dtype_name(target.dtype)}; expected {dtype_name(dtype)}")
    if not isinstance(target, np.ndarray):
        return
    flags = target.flags
    if not flags.forc and overlap.overlaps_itself(target):
        raise ValueError(f"{name} has strides {target.strides}, so its elements share memory; expected distinct ones")
    if not flags.writeable:
        raise ValueError(f"{name} is read-only; expected a writable array")
