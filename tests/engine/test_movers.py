"""Every kernel, at each length from 0 to past twice its step, at misaligned addresses."""

import itertools
from unittest import mock

import numpy as np
import pytest
from every_kernel import FILLER, KERNELS, LENGTHS, exercise, has_panels, like_zen, relays_runs
from oracle import assert_same, converted, pieces_of, random_array
from tuned import as_if_large, eagerly, plans

from unweave import kernels
from unweave.kernels._engine.codegen import jit
from unweave.kernels._engine.plan.recipes import Relay
from unweave.kernels._engine.runtime import machine

QUICK = [
    "shuffle-3",
    "shuffle-fields",
    "shuffle-legs",
    "cell-pixel",
    "tiles-4",
    "tiles-folded",
    "gather-slicing",
    "fill-4",
    "short-runs",
    "elements-sheets",
    "long-runs",
    "relayed-runs",
]
EACH = [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in KERNELS]


@pytest.fixture(autouse=True)
def no_shortcut_for_small_moves():
    with as_if_large(few_runs=0):
        yield


class Margins:
    """Allocates at each of `offsets` in a line in turn, between bytes that must stay as they are."""

    def __init__(self, *offsets):
        self.offsets, self.margins = itertools.cycle(offsets), []

    def __call__(self, size):
        memory = np.full(size + 256, FILLER, "u1")
        start = 64 + -memory.ctypes.data % 64 + next(self.offsets)
        self.margins += [memory[:start], memory[start + size :]]
        return memory[start : start + size]

    def exercise(self, name, rows):
        exercise(name, rows, self)
        assert (np.concatenate(self.margins) == FILLER).all()


@pytest.mark.every_kernel
@pytest.mark.parametrize("name", EACH)
def test_each_entry_reaches_the_kernel_that_it_names(name):
    _, kernel, has_what_it_says = KERNELS[name]
    with plans() as found:
        Margins(0).exercise(name, LENGTHS[-1])
    assert any(plan.recipe.name == kernel and has_what_it_says(plan) for plan in found), found


@pytest.mark.slow
@pytest.mark.parametrize("name", KERNELS)
def test_lengths_and_alignments(name):
    for rows, offsets in itertools.product(LENGTHS, [[0], [16], [1, 63, 34, 8, 21]]):
        if offsets != [16] or rows >= 135:
            Margins(*offsets).exercise(name, rows)


@pytest.mark.parametrize(
    ("name", "joins"), [("shuffle-3", False), pytest.param("tiles-1", True, marks=pytest.mark.slow)]
)
def test_misaligned_targets_are_relayed(name, joins):
    with as_if_large(block_bytes=1 << 20, helpers_from=1 << 30), plans() as found:
        Margins(1, 63, 34, 8, 21).exercise(name, LENGTHS[-1])
    assert any(plan.recipe.relay is Relay.LEGS and plan.recipe.joins == joins and plan.streams for plan in found)


@pytest.mark.parametrize("seed", range(40))
def test_relayed_runs_in_blocks_of_any_size_and_on_threads(seed):
    rng = np.random.default_rng(seed)
    run, block_bytes = int(rng.integers(65, 512)) | 1, int(rng.choice([64, 4096, 1 << 20]))
    x = random_array(rng, (2, rng.integers(16, 70), rng.integers(4, 40), run), "u1")[:, :: rng.choice([-1, 1])]
    with like_zen(), as_if_large(block_bytes=block_bytes, block_pieces=8, few_runs=0), plans() as found:
        assert_same(kernels.transpose(x, (0, 2, 1, 3)), x.transpose(0, 2, 1, 3))
        assert_same(kernels.unpack(x, 2), pieces_of(x, 2))
    assert all(map(relays_runs, found)) and found


def test_threads_share_the_blocks_of_panels():
    x = random_array(np.random.default_rng(0), (3072, 701), "u4")
    with like_zen(), as_if_large(block_pieces=256), plans() as found:
        assert_same(kernels.transpose(x), x.T)
        assert_same(kernels.pack([row.copy() for row in x], 1), x.T)
    assert [(has_panels(plan), plan.blocks.total > 4) for plan in found] == [(True, True)] * 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shuffle-3", "long-runs"])
