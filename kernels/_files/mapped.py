"""Write a mapped file so that it does not pile up in resident memory, and so that a full disk is no SIGBUS."""

import contextlib
import errno
import mmap
import os
from collections.abc import Iterator
from io import FileIO

import numpy as np
from numpy.lib.array_utils import byte_bounds

from unweave.shapes._inside import Grain, Mapping, Region, advise, grains, planner, runs, storage_order, view

from .._call import prepared
from .._call.pairs import has_holes
from .._call.request import Request
from .outlets import StagedOutlet

MADV_POPULATE_WRITE = 23  # Linux 5.14 and later


class MappedOutlet(StagedOutlet):
    """Runs go to the file itself, which the mapping shows at once. Faulting its pages in takes twice as long."""

    def __init__(self, array: np.ndarray, mapping: Mapping) -> None:
        super().__init__(array.shape, array.dtype)
        self.array, self._mapping, self.order = array, mapping, storage_order(array.strides)
        if array.flags.forc:
            with self._opened() as file:
                if file:
                    runs.reserve(file, self._offset(array), array.nbytes)

    def grain(self) -> Grain:
        return grains.of_array(self.array, is_file=True)

    def over(self, part: np.ndarray) -> "MappedOutlet":
        return MappedOutlet(part, self._mapping)

    def write(self, region: Region, block: np.ndarray) -> None:
        target, block = view(self.array, region).transpose(self.order), block.transpose(self.order)
        _, run_bytes = runs.contiguous_part(target.shape, target.strides, target.itemsize)
        if run_bytes == _dense_bytes(target) and not has_holes(target.dtype):
            with self._opened() as file:
                if file:
                    runs.write(file, self._offset(target), target.strides, block)
                    return
        for part in _claimed(target, self._mapping):
            written = view(target, part)
            request = Request(written.shape, written.dtype, tuple(range(written.ndim)), spares_holes=True)
            prepared.execute(request, (view(block, part),), (written,), False)
            self._mapping.drop(written)

    def _offset(self, array: np.ndarray) -> int:
        return array.ctypes.data - self._mapping.origin

    @contextlib.contextmanager
    def _opened(self) -> Iterator[FileIO | None]:
        """None if the file has lost its name, or its permissions, since it was mapped."""
        path = self._mapping.path
        try:
            status = os.stat(path)
            file = FileIO(path, "r+") if (status.st_dev, status.st_ino) == self._mapping.file else None
        except OSError:
            file = None
        try:
            with file or contextlib.nullcontext():
                yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None


def claim(array: np.ndarray, mapping: Mapping) -> None:
    """Make all of `array` safe to write as memory."""
    for _ in _claimed(array, mapping):
        pass


def _claimed(array: np.ndarray, mapping: Mapping) -> Iterator[Region]:
    """Regions of `array`, each once the disk has given room to its pages and to no others."""
    limit = min(planner.BUDGET_BYTES // 4, _dense_bytes(array) - array.itemsize)
    for part in planner.slabs(array.shape, array.strides, limit):
        if advise(*byte_bounds(view(array, part)), MADV_POPULATE_WRITE) == errno.EFAULT:
            raise OSError(errno.ENOSPC, "No space left on device, or the file was truncated", mapping.path)
        yield part


def _dense_bytes(array: np.ndarray) -> int:
    """The span of the innermost axes, as far as no whole page lies between their elements."""
    span = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape)):
        if size > 1 and stride - span >= mmap.PAGESIZE:
            break
        span += (size - 1) * stride
    return span
