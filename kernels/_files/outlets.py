"""A target, as work in blocks sees it: it has a grain, and is written in place or from a staged block."""

import math
from abc import ABC, abstractmethod

import numpy as np

from unweave.shapes._inside import Dims, Grain, Reader, Region, Spill, backing, grains, is_a

from .._call import allocate


class MemoryOutlet:
    def __init__(self, array: np.ndarray) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def grain(self) -> Grain:
        return grains.of_array(self.array)

    def over(self, part: np.ndarray) -> "MemoryOutlet":
        return MemoryOutlet(part)


class StagedOutlet(ABC):
    keeps_blocks = False  # whether it may hold on to a block, which then cannot be reused
    any_thread = True  # whether another thread than the caller's may write

    def __init__(self, shape: Dims, dtype: np.dtype) -> None:
        self.shape, self.dtype = shape, dtype
        self.order = tuple(range(len(shape)))  # of the axes in a staged block

    def grain(self) -> Grain:
        return grains.of_file(self.shape, self.dtype)

    @abstractmethod
    def write(self, region: Region, block: np.ndarray) -> None: ...


Outlet = MemoryOutlet | StagedOutlet


class LibraryOutlet(StagedOutlet):
    """An h5py dataset or a Zarr array."""

    def __init__(self, store: Reader) -> None:
        super().__init__(store.shape, store.dtype)
        self._store, self._array = store, backing(store)
        self._is_h5py = is_a(self._array, "h5py", "Dataset")
        self.keeps_blocks = not self._is_h5py  # Zarr's stores in memory keep a view of an uncompressed chunk
        self.any_thread = not self._is_h5py  # the caller may hold h5py's lock, as in a callback of `visititems`

    def grain(self) -> Grain:
        return grains.of_reader(self._store, writing=True)

    def write(self, region: Region, block: np.ndarray) -> None:
        self._array[region or ...] = block
        if self._is_h5py:
            self._array.flush()  # or a full disk would show only when a cached chunk is evicted, if at all


class SpillOutlet(StagedOutlet):
    def __init__(self, spill: Spill) -> None:
        super().__init__(spill.shape, spill.dtype)
        self._spill = spill

    def write(self, region: Region, block: np.ndarray) -> None:
        self._spill.write(region, block)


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
