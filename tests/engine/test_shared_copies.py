"""Shortcuts that copy long runs on the helpers. Those of `test_shortcuts` also run this way."""

import itertools
from unittest import mock

import numpy as np
import pytest
from differential import FILLER, Case
from oracle import assert_same, converted, pieces_of, random_array, raw
from tuned import by_shared_copies, by_shortcuts, in_round_lengths, setting

from unweave import kernels
from unweave.kernels._call import shortcuts
from unweave.kernels._call.conversion import Conversion, operands
from unweave.kernels._engine.plan.recipes import Elements, LongRuns, ShortRuns
from unweave.kernels._engine.runtime import helpers, schedule
from unweave.kernels._engine.runtime.pair_walk import PAIRS, UNITS, pair_tables, pair_walker


@pytest.fixture
def shared(monkeypatch):
    """A list that fills with the number of pairs in each shared copy, whatever cores this machine has."""
    found, leader = [], helpers.leader()

    def noting(holder, sources, targets):
        if holder[-1][0].dtype == PAIRS:
            found.append(len(targets))
        leader.call(holder, sources, targets)

    monkeypatch.setattr(helpers, "leader", lambda: leader._replace(call=noting))
    monkeypatch.setattr(helpers, "most_threads", lambda: 2)
    return found


def walk_in_any_order(case, sources, targets, cast=None, axis=0):
    machine = setting(0, cache=case.pick([0, 1 << 40]), vector=case.pick([32, 64]))
    plain, width = [LongRuns(), ShortRuns()], targets[0].itemsize
    plain += [Elements(width)] * (len(sources) == len(targets) and 16 % width == 0)
    recipes = [ShortRuns(own) if own else case.pick(plain) for own in (cast if type(cast) is list else [cast])]
    tables = pair_tables(recipes, axis, machine, in_turns=case.chance(0.5)).arrays
    edges = sorted([0, *case.rng.integers(UNITS, size=case.pick([0, 1, 40])), UNITS])
    for start, stop in case.rng.permutation([*itertools.pairwise(edges)]):
        pair_walker().call(tables, 0, start, stop, sources, targets)


def assert_only_these_were_written(case, expected):
    for own, (memory, target) in zip(expected, case.buffers, strict=True):
        assert raw(target) == raw(own)
        target[...] = np.full(target.itemsize, FILLER, "u1").view(target.dtype)[0]
        assert (memory == FILLER).all()


@pytest.mark.parametrize("seed", range(150))
def test_units_cover_any_pairs_in_any_order_and_spare_their_gaps(seed):
    case = Case(seed)
    dtype = case.pick(["u1", "V3", "f8", "V40", "V700", "V5000"])
    sources = tuple(case.source(case.shape(case.rng.integers(5)), dtype) for _ in range(case.rng.integers(1, 4)))
    walk_in_any_order(case, sources, tuple(map(case.target, sources)))
    assert_only_these_were_written(case, sources)


@pytest.mark.parametrize("seed", range(200))
def test_they_pick_on_any_axis_and_convert(seed):
    case = Case(seed)
    shape = [max(1, length) for length in case.shape(case.rng.integers(1, 5))]
    x, axis = case.source(shape, case.pick(["u1", ">f8"])), case.rng.integers(len(shape))
    picks = case.rng.integers(shape[axis], size=case.pick([1, 2, 9]), dtype=np.intp)
    expected, cast, values, sources = x.take(picks, axis), None, np.float32([0.3, 7]), (x, picks)
    if seed % 2:
        expected = converted(expected, "f4", scale=values[0], mean=values[1])
        cast = Conversion(expected.dtype, ("scale", "mean")).cast(x.dtype)
        sources += (values,)
    walk_in_any_order(case, sources, (case.target(expected),), cast, axis)
    assert_only_these_were_written(case, [expected])


def test_a_unit_writes_no_more_than_its_share():
    source, target = np.ones((8, 3 * UNITS), "u1"), np.zeros((8, 4 * UNITS), "u1")
    pair_walker().call(pair_tables([LongRuns()], 0, setting(0), False).arrays, 0, 5, 7, (source,), (target[:, UNITS:],))
    assert np.flatnonzero(target).tolist() == [*range(UNITS + 5 * 24, UNITS + 7 * 24)]


def test_pairs_that_share_lines_take_turns():
    sources, whole = (np.ones(UNITS, "u1"),) * 3, np.zeros((UNITS, 3), "u1")
    pair_walker().call(pair_tables([Elements(1)], 0, setting(0), True).arrays, 0, 5, 7, sources, tuple(whole.T))
    assert np.flatnonzero(whole).tolist() == [*range(5 * 3, 7 * 3)]


