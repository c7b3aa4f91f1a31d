"""The low-level Unpack over flat buffers, after the design of Samsung ONE."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unweave.shapes import Reader, unpack_sizes
from unweave.shapes import _inside as door
from unweave.shapes._inside import Dims

from .._call import arguments
from .._call.function import Function
from .perform import perform
from .unpack import describe

FLAT = Function(describe, "input_data", cuts=True, out="output_datas")


class UnpackParams(NamedTuple):
    """`num_split` is the length of `axis`, and so the number of outputs."""

    num_split: int
    axis: int


@door.opaque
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
    if not isinstance(params, UnpackParams):
        raise TypeError(f"params is {params!r}; expected an UnpackParams")
    shape, piece_shape = door.dims(input_shape, "input_shape"), door.dims(output_shape, "output_shape")
    outer_size, num_split, copy_size = sizes = unpack_sizes(shape, params.axis)
    if door.integer(params.num_split, "params.num_split") != num_split:
        raise ValueError(
            f"params.num_split is {params.num_split}; expected {num_split} for axis {params.axis} of {shape}"
        )
    arguments.check_piece_count(num_split)
    if math.prod(piece_shape) != outer_size * copy_size:
        raise ValueError(f"output_shape is {piece_shape}; expected a shape of {outer_size * copy_size} elements")

    source = _shaped(door.as_source(_viewed(input_data), "input_data"), sizes, "input_data")
    given = tuple(map(_viewed, door.as_sequence(output_datas, "output_datas")))
    outputs = []
    for index, (data, target) in enumerate(zip(given, door.as_targets(given, "output_datas[{}]"))):
        name, memory = f"output_datas[{index}]", np.asarray(data) if isinstance(data, np.ndarray) else target
        if not isinstance(memory, np.ndarray):
            raise TypeError(
                f"{name} is of type {type(data).__name__}; expected a buffer in memory. Use unpack for stores"
            )
        outputs.append(_shaped(memory, (outer_size, copy_size), name))
    perform(FLAT, (source,), outputs, (parallel, None, None, None, None, None, 1, None, None))
    door.mark_written(given)


def _viewed(data: Any) -> Any:
    """A bytes-like object as an array of its own item type."""
    if not hasattr(data, "dtype"):
        with contextlib.suppress(TypeError):
            return np.asarray(memoryview(data))
    return data


def _shaped(data: door.Source, shape: Dims, name: str) -> np.ndarray | Reader:
    """The start of a flat buffer, seen as `shape`."""
    if door.is_lazy(data):
        raise TypeError(f"{name} is a Dask array, which cannot stay lazy here; use unpack")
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
        """A flat reader is read a stretch at a time."""
        spans = [range(size)[part] for size, part in zip(self.shape, region)]
        if len(self.reader.shape) != 1 or not all(span and span.step == 1 for span in spans):
            return super().read(region)
        block = np.empty([len(span) for span in spans], self.dtype)
        strides = door.runs.row_major_strides(self.shape, 1)
        outer, length = door.runs.contiguous_part(block.shape, strides, 1)
        corner = sum(span.start * stride for span, stride in zip(spans, strides))
        for stretch, index in zip(block.reshape(-1, length), np.ndindex(block.shape[:outer])):
            first = corner + sum(i * stride for i, stride in zip(index, strides))
            stretch[...] = np.asarray(door.sliced(self.reader, slice(first, first + length)))
        return block
