"""Find the file that an array is mapped from. It goes by address, since a view may not know its owner."""

import ctypes
import functools
import mmap
import os
import weakref
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

HUGE_PAGE = 2 << 20  # one fault may map this much around it


class Mapping(NamedTuple):
    """The addresses from `low` to `high` show the file `path`, whose byte 0 would lie at `origin`."""

    low: int
    high: int
    origin: int
    path: str
    file: tuple[int, int]  # device and inode
    is_shared: bool  # if not, its pages may hold changes that the file lacks

    def drop(self, view: np.ndarray) -> None:
        """Take the pages of `view` out of the process's resident memory. They stay in the file."""
        if self.is_shared:
            low, high = byte_bounds(view)
            advise(max(self.low, low - HUGE_PAGE), min(self.high, high + HUGE_PAGE), mmap.MADV_DONTNEED)


_of_mmap = weakref.WeakKeyDictionary[mmap.mmap, Mapping]()


class Mappings:
    """The process's mappings, which take a millisecond or more to list, and so are listed only if need be."""

    def of(self, array: np.ndarray) -> Mapping | None:
        """The mapping that holds `array`, cut down to the array's own pages: those around it may be anyone's."""
        owner: object = array
        while isinstance(owner, np.ndarray) and owner.base is not None:
            owner = owner.base
        if not array.nbytes or (isinstance(owner, np.ndarray) and owner.flags.owndata):
            return None
        low, high = byte_bounds(array)
        found = _of_mmap.get(owner) if isinstance(owner, mmap.mmap) else None
        if found is None or not found.low <= low < high <= found.high:
            found = self._holding(low, high)
        if found is not None and isinstance(owner, mmap.mmap):
            _of_mmap[owner] = found
        return found and found._replace(low=low - low % mmap.PAGESIZE, high=high)

    def _holding(self, low: int, high: int) -> Mapping | None:
        place = int(self._starts.searchsorted(low, "right")) - 1
        if place < 0 or high > self._listed[place].high:
            return None
        found = self._listed[place]
        try:
            status = os.stat(found.path)
        except OSError:
            return found
        # On Btrfs and overlays, the list names another device than `stat` does.
        return found._replace(file=(status.st_dev, status.st_ino)) if status.st_ino == found.file[1] else found

    @functools.cached_property
    def _starts(self) -> np.ndarray:
        return np.array([mapping.low for mapping in self._listed], np.intp)

    @functools.cached_property
    def _listed(self) -> list[Mapping]:
        try:
            with open("/proc/self/maps", "rb") as file:
                lines = os.fsdecode(file.read()).split("\n")
        except OSError:  # not Linux
            return []
        listed: list[Mapping] = []
        for mapping in filter(None, map(_parsed, lines)):
            if listed and listed[-1]._replace(low=listed[-1].high, high=mapping.high) == mapping:
                mapping = mapping._replace(low=listed.pop().low)  # advice or a lock had split it
            listed.append(mapping)
        return listed


def advise(low: int, high: int, advice: int) -> int:
    """`madvise`, which gives the number of its error, or 0."""
    start = low - low % mmap.PAGESIZE
    failed = libc().madvise(ctypes.c_void_p(start), ctypes.c_size_t(high - start), advice)
    return ctypes.get_errno() if failed else 0


@functools.cache
def libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _parsed(line: str) -> Mapping | None:
    """A line of /proc/self/maps, if it is that of a file."""
    fields = line.split(maxsplit=5)
    if len(fields) < 6:
        return None
    addresses, permissions, offset, device, inode, path = fields
    if not path.startswith("/") or (path.startswith("/dev/") and not path.startswith("/dev/shm/")):
        return None
    low, high = (int(address, 16) for address in addresses.split("-"))
    file = os.makedev(*(int(number, 16) for number in device.split(":"))), int(inode)
    return Mapping(low, high, low - int(offset, 16), path, file, permissions.endswith("s"))
