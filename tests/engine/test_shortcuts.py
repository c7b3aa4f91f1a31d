"""Calls that never recur, once their sort has a shortcut. The differential run has their awkward inputs."""

import itertools
import tracemalloc
from functools import partial
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from oracle import assert_fresh, assert_same, assign_fields, converted, pieces_of, random_array, raw
from tuned import as_shipped, by_shared_copies, by_shortcuts, plans

from unweave import kernels
from unweave.kernels._call import allocate, cache, family_runs, first_runs, shortcuts
from unweave.kernels._call.function import Function


@pytest.fixture
def taken():
    with mock.patch.object(shortcuts, "Done", side_effect=shortcuts.Done) as done:
        yield done


def picks(x, turn, axis=0):
    return np.arange(-3, 40) * (turn + 1) % x.shape[axis] - turn


def cut(x, turn):
    return np.split(x, [*range(turn, 90, 9 + turn)])


def flipped(x):
    return np.empty_like(x, order="C")[::-1]


# Each takes an array of about (100, 90) and the number of its turn, and gives the result and NumPy's answer.
CALLS = {
    "copy": lambda x, _: (kernels.copy(x[:, ::-1]), x[:, ::-1]),
    "transpose": lambda x, _: (kernels.transpose(x, [1, 0]), x.T),
    "into a view": lambda x, _: (kernels.transpose(x, out=flipped(x.T)), x.T),
    "unpack": lambda x, _: (kernels.unpack(x, np.int8(-1), num=90), pieces_of(x, 1)),
    "scalars": lambda x, _: (kernels.unpack(x[:, 0]), pieces_of(x[:, 0], 0)),
    "into a stack": lambda x, _: (kernels.unpack(x, out=flipped(x)), pieces_of(x, 0)),
    "into a list": lambda x, _: (kernels.unpack(x, 1, out=list(flipped(x.T))), pieces_of(x, 1)),
    "rows": lambda x, turn: (kernels.unpack(x, indices=picks(x, turn)), [x[at] for at in picks(x, turn)]),
    "columns": lambda x, turn: (kernels.unpack(x, 1, indices=[turn, -1, turn]), [x[:, turn], x[:, -1], x[:, turn]]),
    "a range": lambda x, turn: (kernels.unpack(x, indices=range(turn, 9)), pieces_of(x[turn:9], 0)),
    "channels": lambda x, turn: (
        kernels.nhwc_to_nchw(x.reshape(1, -1, 15, 6), channels=(5, turn)),
        x.reshape(1, -1, 15, 6).transpose(0, 3, 1, 2)[:, 5 :: turn - 5][:, :2],
    ),
    "a list of frames": lambda x, _: (
        kernels.nhwc_to_nchw([part.reshape(-1, 15, 3) for part in (x[:, :45], x[:, 45:])]),
        x.reshape(-1, 2, 15, 3).transpose(1, 3, 0, 2),
    ),
    "a list of planes": lambda x, _: (
        kernels.nchw_to_nhwc([x[:, :45], x[:, 45:]]),
        x.reshape(-1, 2, 45).swapaxes(1, 2),
    ),
    "cuts": lambda x, turn: (kernels.split(x, [300, turn, -7], -1), np.split(x, [300, turn, -7], -1)),
    "sizes": lambda x, turn: (kernels.split(x, sizes=[turn, -1]), np.split(x, [turn])),
    "into pieces": lambda x, turn: (kernels.split(x, [turn], out=np.split(flipped(x), [turn])), np.split(x, [turn])),
    "concat": lambda x, turn: (kernels.concat(cut(x, turn)), x),
    "concat of columns": lambda x, turn: (kernels.concat([part.T for part in cut(x, turn)], -1), x.T),
    "concat into": lambda x, turn: (kernels.concat(cut(x, turn), out=flipped(x)), x),
    "flatten": lambda x, turn: (kernels.concat([x[:turn], x[turn:, None]], None), x.reshape(-1)),
    "pack": lambda x, _: (kernels.pack(list(x)), x),
    "pack of scalars": lambda x, _: (kernels.pack(pieces_of(x[:, 0], 0)), x[:, 0]),
    "pack as columns": lambda x, _: (kernels.pack(list(x), 1), x.T),
    "pack into": lambda x, _: (kernels.pack(list(x), out=flipped(x)), x),
}


