"""Say what `unpack` would do."""

import dataclasses
from typing import Any

import numpy as np

from unweave.shapes import Reader, _blocks, unpack_sizes
from unweave.shapes._display import html_table

from . import _allocate, _arguments
from ._engine import moves
from ._inputs import as_source

KERNELS = {
    "memcpy runs": "one memcpy per run",
    "short runs": "inline loads and stores at any stride",
    "vector shuffle": "whole rows deinterleaved in registers",
    "vector tiles": "tiles transposed in registers",
    "numpy": "NumPy copies Python objects, and everything when the JIT is disabled",
    "none": "there are no bytes to move",
}


@dataclasses.dataclass(frozen=True)
class Explanation:
    """`outer_size` times, a run of `copy_size` elements goes to each of `num_split` pieces."""

    outer_size: int
    num_split: int
    copy_size: int
    kernel: str
    threads: int

    def __repr__(self) -> str:
        return "\n".join(f"{name:<10}  {value:<14}  {meaning}" for name, value, meaning in self._rows())

    def _repr_html_(self) -> str:
        return html_table("What unpack would do", ("", "value", "meaning"), self._rows())

    def _rows(self) -> list[tuple[str, str, str]]:
        return [
            ("outer_size", str(self.outer_size), "runs in each piece"),
            ("num_split", str(self.num_split), "pieces"),
            ("copy_size", str(self.copy_size), "elements in each run"),
            ("kernel", self.kernel, KERNELS[self.kernel]),
            ("threads", str(self.threads), "serial" if self.threads == 1 else "under prange"),
        ]


def explain(x: Any, axis: int = 0, *, parallel: bool | None = None) -> Explanation:
    """What `unpack(x, axis, parallel=parallel)` would do. Nothing is read, compiled or started.

    >>> explain(np.zeros((1080, 1920, 3), np.uint8), axis=-1)
    outer_size  2073600         runs in each piece
    num_split   3               pieces
    copy_size   1               elements in each run
    kernel      vector shuffle  whole rows deinterleaved in registers
    threads     1               serial
    """
    _arguments.check_parallel(parallel)
    source = as_source(x)
    axis, _, _ = _arguments.selection(source.shape, axis, None, None)
    sizes = unpack_sizes(source.shape, axis)
    strides = _allocate.stack_strides(source.shape[:axis] + source.shape[axis + 1 :], source.dtype.itemsize)
    if isinstance(source, Reader):  # it is moved block by block
        region = next(_blocks.regions(source), None)
        source = np.empty(source.shape if region is None else [part.stop for part in region], source.dtype)
    return Explanation(*sizes, *moves.forecast(np.moveaxis(source, axis, 0), strides, parallel))
