"""Every good way that we know to do each job, by library. The benchmark keeps the fastest of a library's ways."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

from perf.cases import MEAN, STD, Case
from unweave import kernels, shapes
from unweave.kernels._engine.codegen.pointers import memcpy


class Way(NamedTuple):
    """`allocating()` returns a new result, and `into()` fills `case.out`."""

    allocating: Callable[[], Any]
    into: Callable[[], Any] | None = None


def _both(call: Callable[..., Any], out: Any, keyword: str = "out") -> Way:
    return Way(call, functools.partial(call, **{keyword: out}))


def unweave(case: Case, threads: int) -> Iterator[Way]:
    call = {
        "unpack": lambda: functools.partial(kernels.unpack, case.x, case.axis),
        "pack": lambda: functools.partial(kernels.pack, case.pieces, case.axis),
        "split": lambda: functools.partial(kernels.split, case.x, sizes=case.sizes, axis=case.axis),
        "concat": lambda: functools.partial(kernels.concat, case.pieces, case.axis),
        "transpose": lambda: functools.partial(kernels.transpose, case.x, case.axes),
        "normalize": lambda: functools.partial(kernels.nhwc_to_nchw, case.x, mean=MEAN, std=STD),
    }[case.op]()
    yield _both(functools.partial(call, parallel=False if threads == 1 else None), case.out)


def copy(case: Case, threads: int) -> Iterator[Way]:
    """The limit: one thread copies as many bytes as the result has."""
    source = np.ones(case.stored.size, np.float32 if case.op == "normalize" else case.dtype)
    target = source.copy()
    yield Way(source.copy, lambda: np.copyto(target, source))


@numba.njit
def _memcpy_per_run(source: int, target: int, outer_size: int, num_split: int, run: int) -> None:
    for piece in range(num_split):
        for outer in range(outer_size):
            memcpy(target + (piece * outer_size + outer) * run, source + (outer * num_split + piece) * run, run)


def textbook(case: Case, threads: int) -> Iterator[Way]:
    def unpack(out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty_like(case.out) if out is None else out
        outer_size, num_split, copy_size = shapes.unpack_sizes(case.shape, case.axis)
        _memcpy_per_run(case.stored.ctypes.data, out.ctypes.data, outer_size, num_split, copy_size * out.itemsize)
        return out

    if case.op == "unpack" and case.flip is None:
        yield _both(unpack, case.out)


def numpy(case: Case, threads: int) -> Iterator[Way]:
    x, axis, out = case.x, case.axis, case.out
    if case.op in ("unpack", "split"):
        views = functools.partial(np.split, x, case.cuts, axis) if case.sizes else lambda: np.unstack(x, axis=axis)
        yield Way(lambda: [view.copy() for view in views()], lambda: [*map(np.copyto, out, views())])
    if case.op in ("unpack", "transpose"):
        moved = x.transpose(case.axes) if case.axes else np.moveaxis(x, axis, 0)
        yield Way(moved.copy, lambda: np.copyto(out, moved))
    if case.op in ("pack", "concat"):
        yield _both(functools.partial(np.concatenate if case.sizes else np.stack, case.pieces, axis), out)
    if case.op == "pack":
        yield Way(lambda: np.moveaxis(np.stack(case.pieces), 0, axis).copy())
    if case.op == "normalize":
        mean, std = np.float32([MEAN, STD])[..., None, None]

        def normalize(out: np.ndarray | None = None) -> np.ndarray:
            out = np.subtract(x.transpose(0, 3, 1, 2), mean, out=out, order="C")
            return np.divide(out, std, out=out)

        yield _both(normalize, out)


def opencv(case: Case, threads: int) -> Iterator[Way]:
    import cv2

    cv2.setNumThreads(threads)
    x, out, rank = case.stored, case.out, len(case.shape)
    if case.op == "normalize":
        options = cv2.dnn.Image2BlobParams(1 / np.array(STD), x.shape[2:0:-1], MEAN, case.flip is not None)
        frames = list(x)
        yield _both(functools.partial(cv2.dnn.blobFromImagesWithParams, frames, param=options), out, "blob")
        return
    if case.op == "transpose":
        whole, into = (cv2.Mat(array, wrap_channels=False) for array in (x, out))
        yield _both(functools.partial(cv2.transposeND, whole, case.axes), into, "dst")
        if case.axes[:2] == [1, 0] and rank <= 3:
            yield _both(functools.partial(cv2.transpose, x), out, "dst")
        if per_image := _opencv_per_image(case):
            yield _both(per_image, out)
        return
    outer_size, num_split, copy_size = shapes.unpack_sizes(case.shape, case.axis)
    # OpenCV wants images, so other ranks are seen as one long row or as a matrix.
    if case.op == "unpack":
        step = -1 if case.flip in (case.axis, case.axis % rank) else 1
        if case.flip is not None and step == 1:
            yield Way(lambda: cv2.split(cv2.flip(x, case.flip)))
            return
        if copy_size == 1 and num_split <= 128:
            image, planes = x.reshape(1, -1, num_split), list(out.reshape(num_split, 1, -1))[::step]
            yield Way(lambda: cv2.split(image)[::step], lambda: cv2.split(image, planes))
        if copy_size <= 4 and step == 1:
            matrix, into = x.reshape(outer_size, num_split, -1), out.reshape(num_split, outer_size, -1)
            yield _both(functools.partial(cv2.transpose, matrix), into, "dst")
    elif case.op == "pack" and copy_size == 1 and num_split <= 128:
        planes = [piece.reshape(1, -1) for piece in case.pieces]
        yield _both(functools.partial(cv2.merge, planes), out.reshape(1, -1, num_split), "dst")
    elif case.sizes and copy_size == 1:
        pairs = [channel for channel in range(num_split) for _ in range(2)]
        sources, targets = ([x], out) if case.op == "split" else (case.pieces, [out])
        sources, targets = ([array.reshape(1, outer_size, -1) for array in side] for side in (sources, targets))

        def mix(fresh: bool) -> Any:
            mixed = cv2.mixChannels(sources, [*map(np.empty_like, targets)] if fresh else targets, pairs)
            return mixed if case.op == "split" else mixed[0]

        yield Way(lambda: mix(True), lambda: mix(False))


def _opencv_per_image(case: Case) -> Callable[..., np.ndarray] | None:
    """A change of a batch's layout, as a split, a merge or a 2-D transposition of each image."""
    import cv2

    x, axes = case.stored, case.axes
    if axes not in ([0, 2, 1], [0, 3, 1, 2], [0, 2, 3, 1]):
        return None
    matrices = x.reshape(len(x), -1, math.prod(x.shape[axes[1] :]))
    _, rows, columns = matrices.shape

    def per_image(out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty_like(case.out) if out is None else out
        for matrix, target in zip(matrices, out.reshape(-1, columns, rows)):
            if columns <= 4:
                cv2.split(matrix[None], list(target[:, None]))
            elif rows <= 4:
                cv2.merge(list(matrix[:, None]), target[None])
            else:
                cv2.transpose(matrix, target)
        return out

    return per_image


def pytorch(case: Case, threads: int) -> Iterator[Way]:
    import torch

    torch.set_num_threads(threads)
    x, axis, flips = torch.from_numpy(case.stored), case.axis, case.flip is not None
    out = [*map(torch.from_numpy, case.out)] if case.op == "split" else torch.from_numpy(case.out)
    if case.op == "normalize":
        mean, std = torch.tensor([MEAN, STD])[..., None, None]

        def normalize(out: Any = None) -> Any:
            out = torch.empty(case.out.shape) if out is None else out
            for channel, plane in enumerate(x.unbind(-1)[:: -1 if flips else 1]):
                out[:, channel] = plane
            return out.sub_(mean).div_(std)

        yield _both(normalize, out)
    if case.op == "unpack" and flips and case.flip != axis:
        yield Way(lambda: torch.unbind_copy(x.flip(case.flip), axis))
    elif case.op == "unpack":
        step = -1 if flips else 1  # torch has no reversed views, but the pieces can change places
        planes = out.unbind()[::step]
        yield Way(lambda: torch.unbind_copy(x, axis)[::step], lambda: torch.unbind_copy(x, axis, out=planes))
    if case.op in ("unpack", "transpose") and not flips:
        moved = x.permute(case.axes) if case.axes else x.movedim(axis, 0)
        yield Way(lambda: moved.clone(memory_format=torch.contiguous_format), lambda: out.copy_(moved))
    if case.op == "split":
        yield _both(functools.partial(torch.split_with_sizes_copy, x, case.sizes, axis), out)
    if case.op in ("pack", "concat"):
        pieces = [*map(torch.from_numpy, case.pieces)]
        yield _both(functools.partial(torch.cat if case.sizes else torch.stack, pieces, axis), out)


def xla(case: Case, threads: int) -> Iterator[Way]:
    """Compiled beforehand, on inputs that are already its own. It has no `out`."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    mean, std = np.float32([MEAN, STD])

    def seen(x: Any) -> Any:
        return x if case.flip is None else jnp.flip(x, case.flip)

    functions = {
        "unpack": [
            lambda x: jnp.moveaxis(seen(x), case.axis, 0).copy(),
            lambda x: jnp.unstack(seen(x), axis=case.axis),
        ],
        "pack": [lambda xs: jnp.stack(xs, case.axis), lambda xs: jnp.moveaxis(jnp.stack(xs), 0, case.axis)],
        "split": [lambda x: jnp.split(x, case.cuts, case.axis)],
        "concat": [lambda xs: jnp.concatenate(xs, case.axis)],
        "transpose": [lambda x: x.transpose(case.axes)],
        "normalize": [lambda x: ((seen(x).astype(np.float32) - mean) / std).transpose(0, 3, 1, 2)],
    }[case.op]
    if case.op == "unpack" and case.shape[case.axis] > 64:
        del functions[1]  # it takes minutes to compile, and loses
    argument = jax.device_put(case.pieces if case.op in ("pack", "concat") else case.stored)
    for function in map(jax.jit, functions):
        yield Way(lambda function=function: jax.block_until_ready(function(argument)))


YARDSTICKS = {"copy": copy, "textbook": textbook}
PEERS = {"NumPy": numpy, "OpenCV": opencv, "PyTorch": pytorch, "XLA": xla}
MODULES = {"NumPy": "numpy", "OpenCV": "cv2", "PyTorch": "torch", "XLA": "jax"}