@pytest.mark.parametrize("dtype", ["f4", ">f8", "?", "g", "S3", ">U2", "M8[s]", "V5", "u1,>f4", "bfloat16"])
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_every_bit_arrives_in_a_fresh_result(rng, taken, tuning, name, dtype):
    dtype = pytest.importorskip("ml_dtypes").bfloat16 if dtype == "bfloat16" else dtype
    with tuning():
        for turn in range(1, 4):
            x = random_array(rng, (100 + turn, 90), dtype)
            results, expected = CALLS[name](x, turn)
            assert_same(results, expected)
            if "into" not in name:
                assert_fresh(results if isinstance(results, tuple) else [results], x)
    assert taken.call_count == 2


@pytest.mark.parametrize("name", CALLS)
def test_padding_and_metadata_are_kept(rng, name):
    with by_shortcuts():
        for turn in range(1, 4):
            x = random_array(rng, (100 + turn, 90), np.dtype("u1,i4", align=True))
            if "into" not in name:
                assert_same(*CALLS[name](x, turn))
            results, _ = CALLS[name](np.zeros(x.shape, np.dtype("f4", metadata={"turn": turn})), turn)
            assert (results[0] if isinstance(results, tuple) else results).dtype.metadata == {"turn": turn}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", ["?", "u1", ">i2", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("result", ["f4", "f8", ">f4", "f2", "i4"])
@pytest.mark.parametrize("number", [None, float, np.float32, lambda value: int(value) + (1 << 54)])
@pytest.mark.parametrize("tuning", [by_shortcuts, pytest.param(by_shared_copies, marks=pytest.mark.slow)])
def test_conversions_with_new_numbers(rng, taken, tuning, source, result, number):
    with tuning(compile_from=1 << 30):
        for turn in range(1, 5):
            x = random_array(rng, (3, 100 + turn), source)
            x = x.T.copy().T if tuning is by_shared_copies else x
            x = x.view("u1") > 99 if source == "?" else x
            values = (
                {"scale": number(1e30 if number is np.float32 else turn / 3), "mean": 0.1, "std": 0} if number else {}
            )
            out = np.empty(x.T.shape, result) if turn > 2 else None
            assert_same(kernels.transpose(x, dtype=result, out=out, **values), converted(x.T, result, **values))
    assert taken.call_count == 2 or result not in ("f4", "f8")


# Each takes a (3, length) array, and gives a function of the options and NumPy's answer.
JOINS = {
    "pack": lambda x: (partial(kernels.pack, list(x)), x),
    "pack as columns": lambda x: (partial(kernels.pack, list(x), 1), x.T),
    "concat": lambda x: (partial(kernels.concat, [x[:, :9], x[:, 9:]], 1), x),
    "flatten": lambda x: (partial(kernels.concat, [x[:1], x[1:]], None), x.reshape(-1)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("source", "result"), [("u1", "f4"), (">i2", "i4"), ("u8", "f4"), ("f4", "f8"), ("f8", "f4")])
@pytest.mark.parametrize("name", JOINS)
@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_joins_convert(rng, taken, tuning, name, source, result):
    with tuning(compile_from=1 << 30):
        for turn in range(8):
            join, expected = JOINS[name](random_array(rng, (3, 100 + turn), source))
            values = {"scale": turn / 3, "mean": 7} if turn >= 4 and "pack" in name and result != "i4" else {}
            out = np.empty(expected.shape, result) if turn % 2 else None
            assert_same(join(dtype=result, out=out, **values), converted(expected, result, **values))
    assert taken.call_count >= 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "dtypes", [("u1", "f4", "f4"), ("f4", "f8", "i8"), (">i2", "<i2", "u2"), ("u8", "i1", "i1"), ("f2", "f4", "i1")]
)
@pytest.mark.parametrize("options", [{}, {"dtype": "f4"}])
@pytest.mark.parametrize(("ours", "axis"), [("pack", 0), ("pack", -1), ("concat", 1), ("concat", None)])
@pytest.mark.parametrize("tuning", [by_shortcuts, pytest.param(by_shared_copies, marks=pytest.mark.slow)])
def test_joins_promote(rng, taken, tuning, ours, axis, options, dtypes):
    with tuning(compile_from=1 << 30):
        for turn in range(8):
            pieces = [random_array(rng, (2, 100 + turn), dtype) for dtype in dtypes[:: 1 if turn < 4 else -1]]
            with np.errstate(all="ignore"):
                expected = (np.stack if ours == "pack" else np.concatenate)(pieces, axis, **options)
            out = np.empty_like(expected) if turn % 2 else None
            with np.errstate(all="ignore" if turn % 4 < 2 else "warn"):  # NumPy's first run may tell of a NaN
                assert_same(getattr(kernels, ours)(pieces, axis, out=out, **options), expected)
    assert taken.call_count == 4


