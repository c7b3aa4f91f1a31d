"""Say what `unpack` would do."""

import dataclasses
from typing import SupportsIndex

import numpy as np

from unweave.shapes import unpack_sizes
from unweave.shapes._inside import Dims, as_source, html_table, is_lazy, opaque

from .._call import allocate, lowering
from .._call.request import Request
from .._engine.codegen import jit
from .._engine.runtime import schedule
from .._engine.runtime.survey import Group, group
from .._files import blockwise
from .hints import Input
from .unpack import UNPACK

KERNELS = {
    "memcpy runs": "one memcpy per run",
    "short runs": "inline loads and stores at any stride",
    "fill": "a broadcast element, repeated along each run",
    "vector shuffle": "whole rows deinterleaved in registers",
    "vector tiles": "tiles transposed in registers",
    "table gather": "many short axes, picked by tables",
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
            ("threads", str(self.threads), "serial" if self.threads == 1 else "they share the blocks"),
        ]


@opaque
def explain(x: Input, axis: SupportsIndex = 0, *, parallel: bool | None = None) -> Explanation:
    """What `unpack(x, axis, parallel=parallel)` would do. Nothing is read, compiled or started.

    >>> explain(np.zeros((1080, 1920, 3), np.uint8), axis=-1, parallel=False)
    outer_size  2073600         runs in each piece
    num_split   3               pieces
    copy_size   1               elements in each run
    kernel      vector shuffle  whole rows deinterleaved in registers
    threads     1               serial
    """
    source = as_source(x, "x")
    if is_lazy(source):
        raise TypeError("x is a Dask array; expected an array or a reader, such as one of its blocks")
    arguments = parallel, None, None, None, None, None, axis, None, None
    request = UNPACK.request(group((source,)), None, arguments)
    sizes = unpack_sizes(source.shape, request.axes[0])
    if not request.written or source.dtype.hasobject or not jit.ENABLED:
        return Explanation(*sizes, "numpy" if request.written else "none", 1)
    if not isinstance(source, np.ndarray):  # it is moved block by block
        shape = blockwise.first_block_shape(source, request.axes[0])
        source = _phantom(shape, source.dtype, np.cumprod([source.dtype.itemsize, *shape[:0:-1]])[::-1].tolist())
        request = UNPACK.request(group((source,)), None, arguments)
    _, threads = schedule.crew(parallel, request.written)
    return Explanation(*sizes, _kernel(request, source, parallel), threads)


def _kernel(request: Request, source: np.ndarray, parallel: bool | None) -> str:
    """The program that the call would have, for results that are laid out as they would be."""
    stack = _phantom(request.shape, request.dtype, allocate.stack_strides(request.shape[1:], request.dtype.itemsize))
    if request.count <= allocate.most_in_a_stack(stack.strides[0]):
        request, targets = request.uncut(), Group((stack,), one_dtype=True, uniform=True)
    else:
        targets = Group((stack[0, ...],) * request.count, one_dtype=True, uniform=True)
    program = lowering.program(request, group((source,)), targets, parallel)
    return program.plans[0].recipe.name if program else "numpy"


def _phantom(shape: Dims, dtype: np.dtype, strides: Dims) -> np.ndarray:
    """An array to plan with. It has no memory, and must never be touched."""
    return np.lib.stride_tricks.as_strided(np.empty(1, f"V{dtype.itemsize}"), shape, strides).view(dtype)
