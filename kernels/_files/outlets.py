"""A target, as work in blocks sees it: it has a grain, and is written in place or from a staged block."""

import itertools
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from unweave.shapes._inside import Dims, Grain, Reader, Region, Spill, backing, grains, is_a, view

DIRECT_CHUNK_BYTES = 128 << 10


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


class ZarrOutlet(StagedOutlet):
    def __init__(self, store: Reader) -> None:
        super().__init__(store.shape, store.dtype)
        self._store = store
        # A store in memory, for one, keeps a view of an uncompressed chunk.
        self.keeps_blocks = not is_a(backing(store).store, "zarr.storage", "LocalStore")

    def grain(self) -> Grain:
        return grains.of_reader(self._store, writing=True)

    def write(self, region: Region, block: np.ndarray) -> None:
        backing(self._store)[region or ...] = block


class DatasetOutlet(StagedOutlet):
    """h5py's."""

    any_thread = False  # the caller may hold h5py's lock, as in a callback of `visititems`

    def __init__(self, store: Reader) -> None:
        super().__init__(store.shape, store.dtype)
        self._store, self._dataset = store, backing(store)
        self._chunks = self._dataset.chunks if _has_plain_chunks(self._dataset) else None

    def grain(self) -> Grain:
        return grains.of_reader(self._store)

    def write(self, region: Region, block: np.ndarray) -> None:
        if self._chunks:
            self._write_chunks(self._chunks, region, block)
        else:
            self._dataset[region or ...] = block
        self._dataset.flush()  # or a full disk would show only when a cached chunk is evicted, if at all

    def _write_chunks(self, shape: Dims, region: Region, block: np.ndarray) -> None:
        """`region` holds whole chunks. Passing them by HDF5's cache halves the time."""
        for corner in itertools.product(*(range(part.start, part.stop, size) for part, size in zip(region, shape))):
            starts = [start - part.start for start, part in zip(corner, region)]
            chunk = view(block, (slice(start, start + size) for start, size in zip(starts, shape)))
            if chunk.shape == shape:
                self._dataset.id.write_direct_chunk(corner, np.ascontiguousarray(chunk).reshape(-1).view(np.uint8))
            else:  # HDF5 knows what to put beyond the edge
                self._dataset[tuple(slice(start, start + size) for start, size in zip(corner, chunk.shape))] = chunk


def _has_plain_chunks(dataset: Any) -> bool:
    """Whether a chunk in the file is the very bytes of an array, and large enough for a call of its own."""
    import h5py

    return (
        dataset.chunks is not None
        and dataset.dtype.kind in "iuf"
        and math.prod(dataset.chunks) * dataset.dtype.itemsize >= DIRECT_CHUNK_BYTES
        and not dataset.id.get_create_plist().get_nfilters()
        and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
    )


class SpillOutlet(StagedOutlet):
    def __init__(self, spill: Spill) -> None:
        super().__init__(spill.shape, spill.dtype)
        self._spill = spill

    def write(self, region: Region, block: np.ndarray) -> None:
        self._spill.write(region, block)