@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_targets_of_one_type_in_two_dtypes(tuning):
    torch, ml_dtypes = pytest.importorskip("torch"), pytest.importorskip("ml_dtypes")
    with tuning():
        for length in 100, 101:
            x = torch.arange(2 * length).reshape(2, -1).to(torch.bfloat16)
            outs = [torch.empty_like(x[0]), np.empty(length, ml_dtypes.bfloat16)]
            kernels.unpack(x, out=outs)
            assert [out.tolist() for out in outs] == x.tolist()


RECORD = np.dtype([("id", "u1"), ("place", ">f4", (2, 3)), ("tag", "S3"), ("pair", "u1,u1")], align=True)


@pytest.mark.parametrize("has_out", [False, True])
@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_fields_go_there_and_back_and_spare_the_padding(rng, taken, tuning, has_out):
    with tuning():
        for length in range(100, 103):
            records = random_array(rng, (length, 2), RECORD)[::-1]
            outs = {name: np.empty(records[name].shape, RECORD[name].base) for name in RECORD.names}
            columns = kernels.unpack_fields(records, out=outs if has_out else None)
            assert_same([*columns.values()], [records[name] for name in RECORD.names])
            assert_fresh(columns.values(), records)
            expected, out = (np.full((length, 2 * RECORD.itemsize), 7 * has_out, "u1").view(RECORD) for _ in range(2))
            assign_fields(expected, records)
            assert_same(kernels.pack_fields(columns, RECORD, out=out if has_out else None), expected)
    assert taken.call_count == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("result", ["f4", "i2"])
@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_fields_convert(rng, taken, tuning, result):
    with tuning(compile_from=1 << 30):
        for length in range(100, 103):
            records = random_array(rng, (length,), "u1,(3,)f8,f4")
            columns = {name: records[name] for name in records.dtype.names}
            expected = [converted(column, result) for column in columns.values()]
            assert_same([*kernels.unpack_fields(records, dtype=result).values()], expected)
            packed = kernels.pack_fields(columns, f"{result},(3,){result},{result}")
            assert_same([packed[name] for name in columns], expected)
    assert taken.call_count == 4 or result != "f4"


@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_nested_padding_and_renamed_fields(rng, tuning):
    nested = np.dtype([("a", "u1"), ("b", np.dtype("u1,i4", align=True))])
    with tuning():
        for length in range(100, 104):
            records = random_array(rng, (length,), nested)
            assert_same(kernels.unpack_fields(records)["b"], records["b"])
            packed = kernels.pack_fields({"a": np.zeros(length), "b": np.ones(length)})
            assert packed.dtype.names == ("a", "b")
            packed.dtype.names = "b", "a"
            assert not kernels.unpack_fields(packed, ["b"])["b"].any()


X, OUT = np.ones((100, 90), "f4"), np.zeros((120, 90), "f4")
READ_ONLY, ROWS = np.broadcast_to(OUT, OUT.shape), OUT.view("f4,89f4")[:, 0]