def test_streaming_is_reached_and_only_when_planned(python, tmp_path, name):
    code = f"""
        from every_kernel import exercise
        from tuned import as_if_large, eagerly
        from unweave.kernels._engine.codegen.emitter import Emitter

        def aligned(size):
            memory = np.empty(size + 64, "u1")
            return memory[-memory.ctypes.data % 64 :][:size]

        Emitter.stream = lambda *_: None  # whatever is streamed goes missing
        for tuning in (eagerly, as_if_large):
            try:
                with tuning():
                    exercise({name!r}, 2101, aligned)
                print("stored")
            except AssertionError:
                print("streamed")
    """
    assert python(code, NUMBA_CACHE_DIR=tmp_path).split() == ["stored", "streamed"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in KERNELS if "runs" not in name])
def test_the_widest_registers_whatever_this_cpu_has(name):
    with mock.patch.multiple(jit, vector_bytes=lambda: 64, byte_shuffle_bytes=lambda: 64):
        Margins(0).exercise(name, LENGTHS[-1])


@pytest.mark.slow
@pytest.mark.parametrize("parallel", [False, True])
def test_runs_of_every_width(rng, parallel):
    with as_if_large():
        for width in [*range(1, 140), 511, 512, 513, 4097, 20_001]:
            x = random_array(rng, (3, 2, width), "u1")
            assert_same(kernels.unpack(x, 1, parallel=parallel), pieces_of(x, 1))
            assert_same(kernels.unpack(x, 1, std=3, parallel=parallel), pieces_of(converted(x, "f4", std=3), 1))


@pytest.mark.parametrize("tuning", [eagerly, as_if_large])
@pytest.mark.parametrize("width", [383, 385, 2049])
def test_converted_runs_whose_rows_start_anywhere_in_a_line(rng, width, tuning):
    x, margins = random_array(rng, (19, 3, width), "u1"), Margins(0, 4, 60, 1)
    with tuning(block_bytes=1 << 20):
        for _ in range(4):
            out = [margins(19 * width * 4).view("f4").reshape(19, width) for _ in range(3)]
            expected = converted(x, "f4", mean=np.arange(3)[:, None])
            assert_same(kernels.unpack(x, 1, mean=np.arange(3), out=out), pieces_of(expected, 1))
    assert (np.concatenate(margins.margins) == FILLER).all()


@pytest.mark.parametrize("rows", [np.s_[0], np.s_[0, ::-1], np.s_[::-1, :5]])
def test_runs_of_up_to_a_few_lines_that_stay_in_the_cache(rng, rows):
    margins = Margins(0, 4, 60, 1)
    with eagerly(few_runs=0), plans() as found:
        for width in range(33, 260):
            x = random_array(rng, (3, 37, 4, width), "u1")[rows]
            expected = [x[..., index, :] for index in (3, 0, 2)]
            out = [margins(piece.size).reshape(piece.shape) for piece in expected]
            assert_same(kernels.unpack(x, -2, indices=[3, 0, 2], out=out), expected)
    assert {plan.recipe.name for plan in found} == {"memcpy runs"}
    assert (np.concatenate(margins.margins) == FILLER).all()


@pytest.mark.parametrize("rows", [np.s_[0], np.s_[0, ::-1], np.s_[::-1, :9]])
@pytest.mark.parametrize("longest", [130, 300])
def test_unequal_runs_of_every_size_are_taken_in_strips(rng, rows, longest):
    sizes = [*rng.permutation(longest).tolist(), 5000]
    x, margins = random_array(rng, (3, 37, sum(sizes)), "u1")[rows], Margins(0, 4, 60, 1)
    expected = np.split(x, np.cumsum(sizes)[:-1], -1)
    out = [margins(piece.size).reshape(piece.shape) for piece in expected]
    with eagerly(few_runs=0), plans() as found:
        assert_same(kernels.split(x, sizes=sizes, axis=-1, out=out), expected)
        assert_same(kernels.concat(out, -1, out=margins(x.size).reshape(x.shape)), x)
    assert {plan.recipe.name for plan in found} == {"memcpy runs"}
    assert (np.concatenate(margins.margins) == FILLER).all()


