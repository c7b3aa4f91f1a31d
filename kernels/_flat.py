"""The low-level Unpack over flat buffers, after the design of Samsung ONE."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unweave.shapes import Reader, _blocks, _checks, unpack_sizes
from unweave.shapes._checks import Dims

from . import _arguments, _targets, _transfer
from ._inputs import Source, as_sequence, as_source


class UnpackParams(NamedTuple):
    """`num_split` is the length of `axis`, and so the number of outputs."""

    num_split: int
    axis: int


def unpack_flat(
    params: UnpackParams,
    input_shape: Sequence[int],
    input_data: Any,
    output_shape: Sequence[int],
    output_datas: Sequence[Any],
    *,
    parallel: bool | None = None,
) -> None:
    """Unpack the flat `input_data`, read as `input_shape`, into flat buffers of `count(output_shape)` elements.

    For each `k < outer_size`, output `i` receives at `k * copy_size` the `copy_size` elements found at
    `(k * num_split + i) * copy_size`. Buffers are arrays, tensors or bytes-like, and may be longer than needed.

    >>> outputs = [np.empty(3, int), np.empty(3, int)]
    >>> unpack_flat(UnpackParams(num_split=2, axis=1), (3, 2), np.arange(6), (3,), outputs)
    >>> outputs
    [array([0, 2, 4]), array([1, 3, 5])]
    """
    _arguments.check_parallel(parallel)
    if not isinstance(params, UnpackParams):
        raise TypeError(f"params is {params!r}; expected an UnpackParams")
    shape, piece_shape = _checks.dims(input_shape, "input_shape"), _checks.dims(output_shape, "output_shape")
    outer_size, num_split, copy_size = sizes = unpack_sizes(shape, params.axis)
    if _checks.integer(params.num_split, "params.num_split") != num_split:
        raise ValueError(
            f"params.num_split is {params.num_split}; expected {num_split} for axis {params.axis} of {shape}"
        )
    _arguments.check_piece_count(num_split)
    if math.prod(piece_shape) != outer_size * copy_size:
        raise ValueError(f"output_shape is {piece_shape}; expected a shape of {outer_size * copy_size} elements")

    source = _shaped(as_source(_viewed(input_data), "input_data"), sizes, "input_data")
    outputs = []
    for index, data in enumerate(as_sequence(output_datas, "output_datas")):
        name = f"output_datas[{index}]"
        outputs.append(_shaped(_targets.as_target(_viewed(data), name), (outer_size, copy_size), name))
    _, targets = _targets.several(
        outputs, num_split, [(outer_size, copy_size)], source.dtype, source, name="output_datas"
    )
    if targets:
        _transfer.unpack(source, 1, targets, parallel, None, None)


def _viewed(data: Any) -> Any:
    """A bytes-like object as an array of its own item type."""
    if not hasattr(data, "dtype"):
        with contextlib.suppress(TypeError):
            return np.asarray(memoryview(data))
    return data


def _shaped(data: Source, shape: Dims, name: str) -> Source:
    """The start of a flat buffer, seen as `shape`."""
    size, needed = math.prod(data.shape), math.prod(shape)
    if size < needed:
        raise ValueError(f"{name} has {size} elements; expected at least {needed}")
    if isinstance(data, Reader):
        return _Reshaped(data, shape)
    if data.ndim != 1 and not data.flags.c_contiguous:
        raise ValueError(f"{name} has shape {data.shape} and strides {data.strides}; expected a flat buffer")
    return data.reshape(-1)[:needed].reshape(shape)


class _Reshaped(Reader):
    """The same elements in row-major order under another shape."""

    def __init__(self, reader: Reader, shape: Dims) -> None:
        super().__init__(shape, reader.dtype)
        self.reader = reader

    def at(self, index: Dims) -> Any:
        return self.reader.at(
            tuple(map(int, np.unravel_index(np.ravel_multi_index(index, self.shape), self.reader.shape)))
        )

    def read(self, region: tuple[slice, ...]) -> np.ndarray:
        """The blocks of a whole unpack are each one stretch of a flat reader."""
        if len(self.reader.shape) != 1:
            return super().read(region)
        start = int(np.ravel_multi_index([part.start for part in region], self.shape))
        shape = [part.stop - part.start for part in region]
        return _blocks.read(self.reader, (slice(start, start + math.prod(shape)),)).reshape(shape)