@pytest.mark.parametrize(
    ("call", "good", "bad"),
    [
        *[
            (lambda at: kernels.unpack(X, indices=at), [1, 2], at)
            for at in ([1, 100], [True, 2], [1.0], [[1]], [1 << 70])
        ],
        *[
            (lambda at: kernels.unpack(X, indices=np.asarray(at)), [1, 2], at)
            for at in ([-101], [[1, 2]], 1, np.ones(100, bool), np.array([2**64 - 1], "u8"), [0.0])
        ],
        (lambda at: kernels.unpack(X, indices=at), np.array([1]), np.ma.masked_less([0], 1)),
        (lambda x: kernels.unpack(x, num=100), X, X[:99]),
        (lambda axis: kernels.unpack(X, axis), 1, 2),
        (lambda axes: kernels.transpose(X, axes), (1, 0), (1.0, 0)),
        (lambda parallel: kernels.copy(X, parallel=parallel), False, 0),
        (lambda cuts: kernels.split(X, cuts), [5, 7], [5, 7.0]),
        (lambda sections: kernels.split(X, sections), 4, 3),
        (lambda sizes: kernels.split(X, sizes=sizes), [1, 99], [2, 99]),
        (lambda scale: kernels.copy(X, out=OUT[:100], offset=1, std=scale), 2, 1 << 70),
        (lambda std: kernels.pack([X[0], X[1]], out=OUT[:2], offset=1, std=std), 2, 1 << 70),
        (lambda out: kernels.pack([X[0], X[1]], out=out), OUT[:2], OUT[:3]),
        (lambda out: kernels.pack([X[0], X[1]], out=out), OUT[:2], OUT[None, :2]),
        (lambda x: kernels.unpack(x, scale=np.ones(100)), X, X[:99]),
        (lambda x: kernels.unpack(x, scale=[2]), X[:1], X[:2]),
        (lambda x: kernels.copy(x, out=OUT[: len(x)], scale=2, mean=np.ones((100, 1))), X, X[:99]),
        (lambda mean: kernels.copy(X, out=OUT[:100], mean=mean), np.ones((100, 1)), np.ones(100)),
        (lambda count: kernels.pack([X[0]] * count, scale=[2] * 70), 70, 71),
        (lambda x: kernels.nhwc_to_nchw([X[..., None], x]), X[..., None], X[:1, :, None]),
        (lambda x: kernels.pack([X, x], dtype="f8"), X, X[:99]),
        (lambda x: kernels.pack([X, x]), X, X[:99]),
        (lambda x: kernels.pack([X, x]), X, X[:1]),
        (lambda x: kernels.pack([X, x], 2), X, X[:, :1]),
        (lambda x: kernels.concat([X, x]), X[:2], X[0]),
        (lambda x: kernels.concat([X, x]), X[:2], X[:2, :89]),
        (lambda x: kernels.concat([X, x], 1), X[:, :9], X[0]),
        (lambda x: kernels.concat([X, x], out=OUT[:102]), X[:2], X[:3]),
        (lambda x: kernels.concat([X, x], out=OUT[:102]), X[:2], X[:1]),
        (lambda x: kernels.concat([X, x], out=OUT[:102]), X[:2], OUT[:2]),
        (lambda out: kernels.concat([X, X[:2]], out=out), OUT[:102], READ_ONLY[:102]),
        *[
            (lambda out: kernels.copy(X, out=out), OUT[:100], out)
            for out in (OUT[:101], READ_ONLY[:100], X, OUT[None, :100])
        ],
        (
            lambda out: kernels.copy(X[:, :89], out=out[:, :89]),
            OUT[:100],
            np.lib.stride_tricks.as_strided(OUT, (100, 90), (300, 4)),
        ),
        *[
            (lambda last: kernels.split(X, [99], out=[OUT[:99], last]), OUT[99:100], last)
            for last in (OUT[99:101], READ_ONLY[99:100], OUT[98:99], np.zeros((1, 90), "f8"))
        ],
        (lambda x: kernels.concat([X, x], None, out=OUT.reshape(-1)[:9090]), X[0], X[0, 1:]),
        (lambda out: kernels.concat([X, X[0]], None, out=out), OUT.reshape(-1)[:9090], OUT[:101]),
        (lambda x: kernels.concat([X, x], out=OUT[:102]), X[:2].astype("u1"), X[:3].astype("u1")),
        (lambda x: kernels.pack_fields({"f0": X[:, 0], "f1": x}), X, X[:99]),
        (lambda x: kernels.pack_fields({"f0": X[:, 0], "f1": x}, out=ROWS[:100]), X[:, 1:], X[:, 2:]),
        (lambda out: kernels.pack_fields({"f0": X[:, 0], "f1": X[:, 1:]}, out=out), ROWS[:100], ROWS[:101]),
        (
            lambda out: kernels.unpack_fields(X.view(ROWS.dtype)[:, 0], ["f1"], out={"f1": out}),
            OUT[:100, 1:],
            OUT[:99, 1:],
        ),
        (lambda count: kernels.unpack(X, out=list(OUT[:count])), 100, 99),
    ],
)
@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_a_shortcut_refuses_what_a_first_call_does_and_writes_nothing(tuning, call, good, bad):
    with tuning():
        with pytest.raises((ValueError, IndexError, TypeError)) as first:
            call(bad)
        call(good)
        assert shortcuts.by_sort
        OUT.fill(0)
        with pytest.raises(first.type) as later:
            call(bad)
    assert str(later.value) == str(first.value) and not any(raw(OUT))


