"""Split: cut an axis into pieces of any lengths."""

import itertools
import numbers
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, Unpack, overload

import numpy as np

from unweave.shapes._inside import axis_index, integer, opaque

from .._call import arguments
from .._call.converting import Converting
from .._call.function import Function
from .._call.request import Cut, Request
from .._engine.runtime.survey import Group
from .hints import Array, Dtype, Input, Integers, Out, Same, Splits
from .perform import perform

Cuts = SupportsIndex | Integers | None


@overload
def split(
    x: Same, indices_or_sections: Cuts = None, axis: SupportsIndex = 0, *, out: None = None, **options: Unpack[Splits]
) -> tuple[Same, ...]: ...
@overload
def split(
    x: Input, indices_or_sections: Cuts = None, axis: SupportsIndex = 0, *, out: None = None, **options: Unpack[Splits]
) -> tuple[Array, ...]: ...
@overload
def split(
    x: Input,
    indices_or_sections: Cuts = None,
    axis: SupportsIndex = 0,
    *,
    out: Sequence[Out],
    **options: Unpack[Splits],
) -> tuple[Out, ...]: ...
@opaque
def split(
    x: Input,
    indices_or_sections: Cuts = None,
    axis: SupportsIndex = 0,
    *,
    sizes: Integers | None = None,
    out: object = None,
    dtype: Dtype = None,
    parallel: bool | None = None,
) -> tuple[Any, ...]:
    """Cut `x` along `axis` into contiguous copies, which keep that axis.

    >>> rgb, alpha = split(np.arange(8).reshape(2, 4), sizes=[3, 1], axis=-1)
    >>> rgb.tolist(), alpha.tolist()
    ([[0, 1, 2], [4, 5, 6]], [[3], [7]])

    Args:
        indices_or_sections: As for `np.split`: a number of equal pieces, or the indices at which to cut.
        sizes: The lengths instead. Zeros are allowed, and one -1 stands for the rest.
        out: An array for each piece.
        dtype: Convert in the same pass. Integer results are rounded and clipped.
    """
    return perform(SPLIT, (x,), out, (parallel, dtype, None, None, None, None, axis, indices_or_sections, sizes))


def _describe(sources: Group, converting: Converting, given_axis: object, cuts: object, sizes: object) -> Request:
    (x,) = sources.arrays
    axis = axis_index(given_axis, len(x.shape))
    length = arguments.known_length(x.shape, axis)
    if (cuts is None) == (sizes is None):
        raise TypeError(
            f"{'neither' if sizes is None else 'both'} of indices_or_sections and sizes given; expected one"
        )
    spans = [*map(range(length).__getitem__, _slices(length, cuts, sizes))]
    conversion = converting.per_piece(x.dtype, len(spans))
    return Request(
        shape=x.shape,
        dtype=conversion.dtype if conversion else x.dtype,
        axes=tuple(range(len(x.shape))),
        cut=Cut.SPLIT,
        axis=axis,
        conversion=conversion,
        spans=np.array([(span.start, len(span)) for span in spans], np.intp).reshape(-1, 2),
    )


def _select(request: Request, x: np.ndarray, _: object, cuts: object, sizes: object) -> list[np.ndarray]:
    parts = _slices(x.shape[request.axis], cuts, sizes)
    before = [itertools.repeat(slice(None))] * request.axis
    return [*map(x.__getitem__, zip(*before, parts))]


def _slices(length: int, cuts: object, sizes: object) -> Iterator[slice]:
    edges = (0, *_cuts(cuts, length), length) if sizes is None else _edges(sizes, length)
    return itertools.starmap(slice, itertools.pairwise(edges))


def _cuts(indices_or_sections: object, length: int) -> Iterable[int]:
    name = "indices_or_sections"
    is_number = type(indices_or_sections) is not list and isinstance(indices_or_sections, numbers.Number)
    if is_number or getattr(indices_or_sections, "ndim", 1) == 0:
        sections = integer(indices_or_sections, name)
        if sections < 1 or length % sections:
            raise ValueError(f"{name} is {sections}; expected a positive divisor of the axis length {length}")
        arguments.check_piece_count(sections)
        return [section * (length // sections) for section in range(1, sections)]
    return arguments.piece_integers(indices_or_sections, name)


def _edges(sizes: object, length: int) -> Iterable[int]:
    lengths = arguments.piece_integers(sizes, "sizes")
    if lengths.count(-1) > 1 or min(lengths, default=0) < -1:
        raise ValueError(f"sizes is {reprlib.repr(lengths)}; expected at most one -1 and no other negative size")
    rest = length - sum(size for size in lengths if size > 0)
    if rest < 0 or (rest and -1 not in lengths):
        raise ValueError(f"sizes is {reprlib.repr(lengths)} and adds up to {length - rest}; expected {length}")
    return itertools.accumulate((rest if size == -1 else size for size in lengths), initial=0)


SPLIT = Function(_describe, cuts=True, fixed=1, select=_select)
