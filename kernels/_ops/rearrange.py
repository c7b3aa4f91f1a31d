"""einops' patterns. It reads one, and tells us the reshape, the permutation and the reshape that it stands for."""

import functools
import itertools
import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any, SupportsIndex, overload

import numpy as np

from unweave.shapes import _inside as door
from unweave.shapes._inside import Dims

from .._call import allocate
from .._engine.runtime.survey import group
from .hints import Array, Input, Same
from .join import check_shapes, pack
from .transpose import copy, transpose


@overload
def rearrange(x: Same | Sequence[Same], pattern: str, /, **axes_lengths: SupportsIndex) -> Same: ...
@overload
def rearrange(x: Input, pattern: str, /, **axes_lengths: SupportsIndex) -> Array: ...
@door.opaque
def rearrange(x: Input, pattern: str, /, **axes_lengths: SupportsIndex) -> Any:
    """What `einops.rearrange` gives, always as a new contiguous result. `x` may be a list of arrays.

    >>> rearrange(np.zeros((8, 3, 32, 64)), "b c (h p) (w q) -> b (h w) (p q c)", p=16, q=16).shape
    (8, 8, 768)
    """
    lengths = tuple(zip(axes_lengths, map(door.integer, axes_lengths.values(), axes_lengths)))
    if type(x) is np.ndarray:
        return _rearranged(x, *_steps(x.shape, pattern, lengths))
    listed = isinstance(x, list | tuple) and len(x) > 0
    given = tuple(x) if listed else (x,)  # type: ignore[arg-type]
    sources = door.as_sources(given, "x[{}]" if listed else "x")
    if any(map(door.is_lazy, sources)):
        raise TypeError("x is a Dask array, which cannot stay lazy here; call .compute() on it first")
    pieces = group(tuple(source if isinstance(source, np.ndarray) else copy(source) for source in sources))
    check_shapes(pieces, "x")
    split, axes, merged = _steps((len(given),) * listed + pieces.arrays[0].shape, pattern, lengths)
    if listed and pieces.one_dtype and 0 not in split:
        result = _joined(pieces.arrays, split, axes).reshape(merged)
    else:
        result = _rearranged(pack(pieces.arrays) if listed else pieces.arrays[0], split, axes, merged)
    return door.wrap(given, (result,))[0]


def _rearranged(x: np.ndarray, split: Dims, axes: Dims, merged: Dims) -> np.ndarray:
    return transpose(x.reshape(split), axes).reshape(merged)  # splitting axes never makes a copy


def _joined(pieces: tuple[np.ndarray, ...], split: Dims, axes: Dims) -> np.ndarray:
    """The list is the first few axes of `split`. Each run of it along the last of those is one pack."""
    result = allocate.array(tuple(split[axis] for axis in axes), pieces[0].dtype)
    stack = result.transpose([*map(axes.index, range(len(axes)))])[None]
    rank = next(rank for rank in range(1, stack.ndim + 1) if math.prod(stack.shape[:rank]) == len(pieces))
    count = stack.shape[rank - 1]
    for number, index in enumerate(itertools.product(*map(range, stack.shape[: rank - 1]))):
        run = pieces[number * count : (number + 1) * count]
        pack([piece.reshape(stack.shape[rank:]) for piece in run], out=stack[index])
    return result


@functools.lru_cache(maxsize=256)
def _steps(shape: Dims, pattern: str, lengths: tuple[tuple[str, int], ...]) -> tuple[Dims, Dims, Dims]:
    """The shape with its axes split, their new order, and the shape with those merged."""
    einops = _einops()
    try:
        recorder = einops.array_api.rearrange(_Recorder(shape), pattern, **dict(lengths))
    except (einops.EinopsError, ValueError) as error:
        raise _pattern_error(einops.EinopsError)(f"pattern is {pattern!r}, and x has shape {shape}: {error}") from None
    if min((*recorder.split, *recorder.shape, 0)) < 0:
        raise ValueError(f"the axes' lengths are {dict(lengths)}; expected none to be negative")
    return recorder.split, recorder.axes, recorder.shape


@functools.cache
def _einops() -> ModuleType:
    try:
        import einops.array_api
    except ImportError:
        raise ImportError("rearrange needs einops to read its pattern; install unweave[einops]") from None
    return einops


@functools.cache
def _pattern_error(theirs: type) -> type:
    """Code that was written for einops catches its error, and ours raises ValueError for a shape."""
    return type("PatternError", (ValueError, theirs), {})


class _Recorder:
    """An array with no elements, and its own namespace. einops leaves out any step that would change nothing."""

    def __init__(self, shape: Dims) -> None:
        self.shape = self.split = shape
        self.ndim, self.axes = len(shape), tuple(range(len(shape)))

    def __array_namespace__(self) -> "_Recorder":
        return self

    def reshape(self, _: "_Recorder", shape: Sequence[int]) -> "_Recorder":
        self.shape = tuple(shape)
        return self

    def permute_dims(self, _: "_Recorder", axes: Sequence[int]) -> "_Recorder":
        self.split, self.axes = self.shape, tuple(axes)
        self.shape = tuple(map(self.shape.__getitem__, axes))
        return self
