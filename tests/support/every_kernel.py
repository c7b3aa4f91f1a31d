"""A small move for each kind of kernel, at any length and in memory that the caller provides."""

import math
from functools import partial
from unittest import mock

import numpy as np
from oracle import assert_same, converted, pieces_of, random_array
from tuned import as_if_large, rivals_only

from unweave import kernels
from unweave.kernels._engine.codegen import jit
from unweave.kernels._engine.plan.moves import Setting
from unweave.kernels._engine.plan.recipes import Panels, Relay, RelayedRuns

LENGTHS = [*range(135), 255, 256, 513, 1100, 2101]  # a step is at most 64 rows; aligning takes 8, and relays 16
FILLER = 0xA5


class Memory:
    """Places arrays in bytes from `allocate(size)`, of which each uses the first and the last."""

    def __init__(self, allocate, rows):
        self.allocate, self.rng, self.placed = allocate, np.random.default_rng(rows), []

    def place(self, shape, dtype, pitch=None):
        """`pitch` counts the elements from one index of the first axis to the next."""
        dtype, inner = np.dtype(dtype), math.prod(shape[1:])
        pitch = pitch or inner
        memory = self.allocate(((shape[0] - 1) * pitch + inner) * dtype.itemsize if shape[0] * inner else 0)
        memory[:] = FILLER
        strides = [pitch, *(math.prod(shape[dim + 1 :]) for dim in range(1, len(shape)))]
        self.placed.append((memory, np.ndarray(shape, dtype, memory, 0, [step * dtype.itemsize for step in strides])))
        return self.placed[-1][1]

    def noise(self, shape, dtype, pitch=None):
        x = self.place(shape, dtype, pitch)
        x[...] = random_array(self.rng, shape, dtype)
        return x

    def assert_gaps_untouched(self):
        for memory, array in self.placed:
            array.view(f"V{array.itemsize}")[...] = bytes([FILLER]) * array.itemsize
            assert (memory == FILLER).all(), "a gap was written"


def pieces(dtype, count, gap=0, view=..., indices=None, to=None, piece_step=1):
    """Take a whole apart and put it back."""

    def move(memory, rows):
        x = memory.noise((rows, count), dtype, count + gap)[view]
        options = {"dtype": to, "scale": 3, "mean": np.arange(count)} if to else {}
        columns = pieces_of(converted(x, **options) if to else x, 1)
        expected = [columns[index] for index in indices or range(count)]
        out = [memory.place((rows,), to or dtype, piece_step) for _ in expected]
        assert_same(kernels.unpack(x, 1, indices=indices, out=out, **options), expected)
        if not indices:
            options = {"dtype": dtype, "std": np.arange(1, count + 1)} if to else {}
            whole = kernels.pack(out, 1, out=memory.place((rows, count), dtype, count + gap)[view], **options)
            assert_same(whole, converted(np.stack(out, 1), **options) if to else x)

    return move


def stepped_pieces(dtype, count, step):
    def move(memory, rows):
        parts = [memory.noise((rows,), dtype, abs(step))[:: -1 if step < 0 else 1] for _ in range(count)]
        assert_same(kernels.pack(parts, 1, out=memory.place((rows, count), dtype)), np.stack(parts, 1))

    return move


def ragged(lengths):
    def move(memory, rows):
        x = memory.noise((rows, sum(lengths)), "u1")
        out = kernels.split(x, sizes=lengths, axis=1, out=[memory.place((rows, n), "u1") for n in lengths])
        assert_same(out, np.split(x, np.cumsum(lengths)[:-1], 1))
        assert_same(kernels.concat(out, 1, out=memory.place(x.shape, "u1")), x)

    return move


def fields(dtype, names):
    def move(memory, rows):
        records = memory.noise((rows,), dtype)
        out = {name: memory.place((rows,), records.dtype[name]) for name in names}
        assert_same([*kernels.unpack_fields(records, names, out=out).values()], [records[name] for name in names])
        if set(names) == set(records.dtype.names):
            assert_same(kernels.pack_fields(out, out=memory.place((rows,), dtype)), records)

    return move


