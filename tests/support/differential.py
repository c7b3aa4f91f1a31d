"""Random operations on awkward arrays, against NumPy. `make fuzz` runs many; test_properties.py runs a few.

Each case is a function of its seed alone: `--first SEED --cases 1` repeats it.
"""

import argparse
import contextlib
import math
import sys

import numpy as np
from oracle import assert_fresh, assert_same, converted, pieces_of, random_array, raw

from unweave import kernels, shapes
from unweave.kernels._engine import moves
from unweave.kernels._engine.plan import planner as plan
from unweave.shapes import _blocks

DTYPES = ["u1", "u1", "i2", "f2", "f4", "f4", ">f4", "f8", "c16", "V3", "V12", "S5", "M8[s]", "u1,<f4", "?", "V40"]
REAL_DTYPES = ["u1", "u1", "i2", "u2", "f4", "i1", "i4", "u8", "f2", "f8", ">i2"]
SHORT, MIDDLING = [1, 2, 2, 3, 3, 3, 4, 4, 6], [0, 5, 7, 8, 13, 16, 33, 40]
FILLER = 0xA5


class Case:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.parallel = self.pick([None, True, False])
        self.buffers = []  # (memory, view) for each target

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, probability):
        return self.rng.random() < probability

    def shape(self, rank=None):
        rank = self.rng.integers(1, 6) if rank is None else rank
        while True:
            sizes = [self.pick([SHORT, SHORT, MIDDLING, range(41, 300), range(300, 3000)]) for _ in range(rank)]
            shape = tuple(map(self.pick, sizes))
            if math.prod(size or 1 for size in shape) <= 60_000:
                return shape

    def layout(self, shape, dtype, fill):
        """A view of this shape, perhaps permuted, cropped, stepped, reversed and unaligned, and the bytes beneath."""
        dtype, plain = np.dtype(dtype), self.chance(0.45)
        order = self.rng.permutation(len(shape)) if not plain and self.chance(0.3) else np.arange(len(shape))
        steps = [1 if plain else self.pick([1] * 8 + [-1, -1, 2]) for _ in shape]
        margins = [0 if plain else self.pick([0, 0, 0, 1, 3]) for _ in shape]
        full = [size * abs(step) + margin for size, step, margin in zip(shape, steps, margins)]
        offset = self.pick([0, 0, 1, 16, 33])
        memory = fill(math.prod(full) * dtype.itemsize + offset)
        view = np.ndarray([full[dim] for dim in order], dtype, memory, offset).transpose(np.argsort(order))
        view = view[(*(slice(margin, None) for margin in margins), ...)]
        return memory, view[(*(slice(None, None, step) for step in steps), ...)]

    def source(self, shape, dtype):
        _, view = self.layout(shape, dtype, lambda size: random_array(self.rng, (size,), "u1"))
        if view.size and view.ndim and self.chance(0.05):
            view = np.broadcast_to(view.take([0], self.rng.integers(view.ndim)), shape)
        return view

    def given(self, x):
        return BlockReader(x) if self.chance(0.1) else x

    def target(self, like):
        self.buffers.append(self.layout(like.shape, like.dtype, lambda size: np.full(size, FILLER, "u1")))
        return self.buffers[-1][1]

    def targets(self, expected):
        """Arrays laid out each in its own way, or all alike."""
        if expected and len({piece.shape for piece in expected}) == 1 and (len(expected) > 40 or self.chance(0.5)):
            stack = self.target(np.broadcast_to(expected[0], (len(expected), *expected[0].shape)))
            return pieces_of(stack, 0)
        if self.chance(0.5):
            return [np.empty(piece.shape, piece.dtype) for piece in expected]
        return [self.target(piece) for piece in expected]

    def conversion(self, count):
        def scale():
            return self.pick([None, 255, self.rng.uniform(-200, 200, count)])

        return {"dtype": self.pick(["f4", "f4", "f2", "f8"]), "mean": scale(), "std": scale()}

    def check(self, function, arguments, expected, sources, **options):
        several = isinstance(expected, list)
        out = None
        if self.chance(0.5):
            out = self.targets(expected) if several else self.target(expected)
            if function is kernels.unpack and expected and self.chance(0.4):
                out = self.target(np.broadcast_to(expected[0], (len(expected), *expected[0].shape)))
        before = [raw(source) for source in sources[:3]]
        result = function(*arguments, out=out, parallel=self.parallel, **options)
        assert_same(result, expected)
        assert before == [raw(source) for source in sources[:3]]
        if out is None:
            assert_fresh(result if several else [result], *sources[:3])
        else:
            assert_same(pieces_of(out, 0) if several and isinstance(out, np.ndarray) else out, expected)
        for memory, view in self.buffers:
            view.view(f"V{view.itemsize}")[...] = bytes([FILLER]) * view.itemsize
            assert (memory == FILLER).all(), "a gap was written"

    def unpack(self):
        converts = self.chance(0.2)
        x = self.source(self.shape(), self.pick(REAL_DTYPES if converts else DTYPES))
        axis = self.pick([-1, self.rng.integers(-x.ndim, x.ndim)])
        expected, options = pieces_of(x, axis), {}
        if expected and self.chance(0.25):
            count = len(expected)
            options["indices"] = self.rng.integers(-count, count, self.pick([0, 1, 2, count, count + 3])).tolist()
            expected = [expected[index] for index in options["indices"]]
        if converts:
            options |= self.conversion(len(expected))
            for i, piece in enumerate(expected):
                mean, std = (options[name][i] if np.ndim(options[name]) else options[name] for name in ("mean", "std"))
                expected[i] = converted(piece, options["dtype"], mean, std)
        self.check(kernels.unpack, (self.given(x), axis), expected, [x], **options)

    def cuts(self):
        shape = self.shape()
        axis = self.pick([-1, self.rng.integers(-len(shape), len(shape))])
        if self.chance(0.3):
            sections = self.pick([count for count in (1, 2, 3, 4, 8) if shape[axis] % count == 0])
            return shape, axis, sections
        return shape, axis, sorted(self.rng.integers(0, shape[axis] + 1, self.pick([0, 1, 1, 2, 12])).tolist())

    def split(self):
        shape, axis, cuts = self.cuts()
        if self.chance(0.1):
            cuts = self.rng.integers(-shape[axis] - 2, shape[axis] + 3, 3).tolist()
        x = self.source(shape, self.pick(DTYPES))
        self.check(kernels.split, (self.given(x), cuts, axis), np.split(x, cuts, axis), [x])

    def join(self, function, reference, piece_shapes, axis):
        dtype, style = self.pick(DTYPES), self.pick(["plain", "alike", "mixed"])
        if style == "alike" and len(set(piece_shapes)) == 1:
            arrays = pieces_of(self.source((len(piece_shapes), *piece_shapes[0]), dtype), 0)
        elif style == "mixed" and len(piece_shapes) < 40:
            arrays = [self.source(shape, dtype) for shape in piece_shapes]
        else:
            arrays = [random_array(self.rng, shape, dtype) for shape in piece_shapes]
        expected = reference([array.view(f"V{array.itemsize}") for array in arrays], axis).view(dtype)
        self.check(function, ([self.given(arrays[0]), *arrays[1:]], axis), expected, arrays)

    def pack(self):
        shape = list(self.shape())
        axis = self.pick([-1, self.rng.integers(-len(shape), len(shape))])
        count = shape.pop(axis) or 1
        self.join(kernels.pack, np.stack, [tuple(shape)] * count, axis)

    def concat(self):
        shape, axis, cuts = self.cuts()
        self.join(
            kernels.concat, np.concatenate, [piece.shape for piece in np.split(np.empty(shape), cuts, axis)], axis
        )

    def transpose(self):
        x = self.source(self.shape(self.rng.integers(6)), self.pick(DTYPES))
        axes = self.rng.permutation(x.ndim).tolist()
        self.check(kernels.transpose, (self.given(x), axes), x.transpose(axes), [x])

    def layouts(self):
        converts = self.chance(0.6)
        x = self.source(self.shape(self.pick([3, 4])), self.pick(REAL_DTYPES if converts else DTYPES))
        if not converts and self.chance(0.5):
            self.check(kernels.nchw_to_nhwc, (self.given(x),), np.moveaxis(x, -3, -1), [x])
            return
        options = self.conversion(x.shape[-1]) if converts else {}
        expected = np.moveaxis(converted(x, **options) if converts else x, -1, -3)
        given = list(x) if x.ndim == 4 and len(x) and self.chance(0.3) else self.given(x)
        self.check(kernels.nhwc_to_nchw, (given,), expected, [x], **options)