@pytest.mark.parametrize("width", [255, 256, 700, 2047, 2048])
@pytest.mark.parametrize("count", [1, 2, 3, 21])
def test_middling_runs_that_stay_in_the_cache(rng, width, count):
    x = random_array(rng, (9, count, width), "u1")[::-1]
    with eagerly():
        assert_same(kernels.unpack(x, 1), pieces_of(x, 1))
        assert_same(kernels.unpack(x, 1, indices=range(0, count, 2)), pieces_of(x[:, ::2], 1))
        assert_same(kernels.pack(pieces_of(x, 1), 1), x)


@pytest.mark.parametrize("width", [511, 512, 513, 1023, 1330])
@pytest.mark.parametrize("count", [1, 2])
def test_middling_runs_stay_within_their_target_at_every_alignment(rng, width, count):
    x = random_array(rng, (9, count, width), "u1")[::-1]
    margins = Margins(*range(64))
    with eagerly():
        for _ in range(64):
            out = [margins(9 * width).reshape(9, width) for _ in range(count)]
            assert_same(kernels.unpack(x, 1, out=out), pieces_of(x, 1))
    assert (np.concatenate(margins.margins) == FILLER).all()


@pytest.mark.parametrize("size", [252, 256, 516, 1020, 2044, 2048])
@pytest.mark.parametrize("dtype", ["u1", "u4"])
def test_fills_in_brief_blocks_stay_within_their_target(rng, dtype, size):
    x = random_array(rng, (8, 9, 1), dtype)
    x = np.broadcast_to(x, (8, 9, size // x.itemsize)).transpose(1, 0, 2)
    margins = Margins(0, 4, 60)
    with as_if_large(stream_from_cache_share=1, block_bytes=1 << 20), plans() as found:
        for _ in range(3):
            assert_same(kernels.copy(x, out=margins(x.nbytes).view(dtype).reshape(x.shape)), x)
    assert {(plan.recipe.name, plan.blocks.is_brief) for plan in found} == {("fill", True)}
    assert (np.concatenate(margins.margins) == FILLER).all()


@pytest.mark.parametrize("width", [4095, 4096, 15_001])
def test_long_runs_that_stay_in_the_cache(rng, width):
    x = random_array(rng, (23, 3, 2, width), "u1")[:, ::-1]
    with as_if_large(stream_from_cache_share=1, block_bytes=1 << 20):
        assert_same(kernels.copy(x), x)
        for axis in (0, 1, 2):
            assert_same(kernels.pack(pieces_of(x, axis), axis), x)


@pytest.mark.parametrize("width", [256, 700, 2559, 2560, 4095])
@pytest.mark.parametrize("tuning", [eagerly, as_if_large])
def test_a_lone_piece_of_middling_runs_in_sheets(rng, width, tuning):
    x = random_array(rng, (7, 5, 2, width), "u1")[:, :4, ::-1]
    with tuning(stream_from_cache_share=1, block_bytes=1 << 20, helpers_from=1 << 30), plans() as found:
        assert_same(kernels.copy(x), x)
    assert found[0].blocks.sheets and found[0].grid.pieces.size == 1


@pytest.mark.parametrize("width", [2047, 2048, 2049, 9001])
@pytest.mark.parametrize("streams_from", [0, 1])
def test_a_long_broadcast_run_is_repeated_in_parts(rng, width, streams_from):
    x, margins = np.broadcast_to(random_array(rng, (3, 1, width), "u1"), (3, 19, width)), Margins(5)
    with as_if_large(stream_from_cache_share=streams_from, helpers_from=1 << 30), plans() as found:
        assert_same(kernels.copy(x, out=margins(x.size).reshape(x.shape)), x)
    assert (found[0].blocks.parts > 1) == (width >= 2048)
    assert (np.concatenate(margins.margins) == FILLER).all()


@pytest.mark.parametrize("lengths", [(1, 2, 1, 1), (2, 2), (9, 4), (1, 30, 2, 5, 1, 1, 3), (70, 1, 90)])
@pytest.mark.parametrize("width", [100, 404])
@pytest.mark.parametrize("streams_from", [0, 1])
def test_ragged_runs_in_sheets(rng, lengths, width, streams_from):
    x = random_array(rng, (23, 4, sum(lengths), width), "u1")[::-1, :3]
    expected = np.split(x, np.cumsum(lengths)[:-1], 2)
    with as_if_large(stream_from_cache_share=streams_from, block_bytes=1 << 20, helpers_from=1 << 30), plans() as found:
        pieces = kernels.split(x, sizes=lengths, axis=2)
        assert_same(pieces, expected)
        assert_same(kernels.concat(pieces, 2, out=np.empty((23, 4, *x.shape[2:]), "u1")[::-1, :3]), x)
    assert any(plan.blocks.sheets for plan in found) or 3 * sum(lengths) * width >= 16 << 10


@pytest.mark.parametrize(("dtype", "to"), [("u1", "u1"), ("V3", "V3"), ("u8", "u8"), ("i2", "f4")])
def test_tiles_that_fetch_in_bursts_move_every_piece(monkeypatch, rng, dtype, to):
    monkeypatch.setattr(jit, "waits_for_stores", lambda: True)
    pieces = [random_array(rng, (2100,), dtype) for _ in range(67)]
    monkeypatch.setattr(machine, "cache_bytes", lambda: 256 << 10)
    with as_if_large(block_bytes=1 << 20, block_pieces=1024), plans() as found:
        assert_same(kernels.pack(pieces, 1, dtype=to, parallel=False), np.stack(pieces, 1).astype(to))
    whole, picks = np.stack(pieces, 1), [*range(2, 67), 0]
    with as_if_large(block_bytes=1 << 20, block_pieces=1024, stream_from_cache_share=99), plans() as later:
        taken = kernels.unpack(whole, 1, indices=picks, dtype=to, parallel=False)
    assert_same(taken, [pieces[index].astype(to) for index in picks])
    assert found[0].recipe.prefetch.name == later[0].recipe.prefetch.name == "BURSTS"


def test_a_few_pieces_are_scattered_into_gaps_one_after_another(monkeypatch, rng):
    monkeypatch.setattr(jit, "waits_for_stores", lambda: False)
    pieces = [random_array(rng, (7, 3001), "u4")[:, :3000] for _ in range(3)]
    memory = np.zeros((7, 3000, 6), "u4")
    with as_if_large(stream_from_cache_share=1, helpers_from=1 << 30), plans() as found:
        assert_same(kernels.pack(pieces, 2, out=memory[..., ::2]), np.stack(pieces, 2))
    assert (found[0].blocks.pieces, found[0].blocks.rows) == (1, 3000)
    assert not memory[..., 1::2].any()


@pytest.mark.parametrize("longest", [4095, 4096])
def test_middling_runs_beside_long_ones(rng, longest):
    pieces = [random_array(rng, (9, width), "u1") for width in (2047, longest, 2048, 3333)]
    with eagerly():
        assert_same(kernels.concat(pieces, 1), np.concatenate(pieces, 1))


@pytest.mark.parametrize("width", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3, 4, 6, 8, 12, 16, 33))])
def test_many_short_axes(rng, width, monkeypatch):
    monkeypatch.setattr("unweave.kernels._engine.plan.planner.LONG_RUN", 64)  # or runs would take the widest elements
    with mock.patch("unweave.kernels._engine.plan.weaves.best", lambda *_: None), plans() as found:
        for _ in range(40):
            x = random_array(rng, rng.choice([2, 2, 3, 4, 7, 19], 6), f"V{width}")
            x = x[tuple(slice(None, None, step) for step in rng.choice([1, 1, 1, -1, 2], 6))]
            x = np.broadcast_to(x, (2, *x.shape)).transpose(rng.permutation(7))
            assert_same(kernels.copy(x), x)
    assert sum(plan.recipe.name == "table gather" for plan in found) > 20


