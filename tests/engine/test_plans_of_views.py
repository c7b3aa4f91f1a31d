"""What is planned for crops, transpositions and other views, on any CPU. Nothing here is compiled or run."""

import numpy as np
import pytest
from tuned import setting, without_panels

from unweave.kernels._engine.codegen import weave_steps
from unweave.kernels._engine.plan import planner
from unweave.kernels._engine.plan.axes import Axis
from unweave.kernels._engine.plan.moves import Listed, Move, Spacing
from unweave.kernels._engine.plan.recipes import Panels, Prefetch


def copy_plan(source, target, **changes):
    move = Move(tuple(map(Axis, source.shape, source.strides, target.strides)), source.itemsize)
    return planner.plan(move, setting(move.size, **changes))


@pytest.mark.parametrize("vector", [32, 64])
@pytest.mark.parametrize(("dtype", "columns"), [("f8", np.s_[5::-1]), ("f4", np.s_[:24:2]), ("f8", np.s_[:90:2])])
def test_a_few_unruly_columns_of_a_wide_table_are_runs_that_prefetch_the_next_block(dtype, columns, vector):
    view = np.empty((50_000, 200), dtype)[:, columns]
    plan = copy_plan(view, np.empty(view.shape, dtype), vector=vector)
    assert plan.recipe.name == "short runs" and plan.recipe.prefetch is not Prefetch.NONE and plan.blocks.is_brief


def test_long_mirrored_rows_of_a_wide_table_are_still_shuffled():
    view = np.empty((5000, 400), "f4")[:, 99::-1]
    assert copy_plan(view, np.empty(view.shape, "f4")).recipe.name == "vector shuffle"


@pytest.mark.parametrize("columns", [8, 40])
def test_a_pass_down_one_column_leaves_its_lines_in_the_cache_for_the_next(columns):
    view = np.empty((300_000, columns), "f4")[:, :6:2]
    cut = copy_plan(np.empty(view.shape, "f4"), view).blocks
    assert cut.loops[0].turns == 3 and min(64, 4 * columns) * cut.rows <= 256 << 10


