"""Write many `.npy` files side by side, so that none appears under its name unfinished."""

import contextlib
import io
import os
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib import format as npy

from unweave.shapes._checks import Dims


def resolve(paths: Any, indices: list[int], input_file: str | None) -> list[str]:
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
        name = os.path.realpath(path)
        if name in names:
            raise ValueError(f"paths names {path} twice; expected a file for each piece")
        if not os.path.isdir(os.path.dirname(name)):
            raise FileNotFoundError(f"paths names {path}, whose folder does not exist")
        if os.path.exists(name):
            if not os.path.isfile(name):
                raise ValueError(f"paths names {path}, which is a folder or a device; expected a file")
            if input_file and os.path.exists(input_file) and os.path.samefile(name, input_file):
                raise ValueError(f"paths names {path}, which is the input file; expected another")
        names[name] = None
    return list(names)


@contextlib.contextmanager
def drafts(names: list[str], shape: Dims, dtype: np.dtype) -> Iterator[Callable[[int, np.ndarray], None]]:
    """Yield `append(number, contiguous_array)`. The drafts are renamed if the body succeeds, and removed if not."""
    header, token = _header(shape, dtype), secrets.token_hex(6)
    partial = [os.path.join(os.path.dirname(name), f".{token}-{number}.partial") for number, name in enumerate(names)]

    def write(number: int, data: Any, mode: str) -> None:
        try:
            with open(partial[number], mode) as file:  # opened each time: there may be more than the system allows
                file.write(data)
        except OSError as error:
            raise OSError(error.errno, error.strerror, names[number]) from None

    try:
        for number, name in enumerate(names):
            write(number, header, "xb")
            if os.path.exists(name):  # a private file stays private
                os.chmod(partial[number], os.stat(name).st_mode | 0o200)
        yield lambda number, array: write(number, array.reshape(-1).view(np.uint8), "ab")
        for draft, name in zip(partial, names):
            os.replace(draft, name)
    except BaseException:
        for draft in partial:
            with contextlib.suppress(OSError):
                os.remove(draft)
        raise


def _expand(pattern: str, indices: list[int]) -> list[str]:
    with contextlib.suppress(LookupError, ValueError):
        if "{index" in pattern:
            return [pattern.format(index=index) for index in indices]
    raise ValueError(f"paths is {pattern!r}; expected a sequence, or a pattern with {{index}} and no other braces")


def _header(shape: Dims, dtype: np.dtype) -> bytes:
    header = io.BytesIO()
    try:
        npy.write_array_header_1_0(header, {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape})
    except ValueError:
        raise TypeError(f"x has dtype {dtype}; expected Latin-1 field names, few enough for a .npy header") from None
    return header.getvalue()
