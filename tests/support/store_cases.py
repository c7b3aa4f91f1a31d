"""Random calls on readers and stores, each checked against NumPy and for how often its chunks are moved."""

import dataclasses
import math

import numpy as np
from chunked import h5py_dataset, zarr_array

from unweave import kernels, shapes


class Plain(shapes.Reader):
    def __init__(self, x):
        super().__init__(x.shape, x.dtype)
        self.x = x

    def at(self, index):
        return self.x[index]

    def read(self, region):
        return self.x[region]


@dataclasses.dataclass
class Case:
    rng: np.random.Generator
    folder: object
    inputs: list = dataclasses.field(default_factory=list)
    outputs: list = dataclasses.field(default_factory=list)
    files: int = 0

    def values(self, shape, dtype="i4"):
        return self.rng.integers(0, 100, shape).astype(dtype)

    def shape(self, least_rank=1):
        rank = int(self.rng.integers(least_rank, 4))
        return tuple(int(self.rng.integers(1, [0, 400, 40, 14][rank])) for _ in range(rank))

    def choice(self, *options):
        return options[self.rng.integers(len(options))]

    def path(self):
        self.files += 1
        return self.folder / f"{self.files}.npy"

    def chunked(self, shape, dtype, values, counted):
        chunks = tuple(self.choice(size, -(-size // 2), -(-size // 3), max(size // 4, min(size, 2))) for size in shape)
        make = h5py_dataset if dtype.names or self.rng.random() < 0.85 else zarr_array
        counted.append(make(shape, dtype, chunks, values))
        return counted[-1].array

    def source(self, x, kinds=("chunked", "chunked", "view", "mapped", "reader", "memory")):
        kind = self.choice(*kinds) if x.size and x.ndim else "memory"
        if kind == "chunked":
            return self.chunked(x.shape, x.dtype, x, self.inputs)
        if kind == "view":  # a permuted, strided or reversed slice of a larger store
            order, steps = self.rng.permutation(x.ndim), self.rng.choice([1, 1, -1, 2], x.ndim).tolist()
            whole = np.zeros([abs(step) * x.shape[axis] + 1 for axis, step in zip(order, steps)], x.dtype)
            index = tuple(slice(1, None, step) if step > 0 else slice(None, 0, step) for step in steps)
            whole[index] = x.transpose(order)
            reader = shapes.ArrayReader(self.chunked(whole.shape, x.dtype, whole, self.inputs))
            return shapes.PermutedReader(reader[index], np.argsort(order))
        if kind == "mapped":
            np.save(path := self.path(), np.asarray(x, order=self.choice("C", "F")))
            return shapes.FileReader(path)
        return Plain(x) if kind == "reader" else x

    def target(self, like):
        kind = self.choice("chunked", "chunked", "mapped", "strided", "memory") if like.size and like.ndim else "memory"
        if kind == "chunked":
            return self.chunked(like.shape, like.dtype, None, self.outputs)
        if kind == "memory":
            return np.zeros_like(like)
        shape, fortran = (*like.shape[:-1], like.shape[-1] * (1 + (kind == "strided"))), self.choice(False, True)
        mapped = np.lib.format.open_memmap(self.path(), "w+", like.dtype, shape, fortran)
        return mapped[..., :: self.choice(2, -2)] if kind == "strided" else mapped

    def picks(self, length):
        count = int(self.rng.integers(1, min(length, 8) + 2))
        return self.choice(None, self.rng.integers(0, length, count), self.rng.permutation(length)[:8])

    def converting(self, x, axis):
        """The keywords of a conversion along `axis`, if any, and what it makes of `x`."""
        if self.rng.random() < 0.6:
            return {}, x
        scale = self.values(x.shape[axis], "f4")
        along = scale.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
        return {"scale": scale, "offset": 3, "dtype": "f4"}, x.astype("f4") * along + 3

    def check(self, call, expected):
        """`call` takes `out`. `expected` is an array, or a list or dict of them."""
        out = None
        if self.rng.random() < 0.8:
            out = each(self.target, expected)
        result = call(out)
        self.check_counts()
        each(assert_equal, expected, result if out is None else out)

    def check_counts(self):
        assert all(set(store.reads()) <= {1} for store in self.inputs)
        for store in self.outputs:
            count = math.prod(-(-size // chunk) for size, chunk in zip(store.array.shape, store.array.chunks))
            assert store.writes() == [1] * count


def each(function, first, *others):
    if isinstance(first, dict):
        return {name: function(first[name], *(other[name] for other in others)) for name in first}
    if isinstance(first, list):
        return [function(*items) for items in zip(first, *others, strict=True)]
    return function(first, *others)


def assert_equal(expected, obtained):
    obtained = np.asarray(obtained[...])
    assert (obtained.dtype, obtained.shape) == (expected.dtype, expected.shape)
    assert obtained.tobytes() == expected.tobytes()


def transpose(case):
    x = case.values(case.shape())
    source, axes = case.source(x), case.rng.permutation(x.ndim)
    options, expected = case.converting(x.transpose(axes), -1)
    case.check(lambda out: kernels.transpose(source, axes, out=out, **options), expected)


def unpacking(case):
    x = case.values(case.shape(2))
    axis = int(case.rng.integers(x.ndim))
    indices = case.picks(x.shape[axis])
    options, stack = case.converting(np.moveaxis(x if indices is None else x.take(indices, axis), axis, 0), 0)
    return case.source(x), {"axis": axis, "indices": indices, **options}, stack


def unpack(case):
    source, options, stack = unpacking(case)
    case.check(lambda out: kernels.unpack(source, out=out, **options), list(stack))


def unpack_into_one(case):
    source, options, stack = unpacking(case)
    kernels.unpack(source, out=(out := case.target(stack)), **options)
    case.check_counts()
    assert_equal(stack, out)


def unpack_to_files(case):
    source, options, stack = unpacking(case)
    kernels.unpack_to_files(source, paths := [case.path() for _ in stack], **options)
    case.check_counts()
    each(assert_equal, list(stack), list(map(np.load, paths)))


def pack(case):
    shape = case.shape()
    pieces = [case.values(shape) for _ in range(case.rng.integers(1, 5))]
    sources, axis = list(map(case.source, pieces)), int(case.rng.integers(len(shape) + 1))
    options, expected = case.converting(np.stack(pieces, axis), axis)
    case.check(lambda out: kernels.pack(sources, axis, out=out, **options), expected)


def concat(case):
    shape = case.shape()
    axis = int(case.rng.integers(len(shape)))
    lengths = case.rng.integers(0, shape[axis] + 1, 3)
    pieces = [case.values((*shape[:axis], length, *shape[axis + 1 :]), case.choice("i4", "i2")) for length in lengths]
    sources = list(map(case.source, pieces))
    case.check(lambda out: kernels.concat(sources, axis, out=out), np.concatenate(pieces, axis))


def flatten(case):
    pieces = [case.values(case.shape(0)) for _ in range(3)]
    sources = list(map(case.source, pieces))
    case.check(lambda out: kernels.concat(sources, None, out=out, dtype="f8"), np.concatenate(pieces, None, dtype="f8"))


def split(case):
    x = case.values(case.shape())
    source, axis = case.source(x), int(case.rng.integers(x.ndim))
    places = case.rng.integers(0, x.shape[axis] + 1, 3).tolist()  # pieces may be empty, or overlap
    case.check(lambda out: kernels.split(source, places, axis, out=out), np.split(x, places, axis))


def frames(case):
    x = case.values((3, *case.rng.integers(1, 12, 3)))
    sources, channels = case.choice(lambda: case.source(x), lambda: list(map(case.source, x)))(), case.picks(x.shape[3])
    options, expected = case.converting((x if channels is None else x[..., channels]).transpose(0, 3, 1, 2), 1)
    case.check(lambda out: kernels.nhwc_to_nchw(sources, channels=channels, out=out, **options), expected)


def planes(case):
    x = case.values((4, *case.rng.integers(1, 30, 2)))
    sources, channels = list(map(case.source, x)), case.picks(4)
    options, expected = case.converting((x if channels is None else x[channels]).transpose(1, 2, 0), 2)
    case.check(lambda out: kernels.nchw_to_nhwc(sources, channels=channels, out=out, **options), expected)


def records(case):
    table = np.zeros(case.shape()[:2], [("a", "i2"), ("b", "f4", (3,)), ("c", "i4")])
    for name in table.dtype.names:
        table[name] = case.values(table[name].shape)
    return table, {name: table[name] for name in table.dtype.names}


def unpack_fields(case):
    table, columns = records(case)
    source, expected = case.source(table), {name: columns[name].astype("f8") for name in "cb"}
    case.check(lambda out: kernels.unpack_fields(source, ["c", "b"], out=out, dtype="f8"), expected)


def pack_fields(case):
    table, columns = records(case)
    sources = each(case.source, columns)
    case.check(lambda out: kernels.pack_fields(sources, table.dtype, out=out), table)


def compare(case):
    x = case.values(case.shape())
    y = x + (case.rng.random(x.shape) < 0.1)
    result = shapes.compare(case.source(x), case.source(y))
    case.check_counts()
    assert result.count == (x != y).sum()
    assert [list(diff.index) for diff in result.diffs] == np.argwhere(x != y)[:10].tolist()


CALLS = [
    *(transpose, unpack, unpack_into_one, unpack_to_files, pack, concat, flatten),
    *(split, frames, planes, unpack_fields, pack_fields, compare),
]
