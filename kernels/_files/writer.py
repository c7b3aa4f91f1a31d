"""Blocks on their way to the outlets: the memory that they wait in, and the thread that writes them."""

import math
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from unweave.shapes._inside import Region

from .._call import allocate
from .outlets import StagedOutlet

Write = tuple[StagedOutlet, Region, np.ndarray]


class Stage:
    """Room for one block of each outlet, used again and again: fresh pages would cost as much as the move."""

    def __init__(self) -> None:
        self._memory = np.empty(0, np.uint8)

    def blocks(self, outlets: list[StagedOutlet], regions: list[Region]) -> list[np.ndarray]:
        shapes = [
            tuple(region[axis].stop - region[axis].start for axis in outlet.order)
            for outlet, region in zip(outlets, regions)
        ]
        sizes = [allocate.pitch(math.prod(shape) * outlet.dtype.itemsize) for outlet, shape in zip(outlets, shapes)]
        memory = self._memory
        if any(outlet.keeps_blocks for outlet in outlets):
            memory = allocate.array((sum(sizes),), memory.dtype)
        elif sum(sizes) > memory.size:
            memory = self._memory = allocate.array((sum(sizes),), memory.dtype)
        blocks, offset = [], 0
        for outlet, shape, size in zip(outlets, shapes, sizes):
            if outlet.dtype.hasobject:
                block = np.empty(shape, outlet.dtype)
            else:
                block = np.ndarray(shape, outlet.dtype, memory, offset)
                if outlet.dtype.names:  # no stale bytes may reach a file through the holes of a record
                    memory[offset : offset + size] = 0
            blocks.append(block.transpose([outlet.order.index(axis) for axis in range(len(shape))]))
            offset += size
        return blocks


class Writer:
    """Writes at once, or `behind` the caller's back in a thread that ends with the `with`, however that ends."""

    def __init__(self, behind: bool) -> None:
        self._thread = ThreadPoolExecutor(1, "unweave-writer") if behind else None
        self._pending: Future | None = None

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, error: object, *details: object) -> None:
        if self._thread:
            self._thread.shutdown()
        if error is None:
            self.wait()

    def write(self, writes: list[Write]) -> None:
        self.wait()
        if self._thread:
            self._pending = self._thread.submit(_write, writes)
        else:
            _write(writes)

    def wait(self) -> None:
        """Until all is written. The thread's error is raised here."""
        if self._pending:
            self._pending.result()


def _write(writes: list[Write]) -> None:
    for outlet, region, block in writes:
        outlet.write(region, block)