class BlockReader(shapes.ArrayReader):
    """Overriding `read` makes the kernels take it block by block."""

    def read(self, region):
        return super().read(region)


@contextlib.contextmanager
def as_if_large():
    """Lower the thresholds, so that small tensors are streamed, relayed and cut into blocks as large ones are."""
    changes = [
        (plan, "STREAM_FROM", 0),
        (plan, "RELAY_FROM", 0),
        (moves, "RELAY_FROM", 0),
        (plan, "BLOCK_BYTES", 4096),
        (plan, "BLOCK_PIECES", 64),
        (plan, "OWN_MOVE_FROM", 256),
        (_blocks, "BLOCK_BYTES", 4096),
    ]
    saved = [(module, name, getattr(module, name)) for module, name, _ in changes]
    try:
        for change in changes:
            setattr(*change)
        moves._job.cache_clear()
        yield
    finally:
        for change in saved:
            setattr(*change)
        moves._job.cache_clear()


def run_case(seed):
    case = Case(seed)
    operation = case.pick([case.unpack, case.unpack, case.pack, case.split, case.concat, case.transpose, case.layouts])
    with as_if_large() if case.chance(0.4) else contextlib.nullcontext():
        try:
            operation()
        except Exception as error:
            error.add_note(f"seed {seed}: {operation.__name__}")
            raise


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    for seed in range(arguments.first, arguments.first + arguments.cases):
        print(f"seed {seed}", end="\r", file=sys.stderr)  # still there if the process dies
        run_case(seed)
    print(f"{arguments.cases:,} cases agree with NumPy")
