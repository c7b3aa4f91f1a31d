"""Split: cut an axis into pieces of any lengths."""

import itertools
import numbers
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from unweave.shapes import _checks

from . import _allocate, _arguments, _targets, _torch, _transfer
from ._engine.runtime.headers import survey
from ._inputs import as_source


def split(
    x: Any,
    indices_or_sections: int | Sequence[int] | np.ndarray | None = None,
    axis: int = 0,
    *,
    sizes: Sequence[int] | np.ndarray | None = None,
    out: Any = None,
    parallel: bool | None = None,
) -> tuple:
    """Cut `x` along `axis` into contiguous copies, which keep that axis.

    >>> rgb, alpha = split(np.arange(8).reshape(2, 4), sizes=[3, 1], axis=-1)
    >>> rgb.tolist(), alpha.tolist()
    ([[0, 1, 2], [4, 5, 6]], [[3], [7]])

    Args:
        indices_or_sections: As for `np.split`: a number of equal pieces, or the indices at which to cut.
        sizes: The lengths instead. Zeros are allowed, and one -1 stands for the rest.
        out: An array for each piece.
    """
    _arguments.check_parallel(parallel)
    source = as_source(x)
    axis = _checks.axis_index(axis, len(source.shape))
    length = source.shape[axis]
    if (indices_or_sections is None) == (sizes is None):
        raise TypeError(
            f"{'neither' if sizes is None else 'both'} of indices_or_sections and sizes given; expected one"
        )
    spans = _cut(indices_or_sections, length) if sizes is None else _measure(sizes, length)
    before, after = source.shape[:axis], source.shape[axis + 1 :]
    shapes = [(*before, len(span), *after) for span in spans]

    if out is None:
        arrays = _allocate.ragged_pieces(shapes, source.dtype)
        pieces, targets = _torch.like(x, arrays), survey(arrays, axis) if arrays else None
    elif _targets.is_array(out):
        raise TypeError(f"out is one array; expected a sequence of {len(shapes)}")
    else:
        pieces, targets = _targets.several(out, len(shapes), shapes, source.dtype, source, axis)

    if targets and sum(map(len, spans)) == length:
        _transfer.split(source, axis, targets, parallel)
    elif targets:  # cuts that go backwards make pieces that overlap
        for span, target in zip(spans, targets.arrays):
            _transfer.copy(_transfer.window(source, axis, span.start, span.start + len(span)), target, parallel)
    return pieces


def _cut(indices_or_sections: Any, length: int) -> list[range]:
    name = "indices_or_sections"
    if isinstance(indices_or_sections, numbers.Number) or getattr(indices_or_sections, "ndim", 1) == 0:
        sections = _checks.integer(indices_or_sections, name)
        if sections < 1 or length % sections:
            raise ValueError(f"{name} is {sections}; expected a positive divisor of the axis length {length}")
        _arguments.check_piece_count(sections)
        cuts = tuple(section * (length // sections) for section in range(1, sections))
    else:
        cuts = _arguments.piece_integers(indices_or_sections, name)
    return [range(length)[start:stop] for start, stop in itertools.pairwise((0, *cuts, length))]


def _measure(sizes: Any, length: int) -> list[range]:
    lengths = _arguments.piece_integers(sizes, "sizes")
    if lengths.count(-1) > 1 or min(lengths, default=0) < -1:
        raise ValueError(f"sizes is {reprlib.repr(lengths)}; expected at most one -1 and no other negative size")
    rest = length - sum(size for size in lengths if size > 0)
    if rest < 0 or (rest and -1 not in lengths):
        raise ValueError(f"sizes is {reprlib.repr(lengths)} and adds up to {length - rest}; expected {length}")
    ends = itertools.accumulate((rest if size == -1 else size for size in lengths), initial=0)
    return list(itertools.starmap(range, itertools.pairwise(ends)))
