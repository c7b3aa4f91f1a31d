"""What a worker does with its blocks."""

from dataclasses import dataclass, replace

import numpy as np

from unweave.shapes._inside import Dims, as_block

from .._call import allocate, prepared
from .._call.request import Join, Request


@dataclass(frozen=True)
class Task:
    """Runs `request` on `count` blocks, which are followed by their own part of each of the conversion's values.

    Dask does not hold a block to its declared shape or dtype, and a kernel checks nothing, so both are checked here.
    """

    request: Request
    count: int
    threads: bool

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        blocks = tuple(as_block(block, "a block of the Dask array") for block in inputs[: self.count])
        shape = self._shape([block.shape for block in blocks])
        conversion = self.request.conversion
        if conversion:
            conversion = conversion._replace(values=inputs[self.count :])
            if any(values.size != 1 and values.size != shape[self.request.axis] for values in conversion.values):
                raise _misshapen(blocks[0].shape)
        dtype = conversion.dtype if conversion else self._dtype(blocks)
        result = allocate.array(shape, dtype)
        request = replace(self.request, shape=shape, dtype=dtype, conversion=conversion)
        prepared.execute(request, blocks, (result,), self.threads)
        return result

    def _shape(self, shapes: list[Dims]) -> Dims:
        request, first = self.request, shapes[0]
        joined = [len(shapes), *first] if request.join is Join.STACK else list(first)
        free = request.axis if request.join is Join.CONCAT else None
        for shape in shapes:
            fits = all(size == wanted for axis, (size, wanted) in enumerate(zip(shape, first)) if axis != free)
            if not fits or len(shape) + (request.join is Join.STACK) != len(request.axes):
                raise _misshapen(shape)
        if free is not None:
            joined[free] = sum(shape[free] for shape in shapes)
        result = [joined[axis] for axis in request.axes]
        if request.picks is not None:
            if request.picks.max(initial=-1) >= result[request.axis]:
                raise _misshapen(first)
            result[request.axis] = len(request.picks)
        return tuple(result)

    def _dtype(self, blocks: tuple[np.ndarray, ...]) -> np.dtype:
        declared = self.request.dtype
        wider = [block.dtype for block in blocks if not np.can_cast(block.dtype, declared)]
        return np.result_type(declared, *wider) if wider else declared


def _misshapen(shape: Dims) -> ValueError:
    return ValueError(
        f"a block of the Dask array has shape {shape}, which does not fit its chunks or the other inputs'"
    )
