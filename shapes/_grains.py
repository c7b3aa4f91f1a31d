"""Find out how an array or a reader is stored."""

import numpy as np

from ._backed import backing
from ._checks import Dims, is_a
from ._planner import Access, Grain, Wish, storage_order
from ._reader import Reader, unwrapped

# The bytes in one access from where longer ones gain nothing.
MEMORY_RUN_BYTES = 2 << 10
READER_RUN_BYTES = 512 << 10  # a subclass's `read`, whose block is then still in the cache
FILE_RUN_BYTES = 4 << 20
LIBRARY_CALL_BYTES = 16 << 20  # Zarr works on the chunks of one call side by side; nibabel opens its file for each


def of_array(array: np.ndarray, is_file: bool = False) -> Grain:
    return (of_file if is_file else of_memory)(array.shape, array.dtype, storage_order(array.strides))


def of_memory(shape: Dims, dtype: np.dtype, order: Dims) -> Grain:
    return Grain(Wish(Access.MEMORY, order, MEMORY_RUN_BYTES // max(1, dtype.itemsize)), shape)


def of_file(shape: Dims, dtype: np.dtype, order: Dims | None = None) -> Grain:
    order = tuple(range(len(shape))) if order is None else order
    return Grain(Wish(Access.FILE, order, FILE_RUN_BYTES // max(1, dtype.itemsize)), shape)


def of_reader(reader: Reader, writing: bool = False) -> Grain:
    base, window = unwrapped(reader)
    array, rank = backing(base), len(base.shape)
    order = tuple(range(rank))
    if isinstance(array, np.ndarray):
        order = storage_order(array.strides)
    elif _is_fortran(array):
        order = order[::-1]

    edges = _chunk_edges(array, base.shape, writing)
    if edges is not None:
        access, run_bytes = Access.CHUNKS, LIBRARY_CALL_BYTES
    elif not is_library(array):
        access, run_bytes = Access.FILE, READER_RUN_BYTES
    else:
        access, run_bytes = Access.FILE, FILE_RUN_BYTES if is_a(array, "h5py", "Dataset") else LIBRARY_CALL_BYTES
    chunks = {axis: _chunks_within(window.ranges[axis], cuts) for axis, cuts in enumerate(edges or ())}
    wish = Wish(access, order, run_bytes // max(1, np.dtype(base.dtype).itemsize))
    return Grain(wish, tuple(map(len, window.ranges)), chunks).seen_as(window.axes)


def is_library(array: object) -> bool:
    """Whether what lies beneath a reader is another library's, such as a dataset."""
    return array is not None and not isinstance(array, np.ndarray)


def _is_fortran(array: object) -> bool:
    """nibabel's proxies say so. Zarr's `order` is that of the blocks which it returns."""
    order = getattr(array, "order", None)
    return isinstance(order, str) and order == "F"


def _chunk_edges(array: object, shape: Dims, writing: bool) -> list[np.ndarray] | None:
    """Where the chunks of each axis start. Zarr reads a shard chunk by chunk, but writes it whole."""
    chunks = (getattr(array, "shards", None) if writing else None) or getattr(array, "chunks", None)
    if not isinstance(chunks, tuple) or len(chunks) != len(shape):
        return None
    return [
        np.cumsum(lengths) if isinstance(lengths, tuple) else np.arange(0, size, max(1, lengths))  # Dask lists each
        for lengths, size in zip(chunks, shape)
    ]


def _chunks_within(indices: range, edges: np.ndarray) -> np.ndarray:
    """The start and stop, as places in `indices`, of each chunk that they meet."""
    forwards = indices if indices.step > 0 else indices[::-1]
    places = -((forwards.start - edges) // forwards.step)
    cuts = np.concatenate([[0], places[(places > 0) & (places < len(indices))], [len(indices)]])
    cuts = cuts if indices.step > 0 else len(indices) - cuts[::-1]
    bounds = np.stack([cuts[:-1], cuts[1:]], axis=1)
    return bounds[cuts[:-1] < cuts[1:]] if indices else bounds
