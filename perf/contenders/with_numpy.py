"""NumPy's ways."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from perf.cases import MEAN_BY_PLANE, STD_BY_PLANE, Case
from perf.contenders import Way, both


def ways(case: Case, threads: int) -> Iterator[Way]:
    x, axis, out = case.x, case.axis, case.out

    def copies(views: Callable[[], Iterable[np.ndarray]]) -> Way:
        return Way(lambda: [view.copy() for view in views()], lambda: [*map(np.copyto, out, views())])

    def whole(view: np.ndarray) -> Iterator[Way]:
        yield Way(view.copy, partial(np.copyto, out, view))
        if view.shape[-1] <= 4:
            yield both(partial(_channel_by_channel, view), out)

    if case.op == "unpack":
        yield copies(lambda: np.moveaxis(x, axis, 0))
        yield from whole(np.moveaxis(x, axis, 0))
    elif case.op == "split":
        yield copies(partial(np.split, x, case.cuts, axis))
    elif case.op == "fields":
        yield copies(lambda: [x[name] for name in x.dtype.names])
    elif case.op in ("transpose", "copy"):
        yield from whole(case.expected[0])
    elif case.op == "concat":
        yield both(partial(np.concatenate, case.pieces, axis), out)
    elif case.op == "pack":
        yield both(partial(np.stack, case.pieces, axis), out)
        yield Way(lambda: np.moveaxis(np.stack(case.pieces), 0, axis).copy())
    elif case.op == "normalize":
        yield both(partial(_normalize, x), out)
    elif case.op == "denormalize":
        yield both(partial(_denormalize, x, np.iinfo(case.dtype)), out)


def _channel_by_channel(view: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """This keeps a short last axis out of NumPy's inner loop."""
    out = np.empty(view.shape, view.dtype) if out is None else out
    for channel in range(view.shape[-1]):
        out[..., channel] = view[..., channel]
    return out


def _normalize(x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    out = np.subtract(x.transpose(0, 3, 1, 2), MEAN_BY_PLANE, out=out, order="C")
    return np.divide(out, STD_BY_PLANE, out=out)


def _denormalize(x: np.ndarray, limits: np.iinfo, out: np.ndarray | None = None) -> np.ndarray:
    values = x * STD_BY_PLANE
    values += MEAN_BY_PLANE
    np.rint(values, out=values).clip(limits.min, limits.max, out=values)
    return _channel_by_channel(values.astype(limits.dtype).transpose(0, 2, 3, 1), out)
