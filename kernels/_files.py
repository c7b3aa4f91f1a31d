"""Unpack a tensor of any size into one `.npy` file per piece."""

import functools
import math
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from unweave.shapes import Reader, _blocks
from unweave.shapes._blocks import Region, unwrapped

from . import _allocate, _arguments, _mapped, _npy_files, _transfer
from ._engine.conversion import Conversion
from ._engine.runtime.headers import survey
from ._inputs import Source, as_source

STAGE_BYTES = 64 << 20  # long writes for hundreds of pieces: those of 64 kB take twice as long as those of 256 kB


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
    source = as_source(x)
    axis, chosen, count = _arguments.selection(source.shape, axis, None, indices)
    input_file = _mapped.file_of(source)
    (source,), conversion = _arguments.converting([source], count, dtype, mean, std)
    dtype, shape = (conversion or source).dtype, source.shape[:axis] + source.shape[axis + 1 :]
    if dtype.hasobject:
        raise TypeError(f"x has dtype {dtype}, which a .npy file can only pickle; expected a dtype of plain bytes")
    chosen = np.arange(count) if chosen is None else chosen
    names = _npy_files.resolve(paths, chosen.tolist(), input_file)

    size = count * math.prod(shape) * dtype.itemsize
    with _npy_files.drafts(names, shape, dtype) as append, _progress_bar(size, progress) as bar:
        for pieces, stretches in _stages(source, axis, chosen, conversion) if size else ():
            for piece, stretch in zip(pieces, stretches):
                append(piece, stretch)
            bar.update(len(pieces) * stretches[0].nbytes)


def _stages(
    source: Source, axis: int, indices: np.ndarray, conversion: Conversion | None
) -> Iterator[tuple[np.ndarray, tuple[np.ndarray, ...]]]:
    """The numbers of some pieces and the next stretch of each, until all is read. Each overwrites the last."""
    dtype = (conversion or source).dtype
    stage = functools.lru_cache(1)(_allocate.equal_pieces)  # fresh pages would cost more than the move
    repeats = int(np.unique(indices, return_counts=True)[1].max())
    regions = _regions(source, axis, max(source.dtype.itemsize, dtype.itemsize * repeats))
    for region, pieces, within in _transfer.narrowed(regions, axis, indices):
        with _mapped.visiting(_blocks.read(source, region), STAGE_BYTES) as block:
            shape = block.shape[:axis] + block.shape[axis + 1 :]
            stretches = _allocate.each(stage(len(pieces), shape, dtype))
            _transfer.unpack(block, axis, survey(stretches), False, conversion and conversion.of(pieces), within)
        yield pieces, stretches


def _regions(source: Source, axis: int, itemsize: int) -> Iterator[Region]:
    """Regions that each continue every file where it stands, as near to the order of storage as that allows."""
    shape, others = source.shape, [dim for dim in range(len(source.shape)) if dim != axis]
    grain = [1] * len(shape)
    if isinstance(source, Reader):
        depths = unwrapped(source)[2]
        if chunks := _blocks.chunks(source):
            whole_chunks = [shape[dim] if dim in others[1:] else chunks[depths[dim]] for dim in range(len(shape))]
            grain = whole_chunks if math.prod(whole_chunks) * itemsize <= STAGE_BYTES else grain
    else:
        depths = tuple(-abs(stride) for stride in source.strides)
    outer = sum(depths[dim] < depths[axis] for dim in others)
    order = [*others[:outer], axis, *others[outer:]]
    tiles = _blocks.tiling(
        tuple(shape[dim] for dim in order), itemsize, STAGE_BYTES, tuple(grain[dim] for dim in order)
    )
    return (tuple(tile[order.index(dim)] for dim in range(len(shape))) for tile in tiles)


def _progress_bar(total: int, shown: bool | None) -> Any:
    from tqdm.std import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # no thread of its own

    Bar.set_lock(threading.RLock())  # its default lock would fix the multiprocessing start method
    hidden = (False if "ipykernel" in sys.modules else None) if shown is None else not shown
    return Bar(total=total, unit="B", unit_scale=True, disable=hidden)
