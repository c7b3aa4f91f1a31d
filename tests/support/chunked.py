"""Real h5py datasets and Zarr arrays, on storage that counts how often each chunk is read and written."""

import atexit
import collections
import io

import numpy as np
import pytest


class Counted:
    """`array` is the store. `reads()` and `writes()` list a count for each chunk that was touched."""

    def __init__(self):
        self.read_counts, self.write_counts = collections.Counter(), collections.Counter()

    def reads(self):
        return list(self.read_counts.values())

    def writes(self):
        return list(self.write_counts.values())

    def fill(self, values):
        if values is not None:
            self.array[...] = values
        self.read_counts.clear()
        self.write_counts.clear()
        return self


def zarr_array(shape, dtype, chunks, values=None, **options):
    zarr = pytest.importorskip("zarr", minversion="3")
    counted = Counted()

    class Storage(zarr.storage.MemoryStore):
        async def get(self, key, *arguments, **keywords):
            counted.read_counts[key] += 1
            return await super().get(key, *arguments, **keywords)

        async def set(self, key, *arguments, **keywords):
            counted.write_counts[key] += 1
            return await super().set(key, *arguments, **keywords)

    options = {"compressors": None, "config": {"write_empty_chunks": True}} | options
    counted.array = zarr.create_array(Storage(), shape=shape, dtype=dtype, chunks=chunks, **options)
    return counted.fill(values)


def h5py_dataset(shape, dtype, chunks, values=None):
    """A checksum makes HDF5 move whole chunks, as compression does, and there is no cache to hide a second visit."""
    h5py = pytest.importorskip("h5py")
    counted, offsets = Counted(), set()

    class Storage(io.BytesIO):
        def readinto(self, buffer):
            if self.tell() in offsets:
                counted.read_counts[self.tell()] += 1
            return super().readinto(buffer)

        def write(self, buffer):
            if self.tell() in offsets:
                counted.write_counts[self.tell()] += 1
            return super().write(buffer)

    file = h5py.File(Storage(), "w", rdcc_nbytes=0)
    atexit.register(file.close)  # HDF5 would otherwise write to it once Python is gone
    counted.array = file.create_dataset("x", data=np.zeros(shape, dtype), chunks=chunks, fletcher32=True)
    file.flush()
    offsets.update(counted.array.id.get_chunk_info(n).byte_offset for n in range(counted.array.id.get_num_chunks()))
    return counted.fill(values)


def shrink_blocks(monkeypatch, budget):
    """Make small tensors take the paths of huge ones."""
    from unweave.shapes import _planner

    monkeypatch.setattr(_planner, "BUDGET_BYTES", budget)
    monkeypatch.setattr(_planner, "SHORT_RUN_BYTES", budget // 64)
