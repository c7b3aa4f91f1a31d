"""What is planned. Nothing here is compiled or run."""

import math
from unittest import mock

import numpy as np
import pytest
from tuned import eagerly, setting, without_panels

from unweave import kernels
from unweave.kernels._engine.codegen import jit
from unweave.kernels._engine.plan import footprints, planner, staging
from unweave.kernels._engine.plan.axes import Axis, offsets
from unweave.kernels._engine.plan.blocks import sheet_offsets
from unweave.kernels._engine.plan.moves import Listed, Move, Spacing
from unweave.kernels._engine.plan.recipes import SINGLE, Cast, Number, Panels, Prefetch, Relay, RelayedRuns
from unweave.kernels._engine.runtime import jobs, machine, program


@pytest.mark.parametrize(
    ("axes", "expected", "width"),
    [
        ([(2, 48, 48), (3, 16, 16), (4, 4, 4)], [], 96),
        ([(1, 999, 7), (5, 12, 4), (3, 4, 20)], [(5, 12, 4), (3, 4, 20)], 4),
        ([(2, 60, 20), (5, 12, 4), (3, 4, 40)], [(10, 12, 4), (3, 4, 40)], 4),
        ([(6, 16, 8), (2, 4, 4)], [(6, 16, 8)], 8),
        ([(6, -4, 4)], [(6, -4, 4)], 4),
        ([(5, 12, 12), (3, 4, 4, 4)], [(3, 4, 4, 4), (5, 12, 12)], 4),
    ],
)
def test_simplify(axes, expected, width):
    assert planner.simplify(Move(tuple(Axis(*axis) for axis in axes), 4)) == ([Axis(*axis) for axis in expected], width)


@pytest.fixture
def planned():
    """The plans of the calls that are made, which then move nothing."""
    found = []
    with (
        eagerly(),
        mock.patch.object(program.Program, "tuned", lambda self, *_: found.extend(self.plans) or (lambda *_: 0)),
    ):
        yield found


def names(planned):
    return {plan.recipe.name for plan in planned}


@pytest.mark.parametrize(("channels", "kernel"), [(4, "vector shuffle"), (70, "vector tiles")])
def test_common_views_stay_on_the_vector_paths(planned, channels, kernel):
    image = np.zeros((40, 200, channels), "u1")
    for view in (image, image[..., ::-1], image[3:30, 10:150], image[..., :-1], image[:, ::-1], image[::-1]):
        kernels.unpack(view, -1)
    kernels.unpack(image, -1, indices=[*range(channels - 1, 1, -2), 0, 1])
    padded = np.zeros((channels, 50, 256), "u1")[:, :40, :200]
    kernels.unpack(image, -1, out=padded)
    kernels.unpack(image, -1, out=list(padded), indices=[*range(channels)][::-1])
    kernels.pack(padded, -1)
    assert names(planned) == {kernel} and len(planned) == 10
    assert all(len(plan.recipe.offsets) > 1 for plan in planned)  # so the image is read once


@pytest.mark.parametrize("shape", [(200, 300, 3), (3, 300, 200)])
def test_reversing_the_axes_of_an_image_is_tiled(planned, shape):
    kernels.transpose(np.zeros(shape, "u1"))
    assert names(planned) == {"vector tiles"}