def view(dtype, inner, seen, **options):
    """Copy `seen(x)`, where `x` has the shape `(rows, *inner)`."""

    def move(memory, rows):
        x = seen(memory.noise((rows, *inner), dtype))
        expected = converted(x, options.get("to", dtype), mean=options.get("mean"))
        out = memory.place(x.shape, expected.dtype)
        assert_same(kernels.copy(x, out=out, dtype=out.dtype, mean=options.get("mean")), expected)

    return move


def fill(dtype):
    def move(memory, rows):
        x = np.broadcast_to(memory.noise((5, 1), dtype)[::-1], (5, rows))
        with as_if_large(stream_from_cache_share=1, block_bytes=1 << 14):  # a fill that streams is a shuffle
            assert_same(kernels.copy(x, out=memory.place(x.shape, dtype, rows + 3)), x)

    return move


def cached(move):
    """Nothing is streamed, so narrow registers take short steps."""

    def unstreamed(memory, rows):
        with as_if_large(stream_from_cache_share=1):
            move(memory, rows)

    return unstreamed


def like_zen(vector=32):
    return mock.patch.multiple(
        jit, vector_bytes=lambda: vector, byte_shuffle_bytes=lambda: vector, waits_for_stores=lambda: False
    )


def as_on_zen(move, vector=32, **changes):
    """On Zen 3, or with the `vector` of Zen 5. In blocks that are long enough for a relay."""

    def relayed(memory, rows):
        tuning = as_if_large(block_bytes=1 << 20, helpers_from=1 << 30, few_runs=0, **changes)
        with like_zen(vector), tuning:
            move(memory, rows)

    return relayed


def halved(move):
    """The cache counts as overflowing, but nothing is streamed."""

    def overflowing(memory, rows):
        with mock.patch.object(Setting, "fits_cache_easily", False):
            as_on_zen(move, stream_from_cache_share=1)(memory, rows)

    return overflowing


def from_colliding(dtype, count):
    """Transpose `count` rows that lie a multiple of 4 kB apart, and start within a line."""

    def move(memory, rows):
        x = memory.noise((count, rows + 1), dtype, 4096)[:, 1:]
        assert_same(kernels.transpose(x, out=memory.place((rows, count), dtype)), x.T)

    return move


