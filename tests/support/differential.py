"""Random operations on awkward arrays, against NumPy. `make fuzz` runs many; test_properties.py runs a few.

Each case is a function of its seed alone: `--first SEED --cases 1` repeats it.
"""

import argparse
import math
import sys

import numpy as np
from oracle import assert_fresh, assert_same, assign_fields, converted, pieces_of, random_array, raw
from tuned import (
    as_if_large,
    as_shipped,
    by_shared_copies,
    by_shortcuts,
    eagerly,
    generally,
    in_families,
    in_round_lengths,
    rivals_only,
)

from unweave import kernels, shapes

DTYPES = ["u1", "u1", "i2", "f2", "f4", "f4", ">f4", "f8", "c16", "V3", "V12", "S5", "M8[s]", "u1,<f4", "?", "V40"]
RESULT_DTYPES = ["f4", "f4", "f4", "f2", "f8", "u1", "u1", "i2", ">i2", "i4", "u8"]
REAL_DTYPES = ["u1", "u1", "i2", "u2", "f4", "i1", "i4", "u8", "f2", "f8", ">i2"]
SHORT, MIDDLING = [1, 2, 2, 3, 3, 3, 4, 4, 6], [0, 5, 7, 8, 13, 16, 33, 40]
FILLER = 0xA5