def test_cells_with_no_whole_chunk_in_the_source_are_sliced_from_a_stage(rng):
    x = random_array(rng, (6, 5, 8, 8, 200), "u1")[:, ::-1, ..., 11::-1].transpose(1, 4, 0, 3, 2)
    with eagerly(), mock.patch("unweave.kernels._engine.plan.weaves.best", lambda *_: None), plans() as found:
        assert_same(kernels.copy(x), x)
    assert found[0].recipe.width and found[0].staging.staged


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "u4"])
@pytest.mark.parametrize(
    "shape", [(70, 45, 3), (3, 45, 70), (1100, 7, 5), (5, 7, 1100), (2, 70, 30, 3), (9, 131, 127, 9)]
)
def test_short_axes_folded_into_tiles(rng, shape, dtype):
    x = random_array(rng, shape, dtype)
    for view in (x, x[::-1], x[..., ::-1, ::-1], x[..., 1:, :]):
        assert_same(kernels.transpose(view), view.T)
        assert_same(kernels.transpose(view, out=np.empty_like(view.T, order="C")[::-1, ::-1]), view.T)


@pytest.mark.parametrize("shape", [(300, 45, 3), (300, 2, 2), (300, 1100, 3), (70, 5, 2, 3)])
@pytest.mark.parametrize("mirrored", [1, -1])
def test_axes_that_run_against_each_other_are_folded(rng, shape, mirrored):
    view = np.flip(random_array(rng, shape, "u4"), mirrored).T
    options = {"dtype": "f4", "mean": np.arange(shape[1])[:, None] * 1e6}
    with eagerly(), plans() as found:
        assert_same(kernels.copy(view), view)
    assert {np.sign(axis.source) for axis in found[-1].grid.folded_pieces} == {-1, 1}
    assert_same(kernels.copy(view, **options), converted(view, **options))