def into_spaced(dtype, count, source_pitch, folded=1, vector=32):
    """A transposition whose targets come to eight places in their pages. Its rows may be `folded` from two axes."""

    def move(memory, rows):
        x = memory.noise((rows * folded, count), dtype, source_pitch).reshape(folded, rows, count).transpose(2, 1, 0)
        pitch = (x[0].nbytes // 1024 * 1024 + 1536) // x.itemsize
        assert_same(kernels.copy(x, out=memory.place(x.shape, dtype, pitch)), x)

    return as_on_zen(move, vector)


def in_panels(dtype, count, source_pitch, seen=lambda x: x.T, to=None):
    """A transposition into pieces of eight lines or more, which lie whole pages apart and start within a line."""

    def move(memory, rows):
        size = np.dtype(to or dtype).itemsize
        x = seen(memory.noise((512 // size + 1 + rows, count), dtype, source_pitch))
        length = x[0].size + 1
        out = memory.place((len(x), length), to or dtype, length + -length % 4096)[:, 1:].reshape(x.shape)
        assert_same(kernels.copy(x, out=out, dtype=to), converted(x, to) if to else x)

    return as_on_zen(move)


def joined_in_panels(dtype, step):
    return as_on_zen(stepped_pieces(dtype, 1024 // np.dtype(dtype).itemsize, step), block_pieces=128)


def in_chained_panels(memory, rows):
    off_the_line("u8", (128,), lambda x: x.reshape(128, -1).T)(memory, 40 + rows)


def has_panels(plan):
    return isinstance(plan.recipe, Panels)


def small_matrices(dtype, height, width, vector=32):
    """Transpose a few small matrices, to one element past the start of their memory."""
    move = off_the_line(dtype, (height, width), lambda x: x.swapaxes(1, 2))
    return as_on_zen(lambda memory, rows: move(memory, rows % 50 + rows // 50), vector)


def relays_runs(plan):
    return isinstance(plan.recipe, RelayedRuns)


def runs_from(least):
    """A few rows of two stored runs, whose length is what varies."""
    return as_on_zen(lambda memory, more: pieces(f"V{least + more % 200}", 2)(memory, 5), stream_from_cache_share=9)


def off_the_line(dtype, inner, seen):
    """Copy `seen(x)`, where `x` has the shape `(rows, *inner)`, to one element past the start of its memory."""

    def move(memory, rows):
        x = seen(memory.noise((rows, *inner), dtype))
        assert_same(kernels.copy(x, out=memory.place((x.size + 1,), dtype)[1:].reshape(x.shape)), x)

    return move


def by_rival(move, **changes):
    def rival(memory, rows):
        with rivals_only(partial(as_if_large, **changes)):
            move(memory, rows)

    return rival


def into_gaps(dtype, count):
    def move(memory, rows):
        x = memory.noise((count, rows), dtype).T
        out = memory.place((rows * count,), dtype, 3).reshape(rows, count)
        assert_same(kernels.copy(x, out=out), x)

    return move


def into_rows(dtype, inner, seen):
    """Copy `seen(x)`, where `x` has the shape `(rows, *inner)`, into short rows with wide gaps between them."""

    def move(memory, rows):
        x = seen(memory.noise((rows, *inner), dtype))
        out = memory.place((math.prod(x.shape[:-1]), x.shape[-1]), dtype, x.shape[-1] + 50).reshape(x.shape)
        assert_same(kernels.copy(x, out=out), x)

    return cached(move)


def scrambled(x):
    return x[..., ::-1].transpose(5, 2, 1, 4, 3, 0, 6)


SHUFFLE, TILES, GATHER = "vector shuffle", "vector tiles", "table gather"
FILL, SHORT, LONG, ELEMENTS = "fill", "short runs", "memcpy runs", "elements"
# name: (the move, its kernel, and what else its plan must have at the last of LENGTHS)
KERNELS = {
    "shuffle-2": (pieces("u2", 2), SHUFFLE, lambda plan: plan.recipe.joins),
    "shuffle-3": (pieces("u1", 3), SHUFFLE, lambda plan: plan.recipe.widths == (1, 1, 1)),
    "shuffle-7": (pieces("u4", 7), SHUFFLE, lambda plan: len(plan.recipe.offsets) == 7),
    "shuffle-padded": (pieces("V6", 5), SHUFFLE, lambda plan: plan.width == 6),
    "shuffle-cached": (cached(pieces("u1", 11)), SHUFFLE, lambda plan: not plan.streams),
    "shuffle-cached-padded": (cached(pieces("V6", 7)), SHUFFLE, lambda plan: not plan.streams),
    "shuffle-cached-wide": (cached(pieces("V20", 5)), SHUFFLE, lambda plan: not plan.streams),
    "shuffle-gap": (pieces("u1", 3, gap=1), SHUFFLE, lambda plan: plan.recipe.pitch == 4),
    "shuffle-reversed": (pieces("u1", 3, view=np.s_[:, ::-1]), SHUFFLE, lambda plan: plan.recipe.lead == 2),
    "shuffle-mirrored": (pieces("u2", 3, view=np.s_[::-1]), SHUFFLE, lambda plan: plan.recipe.pitch < 0),
    "shuffle-skipping": (pieces("u4", 4, indices=[3, 1]), SHUFFLE, lambda plan: plan.recipe.skips),
    "shuffle-widening": (pieces("u1", 3, to="f4"), SHUFFLE, lambda plan: plan.recipe.cast and plan.recipe.joins),
    "shuffle-narrowing": (pieces("f4", 2, to=">i2"), SHUFFLE, lambda plan: plan.recipe.cast and plan.recipe.rows == 32),
    "shuffle-stepped-pieces": (stepped_pieces("u1", 3, 4), SHUFFLE, lambda plan: plan.recipe.piece_pitch == 4),
    "shuffle-mirrored-pieces": (stepped_pieces("V3", 2, -2), SHUFFLE, lambda plan: plan.recipe.piece_pitch == -6),
    "shuffle-ragged": (ragged((3, 1)), SHUFFLE, lambda plan: plan.recipe.widths == (3, 1)),
    "shuffle-fields": (fields("f4,u1,u2", ["f2", "f0", "f1"]), SHUFFLE, lambda plan: plan.recipe.joins),
    "shuffle-some-fields": (fields("u1,f4,u1,u2,u1", ["f3", "f1"]), SHUFFLE, lambda plan: plan.recipe.pitch == 9),
    "shuffle-odd-fields": (
        fields("f8,u1,f4,u2", ["f3", "f0", "f2", "f1"]),
        SHUFFLE,
        lambda plan: plan.recipe.pitch == 15,
    ),
    "shuffle-legs": (as_on_zen(pieces("u1", 3)), SHUFFLE, lambda plan: plan.recipe.leg_steps == 8),
    "shuffle-legs-widening": (
        as_on_zen(pieces("u1", 2, to="f4")),
        SHUFFLE,
        lambda plan: plan.recipe.leg_steps == 2,
    ),
    "shuffle-legs-padded": (as_on_zen(pieces("V12", 2)), SHUFFLE, lambda plan: plan.recipe.leg_steps == 3),
    "shuffle-relayed-join": (
        as_on_zen(off_the_line("u4", (8,), lambda x: x.reshape(8, len(x)).T)),
        SHUFFLE,
        lambda plan: plan.recipe.relay is Relay.LEGS and plan.recipe.joins,
    ),
    "shuffle-relayed-join-wide": (
        as_on_zen(off_the_line("u4", (8,), lambda x: x.reshape(8, len(x)).T), vector=64),
        SHUFFLE,
        lambda plan: plan.recipe.relay is Relay.LEGS and plan.recipe.joins and plan.recipe.vector == 64,
    ),
    "relayed-runs": (as_on_zen(off_the_line("u4", (13, 16), lambda x: x.swapaxes(0, 1))), LONG, relays_runs),
    "relayed-runs-listed": (as_on_zen(pieces("V100", 3, gap=1)), LONG, relays_runs),
    "relayed-runs-picked": (as_on_zen(pieces("V511", 4, indices=[3, 0, 3])), LONG, relays_runs),
    "relayed-runs-lone": (as_on_zen(view("u1", (70,), lambda x: x[::-1, 5:])), LONG, relays_runs),
    "shuffle-colliding": (
        as_on_zen(from_colliding("u4", 16)),
        SHUFFLE,
        lambda plan: plan.recipe.reads_lines and plan.streams,
    ),
    "tiles-colliding-pieces": (
        as_on_zen(from_colliding("u2", 40), stream_from_cache_share=1),
        TILES,
        lambda plan: plan.recipe.reads_lines and plan.recipe.joins,
    ),
    "tiles-colliding-rows": (
        as_on_zen(from_colliding("u4", 260), stream_from_cache_share=1),
        TILES,
        lambda plan: plan.recipe.reads_lines and not plan.recipe.joins,
    ),
    "tiles-legs": (into_spaced("u4", 70, 71), TILES, lambda plan: plan.recipe.leg_steps > 1 and plan.streams),
    "tiles-legs-wide": (
        into_spaced("u4", 70, 71, vector=64),
        TILES,
        lambda plan: plan.recipe.leg_steps > 1 and plan.recipe.vector == 64,
    ),
    "tiles-legs-colliding": (
        into_spaced("u2", 140, 512),
        TILES,
        lambda plan: plan.recipe.leg_steps > 1 and plan.recipe.reads_lines,
    ),
    "tiles-legs-folded": (
        into_spaced("u8", 67, 67, folded=3),
        TILES,
        lambda plan: plan.recipe.leg_steps > 1 and plan.recipe.folds_rows,
    ),
    "panels": (in_panels("u4", 301, 303), TILES, has_panels),
    "panels-pages-apart": (
        in_panels("u2", 270, 2048),
        TILES,
        lambda plan: has_panels(plan) and plan.recipe.tile.row_bytes == 64,
    ),
    "panels-chained": (as_on_zen(in_chained_panels), TILES, has_panels),
    "panels-mirrored": (
        in_panels("u1", 600, 601, np.rot90),
        TILES,
        lambda plan: has_panels(plan) and plan.recipe.tile.lane_step < 0,
    ),
    "panels-stepped": (in_panels("u4", 290, 290, lambda x: x[::-1, ::2].T), TILES, has_panels),
    "panels-listed": (
        as_on_zen(lambda memory, rows: pieces("u2", 70, gap=1024 - 70)(memory, 256 + rows)),
        TILES,
        has_panels,
    ),
    "panels-values": (
        as_on_zen(lambda memory, rows: pieces("u2", 70, gap=1024 - 70, to="f4")(memory, 256 + rows)),
        TILES,
        lambda plan: has_panels(plan) and plan.recipe.tile.cast.terms,
    ),
    "panels-joining": (joined_in_panels("u4", 1), TILES, lambda plan: has_panels(plan) and plan.recipe.joins),
    "panels-joining-stepped": (joined_in_panels("u8", -2), TILES, lambda plan: has_panels(plan) and plan.recipe.joins),
    "panels-padded": (in_panels("V6", 99, 99), TILES, has_panels),
    "panels-widening": (
        in_panels("u2", 300, 300, to="f4"),
        TILES,
        lambda plan: has_panels(plan) and plan.recipe.tile.cast,
    ),
    "panels-folded": (
        in_panels("u4", 900, 900, lambda x: x[: len(x) % 200 + 44].reshape(-1, 3, 300).T),
        TILES,
        lambda plan: has_panels(plan) and plan.recipe.tile.folds_rows,
    ),
    "tiles-relayed-sheets": (
        small_matrices("u4", 41, 37),
        TILES,
        lambda plan: plan.recipe.relay is Relay.SHEETS and not plan.recipe.joins,
    ),
    "tiles-relayed-sheets-join": (
        small_matrices("u4", 35, 90),
        TILES,
        lambda plan: plan.recipe.relay is Relay.SHEETS and plan.recipe.joins,
    ),
    "shuffle-relayed-sheets": (
        small_matrices("u4", 90, 7),
        SHUFFLE,
        lambda plan: plan.recipe.relay is Relay.SHEETS and not plan.recipe.joins,
    ),
    "shuffle-relayed-sheets-join": (
        small_matrices("u2", 7, 150),
        SHUFFLE,
        lambda plan: plan.recipe.relay is Relay.SHEETS and plan.recipe.joins,
    ),
    "shuffle-relayed-sheets-wide": (
        small_matrices("u2", 7, 150, vector=64),
        SHUFFLE,
        lambda plan: plan.recipe.relay is Relay.SHEETS and plan.recipe.vector == 64,
    ),
    "tiles-relayed-sheets-wide": (
        small_matrices("u4", 40, 37, vector=64),
        TILES,
        lambda plan: plan.recipe.relay is Relay.SHEETS and plan.recipe.vector == 64,
    ),
    "cell-legs": (
        as_on_zen(off_the_line("u4", (4, 4), lambda x: x.swapaxes(1, 2))),
        SHUFFLE,
        lambda plan: plan.recipe.cell and plan.recipe.leg_steps > 1,
    ),
    "cell-pixel": (view("u1", (4,), lambda x: x[:, 2::-1]), SHUFFLE, lambda plan: plan.recipe.cell == (2, 1, 0)),
    "cell-matrix": (view("u8", (3, 3), lambda x: x.swapaxes(1, 2)), SHUFFLE, lambda plan: len(plan.recipe.cell) == 9),
    "cell-large": (view("u8", (7, 9), lambda x: x.swapaxes(1, 2)), SHUFFLE, lambda plan: len(plan.recipe.cell) == 63),
    "cell-stepped": (view("u4", (40,), lambda x: x[:, 36::-4]), SHUFFLE, lambda plan: len(plan.recipe.cell) == 10),
    "cell-values": (
        view("u1", (3,), lambda x: x, to="f4", mean=[1, 2, 3]),
        SHUFFLE,
        lambda plan: plan.recipe.cast.per_element,
    ),
    "cell-widening": (
        view("u1", (4,), lambda x: x[:, 0], to="f8"),
        SHUFFLE,
        lambda plan: plan.recipe.cast and plan.recipe.pitch == 4,
    ),
    "cell-widening-short": (
        view("u1", (41, 4), lambda x: x[:, :40, 0], to="f8"),
        SHUFFLE,
        lambda plan: plan.recipe.rows * plan.width < plan.recipe.vector,
    ),
    "cell-fill": (
        view("V6", (1,), lambda x: np.broadcast_to(x, (len(x), 300))),
        SHUFFLE,
        lambda plan: plan.recipe.pitch == 0,
    ),
    "cell-fill-pixel": (
        view("V3", (1,), lambda x: np.broadcast_to(x, (len(x), 300))),
        SHUFFLE,
        lambda plan: plan.recipe.pitch == 0 and plan.width == 3,
    ),
    "fill-bytes": (fill("u1"), FILL, lambda plan: plan.width == 1 and plan.blocks.rows >= 1024),
    "fill-4": (fill("u4"), FILL, lambda plan: plan.width == 4),
    "fill-16": (fill("V16"), FILL, lambda plan: plan.width == 16),
    "tiles-1": (pieces("u1", 35), TILES, lambda plan: plan.recipe.joins),
    "tiles-4": (pieces("u4", 48), TILES, lambda plan: plan.width == 4),
    "tiles-wide": (pieces("u8", 72), TILES, lambda plan: plan.width == 8),
    "tiles-padded": (pieces("V12", 19), TILES, lambda plan: plan.width == 12),
    "tiles-cached": (cached(pieces("u1", 35)), TILES, lambda plan: not plan.streams),
    "tiles-cached-pixels": (cached(pieces("V3", 19)), TILES, lambda plan: not plan.streams),
    "tiles-pixels": (pieces("V3", 19), TILES, lambda plan: plan.width == 3),
    "tiles-chunks": (as_on_zen(pieces("V3", 19)), TILES, lambda plan: plan.recipe.loads_chunks),
    "tiles-halved": (halved(view("u4", (37,), lambda x: x.T)), TILES, lambda plan: plan.recipe.rows == 8),
    "tiles-cached-chunks": (cached(pieces("V5", 19)), TILES, lambda plan: plan.width == 5),
    "tiles-cached-padded": (cached(pieces("V12", 19)), TILES, lambda plan: not plan.streams),
    "tiles-into-rows": (
        into_rows("u4", (21,), lambda x: x.reshape(21, len(x)).T),
        TILES,
        lambda plan: plan.recipe.claims_rows,
    ),
    "shuffle-into-rows": (into_rows("u4", (30,), lambda x: x[:, ::-1]), SHUFFLE, lambda plan: plan.recipe.claims_rows),
    "tiles-crowded": (pieces("u1", 130, gap=1024 - 130), TILES, lambda plan: len(plan.recipe.offsets) == 64),
    "tiles-gap": (pieces("u2", 37, gap=3, view=np.s_[:, ::-1]), TILES, lambda plan: plan.recipe.lane_step < 0),
    "tiles-converting": (pieces("i2", 33, to="f8"), TILES, lambda plan: plan.recipe.cast),
    "tiles-folded": (
        view("u4", (5, 4, 3), lambda x: x[::-1].transpose(3, 2, 0, 1)),
        TILES,
        lambda plan: plan.grid.folded_pieces and plan.recipe.folds_rows,
    ),
    "tiles-folded-against": (
        view("u4", (11, 3), lambda x: np.rot90(x).transpose(2, 0, 1)),
        TILES,
        lambda plan: [axis.source for axis in plan.grid.folded_pieces] == [4, -12],
    ),
    "tiles-stepped": (view("u2", (100,), lambda x: x[:, ::3].T), TILES, lambda plan: plan.recipe.lane_step == 6),
    "tiles-stepped-back": (view("u8", (73,), lambda x: x[:, ::-4].T), TILES, lambda plan: plan.recipe.lane_step == -32),
    "tiles-mirrored-pieces": (stepped_pieces("u4", 41, -1), TILES, lambda plan: plan.recipe.piece_pitch == -4),
    "tiles-narrowed": (
        view("u8", (6, 3), lambda x: x.reshape(6, -1)[:, ::-1].T),
        TILES,
        lambda plan: plan.grid.pieces.size < 1000,
    ),
    "tiles-listed": (
        view("u4", (8, 4, 5), lambda x: x.transpose(3, 0, 2, 1)),
        TILES,
        lambda plan: plan.footprint and plan.recipe.folds_rows,
    ),
    "gather-picking": (view("V20", (2, 2, 2, 2, 2, 2), scrambled), GATHER, lambda plan: not plan.recipe.width),
    "gather-slicing": (
        view("u1", (2, 3, 4, 3, 2, 2), scrambled),
        GATHER,
        lambda plan: plan.recipe.width == 1 and not plan.staging.staged,
    ),
    "gather-wide": (view("V12", (2, 2, 2, 2, 2, 2), scrambled), GATHER, lambda plan: plan.width == 12),
    "short-runs": (pieces("V20", 3, piece_step=2), SHORT, lambda plan: plan.width == 20),
    "short-runs-strided": (pieces("u2", 3, piece_step=2), SHORT, lambda plan: plan.width == 2),
    "short-runs-sheets": (
        view("f4", (7, 121), lambda x: x[:, :5, :120:20], to="f8"),
        SHORT,
        lambda plan: plan.blocks.sheets,
    ),
    "short-runs-transposed": (into_gaps("u4", 13), SHORT, lambda plan: plan.grid.rows.size == 13),
    "short-runs-ragged": (
        ragged((1, 2, 7, 0, 1, 2, 1, 13, 1, 3, 1, 70)),
        SHORT,
        lambda plan: plan.grid.pieces.size == 11,
    ),
    "short-runs-converting": (
        view("f4", (3,), lambda x: x, to="u1", mean=3),
        SHORT,
        lambda plan: plan.blocks.parts > 1,
    ),
    "short-runs-values": (
        view("i2", (300,), lambda x: x, to="f4", mean=np.arange(300)),
        SHORT,
        lambda plan: plan.recipe.cast.per_element,
    ),
    "elements-pieces": (by_rival(pieces("u2", 3, piece_step=2)), ELEMENTS, lambda plan: plan.grid.pieces.size == 3),
    "elements-sheets": (by_rival(into_gaps("u1", 13)), ELEMENTS, lambda plan: plan.blocks.sheets),
    "bare-runs": (
        by_rival(view("u1", (3, 150), lambda x: x[:, ::-2, :139]), stream_from_cache_share=1, brief_from_cache_share=1),
        "bare runs",
        lambda plan: plan.width == 139 and plan.blocks.sheets,
    ),
    "elements-wide": (by_rival(view("V16", (9,), lambda x: x[::-1, ::2].T)), ELEMENTS, lambda plan: plan.width == 16),
    "long-runs-under-a-line": (pieces("V40", 3), LONG, lambda plan: plan.width == 40),
    "long-runs-lines": (pieces("V128", 2), LONG, lambda plan: plan.width == 128),
    "long-runs-cached": (cached(pieces("V139", 3)), LONG, lambda plan: plan.width == 139 and not plan.streams),
    "long-runs-ragged": (cached(ragged((3, 7, 16, 33, 64, 600))), LONG, lambda plan: not plan.streams),
    "long-runs-aligned": (runs_from(256), LONG, lambda plan: not plan.streams),
    "long-runs-bare": (runs_from(4096), LONG, lambda plan: plan.blocks.inline_below <= 4096 < plan.blocks.memcpy_from),
    "long-runs": (pieces("V601", 2), LONG, lambda plan: plan.width == 601),
}


def exercise(name, rows, allocate):
    memory = Memory(allocate, rows)
    KERNELS[name][0](memory, rows)
    memory.assert_gaps_untouched()