@pytest.mark.parametrize(("function", "times"), [(kernels.transpose, 3), (kernels.copy, 64)])
def test_a_call_is_not_described_until_it_has_come_often_enough_to_repay_that(function, times):
    with by_shortcuts(plan_from_elements=0):
        function(X)
        with mock.patch.object(Function, "request", None):
            for _ in range(times):
                function(X[:99])
        with plans(forget=False) as planned:
            function(X[:99])
    assert planned


def test_a_long_cycle_of_calls_ends_up_planned_but_later_than_a_loop(taken):
    counts = []
    with by_shortcuts():
        for _ in range(17):
            taken.reset_mock()
            for place in range(300):
                kernels.split(X, [place], 1)
            counts.append(taken.call_count)
    assert counts == [299] * 15 + [0, 0]


def test_any_number_of_inputs_may_be_seen_to_lie_apart_from_out(rng, taken):
    with by_shortcuts():
        for length in 70, 71:
            x = random_array(rng, (600, length), "i2")
            assert_same(kernels.pack([*x], out=(out := np.empty_like(x))), x)
        with pytest.raises(ValueError, match="memory"):
            kernels.pack([*x[:-1], out[0]], out=out)
    assert taken.call_count == 1


def test_it_takes_many_calls_and_outlives_the_plans(monkeypatch, taken):
    monkeypatch.setattr(cache, "MOST_BYTES", 3 * cache.ENTRY_BYTES)
    with as_shipped(member_ns=10**12):
        for place in range(40):
            kernels.split(X, [place])
    assert taken.call_count == 8


@pytest.mark.parametrize(
    ("budgets", "letters"),
    [
        ([0.9], "ssssssssss"),
        ([9, 0.5], "ssssssssss"),
        ([1.055], "ss-----s--"),
        ([1.035, 1.035, 0.5, 0.5], "ss---ssss-"),
    ],
)
def test_it_rests_after_two_slow_calls(monkeypatch, taken, budgets, letters):
    clock = itertools.accumulate(step for share in itertools.cycle(budgets) for step in (0, share * 10**12))
    monkeypatch.setattr(shortcuts, "time", SimpleNamespace(monotonic_ns=clock.__next__))
    with by_shortcuts():
        kernels.split(X, [99])
        for place, letter in enumerate(letters):
            taken.reset_mock()
            kernels.split(X, [place])
            assert taken.called == (letter == "s"), place


def test_large_moves_and_those_that_ask_for_threads_have_none(taken):
    x = np.zeros((400, 100_000), "u1")
    with by_shortcuts():
        for extra in range(3):
            kernels.copy(x[extra:], parallel=False), kernels.copy(X[extra:], parallel=True)
            kernels.unpack(x, indices=range(extra, 400), parallel=False)
    assert not taken.called


@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_nor_have_empty_ones(taken, tuning):
    with tuning():
        for length in 100, 101:
            assert kernels.unpack(np.ones((0, length))) == () and not kernels.unpack_fields(ROWS[:length], [])
    assert not taken.called


def test_picks_of_short_rows_have_one_at_any_size(taken):
    x = np.zeros((40_000, 512), "u1")
    with by_shortcuts():
        for extra in range(3):
            kernels.unpack(x, indices=np.arange(extra, len(x)), parallel=False)
    assert taken.call_count == 2


