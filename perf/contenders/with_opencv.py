"""OpenCV's ways. It wants images, so other ranks are seen as one long row or as a matrix."""

import math
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from perf.cases import MEAN, STD, Case
from perf.contenders import Way, both
from unweave import shapes

MOST_CHANNELS, LINE = 128, 64
DEPTHS = {"uint8": cv2.CV_8U, "int8": cv2.CV_8S, "uint16": cv2.CV_16U, "int16": cv2.CV_16S}


def ways(case: Case, threads: int) -> Iterator[Way]:
    cv2.setNumThreads(threads)
    if case.op == "fields":
        case = case.as_split()
    by_op = {
        "unpack": _unpack,
        "pack": _pack,
        "split": _split_or_concat,
        "concat": _split_or_concat,
        "transpose": _transpose,
        "copy": _copy,
        "normalize": _normalize,
        "denormalize": _denormalize,
    }
    return by_op[case.op](case)


def _unpack(case: Case) -> Iterator[Way]:
    x, out = case.stored, case.out
    outer_size, num_split, copy_size = shapes.unpack_sizes(case.shape, case.axis)
    step = -1 if case.flip in (case.axis, case.axis % x.ndim) else 1
    if case.flip is not None and step == 1:
        yield Way(lambda: cv2.split(cv2.flip(x, case.flip)))
        return
    if copy_size == 1 and num_split <= MOST_CHANNELS:
        image, planes = x.reshape(1, -1, num_split), list(out.reshape(num_split, 1, -1))[::step]
        yield Way(lambda: cv2.split(image)[::step], lambda: cv2.split(image, planes))
        yield Way(lambda: cv2.split(image, _unaligned(num_split, (1, outer_size), x.dtype))[::step])
    if copy_size <= 4 and step == 1:
        matrix, into = x.reshape(outer_size, num_split, -1), out.reshape(num_split, outer_size, -1)
        yield both(partial(cv2.transpose, matrix), into, "dst")
    if step == 1:
        yield _transpose_nd(x.reshape(outer_size, num_split, -1), [1, 0, 2], out.reshape(num_split, outer_size, -1))


def _pack(case: Case) -> Iterator[Way]:
    outer_size, num_split, copy_size = shapes.unpack_sizes(case.shape, case.axis)
    if copy_size == 1 and num_split <= MOST_CHANNELS:
        planes = [piece.reshape(1, outer_size) for piece in case.pieces]
        yield both(partial(cv2.merge, planes), case.out.reshape(1, outer_size, num_split), "dst")
        yield Way(lambda: cv2.merge(planes, *_unaligned(1, (1, outer_size, num_split), planes[0].dtype)))


def _unaligned(count: int, shape: tuple[int, ...], dtype: np.dtype) -> list[np.ndarray]:
    """`split` and `merge` stream to targets that they can align, for up to three times as long. These they cannot."""
    size = math.prod(shape) * dtype.itemsize
    pitch = size + -size % LINE + LINE // 4
    memory = np.empty(count * pitch + 2 * LINE, np.uint8)
    start = -memory.ctypes.data % LINE + dtype.itemsize
    return [np.ndarray(shape, dtype, memory, start + number * pitch) for number in range(count)]


def _split_or_concat(case: Case) -> Iterator[Way]:
    outer_size, channels, copy_size = shapes.unpack_sizes(case.shape, case.axis)
    if copy_size == 1:
        sources, targets = ([case.stored], case.out) if case.op == "split" else (case.pieces, [case.out])
        yield _mix_channels(sources, targets, range(channels), outer_size)


def _mix_channels(sources: list[np.ndarray], targets: list[np.ndarray], channels: range, pixels: int) -> Way:
    pairs = [index for place, channel in enumerate(channels) for index in (channel, place)]
    sources, targets = ([array.reshape(1, pixels, -1) for array in side] for side in (sources, targets))

    def allocating() -> object:
        mixed = cv2.mixChannels(sources, [*map(np.empty_like, targets)], pairs)
        return mixed if len(mixed) > 1 else mixed[0]

    return Way(allocating, partial(cv2.mixChannels, sources, targets, pairs))


def _copy(case: Case) -> Iterator[Way]:
    x, out = case.stored, case.out
    flips_channels = case.flip in (-1, x.ndim - 1)
    if flips_channels or case.flip is None:
        channels = range(x.shape[-1])[: case.keep][:: -1 if flips_channels else 1]
        yield _mix_channels([x], [out], channels, x.size // x.shape[-1])
        if x.ndim == 3 and list(channels) == [2, 1, 0]:
            code = cv2.COLOR_BGR2RGB if x.shape[-1] == 3 else cv2.COLOR_BGRA2RGB
            yield both(partial(cv2.cvtColor, x, code), out, "dst")
    if case.flip is not None and case.keep is None:
        rows = shapes.unpack_sizes(case.shape, case.flip)
        yield both(partial(cv2.flip, x.reshape(rows), 1), out.reshape(rows), "dst")


def _transpose(case: Case) -> Iterator[Way]:
    x, axes = case.stored, case.axes
    if axes[:2] == [1, 0] and x.ndim <= 3:
        yield both(partial(cv2.transpose, x), case.out, "dst")
    if axes in ([0, 2, 1], [0, 3, 1, 2], [0, 2, 3, 1]) and len(x) <= 1000:
        matrices = x.reshape(len(x), -1, math.prod(x.shape[axes[1] :]))
        yield both(partial(_transpose_each, matrices), case.out)
    yield _transpose_nd(x, axes, case.out)


def _transpose_nd(x: np.ndarray, axes: list[int], out: np.ndarray) -> Way:
    whole, into = (cv2.Mat(array, wrap_channels=False) for array in (x, out))
    return both(partial(cv2.transposeND, whole, axes), into, "dst")


def _transpose_each(matrices: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """A change of a batch's layout, as a split, a merge or a 2-D transposition of each image."""
    _, rows, columns = matrices.shape
    out = np.empty_like(matrices) if out is None else out
    for matrix, target in zip(matrices, out.reshape(-1, columns, rows)):
        if columns <= 4:
            cv2.split(matrix[None], list(target[:, None]))
        elif rows <= 4:
            cv2.merge(list(matrix[:, None]), target[None])
        else:
            cv2.transpose(matrix, target)
    return out


def _normalize(case: Case) -> Iterator[Way]:
    options = cv2.dnn.Image2BlobParams(1 / np.array(STD), case.stored.shape[2:0:-1], MEAN, case.flip is not None)
    yield both(partial(cv2.dnn.blobFromImagesWithParams, list(case.stored), param=options), case.out, "blob")


def _denormalize(case: Case) -> Iterator[Way]:
    depth = DEPTHS[case.dtype]

    def denormalize(out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty_like(case.out) if out is None else out
        for planes, image in zip(case.stored, out):
            # Of the calls that scale, shift and saturate in one pass, only addWeighted keeps negatives at zero.
            scaled = [cv2.addWeighted(p, std, p, 0, mean, dtype=depth) for p, mean, std in zip(planes, MEAN, STD)]
            cv2.merge(scaled, image)
        return out

    yield both(denormalize, case.out)
