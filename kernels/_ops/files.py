"""Unpack a tensor of any size into one `.npy` file per piece."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from unweave.shapes._inside import as_source

from .._call.arguments import describe_unpack
from .._call.converting import Converting
from .._files import npy
from .unpack import unpack


def unpack_to_files(
    x: Any,
    paths: str | os.PathLike | Sequence[str | os.PathLike],
    axis: int = 0,
    *,
    indices: Sequence[int] | np.ndarray | None = None,
    dtype: Any = None,
    mean: Any = None,
    std: Any = None,
    progress: bool | None = None,
) -> None:
    """Write each piece that `unpack` would return to a `.npy` file, in one pass and in bounded memory.

    The files take their names, and replace any that had them, only when all are complete.

    Args:
        x: As for `unpack`. For a file larger than memory, pass a `FileReader`, an `np.memmap` or an h5py dataset.
        paths: A path for each piece, or a pattern such as "channel{index:03}.npy". `index` is the place on the axis.
        progress: Whether to show a bar. None shows one on a terminal or in a notebook.
    """
    source = as_source(x, "x")
    request = describe_unpack(source.shape, source.dtype, axis, None, indices, Converting(dtype, None, None, mean, std))
    names = npy.resolve(paths, list(range(request.count) if request.picks is None else request.picks), None)
    with npy.drafts(names, request.shape[1:], request.dtype) as append:
        for number, piece in enumerate(unpack(source, axis, indices=indices, dtype=dtype, mean=mean, std=std)):
            append(number, piece)