class Case:
    def __init__(self, seed, extra=0):
        """Cases of one seed differ only in that long axes, or the values of a conversion, are greater by `extra`."""
        self.rng, self.noise = np.random.default_rng(seed).spawn(2)
        self.extra_length, self.extra_value = self.pick([(extra, 0), (extra, extra), (extra, extra), (0, extra)])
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
                grows_from = max(64, *shape, 0) if self.chance(0.7) else 64
                return tuple(size + self.extra_length * (size >= grows_from) for size in shape)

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
        _, view = self.layout(shape, dtype, lambda size: random_array(self.noise, (size,), "u1"))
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
        if (
            expected
            and len({(piece.shape, piece.dtype) for piece in expected}) == 1
            and (len(expected) > 40 or self.chance(0.5))
        ):
            stack = self.target(np.broadcast_to(expected[0], (len(expected), *expected[0].shape)))
            return pieces_of(stack, 0)
        if self.chance(0.5):
            return [np.empty(piece.shape, piece.dtype) for piece in expected]
        return [self.target(piece) for piece in expected]

    def conversion(self, count):
        def scale():
            return self.pick([255, self.rng.uniform(-200, 200, count)]) + self.extra_value

        terms = self.pick([("mean", "std"), ("scale",), ("scale", "offset", "mean", "std"), ()])
        return {"dtype": self.pick(RESULT_DTYPES), **{term: scale() for term in terms}}

    def converted(self, x, options, axis):
        """`x` as the `options` have it, with their values along `axis`."""
        shape = [-1 if dim == axis % x.ndim else 1 for dim in range(x.ndim)]
        shaped = {name: np.reshape(value, shape) if np.ndim(value) else value for name, value in options.items()}
        return converted(x, **shaped) if options else x

    def indices(self, count):
        return self.rng.integers(-count, count, self.pick([0, 1, 2, 3, count, count + 3])).tolist()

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
        indices = self.indices(x.shape[axis]) if x.shape[axis] and self.chance(0.25) else None
        picked = x if indices is None else taken(x, indices, axis)
        options = self.conversion(picked.shape[axis]) if converts else {}
        expected = pieces_of(self.converted(picked, options, axis), axis)
        self.check(kernels.unpack, (self.given(x), axis), expected, [x], indices=indices, **options)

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
        options = {"dtype": self.pick(RESULT_DTYPES)} if self.chance(0.15) else {}
        x = self.source(shape, self.pick(REAL_DTYPES if options else DTYPES))
        expected = np.split(self.converted(x, options, 0), cuts, axis)
        self.check(kernels.split, (self.given(x), cuts, axis), expected, [x], **options)

    def join(self, function, reference, piece_shapes, axis, options):
        dtype, style = self.pick(REAL_DTYPES if options else DTYPES), self.pick(["plain", "alike", "mixed"])
        if not options and len(piece_shapes) < 40 and self.chance(0.15):
            return self.promote(function, reference, piece_shapes, axis)
        if style == "alike" and len(set(piece_shapes)) == 1:
            arrays = pieces_of(self.source((len(piece_shapes), *piece_shapes[0]), dtype), 0)
        elif style == "mixed" and len(piece_shapes) < 40:
            arrays = [self.source(shape, dtype) for shape in piece_shapes]
        else:
            arrays = [random_array(self.noise, shape, dtype) for shape in piece_shapes]
        arrays[-1].flags.writeable = self.chance(0.7) and arrays[-1].flags.writeable
        expected = reference([array.view(f"V{array.itemsize}") for array in arrays], axis).view(dtype)
        expected = self.converted(expected, options, axis or 0)
        self.check(function, ([self.given(arrays[0]), *arrays[1:]], axis), expected, arrays, **options)

    def promote(self, function, reference, piece_shapes, axis):
        dtypes = [self.pick(REAL_DTYPES) for _ in range(2)] + ["f4", "u1"]
        arrays = [self.source(shape, self.pick(dtypes[: self.pick([2, 4])])) for shape in piece_shapes]
        is_mixed = len({array.dtype for array in arrays}) > 1
        with np.errstate(invalid="ignore"):
            expected = reference(arrays, axis, dtype=None if is_mixed else arrays[0].dtype)
            self.check(function, (arrays, axis), expected, arrays)

    def pack(self):
        shape = list(self.shape())
        axis = self.pick([-1, self.rng.integers(-len(shape), len(shape))])
        count = shape.pop(axis) or 1
        self.join(
            kernels.pack, np.stack, [tuple(shape)] * count, axis, self.conversion(count) if self.chance(0.25) else {}
        )

    def concat(self):
        shape, axis, cuts = self.cuts()
        piece_shapes = [piece.shape for piece in np.split(np.empty(shape), cuts, axis)]
        options = {"dtype": self.pick(RESULT_DTYPES)} if self.chance(0.15) else {}
        self.join(kernels.concat, np.concatenate, piece_shapes, None if self.chance(0.15) else axis, options)

    def transpose(self):
        converts, rank = self.chance(0.25), self.rng.integers(6)
        shape = self.shape(rank) if self.chance(0.7) else [self.pick([2, 2, 3, 4]) for _ in range(rank + 5)]
        x = self.source(shape, self.pick(REAL_DTYPES if converts else DTYPES))
        axes = self.rng.permutation(x.ndim).tolist() if self.chance(0.6) else None
        expected, options = x if axes is None else x.transpose(axes), {}
        if converts and x.ndim:
            axis = self.pick([x.ndim - 1, self.rng.integers(x.ndim)])
            options = self.conversion((expected.shape[axis], *[1] * (x.ndim - 1 - axis)))
            expected = converted(expected, **options)
        if axes is None:
            self.check(kernels.copy, (self.given(x),), expected, [x], **options)
        else:
            self.check(kernels.transpose, (self.given(x), axes), expected, [x], **options)

    def layouts(self):
        function, start, end = self.pick([(kernels.nhwc_to_nchw, -1, -3), (kernels.nchw_to_nhwc, -3, -1)])
        converts, shape = self.chance(0.6), list(self.shape(self.pick([3, 4])))
        shape[start] = min(shape[start], self.pick([3, 4, 40]))
        x = self.source(shape, self.pick(REAL_DTYPES if converts else DTYPES))
        channels = self.indices(x.shape[start]) if x.shape[start] and self.chance(0.4) else None
        picked = x if channels is None else taken(x, channels, start)
        options = self.conversion(picked.shape[start]) if converts else {}
        expected = np.moveaxis(self.converted(picked, options, start), start, end)
        listed = len(x) and (x.ndim == 4 or start == -3) and self.chance(0.3)
        self.check(function, (list(x) if listed else self.given(x),), expected, [x], channels=channels, **options)

    def records(self):
        """Packed or padded, with subarrays."""
        kinds = [(self.pick(DTYPES), self.pick([(), (), (), (3,)])) for _ in range(self.pick([1, 2, 3, 5, 14]))]
        dtype = np.dtype([(f"f{index}", *kind) for index, kind in enumerate(kinds)], align=self.chance(0.3))
        return self.source(self.shape(self.pick([1, 1, 2])), dtype)

    def unpack_fields(self):
        records = self.records()
        names = self.rng.permutation(records.dtype.names)[: self.pick([1, 2, 99, 99])].tolist()
        names = [name for name in names if not records.dtype[name].base.names]

        def by_position(records, out, parallel):
            named = None if out is None else dict(zip(names, out))
            return list(kernels.unpack_fields(records, names, out=named, parallel=parallel).values())

        self.check(by_position, (self.given(records),), [records[name] for name in names], [records])

    def pack_fields(self):
        records = self.records()
        columns = {name: records[name].copy() if self.chance(0.9) else records[name] for name in records.dtype.names}
        out = self.target(records) if self.chance(0.5) else None
        expected = np.ndarray(records.shape, records.dtype, np.full(records.nbytes, FILLER * (out is not None), "u1"))
        assign_fields(expected, records)
        assert_same(kernels.pack_fields(columns, records.dtype, out=out, parallel=self.parallel), expected)


def taken(x, indices, axis):
    return x.view(f"V{x.itemsize}").take(np.array(indices, int), axis).view(x.dtype)


class BlockReader(shapes.ArrayReader):
    """Overriding `read` makes the kernels take it block by block."""

    def read(self, region):
        return super().read(region)


OPERATIONS = [Case.unpack, Case.pack, Case.transpose, Case.layouts] * 2
OPERATIONS += [Case.split, Case.concat, Case.unpack_fields, Case.pack_fields]
FAMILY_TUNINGS = [in_round_lengths, in_families, by_shortcuts, by_shared_copies]
TUNINGS = [as_if_large, as_if_large, eagerly, generally, as_shipped, rivals_only, *FAMILY_TUNINGS]


def run_case(seed, tunings=TUNINGS):
    pick = Case([seed, 1]).pick
    operation, tuning = pick(OPERATIONS), pick(tunings)
    with tuning():
        for extra in range(6 if tuning in FAMILY_TUNINGS else 1):
            try:
                operation(Case(seed, extra))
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
