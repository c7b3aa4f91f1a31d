"""Read a mapped file without letting it pile up in the process's resident memory."""

import contextlib
import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from unweave.shapes import Reader, _blocks
from unweave.shapes._blocks import unwrapped
from unweave.shapes._checks import is_a

from ._engine import moves

HUGE_PAGE = 2 << 20  # one fault may map this much around it


def file_of(source: np.ndarray | Reader) -> str | None:
    """The path of the file behind `source`, if it is known."""
    data: Any = unwrapped(source)[1] if isinstance(source, Reader) else source
    if is_a(data, "h5py", "Dataset"):
        return data.file.filename
    return next((owner.filename for owner in _owners(data) if isinstance(owner, np.memmap)), None)


@contextlib.contextmanager
def visiting(view: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """The contents of `view`, with about `budget` bytes of its file mapped meanwhile and none afterwards."""
    mapping = _droppable_mapping(view)
    low, high = byte_bounds(view)
    if mapping is None or high - low <= 2 * budget:
        yield view
        _drop(mapping, view)
        return
    # The view is spread thin over the file: collect it in the order of storage.
    order = np.argsort([-abs(stride) for stride in view.strides])
    collected = np.empty_like(view)
    source, target = view.transpose(order), collected.transpose(order)
    for region in _blocks.tiling(source.shape, (high - low) // view.size, budget):
        moves.copy(source[region], target[region], parallel=False)
        _drop(mapping, source[region])
    yield collected


def _owners(data: Any) -> Iterator[Any]:
    while data is not None:
        yield data
        data = data.obj if isinstance(data, memoryview) else getattr(data, "base", None)


def _droppable_mapping(view: np.ndarray) -> mmap.mmap | None:
    """The mapping behind `view`, unless it may hold changes that the file lacks."""
    owners = list(_owners(view))
    if not isinstance(owners[-1], mmap.mmap) or not hasattr(mmap, "MADV_DONTNEED"):
        return None
    shared = any(isinstance(owner, np.memmap) and owner.mode != "c" for owner in owners)
    return owners[-1] if shared or memoryview(owners[-1]).readonly else None


def _drop(mapping: mmap.mmap | None, view: np.ndarray) -> None:
    if mapping is not None:
        origin = byte_bounds(np.frombuffer(mapping, np.uint8))[0]
        low, high = (bound - origin for bound in byte_bounds(view))
        start = max(0, low // HUGE_PAGE - 1) * HUGE_PAGE
        with contextlib.suppress(OSError):  # locked pages stay
            mapping.madvise(mmap.MADV_DONTNEED, start, high - start + HUGE_PAGE)