@pytest.mark.parametrize("dtype", ["u4", pytest.param("u1", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("shape", "axes"), [((19, 5001), (1, 0)), ((19, 1667, 3), (2, 1, 0))])
def test_many_short_pieces_are_taken_in_sheets(rng, shape, axes, dtype):
    x = random_array(rng, shape, dtype)[:, ::-1]
    with as_if_large(block_bytes=1 << 20, block_pieces=1024, helpers_from=1 << 30), plans() as found:
        assert_same(kernels.transpose(x, axes), x.transpose(axes))
    assert found[0].blocks.sheets


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("columns", [np.s_[:], np.s_[:999], np.s_[::-1], np.s_[1::2], np.s_[:70]])
def test_tiles_whose_rows_and_targets_collide(rng, dtype, columns):
    x, margins = random_array(rng, (2048, 1024), dtype)[:, columns].T, Margins(16)
    with eagerly():
        assert_same(kernels.copy(x, out=margins(x.nbytes).view(dtype).reshape(x.shape)), x)
    assert (np.concatenate(margins.margins) == FILLER).all()


def test_tiles_step_over_gaps_that_are_no_whole_elements(rng):
    column = random_array(rng, (70, 90), "u2,u1")["f0"]
    with plans() as found:
        assert_same(kernels.unpack(column, 1), pieces_of(column, 1))
    assert found[0].recipe.lane_step == 3


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "u4"])
def test_tiles_of_every_width(rng, dtype):
    for count in [*range(33, 70), 127, 128, 129, 200]:
        x = random_array(rng, (67, count), dtype)
        assert_same(kernels.unpack(x, 1), pieces_of(x, 1))
        assert_same(kernels.pack([piece.copy() for piece in pieces_of(x, 1)], 1), x)


@pytest.mark.parametrize("dtype", ["u1", "u4", "u8"])
@pytest.mark.parametrize("columns", [np.s_[2::-1], np.s_[6::-1], np.s_[3:40:3]])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_few_columns_of_a_wide_table_are_read_and_written(rng, dtype, columns, order):
    table = random_array(rng, (700, 530), dtype)
    fresh = np.asarray(random_array(rng, table[:, columns].shape, dtype), order=order)
    with mock.patch("unweave.kernels._engine.plan.weaves.best", lambda *_: None):
        assert_same(kernels.copy(table[:, columns]), table[:, columns])
        expected = table.copy()
        expected[:, columns] = fresh
        kernels.copy(fresh, out=table[:, columns])
    assert table.tobytes() == expected.tobytes()
