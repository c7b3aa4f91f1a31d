"""Write many `.npy` files side by side, so that either all appear under their names, complete, or none does."""

import contextlib
import math
import os
import secrets
import stat
from collections.abc import Collection, Hashable, Iterable, Iterator
from io import FileIO

import numpy as np

from unweave.shapes._inside import Dims, Region, dtype_name, npy_header, runs

from .outlets import StagedOutlet

Path = str | bytes | os.PathLike


class Draft(StagedOutlet):
    """A `.npy` file under a hidden name. It is opened for each write: there may be more than the system allows."""

    def __init__(self, name: str, hidden: str, shape: Dims, dtype: np.dtype, header: bytes) -> None:
        super().__init__(shape, dtype)
        self.name, self._header = name, header
        self.path, self.backup = (
            os.path.join(os.path.dirname(name), f".{hidden}{end}.partial") for end in ("", "-old")
        )
        self._strides = runs.row_major_strides(shape, dtype.itemsize)
        self.replaces = os.path.exists(name)
        self._mode = stat.S_IMODE(os.stat(name).st_mode) if self.replaces else 0

    def create(self) -> None:
        with self._opened("x") as file:
            if self.replaces:  # a private file stays private
                os.chmod(self.path, self._mode | stat.S_IRUSR | stat.S_IWUSR)
            runs.write(file, 0, (1,), np.frombuffer(self._header, np.uint8))
            runs.reserve(file, len(self._header), math.prod(self.shape) * self.dtype.itemsize)

    def write(self, region: Region, block: np.ndarray) -> None:
        with self._opened("r+") as file:
            runs.write(file, len(self._header) + runs.offset_of(region, self._strides), self._strides, block)

    def publish(self) -> None:
        if self.replaces:
            os.chmod(self.path, self._mode)
            with contextlib.suppress(OSError):  # not every file system has links
                os.link(self.name, self.backup)
        os.replace(self.path, self.name)

    def withdraw(self) -> None:
        """Undo `publish`, however far it came."""
        with contextlib.suppress(OSError):
            if self.replaces:
                os.replace(self.backup, self.name)
            elif not os.path.exists(self.path):
                os.remove(self.name)

    @contextlib.contextmanager
    def _opened(self, mode: str) -> Iterator[FileIO]:
        try:
            with FileIO(self.path, mode) as file:
                yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.name) from None


def resolve(paths: Path | Iterable[Path], indices: list[int], input_files: Collection[Hashable]) -> list[str]:
    """The real path of each piece's file, checked."""
    if isinstance(paths, str | bytes | os.PathLike):
        given = _expand(os.fsdecode(paths), indices)
    else:
        try:
            given = [os.fsdecode(path) for path in paths]
        except TypeError:
            raise TypeError(f"paths is {paths!r}; expected a pattern or a sequence of paths") from None
    if len(given) != len(indices):
        raise ValueError(f"paths has {len(given)} entries; expected {len(indices)}")
    names: dict[str, None] = {}
    for path in given:
        name = os.path.realpath(os.path.expanduser(path))
        if name in names:
            raise ValueError(f"paths names {path} twice; expected a file for each piece")
        if not os.path.isdir(os.path.dirname(name)):
            raise FileNotFoundError(f"paths names {path}, whose folder does not exist")
        with contextlib.suppress(FileNotFoundError):  # any other error, as for too long a name, would come again later
            status = os.stat(name)
            if not stat.S_ISREG(status.st_mode):
                raise ValueError(f"paths names {path}, which is a folder or a device; expected a file")
            if (status.st_dev, status.st_ino) in input_files:
                raise ValueError(f"paths names {path}, which is the input file; expected another")
        names[name] = None
    return list(names)


@contextlib.contextmanager
def drafts(names: list[str], shape: Dims, dtype: np.dtype) -> Iterator[list[Draft]]:
    """They take their names if the body succeeds. If anything fails, the folders are left as they were."""
    header, token = _header(shape, dtype), secrets.token_hex(6)
    files = [Draft(name, f"{token}-{number}", shape, dtype, header) for number, name in enumerate(names)]
    published = []
    try:
        for file in files:
            file.create()
        yield files
        for file in files:
            published.append(file)
            file.publish()
    except BaseException:
        for file in published:
            file.withdraw()
        raise
    finally:
        for path in (path for file in files for path in (file.path, file.backup)):
            with contextlib.suppress(OSError):
                os.remove(path)


def _expand(pattern: str, indices: list[int]) -> list[str]:
    with contextlib.suppress(LookupError, ValueError):
        if "{index" in pattern:
            return [pattern.format(index=index) for index in indices]
    raise ValueError(f"paths is {pattern!r}; expected a sequence, or a pattern with {{index}} and no other braces")


def _header(shape: Dims, dtype: np.dtype) -> bytes:
    if dtype.hasobject:
        raise TypeError(f"x has dtype {dtype}, which a .npy file can only pickle; expected a dtype of plain bytes")
    try:
        return npy_header(shape, dtype)
    except ValueError as error:
        raise TypeError(
            f"x has dtype {dtype_name(dtype)}, which a .npy file cannot describe ({error}); repack its fields first"
        ) from None
