"""PyTorch's ways."""

from collections.abc import Iterator
from functools import partial

import torch

from perf.cases import MEAN_BY_PLANE, STD_BY_PLANE, Case
from perf.contenders import Way, both

MEAN, STD = torch.from_numpy(MEAN_BY_PLANE), torch.from_numpy(STD_BY_PLANE)


def ways(case: Case, threads: int) -> Iterator[Way]:
    torch.set_num_threads(threads)
    if case.op == "fields":
        case = case.as_split()
    x, axis = torch.from_numpy(case.stored)[..., : case.keep], case.axis
    out = [*map(torch.from_numpy, case.out)] if case.op == "split" else torch.from_numpy(case.out)
    # Torch has no reversed views, but the pieces of the last axis can change places.
    step = -1 if case.flip in (-1, x.ndim - 1) else 1

    def whole(view: torch.Tensor) -> Iterator[Way]:
        yield Way(partial(view.clone, memory_format=torch.contiguous_format), partial(out.copy_, view))
        if view.shape[-1] <= 4:
            yield both(partial(torch.stack, view.unbind(-1), -1), out)

    if case.op == "unpack" and case.flip is None:
        yield both(partial(torch.unbind_copy, x, axis), out.unbind())
        yield from whole(x.movedim(axis, 0))
    elif case.op == "unpack" and case.flip == axis:
        yield Way(lambda: torch.unbind_copy(x, axis)[::-1], partial(torch.unbind_copy, x, axis, out=out.unbind()[::-1]))
    elif case.op == "unpack":
        yield Way(lambda: torch.unbind_copy(x.flip(case.flip), axis))
    elif case.op == "split":
        yield both(partial(torch.split_with_sizes_copy, x, case.sizes, axis), out)
    elif case.op in ("pack", "concat"):
        pieces = [*map(torch.from_numpy, case.pieces)]
        yield both(partial(torch.cat if case.sizes else torch.stack, pieces, axis), out)
    elif case.op == "transpose":
        yield from whole(x.permute(case.axes))
    elif case.op == "copy" and case.flip is None:
        yield from whole(x)
    elif case.op == "copy":
        yield Way(partial(x.flip, case.flip))
        yield both(partial(torch.index_select, x, case.flip, torch.arange(x.shape[case.flip]).flip(0)), out)
        if step == -1:
            yield both(partial(torch.stack, x.unbind(-1)[::-1], -1), out)
    elif case.op == "normalize":
        yield both(partial(_normalize, x.unbind(-1)[::step], out.shape), out)
    elif case.op == "denormalize":
        yield both(partial(_denormalize, x, out.dtype), out)


def _normalize(planes: tuple[torch.Tensor, ...], shape: torch.Size, out: torch.Tensor | None = None) -> torch.Tensor:
    out = torch.empty(shape) if out is None else out
    for channel, plane in enumerate(planes):
        out[:, channel] = plane
    return out.sub_(MEAN).div_(STD)


def _denormalize(x: torch.Tensor, dtype: torch.dtype, out: torch.Tensor | None = None) -> torch.Tensor:
    limits = torch.iinfo(dtype)
    planes = (x * STD).add_(MEAN).round_().clamp_(limits.min, limits.max).to(dtype)
    return torch.stack(planes.unbind(1), -1, out=out)