@pytest.mark.parametrize("seed", range(40))
def test_each_pair_may_have_its_own_cast(seed):
    case = Case(seed)
    sources = tuple(case.source(case.shape(case.rng.integers(4)), case.pick(["u1", "f4", ">f8"])) for _ in range(3))
    casts = [None if x.dtype == "f4" else Conversion(np.dtype("f4")).cast(x.dtype) for x in sources]
    expected = [converted(x, "f4") for x in sources]
    walk_in_any_order(case, sources, tuple(map(case.target, expected)), casts)
    assert_only_these_were_written(case, expected)


def order(x):
    return [x.shape[1] % 4, -1, 0, 0]


def into(x):
    return np.empty_like(x, order="C")


# Each takes an array of about (4, 300, 512), and gives the result and NumPy's answer. Then comes its number of pairs.
LONG_BLOCKS = {
    "crop": (lambda x: (kernels.copy(x[:, 1:, 9:]), x[:, 1:, 9:]), 1),
    "heads": (lambda x: (kernels.transpose(x, (1, 0, 2), out=into(x.swapaxes(0, 1))), x.swapaxes(0, 1)), 1),
    "unpack": (lambda x: (kernels.unpack(x), [*x]), 1),
    "unpack into": (lambda x: (kernels.unpack(x, out=[*into(x)]), [*x]), 4),
    "picks": (lambda x: (kernels.unpack(x, indices=order(x)), [*x[order(x)]]), 1),
    "picks into": (lambda x: (kernels.unpack(x, indices=order(x), out=[*into(x)]), [*x[order(x)]]), 4),
    "channels": (lambda x: (kernels.nhwc_to_nchw(x.transpose(1, 2, 0), channels=order(x)), x[order(x)]), 1),
    "widened": (lambda x: (kernels.copy(x, dtype="f8"), converted(x, "f8")), 1),
    "scaled": (lambda x: (kernels.copy(x, scale=x.size, std=0.3), converted(x, "f4", scale=x.size, std=0.3)), 1),
    "split": (lambda x: (kernels.split(x, [200, 100], 1), np.split(x, [200, 100], 1)), 3),
    "pack": (lambda x: (kernels.pack([*x], 1), x.swapaxes(0, 1)), 4),
    "append": (lambda x: (kernels.concat([x[:, :-1], x[:, :0], x[:, -1:]], 1), x), 3),
    "flatten": (lambda x: (kernels.concat([x[:1], x[1:, :, 1:]], None), np.append(x[:1], x[1:, :, 1:])), 2),
    "promoted": (
        lambda x: (kernels.pack([x[0], x[1].view("i2")[:, :512]]), np.stack([x[0], x[1].view("i2")[:, :512]])),
        2,
    ),
    "fields": (
        lambda x: ([*kernels.unpack_fields(x.view("12f4,500f4")).values()], np.split(x[:, :, None], [12], 3)),
        2,
    ),
    "records": (lambda x: (kernels.pack_fields({"f0": x[..., 0], "f1": x[..., 1:]}), x.view("f4,511f4")[..., 0]), 2),
    "short runs": (lambda x: (kernels.copy(x[..., :3].repeat(200, 0)[..., :2]), x[..., :2].repeat(200, 0)), 1),
    "elements": (lambda x: (kernels.transpose(x, (0, 2, 1)), x.swapaxes(1, 2)), 1),
    "interleaved": (lambda x: (kernels.pack([*x], -1), x.transpose(1, 2, 0)), 4),
    "narrowed": (lambda x: (kernels.copy(x, dtype="u1"), converted(x, "u1")), 1),
}


@pytest.mark.parametrize("name", LONG_BLOCKS)
def test_long_blocks_of_megabytes_are_shared(rng, shared, name):
    call, pairs = LONG_BLOCKS[name]
    with by_shortcuts():
        for extra in range(3):
            assert_same(*call(random_array(rng, (4, 300 + extra, 512), "f4")))
    assert shared == [pairs] * 2


@pytest.mark.parametrize(
    "call",
    [
        lambda x: kernels.copy(x, parallel=False),
        lambda x: kernels.copy(x[0]),
        lambda x: kernels.copy(x.reshape(-1, 8)[:, ::-1]),
        lambda x: kernels.unpack(x.reshape(4, -1, 16, 32)[:, :, 1:], 3, indices=range(30)),
        lambda x: kernels.split(x, range(3, 300, 3), 1),
    ],
)
def test_the_rest_is_left_to_numpy(shared, call):
    with by_shortcuts():
        for extra in range(3):
            call(np.zeros((4, 300 + extra, 512), "f4"))
    assert not shared


