"""A small move for each kind of kernel, at any length and in memory that the caller provides."""

import numpy as np
from oracle import assert_same, converted, pieces_of, random_array

from unweave import kernels

# name: (dtype, pieces or their lengths, options)
KERNELS = {
    "shuffle-2": ("u2", 2, {}),
    "shuffle-3": ("u1", 3, {}),
    "shuffle-12": ("u4", 12, {}),
    "shuffle-padded": ("V3", 5, {}),
    "shuffle-gap": ("u1", 3, {"gap": 1}),
    "shuffle-reversed": ("u1", 3, {"view": np.s_[:, ::-1]}),
    "shuffle-mirrored": ("u2", 3, {"view": np.s_[::-1]}),
    "shuffle-skipping": ("u4", 4, {"indices": [3, 1]}),
    "shuffle-converting": ("u1", 3, {"dtype": "f4"}),
    "shuffle-ragged": ("u1", (3, 1), {}),
    "tiles-1": ("u1", 35, {}),
    "tiles-4": ("u4", 48, {}),
    "tiles-wide": ("u8", 72, {}),
    "tiles-padded": ("V12", 19, {}),
    "tiles-crowded": ("u1", 130, {"gap": 1024 - 130}),
    "tiles-gap": ("u2", 37, {"gap": 3, "view": np.s_[:, ::-1]}),
    "tiles-converting": ("i2", 33, {"dtype": "f8"}),
    "short-runs": ("V40", 3, {}),
    "short-runs-strided": ("u2", 3, {"piece_step": 2}),
    "short-runs-ragged": ("u1", (1, 2, 7, 13, 0, 30, 70), {}),
    "long-runs-lines": ("V128", 2, {}),
    "long-runs": ("V601", 2, {}),
}
LENGTHS = [*range(135), 255, 256, 513, 1100, 2101]  # a step is at most 64 rows; aligning takes 8, and relays 16
FILLER = 0xA5


def exercise(name, rows, allocate):
    """Take a whole apart and put it back. `allocate(size)` gives bytes, of which an array uses the first and last."""
    dtype, lengths, options = KERNELS[name]
    ragged, rng = isinstance(lengths, tuple), np.random.default_rng(rows)
    columns, targets = sum(lengths) if ragged else lengths, []

    def place(shape, dtype, pitch):
        dtype = np.dtype(dtype)
        memory = allocate(max(0, (shape[0] - 1) * pitch + int(np.prod(shape[1:]))) * dtype.itemsize if shape[0] else 0)
        memory[:] = FILLER
        array = np.ndarray(shape, dtype, memory, 0, (pitch * dtype.itemsize, dtype.itemsize)[: len(shape)])
        targets.append((memory, array))
        return array

    def place_whole():
        return place((rows, columns), dtype, columns + options.get("gap", 0))[options.get("view", ...)]

    x = place_whole()
    x[...] = random_array(rng, x.shape, dtype)
    if ragged:
        expected = np.split(x, np.cumsum(lengths)[:-1], 1)
        out = kernels.split(x, sizes=lengths, axis=1, out=[place((rows, n), dtype, n) for n in lengths])
    else:
        indices, to = options.get("indices"), options.get("dtype")
        pieces = pieces_of(converted(x, to, 3, 7) if to else x, 1)
        expected = [pieces[index] for index in indices or range(columns)]
        out = [place((rows,), to or dtype, options.get("piece_step", 1)) for _ in expected]
        kernels.unpack(x, 1, indices=indices, out=out, **({"dtype": to, "mean": 3, "std": 7} if to else {}))
    assert_same(out, expected)
    if not {"indices", "dtype"} & set(options):
        assert_same((kernels.concat if ragged else kernels.pack)(out, 1, out=place_whole()), x)
    for memory, array in targets:
        array.view(f"V{array.itemsize}")[...] = bytes([FILLER]) * array.itemsize
        assert (memory == FILLER).all(), "a gap was written"