@pytest.mark.parametrize("shape", [(100,), (100, 9), (100, 2, 16)])
@pytest.mark.parametrize("dtype", [None, "f8"])
@pytest.mark.parametrize("tuning", [by_shortcuts, by_shared_copies])
def test_many_picks_come_in_stacks(rng, monkeypatch, taken, tuning, dtype, shape):
    monkeypatch.setattr(allocate, "SHARED_BYTES", 256)
    x = random_array(rng, shape, "i4")
    with tuning():
        for count in 150, 151, 152:
            indices = rng.integers(-100, 100, count)
            pieces = kernels.unpack(x, indices=indices, dtype=dtype)
            assert_same(pieces, [x[at, ...].astype(dtype or "i4") for at in indices])
        assert taken.call_count == 2 and max(piece.base.nbytes for piece in pieces) <= 256
        with pytest.raises(IndexError, match="indices"):
            kernels.unpack(x, indices=np.append(indices, 100), dtype=dtype)


@pytest.mark.parametrize(("rows", "dtype"), [(400, None), (50, "f8")])
def test_a_piece_among_many_picks_holds_little_else(rows, dtype):
    x = np.zeros((rows, 100_000), "u1")
    with by_shortcuts():
        kernels.unpack(x, indices=[0], dtype=dtype)
        pieces = kernels.unpack(x, indices=[*range(rows)], dtype=dtype)
    assert pieces[0].base.nbytes <= 32 << 20


def test_numpy_holds_no_large_copy_of_picks_that_it_narrows(taken):
    x = np.zeros((100, 100_000), "f8")
    with by_shortcuts():
        kernels.unpack(x, indices=[0], dtype="f4", parallel=False)
        tracemalloc.start()
        kernels.unpack(x, indices=[*range(100)], dtype="f4", parallel=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert taken.called and peak < x.nbytes // 2 + (32 << 20)


def test_other_sizes_and_short_axes_are_other_sorts(taken):
    with by_shortcuts():
        for x in X, X[:70], X.reshape(-1, 2), X.reshape(-1, 3), X.T, X.view("i4"):
            kernels.transpose(x)
    assert not taken.called


def test_the_sorts_are_bounded(monkeypatch):
    monkeypatch.setattr(shortcuts, "MOST_SORTS", 5)
    with by_shortcuts():
        for width in range(1, 30):
            kernels.copy(X[:, :width])
            assert 0 < len(shortcuts.by_sort) <= 6


def test_equal_dtypes_need_not_be_one_object_but_others_are_promoted(taken):
    with by_shortcuts():
        for length, last in enumerate([">i2", ">i2", "f4"], 70):
            pieces = [np.arange(length, dtype=">i2"), np.full(80, 2.5).astype(last)]
            assert_same(kernels.concat(pieces), np.concatenate(pieces, dtype=last))
    assert taken.call_count == 1


def test_autograd_learns_of_the_write(taken):
    torch = pytest.importorskip("torch")
    with by_shortcuts():
        for length in 100, 101:
            out = torch.zeros(length, dtype=torch.bfloat16)
            kernels.copy(torch.ones_like(out), out=out)
            assert out._version == 1 and out.sum() == length
    assert taken.called


@pytest.mark.parametrize(("values", "shortcuts_taken"), [({"scale": 2}, 5), ({}, 2)])
def test_new_values_widen_the_budget(monkeypatch, taken, values, shortcuts_taken):
    monkeypatch.setattr(shortcuts, "time", SimpleNamespace(monotonic_ns=itertools.count(0, 10**9).__next__))
    with by_shortcuts(member_ns=0, values_ns=10**9):
        for extra in range(6):
            kernels.copy(X[extra:], dtype="f8", **values)
    assert taken.call_count == shortcuts_taken


@pytest.mark.parametrize(("family_ns", "shortcuts_taken"), [(3 * 10**9, 6), (10**8, 2)])
def test_it_must_keep_up_with_what_its_family_has_shown(monkeypatch, taken, family_ns, shortcuts_taken):
    monkeypatch.setattr(shortcuts, "time", SimpleNamespace(monotonic_ns=itertools.count(0, 10**9).__next__))
    monkeypatch.setattr(family_runs, "time", SimpleNamespace(monotonic_ns=itertools.count(0, family_ns).__next__))
    monkeypatch.setattr(first_runs.Pace, "run_if_quicker", lambda *_: False)
    with by_shortcuts(shortcut_from_calls=20, family_from_calls=1, member_ns=0, rounding_ns=10**12):
        for extra in range(26):
            x = np.arange(3 * (6000 + extra), dtype="i2").reshape(-1, 3)
            assert_same(kernels.unpack(x, 1), pieces_of(x, 1))
    assert taken.call_count == shortcuts_taken
