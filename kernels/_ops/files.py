"""Unpack a tensor of any size into one `.npy` file per piece."""

from collections.abc import Iterable
from typing import SupportsIndex

from unweave.shapes._inside import Mappings, as_source, check_meanings, inlet, is_lazy, opaque

from .._call.arguments import describe_unpack
from .._call.converting import Converting, resolved
from .._files import extents, npy, passes
from .._files.progress import Progress
from .hints import Dtype, Input, Integers, Values


@opaque
def unpack_to_files(
    x: Input,
    paths: npy.Path | Iterable[npy.Path],
    axis: SupportsIndex = 0,
    *,
    indices: Integers | None = None,
    dtype: Dtype = None,
    scale: Values = None,
    offset: Values = None,
    mean: Values = None,
    std: Values = None,
    progress: bool | None = None,
) -> None:
    """Write each piece that `unpack` would return to a `.npy` file, in bounded memory.

    The files take their names, and replace any that had them, only when all are complete.

    Args:
        x: As for `unpack`. For a file larger than memory, pass a `FileReader` or a store.
        paths: A path for each piece, or a pattern such as "channel{index:03}.npy". `index` is the place on the axis.
        progress: Whether to show a bar. None shows one on a terminal or in a notebook.
    """
    source = as_source(x, "x")
    if is_lazy(source):
        raise TypeError(
            "x is a Dask array, which cannot stay lazy here; use unpack and dask.array.store, or .compute()"
        )
    if scale is None:
        check_meanings([("x", x), ("offset", offset), ("mean", mean), ("std", std)], bare_is_fine=True)
    converting = Converting(None if dtype is None else resolved(dtype, (x,)), scale, offset, mean, std)
    request = describe_unpack(source.shape, source.dtype, axis, None, indices, converting)

    mappings = Mappings()
    places = list(range(request.count)) if request.picks is None else request.picks.tolist()
    names = npy.resolve(paths, places, {extent.file for extent in extents.of(source, mappings)})
    with npy.drafts(names, request.shape[1:], request.dtype) as drafts, Progress(request.written, progress) as bar:
        passes.run(request, [inlet(source, mappings)], drafts, None, bar)