def test_the_kernel_gets_none_of_the_callers_arrays(shared):
    with by_shared_copies(), mock.patch.object(schedule, "runner", return_value=(run := mock.Mock())):
        for length in 100, 101:
            run.reset_mock()
            x, out = np.ones(length), np.zeros(length)
            kernels.concat([x], out=out), kernels.copy(x, out=out), kernels.split(x, 1, out=[out]), kernels.copy(x)
    given = [array for call in run.call_args_list for side in call.args for array in side]
    assert len(given) == 8 and not any(array is x or array is out for array in given)


def test_nor_their_indices(shared):
    x, indices = np.ones((9, 100)), np.array([1, 2])
    with by_shared_copies(), mock.patch.object(schedule, "runner", return_value=(run := mock.Mock())):
        kernels.unpack(x, indices=indices[::-1])
        kernels.unpack(x, indices=indices)
    picks = run.call_args.args[0][1]
    assert picks.tolist() == [1, 2] and not np.shares_memory(picks, indices)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("working", ["f4", "f8"])
@pytest.mark.parametrize("number", [0.1, -1e300, 1e-300, np.float32(0.1), np.longdouble(1) / 3, 2**60 + 2**36 + 1])
def test_numbers_are_rounded_once_and_never_warn(number, working):
    with np.errstate(all="ignore"):
        expected = np.asarray(number).astype(working)
    assert raw(operands((None, number, None, 2.0), np.dtype(working))) == raw(np.array([expected, 2], working))


def test_no_indices_give_no_pieces(shared):
    with by_shared_copies():
        kernels.unpack(np.ones((9, 100)), indices=[1, 2])
        assert kernels.unpack(np.ones((9, 100)), indices=[]) == ()
    assert shared == [1]


def test_a_table_of_short_rows_does_not_decide_for_one_of_long_rows(shared):
    memory = np.zeros(1 << 20, "f4")
    with by_shortcuts():
        for width, first in itertools.product([64, 512], range(3)):
            rows = memory.reshape(-1, width)
            kernels.unpack(rows, indices=np.arange(first, len(rows)))
    assert shared == [1, 1]


def test_short_runs_compile_no_conversion_where_a_family_has_its_own(shared):
    x = np.zeros((200_000, 3), "u1")
    with in_round_lengths(shortcut_from_calls=9, member_ns=10**12):
        for extra in range(12):
            kernels.transpose(x[extra:], dtype="f4")
        assert shortcuts.by_sort and not shared


def test_results_beyond_the_cache_are_shared_too_but_a_kept_piece_holds_little_else(shared):
    x = np.arange(10_000_000, dtype="u4").reshape(100, -1)
    with by_shortcuts():
        for rows in 99, 100:
            assert np.array_equal(kernels.copy(x[:rows, 1:]), x[:rows, 1:])
            assert kernels.unpack(x[:rows])[0].base.nbytes <= 32 << 20
    assert shared == [1]


def test_larger_ones_are_planned(shared):
    x = np.zeros((70, 1 << 20), "u1")
    with by_shortcuts():
        for extra in range(3):
            kernels.copy(x[extra:, 1:])
    assert not shared


@pytest.mark.parametrize("seed", range(100))
def test_values_go_along_any_axis_or_along_the_pairs(seed):
    case = Case(seed)
    shape = [max(1, length) for length in case.shape(case.rng.integers(1, 5))]
    x, axis = case.source(shape, case.pick(["u1", ">f8"])), case.rng.integers(len(shape))
    table = case.rng.uniform(1, 9, (2, shape[axis])).astype("f4")
    expected = np.moveaxis(converted(np.moveaxis(x, axis, -1), "f4", scale=table[0], mean=table[1]), -1, axis)
    sources, results = (pieces_of(side, axis) if seed % 2 and x.ndim > 1 else [side] for side in (x, expected))
    cast = Conversion(expected.dtype, ("scale", "mean")).cast(x.dtype)
    walk_in_any_order(case, (*sources, table), tuple(map(case.target, results)), cast, axis)
    assert_only_these_were_written(case, results)


@pytest.mark.parametrize("seed", range(20))
def test_more_picks_than_a_block_lists(seed):
    case = Case(seed)
    x = case.source([2, 50, case.pick([3, 70, 300, 5000])], "u1")
    picks = case.rng.integers(50, size=101, dtype=np.intp)
    walk_in_any_order(case, (x, picks), (case.target(x[:, picks]),), None, 1)
    assert_only_these_were_written(case, [x[:, picks]])
