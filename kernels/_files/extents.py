"""Which bytes of which files an array or a store is made of, so that no input is taken for a target."""

import contextlib
import glob
import os
from collections.abc import Hashable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from unweave.shapes._inside import Dims, Mappings, Reader, backing, is_a

FIRST_FILE = 1 << 60  # an address beyond all memory
FILE_BYTES = 1 << 44


class Extent(NamedTuple):
    """A strided array of bytes in a file. An empty one only names the file."""

    file: Hashable  # the device and inode, for one on disk
    offset: int = 0
    itemsize: int = 1
    shape: Dims = ()
    strides: Dims = ()


class Phantoms:
    """Extents as arrays at made-up addresses, which can be tested for overlap but never read."""

    def __init__(self) -> None:
        self._origins: dict[Hashable, int] = {}

    def of(self, extent: Extent) -> np.ndarray:
        origin = self._origins.setdefault(extent.file, FIRST_FILE + len(self._origins) * FILE_BYTES)
        interface = {
            "version": 3,
            "data": (origin + extent.offset, True),
            "typestr": "|u1",
            "shape": (*extent.shape, min(extent.itemsize, FILE_BYTES - extent.offset)),
            "strides": (*extent.strides, 1),
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))


def memory_of(value: np.ndarray | Reader) -> np.ndarray | None:
    """The memory that reading or writing `value` is known to touch."""
    array = backing(value) if isinstance(value, Reader) else value
    array = array if isinstance(array, np.ndarray) else getattr(array, "memory", None)
    return array if isinstance(array, np.ndarray) else None


def of(value: np.ndarray | Reader, mappings: Mappings, writing: bool = False) -> set[Extent]:
    if (array := memory_of(value)) is not None:
        mapping = mappings.of(array)
        if mapping is None or (writing and not mapping.is_shared):
            return set()
        return {Extent(mapping.file, array.ctypes.data - mapping.origin, array.itemsize, array.shape, array.strides)}
    stored = backing(value) if isinstance(value, Reader) else None
    if is_a(stored, "h5py", "Dataset"):
        return set(_of_dataset(stored, set()))
    if is_a(stored, "zarr", "Array"):
        return set(_of_zarr(stored))
    path = getattr(stored, "file_like", None)  # nibabel's
    return {Extent(_identity(path), itemsize=0)} if isinstance(path, str | os.PathLike) else set()


def _of_dataset(dataset: Any, seen: set[Extent]) -> Iterator[Extent]:
    """The first byte of its header stands for a dataset and its chunks."""
    import h5py

    own_path = _hdf5_path(dataset.file)
    file = _identity(own_path) if os.path.isfile(own_path) else ("hdf5", dataset.id.fileno)
    header = Extent(file, h5py.h5o.get_info(dataset.id).addr)
    if header in seen:
        return
    seen.add(header)
    yield header
    if (offset := dataset.id.get_offset()) is not None and dataset.id.get_storage_size():
        yield Extent(file, offset, dataset.id.get_storage_size())
    access, creation = dataset.id.get_access_plist(), dataset.id.get_create_plist()
    for name, offset, size in dataset.external or ():
        path = os.path.join(os.fsdecode(access.get_efile_prefix()), name)
        yield Extent(_identity(path), offset, min(size, dataset.nbytes))
    for number in range(creation.get_virtual_count() if dataset.is_virtual else 0):
        name, inner = creation.get_virtual_filename(number), creation.get_virtual_dsetname(number)
        if name == ".":
            yield from _of_dataset(dataset.file[inner], seen) if inner in dataset.file else ()
        folders = [os.fsdecode(access.get_virtual_prefix()), os.path.dirname(os.path.realpath(own_path)), ""]
        for path in _virtual_files(name, folders):
            yield Extent(_identity(path), itemsize=0)
            with contextlib.suppress(OSError, KeyError), h5py.File(path, "r") as other:  # HDF5 reads those as fill
                yield from _of_dataset(other[inner], seen)


def _virtual_files(name: str, folders: list[str]) -> set[str]:
    """The files that HDF5 may take a virtual dataset's source from. "%b" stands for any number."""
    patterns = (os.path.join(folder, tail) for folder in folders for tail in (name, os.path.basename(name)))
    found = (glob.glob(glob.escape(pattern).replace("%b", "*").replace("%%", "%")) for pattern in patterns)
    return next((files for paths in found if (files := set(filter(os.path.isfile, paths)))), set())


def _hdf5_path(file: Any) -> str:
    """By its handle where that can be, since its name may be relative to a folder that the process has left."""
    by_handle = f"/proc/self/fd/{file.id.get_vfd_handle()}" if file.driver == "sec2" else ""
    return by_handle if os.path.exists(by_handle) else file.filename


def _of_zarr(array: Any) -> Iterator[Extent]:
    store = array.store
    while hasattr(store, "_store"):  # a wrapper, as for logging
        store = store._store
    root = getattr(store, "root", None) or getattr(store, "path", None)
    if isinstance(root, str | os.PathLike) and os.path.isdir(root):
        yield Extent(_identity(os.path.join(root, array.path)))
    elif isinstance(root, str | os.PathLike) and os.path.isfile(root):  # a ZIP file
        yield from (Extent(_identity(root), itemsize=0), Extent((_identity(root), array.path)))
    elif isinstance(root, str):  # in a bucket, say
        yield Extent(f"{root}/{array.path}".rstrip("/"))
    else:
        yield Extent((id(getattr(store, "_store_dict", store)), array.path))


def _identity(path: str | os.PathLike) -> Hashable:
    try:
        status = os.stat(path)
    except OSError:
        return str(path)
    return status.st_dev, status.st_ino