@pytest.mark.parametrize(("size", "is_brief"), [(1 << 20, False), (1 << 26, True)])
@pytest.mark.parametrize("columns", [200, 2000])
def test_short_rows_prefetch_the_next_block_unless_the_move_is_small(planned, size, columns, is_brief):
    with (
        mock.patch.object(machine, "cache_bytes", lambda: 32 << 20),
        mock.patch.object(jit, "waits_for_stores", lambda: False),
    ):
        kernels.copy(np.empty((size // (3 * columns), columns, 3), "u1")[:, ::-1], parallel=False)
    assert planned[0].blocks.is_brief == is_brief
    assert planned[0].recipe.prefetch is (Prefetch.FAR if is_brief else Prefetch.NONE)


@pytest.mark.parametrize(("shape", "pieces"), [((2000, 3000), 256), ((2000, 500), 500)])
def test_very_many_long_pieces_are_taken_a_few_at_a_time(planned, shape, pieces):
    kernels.transpose(np.empty(shape, "f4"), parallel=False)
    assert planned[0].blocks.pieces == pieces


@pytest.mark.parametrize(("rows", "relays"), [(301, False), (30_001, True)])
@without_panels()
def test_only_large_blocks_are_relayed(planned, rows, relays):
    with mock.patch.object(machine, "cache_bytes", lambda: 8 << 20):
        kernels.transpose(np.empty((90_003 // rows, rows, 40), "f4"), (0, 2, 1), parallel=False)
    assert planned[0].streams
    assert (planned[0].recipe.relay is Relay.LEGS) == relays


def test_a_broadcast_run_is_repeated_before_the_next_is_read(planned):
    kernels.copy(np.broadcast_to(np.empty((30, 1, 1000), "u1"), (30, 50, 1000)), parallel=False)
    grid = planned[0].grid
    assert (grid.pieces.size, grid.rows.size, grid.rows.source) == (1, 50, 0)


@pytest.mark.parametrize("repeats", [3, 300])
def test_repeated_runs_are_stored_until_they_fill_the_cache(planned, repeats):
    with mock.patch.object(machine, "cache_bytes", lambda: 8 << 20):
        for count in (2, 3):
            source = np.empty((count, 1, 3_000_000 // repeats), "u1")
            kernels.copy(np.broadcast_to(source, (count, repeats, source.shape[-1])), parallel=False)
    assert [plan.streams for plan in planned] == [False, True]


def test_a_fill_is_stored_until_it_fills_the_cache(planned):
    with mock.patch.object(machine, "cache_bytes", lambda: 8 << 20):
        for count in (300, 500):
            kernels.copy(np.broadcast_to(np.empty((count, 1), "u1"), (count, 20_000)), parallel=False)
    assert [plan.streams for plan in planned] == [False, True]


def test_repeated_long_runs_are_walked_in_the_order_of_their_target(planned):
    kernels.copy(np.broadcast_to(np.empty((900, 7, 2000), "u1")[:, ::-1], (5, 900, 7, 2000)), parallel=False)
    assert [loop.source for loop in planned[0].blocks.loops][-1] == 0


def test_a_few_long_runs_are_repeated_in_sheets(planned):
    kernels.copy(np.empty((40, 2, 15_000), "u1")[:, ::-1], parallel=False)
    assert planned[0].blocks.sheets


@pytest.mark.parametrize(
    ("count", "rows", "width", "at_a_time"),
    [(3, 30, 7000, 1), (12, 400, 600, 1), (3, 400, 600, 3), (6, 400, 600, 6), (12, 400, 100, 12), (300, 1, 600, 300)],
)
def test_long_runs_and_many_middling_ones_are_joined_piece_by_piece(planned, count, rows, width, at_a_time):
    kernels.pack([np.empty((rows, width), "u1") for _ in range(count)], 1, parallel=False)
    assert planned[0].blocks.pieces == at_a_time


def test_a_fill_is_walked_in_the_order_of_its_target(planned):
    kernels.copy(np.broadcast_to(np.empty((300, 200), "u1").T[..., None], (200, 300, 500)), parallel=False)
    assert [loop.target for loop in planned[0].blocks.sheets] == [500]


@pytest.mark.parametrize(("rows", "columns", "tiled"), [(32, 32, True), (28, 40, True), (25, 64, False)])
def test_small_matrices_are_tiled_on_the_widest_registers(rows, columns, tiled):
    size = 4 * rows * columns
    move = Move((Axis(500, size, size), Axis(rows, 4 * columns, 4), Axis(columns, 4, 4 * rows)), 4)
    assert planner.plan(move, setting(move.size)).recipe.tiled == tiled


@pytest.mark.parametrize(
    ("width", "length", "vector", "is_cell"),
    [(8, 35, 32, True), (16, 128, 32, True), (8, 129, 64, False), (1, 500, 64, True), (1, 500, 32, False)],
)
def test_short_mirrored_rows_are_one_cell_while_the_registers_allow(width, length, vector, is_cell):
    move = Move((Axis(9000, length * width, length * width), Axis(length, -width, width)), width)
    plan = planner.plan(move, setting(move.size, vector=vector, byte_vector=vector))
    assert len(plan.recipe.cell) == (length if is_cell else 0)


def test_whole_jobs_are_one_shuffle_each(planned):
    frames, records = [np.zeros((40, 200, 4), "u1") for _ in range(5)], np.zeros(5000, "f4,f4,u2,u1")
    kernels.concat(kernels.split(frames[0], sizes=[3, 1], axis=-1), -1)
    batch = kernels.nhwc_to_nchw(frames, channels=[2, 0, 1], scale=1 / 255, mean=[1, 2, 3])
    kernels.nchw_to_nhwc(batch, channels=[1, 0, 2], dtype="u1", scale=[1, 2, 3])
    kernels.pack_fields(kernels.unpack_fields(records))
    kernels.copy(frames[0][..., 2::-1], std=[1, 2, 3])
    kernels.transpose(np.zeros((999, 4, 4), "f4"), (0, 2, 1))
    assert [plan.recipe.name for plan in planned] == ["vector shuffle"] * 8


@pytest.mark.parametrize("cache", [4 << 20, 32 << 20])
def test_streaming_goes_by_the_last_cache(planned, cache):
    with mock.patch.object(machine, "cache_bytes", lambda: cache):
        for size in (cache // 4, cache):
            kernels.unpack(np.empty((size // 3, 3), "u1"), 1)
    assert [plan.streams for plan in planned] == [False, True]


@pytest.mark.parametrize("count", [1, 2])
def test_a_long_run_is_cut_only_to_be_shared_among_threads(planned, count):
    for parallel in (True, False):
        kernels.copy(np.empty((count, 3 * 10**6), "u1")[:, 9:], parallel=parallel)
    assert planned[0].blocks.total >= 16
    assert planned[1].blocks.total == count


@pytest.mark.parametrize("columns", [1000, 50_000])
def test_colliding_targets_are_streamed_directly_only_from_the_widest_registers(columns):
    def streams(rows, vector):
        move = Move((Axis(rows, 4 * columns, 4), Axis(columns, 4, 4 * rows)), 4)
        plan = planner.plan(move, setting(move.size, vector=vector, byte_vector=vector))
        return plan.streams and not isinstance(plan.recipe, Panels)

    assert [streams(1024, 64), streams(1024, 32), streams(1040, 32)] == [True, False, columns > 1000]


@pytest.mark.parametrize("width", [1, 3, 7, 16, 100])
@pytest.mark.parametrize("count", [33, 1024, 2047, 100_000])
@pytest.mark.parametrize("joins", [False, True])
def test_scratch_stays_under_a_mebibyte(width, count, joins):
    order = slice(None, None, -1 if joins else 1)
    listed = Listed(Axis(count, *(width, 0)[order]), joins, Spacing.EVEN, count)
    move = Move((Axis(1_000_001, *(count * width, width)[order]),), width, listed=listed)
    assert jobs.scratch_bytes(planner.plan(move, setting(move.size, misaligned=True))) <= 1 << 20


def test_any_view_has_a_plan_with_small_tables(rng):
    for _ in range(300):
        shape, width = rng.choice([2, 2, 3, 5, 16, 100, 5000], rng.integers(1, 9)), int(rng.choice([1, 2, 3, 8, 40]))
        while np.prod(shape, dtype=float) > 1e10:
            shape = shape[1:]
        strides = width * np.cumprod([1, *shape[:-1] * rng.choice([1, 1, 1, 3], len(shape) - 1)])
        strides *= rng.choice([1, 1, 1, -1, 0], len(shape))
        order = rng.permutation(len(shape))
        axes = np.stack([shape[order], strides[order], width * np.cumprod([1, *shape[order][:-1]])], axis=1)
        move = Move(tuple(Axis(*axis) for axis in axes.tolist()), width)
        plan = planner.plan(move, setting(move.size))
        assert jobs.scratch_bytes(plan) <= 1 << 20
        assert np.prod([loop.turns for loop in plan.blocks.sheets]) <= 1 << 14


@pytest.mark.parametrize(("shape", "dtype"), [((1000, 1000), "f4"), ((3000, 900), "u2"), ((300, 400), "V128")])
def test_threads_get_long_stretches_of_each_piece(planned, shape, dtype):
    kernels.transpose(np.empty(shape, dtype), parallel=True)
    kernels.pack(list(np.empty(shape, dtype)), 1, parallel=True)
    assert [plan.grid.joins for plan in planned] == [False, True]
    assert all(plan.blocks.rows * plan.width >= 1024 for plan in planned)


@pytest.mark.parametrize(("run", "joins"), [(256, True), (512, False)])
def test_few_rows_of_many_short_runs_are_joined(planned, run, joins):
    kernels.transpose(np.empty((32, 1024, run), "u1"), (1, 0, 2))
    assert planned[0].grid.joins == joins


@pytest.mark.parametrize(("rows", "heads", "pieces"), [(512, 32, 8), (512, 12, 12), (500, 32, 32), (500, 100, 8)])
def test_short_runs_go_to_few_targets_at_a_time_if_those_would_evict_each_other(rows, heads, pieces):
    move = Move((Axis(rows, 128 * heads, 128), Axis(heads, 128, 128 * rows)), 128)
    assert planner.plan(move, setting(move.size)).blocks.pieces == pieces


@pytest.mark.parametrize(("rows", "pitch", "prefetches"), [(10**5, 48, False), (10**6, 48, True), (10**6, 216, False)])
def test_a_lone_piece_is_prefetched_only_from_memory_and_without_wide_gaps(rows, pitch, prefetches):
    move = Move((Axis(rows, pitch, 24),), 24)
    assert planner.plan(move, setting(move.size)).recipe.prefetch is (Prefetch.NEAR if prefetches else Prefetch.NONE)


@pytest.mark.parametrize(("run", "kernel"), [(40, "memcpy runs"), (24, "vector shuffle")])
def test_runs_of_half_a_line_are_taken_row_by_row(planned, run, kernel):
    x = np.empty((5000, 4, run), "u1")
    kernels.pack([piece.copy() for piece in kernels.unpack(x, 1)], 1)
    assert [plan.recipe.name for plan in planned] == [kernel] * 2


@pytest.mark.parametrize(("narrow", "kernel"), [(1, "short runs"), (2, "memcpy runs")])
def test_ragged_pieces_go_by_their_mean(planned, narrow, kernel):
    kernels.split(np.empty((3000, 20 * narrow + 30), "f4"), sizes=[narrow] * 20 + [30], axis=1)
    assert names(planned) == {kernel}


def test_many_narrow_pieces_get_rows_that_repay_describing_them(planned):
    kernels.split(np.empty((3000, 600), "f4"), sizes=[1, 2] * 200, axis=1)
    assert planned[0].blocks.rows >= 128


@pytest.mark.parametrize(("side", "kernel"), [(2, "table gather"), (4, "vector tiles")])
def test_only_the_tiniest_sheets_of_wide_elements_are_gathered(planned, side, kernel):
    kernels.transpose(np.empty((30, *[side] * 5), "f8"), (2, 3, 0, 5, 1, 4))
    assert names(planned) == {kernel}


def scrambled_move(rng, width):
    """Many short axes, some stepped or mirrored."""
    x = np.empty(rng.choice([2, 2, 3, 4, 7, 19], 6), f"V{width}")
    x = x[tuple(slice(None, None, step) for step in rng.choice([1, 1, 1, -1, 2], 6))].transpose(rng.permutation(6))
    return Move(tuple(map(Axis, x.shape, x.strides, np.empty(x.shape, x.dtype).strides)), width)


@pytest.mark.parametrize("width", [1, 2, 3, 8])
def test_chunks_that_are_read_in_place_stay_between_the_elements_of_their_cell(rng, width):
    moves = [scrambled_move(rng, width) for _ in range(60)]
    ways = [staging.gathering(*planner.simplify(move), setting(move.size)) for move in moves]
    in_place = [way for way in ways if not way.staging.staged]
    assert len(in_place) > 20
    for recipe, layout, *_ in in_place:
        owned = np.unique(np.add.outer(offsets(layout.inner, "source"), np.arange(recipe.width)))
        firsts = staging.tables(recipe, layout).chunks_in
        read = np.add.outer(firsts, np.arange(16)).ravel()
        assert owned[0] <= read.min() and read.max() <= owned[-1]
        after = np.searchsorted(owned, read)
        assert (owned[after] - read < 64).all(), "a large gap may be another's memory"


def test_the_cells_of_a_group_do_not_crowd_one_set_of_the_cache():
    x = np.empty([2] * 19, "V3").transpose(14, 13, 9, 11, 10, 3, 7, 1, 6, 5, 18, 8, 16, 4, 15, 2, 17, 12, 0)
    plan = planner.plan(Move(tuple(map(Axis, x.shape, x.strides, x.copy().strides)), 3), setting(x.nbytes))
    for side in sheet_offsets(plan.blocks.sheets)[: plan.recipe.cells].T:
        assert np.bincount(np.unique(side // 64) % 64).max() <= 8


@pytest.mark.parametrize("width", [1, 4, 6])
def test_the_tables_of_lines_cover_a_block_wherever_it_starts(rng, width):
    moves = [scrambled_move(rng, width) for _ in range(60)]
    plans = [planner.plan(move, setting(8 << 20)) for move in moves]
    in_place = [plan for plan in plans if plan.staging and not plan.staging.staged]
    assert len(in_place) > 5
    for plan in in_place:
        for column, side in enumerate(["source", "target"]):
            touched = np.add.outer(sheet_offsets(plan.blocks.sheets)[:, column], offsets(plan.staging.inner, side))
            table = footprints.lines(plan.footprint[column], side)
            for start in (0, 20, 63):
                assert np.isin((start + touched) // 64, (start + table) // 64).all()


@pytest.mark.parametrize(
    ("pieces", "count", "listed"),
    [(6, 8000, True), (6, 800, False), (64, 800, False)],
    ids=["narrow", "small", "wide"],
)
def test_narrow_tiles_of_a_large_move_prefetch_by_tables(planned, pieces, count, listed):
    kernels.transpose(np.empty((count, 8, 24, pieces), "f4"), (0, 3, 2, 1))
    assert names(planned) == {"vector tiles"}
    assert (planned[0].recipe.prefetch is Prefetch.LISTED) == bool(planned[0].footprint) == listed


@pytest.mark.parametrize(("columns", "rows"), [(3, 5000), (9, 9)])
def test_stepped_pieces_keep_rows_that_make_sheets(planned, columns, rows):
    kernels.pack([np.empty((5000, 2 * columns + 1), "f4")[:, 1::2] for _ in range(2)], 2)
    assert planned[0].grid.rows.size == rows


def test_many_stepped_targets_keep_rows_that_make_sheets(planned):
    out = [np.empty((3000, 30), "u1")[:, :22:2] for _ in range(86)]
    kernels.unpack(np.empty((3000, 11, 86), "u1"), 2, out=out)
    assert planned[0].grid.rows.size == 11 and planned[0].blocks.sheets


@pytest.mark.parametrize("count", [2, 3])
def test_two_misaligned_targets_are_not_relayed(count):
    move = Move((Axis(count, 4, 4 * 10**7 + 4), Axis(10**7, 4 * count, 4)), 4)
    assert (planner.plan(move, setting(move.size)).recipe.relay is Relay.LEGS) == (count > 2)


@pytest.mark.parametrize(
    ("count", "lag", "steps"),
    [(3, 0, 8), (3, 64, 8), (3, 2048, 8), (3, 320, 0), (2, 2048, 0), (2, 4, 8), (8, 64, 0), (8, 1024, 8), (9, 68, 1)],
)
def test_a_few_targets_that_crowd_a_set_are_streamed_in_long_legs(count, lag, steps):
    move = Move((Axis(count, 4, 4096 * 10**4 + lag), Axis(10**7, 4 * count, 4)), 4)
    zen_3 = setting(move.size, vector=32, byte_vector=32, waits_for_stores=False)
    recipe = planner.plan(move, zen_3).recipe
    assert (recipe.relay is Relay.LEGS, recipe.leg_steps) == (steps > 0, max(1, steps))
    assert planner.plan(move, setting(move.size)).recipe.leg_steps == 1


def on_zen_3(shape, axes, itemsize, **changes):
    """The plan of a transposition."""
    strides = [itemsize * math.prod(shape[dim + 1 :]) for dim in axes]
    result = [shape[dim] for dim in axes]
    targets = [itemsize * math.prod(result[dim + 1 :]) for dim in range(len(result))]
    move = Move(tuple(map(Axis, result, strides, targets)), itemsize)
    return planner.plan(move, setting(move.size, **{"vector": 32, "byte_vector": 32} | changes))


@pytest.mark.parametrize(
    ("shape", "itemsize", "lanes", "legs", "streams"),
    [
        ((50, 384, 2000), 4, 4, True, True),
        ((50, 768, 2000), 4, 4, True, True),
        ((50, 384, 2048), 4, 16, True, True),
        ((50, 768, 2000), 8, 2, True, True),
        ((50, 1536, 2000), 1, 16, True, True),
        ((50, 560, 2000), 4, 8, False, True),
        ((50, 400, 2000), 4, 8, False, True),
        ((50, 512, 2000), 4, 8, False, False),
        ((50, 768, 2048), 4, 16, False, False),
        ((2, 384, 2000), 4, 8, False, False),
    ],
)
@without_panels()
def test_tiles_that_would_stream_to_a_few_places_in_their_pages_take_legs(shape, itemsize, lanes, legs, streams):
    plan = on_zen_3(shape, (0, 2, 1), itemsize)
    assert (len(plan.recipe.offsets), plan.recipe.leg_steps > 1, plan.streams) == (lanes, legs, streams)
    assert on_zen_3(shape, (0, 2, 1), itemsize, waits_for_stores=True).recipe.leg_steps == 1


@pytest.mark.parametrize(
    ("shape", "itemsize", "lanes"),
    [
        ((50, 512, 2000), 4, 8),  # the targets collide
        ((50, 768, 2048), 4, 16),  # and the rows are whole pages apart
        ((50, 256, 3136), 4, 8),  # a join, but for panels
        ((50, 400, 2000), 4, 8),  # short pieces
        ((5, 5000, 1024), 2, 16),  # colliding rows of small elements
        ((5, 5000, 1024), 4, None),
        ((50, 384, 2000), 4, None),
        ((2, 512, 2000), 4, None),
        ((2000, 64, 2000), 4, None),
    ],
)
def test_large_tiles_that_stream_badly_go_in_panels(shape, itemsize, lanes):
    plan = on_zen_3(shape, (0, 2, 1), itemsize)
    assert (len(plan.recipe.tile.offsets) if isinstance(plan.recipe, Panels) else None) == lanes
    assert not isinstance(on_zen_3(shape, (0, 2, 1), itemsize, waits_for_stores=True).recipe, Panels)


@pytest.mark.parametrize(
    ("shape", "changes", "relays"),
    [
        ((9000, 48, 48), {"misaligned": True}, True),
        ((9000, 40, 37), {}, True),
        ((9000, 48, 48), {}, False),
        ((9000, 8, 96), {}, False),
        ((90000, 8, 40), {"misaligned": True}, False),
        ((900, 40, 37), {}, False),
        ((3000, 40, 37), {}, True),
        ((3000, 40, 37), {"threaded": True}, False),
        ((9000, 40, 37), {"waits_for_stores": True}, False),
    ],
)
def test_large_batches_of_matrices_are_relayed_unless_their_steps_can_stream(shape, changes, relays):
    plan = on_zen_3(shape, (0, 2, 1), 4, **changes)
    assert (plan.recipe.relay is Relay.SHEETS) == relays == (plan.relay_bytes > 4 * shape[1] * shape[2])


def test_wide_registers_relay_matrices_too_but_take_panels_only_for_tiles_that_cannot_stream():
    wide = {"vector": 64, "byte_vector": 64, "misaligned": True}
    assert on_zen_3((9000, 40, 37), (0, 2, 1), 4, **wide).recipe.relay is Relay.SHEETS
    assert on_zen_3((64, 14483, 12), (2, 1, 0), 8, **wide).recipe.tile.vector == 32
    assert on_zen_3((50, 400, 2000), (0, 2, 1), 4, **wide).recipe.tiled


@pytest.mark.parametrize(
    ("shape", "changes", "relays"),
    [
        ((8, 2048, 32, 40), {}, True),
        ((8, 2048, 32, 32), {"misaligned": True}, True),
        ((8, 2048, 32, 32), {}, False),
        ((8, 2048, 32, 130), {}, False),
        ((1, 2048, 32, 40), {}, False),
        ((8000, 4, 32, 40), {}, False),
        ((8, 2048, 32, 40), {"waits_for_stores": True}, False),
    ],
)
def test_runs_of_a_few_lines_are_relayed_if_they_could_not_stream_otherwise(shape, changes, relays):
    assert isinstance(on_zen_3(shape, (0, 2, 1, 3), 4, **changes).recipe, RelayedRuns) == relays


@pytest.mark.parametrize(("rows", "threaded", "legs"), [(384, False, True), (384, True, False), (448, False, False)])
def test_wide_registers_take_legs_only_on_one_thread_and_for_the_fewest_places(rows, threaded, legs):
    plan = on_zen_3((50, rows, 2000), (0, 2, 1), 4, vector=64, byte_vector=64, threaded=threaded)
    assert (plan.recipe.leg_steps > 1) == legs


def test_folded_rows_that_come_to_one_place_in_their_pages_go_in_panels():
    colliding, spread = (on_zen_3((32, rows, 13, 1000), (3, 2, 1, 0), 4) for rows in (32, 33))
    assert isinstance(colliding.recipe, Panels) and colliding.recipe.tile.folds_rows
    assert not isinstance(spread.recipe, Panels) and spread.recipe.folds_rows and spread.streams


@pytest.mark.parametrize(("lag", "streams"), [(0, False), (20, False), (-32, False), (60, True), (320, True)])
def test_many_targets_that_nearly_collide_are_stored(lag, streams):
    move = Move((Axis(32, 4, 4096 * 1000 + lag), Axis(10**6, 128, 4)), 4)
    assert planner.plan(move, setting(move.size, vector=32, byte_vector=32)).streams == streams


def test_many_converted_pieces_of_long_runs_keep_their_rows_together(planned):
    kernels.pack([np.empty((19, 237)) for _ in range(500)], 1, dtype="f4", parallel=False)
    assert planned[0].blocks.rows == 19


def test_short_rows_with_gaps_in_the_target_are_not_gathered(planned):
    kernels.pack([np.empty((5000, 9), "u1")[:, ::3] for _ in range(11)], 1)
    assert names(planned) == {"short runs"}


@pytest.mark.parametrize("count", [5, 7, 11])
def test_sheets_of_long_runs_do_not_copy_much_twice(planned, count):
    x = np.empty((count, 2, 2, 81_000), "u1")[::-1, :, ::-1]
    kernels.copy(x, parallel=False)
    cut = planned[0].blocks
    assert cut.total * len(sheet_offsets(cut.sheets)) * cut.rows * planned[0].width == x.size


@pytest.mark.parametrize(("count", "at_a_time"), [(4, 4), (20, 1)])
def test_streamed_joins_of_long_runs_go_piece_by_piece_only_if_they_are_many(planned, count, at_a_time):
    with mock.patch.object(machine, "cache_bytes", lambda: 1 << 20):
        kernels.pack([np.empty((30, 7000), "u1") for _ in range(count)], 1, parallel=False)
    assert planned[0].streams and planned[0].blocks.pieces == at_a_time


def test_mirrored_targets_stay_on_the_vector_paths(planned):
    image = np.empty((40, 200, 3), "u1")
    kernels.copy(image, out=np.empty_like(image)[..., ::-1])
    kernels.unpack(image, -1, out=[np.empty((40, 200), "u1")[:, ::-1] for _ in range(3)])
    assert names(planned) == {"vector shuffle"} and len(planned) == 2


@pytest.mark.parametrize(
    ("shape", "axis", "banded"), [((900, 9), 0, False), ((900, 9), 1, True), ((9, 9000), 1, False)]
)
def test_unlike_pieces_take_turns_only_where_they_share_lines(shape, axis, banded):
    found = []
    with eagerly(), mock.patch.object(program.Program, "tuned", lambda self, *_: found.append(self) or (lambda *_: 0)):
        kernels.concat([np.empty(shape), np.empty(shape)[::-1]], axis)
    assert [one.banded for one in found] == [banded]


@pytest.mark.parametrize(("count", "row", "banded"), [(4, 200, True), (20, 200, False), (20, 20, True)])
def test_many_pieces_of_a_large_move_take_turns_only_in_very_short_stretches(count, row, banded):
    found = []
    with (
        eagerly(brief_from_cache_share=0),
        mock.patch.object(program.Program, "tuned", lambda self, *_: found.append(self) or (lambda *_: 0)),
    ):
        kernels.pack([np.empty((90, row), "f4")[:, ::-1] for _ in range(count)], 1)
    assert [one.banded for one in found] == [banded]


@pytest.mark.parametrize(("run", "kernel"), [(48, "short runs"), (200, "short runs"), (300, "memcpy runs")])
def test_a_lone_piece_of_a_few_lines_keeps_one_way_for_all_its_rows(run, kernel):
    move = Move((Axis(9000, -run, run),), run)
    assert planner.general_plan(move, setting(move.size)).recipe.name == kernel


@pytest.mark.parametrize(("rows", "pitch", "prefetches"), [(30_000, 60, False), (30_000, 200, True), (3000, 60, True)])
def test_a_large_lone_piece_with_small_gaps_is_left_to_the_cpu(rows, pitch, prefetches):
    move = Move((Axis(rows, pitch, 48),), 48)
    prefetch = planner.general_plan(move, setting(move.size)).recipe.prefetch
    assert prefetch is (Prefetch.NEAR if prefetches else Prefetch.NONE)


def test_short_transposed_rows_with_gaps_in_the_target_are_not_gathered(planned):
    source = np.empty((3, 5, 3, 5, 2000, 2), "u1")[..., 0].transpose(4, 1, 3, 0, 2)
    kernels.copy(source, out=np.empty((2000, 5, 5, 3, 4), "u1")[..., :3])
    assert names(planned) == {"short runs"}


def test_many_pieces_of_two_rows_become_two_pieces():
    move = Move((Axis(2, 100_000, 1), Axis(50_000, 1, 5)), 1)
    grid = planner.general_plan(move, setting(move.size)).grid
    assert grid.rows.size == 50_000


@pytest.mark.parametrize(("count", "prefetch"), [(300, Prefetch.NEAR), (3000, Prefetch.FAR)])
def test_tiles_of_wide_elements_prefetch_far_only_in_a_large_move(count, prefetch):
    size = 8 * 40 * 40
    move = Move((Axis(count, size, size), Axis(40, 8 * 40, 8), Axis(40, 8, 8 * 40)), 8)
    recipe = planner.plan(move, setting(move.size)).recipe
    assert recipe.tiled and recipe.prefetch is prefetch


@pytest.mark.parametrize(
    ("planes", "read", "megabytes", "threaded", "streams"),
    [
        (3, 1, 20, True, False),
        (3, 1, 40, True, True),
        (3, 1, 20, False, False),
        (3, 1, 30, False, True),
        (3, 2, 30, True, False),
        (3, 4, 20, True, True),
        (70, 1, 20, True, True),
    ],
)
def test_a_few_widened_planes_are_stored_until_they_fill_the_cache(planes, read, megabytes, threaded, streams):
    rows = (megabytes * 10**6 // (4 * planes * 512)) * 512 + 16
    cast = Cast(Number("unsigned", read), SINGLE, SINGLE)
    move = Move((Axis(rows, planes * read, 4), Axis(planes, read, 4 * rows)), read, cast)
    assert planner.plan(move, setting(4 * rows * planes, vector=32, threaded=threaded)).streams == streams
    assert planner.plan(move, setting(4 * rows * planes, threaded=threaded)).streams == (streams or not threaded)
    assert planner.plan(move, setting(4 * rows * planes, threaded=threaded, waits_for_stores=True)).streams


@pytest.mark.parametrize(
    ("width", "length", "rows", "is_woven"),
    [(8, 78, 3000, True), (8, 50, 3000, False), (8, 78, 30_000, False), (4, 78, 3000, False)],
)
def test_short_stepped_rows_of_doubles_are_shuffled_in_a_small_move(width, length, rows, is_woven):
    move = Move((Axis(rows, 4000, length * width), Axis(length, 16, width)), width)
    assert (planner.plan(move, setting(move.size, vector=32)).recipe.name == "vector shuffle") == is_woven