@pytest.mark.parametrize(("apart", "prefetches"), [(8, False), (64, True)])
def test_a_shuffle_does_not_prefetch_wide_gaps(apart, prefetches):
    move = Move((Axis(50_000, 192, 8), Axis(3, apart, 400_000)), 8)
    recipe = planner.plan(move, setting(move.size)).recipe
    assert not recipe.tiled and (recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize("rows", [6, 25, 100])
def test_a_transposition_into_gaps_describes_no_piece_for_a_few_rows(rows):
    target = np.empty((20_000, 3 * rows), "f4")[:, : 2 * rows : 2]
    plan = copy_plan(np.empty((rows, 20_000), "f4").T, target)
    assert (plan.grid.pieces.size, plan.grid.rows.size) == (1, rows) and plan.blocks.sheets


@pytest.mark.parametrize(("count", "kernel"), [(12, "short runs"), (100, "vector tiles")])
def test_only_a_few_widely_stepped_signals_are_interleaved_one_by_one(count, kernel):
    view = np.empty((count, 80_000), "f4")[:, ::4].T
    assert copy_plan(view, np.empty(view.shape, "f4")).recipe.name == kernel


def test_a_broadcast_of_stepped_elements_is_still_a_fill():
    view = np.broadcast_to(np.empty((20_000, 8))[:, :1], (20_000, 13))
    assert copy_plan(view, np.empty(view.shape)).recipe.name == "fill"


@pytest.mark.parametrize(("rows", "count", "prefetches"), [(30_000, 12, True), (4000, 100, False), (200, 60, False)])
def test_very_many_or_short_stepped_targets_are_not_prefetched(rows, count, prefetches):
    axes = Axis(rows, 4 * count, 12), Axis(30, 4 * count * rows, 24 * rows)
    move = Move(axes, 4, listed=Listed(Axis(count, 4, 0), False, Spacing.EVEN, count))
    prefetch = planner.plan(move, setting(2_000_000)).recipe.prefetch
    assert (prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize(
    ("stored", "dtype", "crop", "rows"),
    [
        ((400_000, 256), "u1", np.s_[:, :60:4], 15),
        ((200_000, 14), "f8", np.s_[:, :9:3], 3),
        ((20_000, 52), "c16", np.s_[:, 6::-1], 7),
    ],
)
def test_the_rows_of_a_crop_are_taken_in_order_as_runs(stored, dtype, crop, rows):
    view = np.empty(stored, dtype)[crop]
    plan = copy_plan(view, np.empty(view.shape, dtype))
    assert (plan.recipe.name, plan.grid.rows.size) == ("short runs", rows)


@pytest.mark.parametrize(("columns", "prefetches"), [(70, False), (1000, True)])
def test_stepped_rows_of_a_target_are_prefetched_only_if_they_lie_far_apart(columns, prefetches):
    view = np.empty((20_000, columns), "f4")[:, :40:2]
    assert copy_plan(np.empty(view.shape, "f4"), view).blocks.is_brief == prefetches


@pytest.mark.parametrize(("points", "pieces"), [(100, 3), (50, 3), (20, 1)])
def test_a_batch_of_point_sets_is_read_once(points, pieces):
    view = np.empty((2000, points, 3)).transpose(0, 2, 1)
    plan = copy_plan(view, np.empty(view.shape), vector=32, byte_vector=32)
    assert plan.grid.pieces.size == pieces
    assert pieces == 3 or len(plan.recipe.cell) == 3 * points


def scattered_matrices(rows, columns, dtype):
    """Transposed, with their rows far apart."""
    return np.empty((30, rows, 61, columns), dtype)[:, :, :60].transpose(2, 0, 3, 1)


def test_many_pieces_are_tiled_even_if_the_other_side_has_few():
    view = scattered_matrices(28, 11, "f4")
    assert copy_plan(view, np.empty(view.shape, "f4"), vector=32, byte_vector=32).recipe.name == "vector tiles"


def test_pieces_that_return_to_distant_rows_find_them_in_the_first_cache():
    view = np.empty((20_000, 40, 16), "u1")[:, :, :6:2].transpose(1, 2, 0)
    plan = copy_plan(np.empty(view.shape, "u1"), view)
    assert plan.grid.pieces.size == 3 and plan.blocks.rows <= 256


def test_pieces_that_share_the_lines_of_their_target_take_turns():
    view = np.empty((200_000, 3, 10), "u2")[:, :2, :9:3].transpose(2, 0, 1)
    cut = copy_plan(np.empty(view.shape, "u2"), view, in_order=True).blocks
    assert cut.pieces == 2 and cut.rows < 200_000


@pytest.mark.parametrize(
    ("stored", "crop", "order", "rows"),
    [
        ((4000, 30, 48), np.s_[:, :22, :48:3], (2, 1, 0), 16),
        ((60, 5, 5200), np.s_[:, :, :5100:3], (2, 1, 0), 1700),
        ((300_000, 36), np.s_[:, :9:3], (1, 0), 3),
        ((100_000, 3, 20), np.s_[:, :, :3], (0, 2, 1), 3),
    ],
)
def test_a_transposition_into_gaps_finishes_each_line_of_its_target_at_once(stored, crop, order, rows):
    view = np.empty(stored, "f4")[crop].transpose(order)
    plan = copy_plan(np.empty(view.shape, "f4"), view)
    assert (plan.recipe.name, plan.grid.pieces.size, plan.grid.rows.size) == ("short runs", 1, rows)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_a_few_wide_elements_from_each_of_many_places_are_moved_one_by_one(dtype):
    view = scattered_matrices(32, 9, dtype)
    plan = copy_plan(view, np.empty(view.shape, dtype))
    assert (plan.recipe.name, plan.grid.rows.size) == ("short runs", 32)


@pytest.mark.parametrize(("rows", "prefetches"), [(20_000, False), (100_000, True)])
def test_short_stepped_rows_of_a_large_target_prefetch_the_next_block(rows, prefetches):
    view = np.empty((rows, 70), "f4")[:, :40:2]
    assert (copy_plan(np.empty(view.shape, "f4"), view).recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize(("rows", "prefetches"), [(500, False), (1500, True)])
def test_long_mirrored_rows_of_wide_elements_are_prefetched_only_as_the_cache_overflows(rows, prefetches):
    view = np.empty((rows, 600), "c16")[:, ::-1]
    assert (copy_plan(view, np.empty(view.shape, "c16")).recipe.prefetch is not Prefetch.NONE) == prefetches


def test_two_long_pieces_are_not_prefetched_by_tables():
    view = np.empty((41, 7, 3445), "c16")[:, 1::-1].transpose(2, 0, 1)
    plan = copy_plan(np.empty(view.shape, "c16"), view)
    assert plan.recipe.name == "vector tiles" and plan.recipe.prefetch is not Prefetch.LISTED


@pytest.mark.parametrize(("columns", "kernel"), [(4, "short runs"), (60, "short runs"), (200, "vector shuffle")])
def test_short_mirrored_rows_of_wide_elements_are_runs(columns, kernel):
    view = np.empty((100_000 // columns, 9 * columns), "c16")[:, columns - 1 :: -1]
    assert copy_plan(view, np.empty(view.shape, "c16")).recipe.name == kernel


def test_a_few_scattered_elements_of_each_row_are_not_staged():
    view = np.empty((100_000, 2, 13))[:, :, :8:4].transpose(0, 2, 1)
    assert copy_plan(view, np.empty(view.shape)).staging is None


@pytest.mark.parametrize(
    ("width", "vector", "cache", "piece_bytes"),
    [
        (3, 32, 32 << 20, 48),
        (3, 32, 1 << 20, 192),
        (3, 64, 32 << 20, 48),
        (3, 64, 1 << 20, 192),
        (1, 64, 32 << 20, 64),
        (1, 32, 32 << 20, 32),
        (8, 32, 32 << 20, 32),
        (8, 32, 64 << 20, 64),
    ],
)
def test_tiles_in_narrow_registers_write_whole_lines_only_if_they_must(width, vector, cache, piece_bytes):
    view = np.empty((1000, 1500), f"V{width}").T
    recipe = copy_plan(view, np.empty(view.shape, view.dtype), vector=vector, byte_vector=vector, cache=cache).recipe
    assert recipe.tiled and recipe.target_bytes == piece_bytes


@pytest.mark.parametrize(
    ("shape", "tile"),
    [
        ((1000, 1500), (16, 8)),
        ((1500, 2000), (8, 16)),
        ((1536, 2000), (16, 8)),
        ((3000, 2000), (16, 8)),
        ((50, 60_000), (8, 16)),
        ((50, 65_536), (16, 8)),
    ],
)
def test_tiles_of_floats_take_half_the_rows_as_the_cache_overflows(shape, tile):
    view = np.empty(shape, "f4").T
    recipe = copy_plan(view, np.empty(view.shape, "f4"), vector=32, byte_vector=32).recipe
    assert (recipe.rows, len(recipe.offsets)) == tile


@pytest.mark.parametrize(("length", "rows"), [(50_000, 64), (150_000, 32)])
def test_so_do_joins_of_bytes(length, rows):
    view = np.empty((70, length), "u1").T
    recipe = copy_plan(view, np.empty(view.shape, "u1"), vector=32, byte_vector=32).recipe
    assert recipe.joins and recipe.rows == rows


@pytest.mark.parametrize("cache", [1 << 20, 32 << 20])
@pytest.mark.parametrize(("width", "step"), [(3, 1), (5, 1), (6, 1), (12, 1), (1, 3), (2, 3), (4, 1)])
@without_panels()
def test_tiles_that_share_a_line_prefetch_all_their_rows_between_them(width, step, cache):
    view = np.empty((1000, 1500 * step), f"V{width}")[:, ::step].T
    recipe = copy_plan(view, np.empty(view.shape, view.dtype), vector=32, byte_vector=32, cache=cache).recipe
    sharing = 64 // recipe.row_bytes
    assert recipe.tiled and 0 <= sharing * weave_steps._lines_to_fetch(recipe) - recipe.rows < sharing


@pytest.mark.parametrize(
    ("shape", "dtype", "read", "written"),
    [
        ((1024, 1100), "u2", 16, 64),
        ((1024, 1024), "u2", 64, 64),
        ((1000, 1024), "u2", 16, 32),
        ((1000, 1024), "u1", 64, 32),
        ((2048, 1024), "u1", 64, 64),
        ((65_536, 13), "u2", 26, 64),
    ],
)
def test_small_elements_take_whole_lines_on_a_side_that_collides(shape, dtype, read, written):
    recipe = dense_copy_plan(np.empty(shape, dtype).T).recipe
    assert (recipe.row_bytes, recipe.target_bytes) == (read, written)


@pytest.mark.parametrize(("rows", "pieces"), [(512, 6), (500, 12)])
def test_a_dozen_colliding_targets_are_taken_in_halves_beside_narrow_registers(rows, pieces):
    move = Move((Axis(rows, 128 * 12, 128), Axis(12, 128, 128 * rows)), 128)
    assert planner.plan(move, setting(move.size, vector=32, byte_vector=32)).blocks.pieces == pieces


@pytest.mark.parametrize(("width", "count", "piece_bytes"), [(1, 3, 64), (1, 11, 32), (6, 6, 48)])
def test_only_shuffles_that_would_spill_narrow_registers_take_shorter_steps(width, count, piece_bytes):
    view = np.empty((100_000, count), f"V{width}").T
    recipe = copy_plan(view, np.empty(view.shape, view.dtype), vector=32, byte_vector=32).recipe
    assert not recipe.tiled and recipe.target_bytes == piece_bytes


def test_stepped_rows_of_wide_elements_are_not_staged():
    view = np.empty((5, 6, 6, 7, 11, 36), "c16")[:, :, ::-1, :, :, ::4].transpose(3, 0, 4, 1, 2, 5)
    assert copy_plan(view, np.empty(view.shape, "c16"), vector=32, byte_vector=32).recipe.name == "short runs"


@pytest.mark.parametrize(("step", "kernel"), [(1, "vector tiles"), (2, "short runs")])
@pytest.mark.parametrize(("dtype", "count"), [("c16", 9), ("c16", 40), ("f8", 3), ("f8", 5)])
def test_stepped_columns_of_wide_elements_are_not_tiled(dtype, count, step, kernel):
    view = np.empty((30_000, 145), dtype)[:, : count * step : step].T
    assert copy_plan(view, np.empty(view.shape, dtype)).recipe.name == kernel


def dense_copy_plan(view):
    return copy_plan(view, np.empty(view.shape, view.dtype), vector=32, byte_vector=32)


@pytest.mark.parametrize(
    ("stored", "dtype", "step", "order"),
    [
        ((63, 5, 5, 8, 36), "c16", 4, (1, 4, 3, 2, 0)),
        ((3, 36, 59, 5, 64), "f8", 8, (4, 0, 3, 1, 2)),
        ((27, 3, 27, 10, 96), "f4", 8, (0, 2, 4, 3, 1)),
        ((7, 29, 4, 34, 19, 60), "u2", 10, (3, 0, 2, 1, 5, 4)),
    ],
)
def test_widely_stepped_elements_under_many_short_axes_are_not_staged(stored, dtype, step, order):
    view = np.empty(stored, dtype)[..., ::step].transpose(order)
    assert dense_copy_plan(view).recipe.name == "short runs"


@pytest.mark.parametrize(("dtype", "step"), [("f8", 5), ("f8", 8), ("c16", 4)])
def test_elements_with_a_line_each_are_transposed_in_the_order_of_the_target(dtype, step):
    plan = dense_copy_plan(np.empty((1100, 300 * step), dtype)[:, ::step].T)
    assert (plan.grid.pieces.size, plan.grid.rows.size, plan.recipe.prefetch) == (1, 1100, Prefetch.NONE)


@pytest.mark.parametrize(("step", "kernel"), [(8, "vector shuffle"), (-12, "short runs"), (32, "short runs")])
@pytest.mark.parametrize("width", [1, 2])
def test_a_signal_is_shuffled_only_if_its_elements_are_close(width, step, kernel):
    assert dense_copy_plan(np.empty(abs(step) << 20, f"u{width}")[:: step // width]).recipe.name == kernel


@pytest.mark.parametrize(("dtype", "count"), [("u2", 6), ("f4", 5)])
def test_short_rows_of_a_few_stepped_columns_are_taken_in_the_order_of_the_target(dtype, count):
    view = np.empty((49, 3000, count + 3, 5), dtype)[:, :, :count, 0].transpose(1, 2, 0)
    plan = dense_copy_plan(view)
    assert (plan.recipe.name, plan.grid.pieces.size, plan.grid.rows.size) == ("short runs", 1, 49)


@pytest.mark.parametrize(("rows", "prefetches"), [(100_000, False), (1_000_000, True)])
def test_stepped_pieces_are_prefetched_only_from_beyond_the_cache(rows, prefetches):
    recipe = dense_copy_plan(np.empty((rows, 4))[:, ::2].T).recipe
    assert recipe.name == "vector shuffle" and (recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize(("step", "rows"), [(2, 100_000), (5, 3)])
def test_columns_that_share_no_line_are_not_taken_one_after_another(step, rows):
    view = np.empty((100_000, 17))[:, : 3 * step : step]
    assert copy_plan(np.empty(view.shape), view).grid.rows.size == rows


def test_a_transposition_into_gaps_does_not_store_to_one_page_after_another():
    view = np.empty((300, 4, 5, 36, 8), "f4")[..., ::2]
    plan = copy_plan(np.empty((4, 5, 4, 36, 300), "f4").transpose(4, 2, 1, 3, 0), view)
    assert (plan.grid.pieces.size, plan.grid.rows.target) == (1, 8)


def test_a_broadcast_transposition_of_stepped_elements_is_written_in_order():
    view = np.broadcast_to(np.empty((62, 1625), "c16")[:, ::5].T[:, None], (325, 7, 62))
    assert dense_copy_plan(view).blocks.sheets[0].target == 62 * 16


@pytest.mark.parametrize("count", [2, 63])
def test_long_columns_of_wide_elements_are_not_prefetched(count):
    view = np.empty((400_000 // count, 4 * count), "c16")[:, 0]
    move = Move((Axis(len(view), 16, *view.strides),), 16)
    assert planner.plan(move, setting(6_400_000)).recipe.prefetch is Prefetch.NONE


def test_a_transposition_into_gaps_is_walked_in_the_order_of_its_target():
    view = np.empty((3, 10, 94, 12, 4, 40), "f4")[..., ::4]
    source = np.empty((10, 4, 12, 10, 94, 3), "f4").transpose(5, 0, 4, 2, 1, 3)
    strides = [loop.step * loop.target for loop in copy_plan(source, view).blocks.loops]
    assert len(strides) > 2 and strides == sorted(strides)


@pytest.mark.parametrize(("step", "prefetches"), [(2, False), (3, True), (8, True)])
def test_a_small_move_is_prefetched_if_its_gaps_fill_the_cache(step, prefetches):
    view = np.empty((300, 21, 141 * step), "f4")[:, :20, : 140 * step : step]
    plan = copy_plan(np.empty((20, 300, 140), "f4").transpose(1, 0, 2), view)
    assert plan.blocks.is_brief == (plan.recipe.prefetch is not Prefetch.NONE) == prefetches


def test_stepped_rows_are_walked_in_the_order_of_the_side_that_has_the_gaps():
    stepped = np.empty((200, 70, 600), "f4")[:, :, :555:3]
    dense = np.empty((70, 200, 185), "f4").transpose(1, 0, 2)
    into, out_of = copy_plan(dense, stepped).blocks.loops, copy_plan(stepped, dense).blocks.loops
    assert into[0].target == 2400 and out_of[0].source == 2400


def test_stepped_rows_of_a_few_kilobytes_share_a_block():
    plan = dense_copy_plan(np.empty((66, 7, 2400))[:, ::-1, ::4])
    assert plan.recipe.name == "short runs" and plan.blocks.sheets


@pytest.mark.parametrize(("rows", "prefetches"), [(200, True), (400, False), (1165, False)])
def test_a_long_row_of_elements_is_not_prefetched(rows, prefetches):
    target = np.empty((12_000, 3 * rows), "u2")[:, ::3]
    plan = copy_plan(np.empty((rows, 12_000), "u2").T, target)
    assert plan.grid.rows.size == rows and (plan.recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize(("step", "prefetches"), [(2, True), (8, False)])
def test_many_long_pieces_are_prefetched_only_if_their_gaps_are_small(step, prefetches):
    target = np.empty((89, 9818 * step), "f4")[:, ::step]
    plan = copy_plan(np.empty((9818, 89), "f4").T, target)
    assert plan.grid.pieces.size == 89 and (plan.recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_three_signals_of_wide_elements_with_a_line_each_are_interleaved_in_order(dtype):
    grid = dense_copy_plan(np.empty((3, 800_000), dtype)[:, ::8].T).grid
    assert (grid.pieces.size, grid.rows.size) == (1, 3)


@pytest.mark.parametrize(("step", "rows", "prefetches"), [(2, 2000, False), (2, 5000, True), (4, 2000, True)])
def test_every_other_wide_element_is_prefetched_only_as_the_cache_overflows(step, rows, prefetches):
    view = np.empty((8, rows, 18 * step), "c16")[:, :, ::step].transpose(1, 0, 2)
    recipe = dense_copy_plan(view).recipe
    assert recipe.name == "short runs" and (recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize(("count", "prefetches"), [(81, False), (400, True)])
def test_tiles_leave_a_few_stepped_signals_to_the_cpu(count, prefetches):
    recipe = dense_copy_plan(np.empty((count, 66_544), "u2")[:, ::8].T).recipe
    assert recipe.tiled and (recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize(("count", "kernel"), [(6, "short runs"), (8, "short runs"), (40, "vector tiles")])
def test_a_few_widely_stepped_columns_of_floats_are_not_tiled(count, kernel):
    view = np.empty((287, 337, 240), "f4")[:, :, : 5 * count : 5].transpose(0, 2, 1)
    assert dense_copy_plan(view).recipe.name == kernel


@pytest.mark.parametrize(("rows", "prefetches"), [(2760, False), (5000, True)])
def test_widely_stepped_doubles_are_prefetched_only_as_the_cache_overflows(rows, prefetches):
    recipe = dense_copy_plan(np.empty((6, rows, 250))[:, :, ::5].transpose(1, 0, 2)).recipe
    assert recipe.name == "short runs" and (recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize(
    ("table", "tiled"),
    [
        (np.empty((500_000, 13), "f4"), False),
        (np.empty((500_000, 16), "f4"), False),
        (np.empty((50_000, 13), "f4"), False),
        (np.empty((50_000, 24), "u1"), False),
        (np.empty((50_000, 31), "u1"), True),
        (np.empty((50_000, 24), "f4")[:, :12], True),
        (np.empty((8, 50_000), "u2"), False),
        (np.empty((24, 50_000), "u2"), True),
    ],
)
def test_narrow_registers_shuffle_the_columns_of_a_plain_table(table, tiled):
    assert dense_copy_plan(table.T).recipe.tiled == tiled


@pytest.mark.parametrize(
    ("bins", "vector", "streams"),
    [
        (1025, 32, False),
        (1023, 32, False),
        (768, 32, True),
        (1536, 32, False),
        (768, 64, True),
        (1100, 32, True),
        (1025, 64, True),
    ],
)
def test_targets_that_nearly_collide_are_not_streamed_directly_from_narrow_registers(bins, vector, streams):
    view = np.empty((bins, 7000), "f4").T
    plan = copy_plan(view, np.empty(view.shape, "f4"), vector=vector, byte_vector=vector)
    assert (plan.streams and not isinstance(plan.recipe, Panels)) == streams


@pytest.mark.parametrize(
    ("shape", "dtype", "vector", "lanes"),
    [
        ((1000, 1100), "u2", 32, 8),
        ((1000, 1100), "f4", 32, 8),
        ((1000, 1100), "f4", 64, 16),
        ((3000, 2048), "f4", 32, 16),
    ],
)
def test_tiles_fit_narrow_registers_unless_their_rows_collide_in_memory(shape, dtype, vector, lanes):
    x = np.empty(shape, dtype).T
    assert len(copy_plan(x, np.empty(x.shape, dtype), vector=vector).recipe.offsets) == lanes


@pytest.mark.parametrize(("count", "lists"), [(24, True), (96, False)])
@without_panels()
def test_tiles_of_many_floats_need_no_tables_of_lines(count, lists):
    plan = dense_copy_plan(np.empty((40, 20, 160, count), "f4")[..., ::-1].transpose(1, 3, 0, 2))
    assert len(plan.recipe.offsets) == 8 and (plan.recipe.prefetch is Prefetch.LISTED) == lists


@pytest.mark.parametrize(("vector", "rows", "lists"), [(32, 400, True), (32, 900, False), (64, 900, True)])
@without_panels()
def test_a_block_is_fetched_by_tables_only_if_the_second_cache_holds_it(vector, rows, lists):
    x = np.empty((120, rows, 250), "u1").transpose(0, 2, 1)
    assert (copy_plan(x, np.empty(x.shape, "u1"), vector=vector).recipe.prefetch is Prefetch.LISTED) == lists


@pytest.mark.parametrize(("pitch", "prefetches"), [(160, False), (720, True)])
def test_short_runs_are_prefetched_if_their_target_has_wide_gaps(pitch, prefetches):
    target = np.empty((50_000, pitch), "u1")[:, :90]
    plan = copy_plan(np.empty(target.shape, "u1"), target)
    assert plan.recipe.name == "short runs" and (plan.recipe.prefetch is not Prefetch.NONE) == prefetches


@pytest.mark.parametrize("vector", [32, 64])
@pytest.mark.parametrize(
    ("columns", "pitch", "claims"), [(30, 300, True), (30, 30, False), (30, 32, False), (900, 2000, False)]
)
def test_steps_prefetch_the_short_rows_of_a_target_with_wide_gaps(columns, pitch, claims, vector):
    target = np.empty((3000, pitch), "f4")[:, :columns]
    for source in np.empty(target.shape, "f4", order="F"), np.empty(target.shape, "f4")[:, ::-1]:
        assert copy_plan(source, target, vector=vector).recipe.claims_rows == claims


@pytest.mark.parametrize(
    ("rows", "waits", "claims"), [(1 << 20, True, True), (1 << 20, False, False), (1 << 16, True, False)]
)
def test_a_large_lone_target_is_prefetched_where_the_cpu_waits_for_stores(rows, waits, claims):
    x = np.empty((rows, 3), "u1")[:, ::-1]
    recipe = copy_plan(x, np.empty(x.shape, "u1"), waits_for_stores=waits).recipe
    assert recipe.claims_lone_target == claims and (recipe.prefetch is not Prefetch.NONE) == claims


@pytest.mark.parametrize(("step", "waits", "skips"), [(8, True, True), (8, False, False), (4, True, False)])
def test_many_pieces_that_write_a_line_for_each_element_leave_their_source_to_the_cpu(step, waits, skips):
    x = np.empty((5000, 48), "f8").T
    plan = copy_plan(x, np.empty((48, 5000, step), "f8")[..., 0], waits_for_stores=waits)
    assert (plan.recipe.name, plan.grid.pieces.size, plan.recipe.prefetch.skips_source) == ("short runs", 48, skips)


@pytest.mark.parametrize("waits", [False, True])
def test_only_the_target_of_a_sparse_move_is_prefetched_and_only_where_the_cpu_waits_for_stores(waits):
    expected = Prefetch.TARGET if waits else Prefetch.NONE
    x = np.empty((2000, 324), "f4")[:, ::2].T
    recipe = copy_plan(x, np.empty(x.shape, "f4"), waits_for_stores=waits).recipe
    assert (recipe.name, recipe.prefetch) == ("vector tiles", expected)
    for step, prefetch in (16, expected), (2, Prefetch.NONE):
        column = np.empty((300_000, step), "f4")[:, 0]
        recipe = copy_plan(np.empty(column.shape, "f4"), column, waits_for_stores=waits).recipe
        assert (recipe.name, recipe.prefetch) == ("short runs", prefetch)


@pytest.mark.parametrize("vector", [32, 64])
def test_tiles_come_back_to_the_lines_of_their_rows_while_those_are_cached(vector):
    target = np.empty((90_000, 10, 6), "f4")[..., :2].T
    plan = copy_plan(np.empty(target.shape, "f4"), target, vector=vector)
    assert plan.recipe.name == "vector tiles" and plan.blocks.loops[0].turns == 10
    assert 240 * plan.blocks.rows <= 256 << 10


@pytest.mark.parametrize(("waits", "together"), [(False, 1), (True, 3)])
def test_scattered_pieces_take_turns_only_if_their_targets_are_prefetched(waits, together):
    target = np.empty((3, 200_001, 4), "f4")[:, :-1, 0]
    plan = copy_plan(np.empty((200_000, 3), "f4").T, target, waits_for_stores=waits, in_order=True)
    assert plan.blocks.pieces == together


@pytest.mark.parametrize(
    ("shape", "waits", "bursts"),
    [
        ((96, 200_000), True, True),
        ((96, 200_000), False, False),
        ((64, 200_001), True, False),
        ((96, 9000), True, False),
        ((100, 96, 608), True, False),
    ],
)
def test_a_large_join_of_many_long_pieces_fetches_them_in_bursts(shape, waits, bursts):
    x = np.empty(shape, "f4").swapaxes(-1, -2)
    recipe = copy_plan(x, np.empty(x.shape, "f4"), waits_for_stores=waits).recipe
    assert recipe.joins and (recipe.prefetch is Prefetch.BURSTS) == bursts


@pytest.mark.parametrize(
    ("shape", "waits", "bursts", "starts"),
    [
        ((30_000, 100), True, True, True),
        ((30_000, 100), False, False, False),
        ((60_000, 100), True, False, False),
        ((50_000, 40), True, False, False),
        ((400, 700), True, False, True),
        ((5000, 100), True, False, False),
    ],
)
def test_many_targets_that_are_not_streamed_are_fetched_from_their_starts(shape, waits, bursts, starts):
    x = np.empty(shape, "f4").T
    recipe = copy_plan(x, np.empty(x.shape, "f4"), waits_for_stores=waits).recipe
    assert not recipe.joins and (recipe.prefetch is Prefetch.BURSTS, recipe.claims_starts) == (bursts, starts)


@pytest.mark.parametrize(("pitch", "pieces"), [(512, 1), (48, 2)])
def test_a_few_short_runs_are_taken_one_piece_after_another_if_they_share_no_lines(pitch, pieces):
    x = np.empty((3000, 2, pitch), "f4")[..., :48].swapaxes(0, 1)
    assert copy_plan(x, np.empty(x.shape, "f4")).grid.pieces.size == pieces


@pytest.mark.parametrize("floats", [17, 30, 63])
def test_a_repeated_run_of_a_few_lines_is_a_lone_piece_of_short_runs(floats):
    view = np.broadcast_to(np.empty((20, 50, 1, floats), "f4"), (20, 50, 30, floats)).transpose(1, 0, 2, 3)
    plan = copy_plan(view, np.empty(view.shape, "f4"))
    assert plan.recipe.name == "short runs"
    assert (plan.grid.pieces.size, plan.grid.rows.size, plan.grid.rows.source) == (1, 30, 0)
