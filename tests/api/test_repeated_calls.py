"""A call is prepared once. Its repeats must still see, and refuse, all that a first call does."""

import gc
import itertools
import tracemalloc
import weakref
from unittest import mock

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from oracle import assert_same, converted, pieces_of, random_array
from tuned import as_if_large, as_shipped, eagerly, generally, plans

from unweave import kernels
from unweave.kernels._call import cache, keys, lowering
from unweave.kernels._engine.codegen import movers
from unweave.kernels._engine.runtime import program, schedule
from unweave.kernels._engine.runtime.argument_notes import MOST_ARRAY_BYTES

X = np.arange(12.0).reshape(4, 3)


def test_a_repeat_is_not_described_again():
    rows = np.empty((4, 3))  # fresh targets might lie otherwise in their cache lines, which is another kind of call
    calls = [
        lambda x: kernels.unpack(x, 1, indices=[2, 0], dtype="f4", mean=np.ones(2), std=[0.0, 2]),
        lambda x: kernels.pack([x, x.astype("f4")], 1, dtype=np.float32),
        lambda x: kernels.split(x, sizes=[1, -1], out=[rows[:1], rows[1:]], parallel=False),
        lambda x: kernels.concat([x.astype(">f4"), x[1:].astype(">f4")]),
    ]
    for call in calls:
        call(X)
        with mock.patch.object(cache.Function, "request", None):
            call(X + 1)


@pytest.mark.parametrize(
    ("good", "bad", "error"),
    [
        ({"axis": 1}, {"axis": 1.0}, TypeError),
        ({"axis": -1}, {"axis": 2**64 - 1}, np.exceptions.AxisError),
        ({"num": 4}, {"num": 4.0}, TypeError),
        ({"indices": [1, 0]}, {"indices": [True, False]}, TypeError),
        ({"indices": (1, 0)}, {"indices": (1, False)}, TypeError),
        ({"indices": [1, 0]}, {"indices": [1.0, 0.0]}, TypeError),
        ({"indices": np.uint8([1, 0])}, {"indices": np.array([True, False])}, TypeError),
        ({"indices": [np.int8(1)]}, {"indices": [np.int8(9)]}, IndexError),
        ({"indices": [np.int64(1)]}, {"indices": [np.int64(9)]}, IndexError),
        ({"axis": np.int64(1)}, {"axis": np.float64(1)}, TypeError),
        ({"parallel": False}, {"parallel": 0}, TypeError),
        ({"mean": np.ones(4)}, {"mean": np.ma.ones(4)}, TypeError),
        ({"mean": np.ones(4)}, {"mean": np.ones((4, 1))}, ValueError),
        ({"out": np.empty((4, 3))}, {"out": np.broadcast_to(np.empty((4, 3)), (4, 3))}, ValueError),
        ({"out": np.empty((4, 3))}, {"out": np.empty((4, 3), "i8")}, TypeError),
        ({"out": np.empty((4, 3))}, {"out": [np.empty((4, 3))]}, ValueError),
        ({"out": np.empty((4, 3))}, {"out": X}, ValueError),
        ({"out": list(np.empty((4, 3)))}, {"out": [np.empty(3)] * 4}, ValueError),
        ({"out": list(np.empty((4, 3)))}, {"out": [*np.empty((3, 3)), X[0]]}, ValueError),
        ({"out": list(np.empty((4, 3)))}, {"out": [*np.empty((3, 3)), np.empty(3, "i8")]}, TypeError),
        ({"out": list(np.empty((4, 3)))}, {"out": [*np.empty((3, 3)), np.frombuffer(bytes(24))]}, ValueError),
        ({}, {"out": []}, ValueError),
    ],
)
def test_a_repeat_is_still_refused(good, bad, error):
    for _ in range(2):
        kernels.unpack(X, **good)
        with pytest.raises(error):
            kernels.unpack(X, **bad)


@pytest.mark.parametrize("kind", [list, np.array])
def test_values_that_change_in_place_are_seen(kind):
    mean, indices = kind([1.0, 2.0]), kind([0, 1])
    for step in range(3):
        mean[1], indices[0] = step, step
        assert_same(kernels.unpack(X, 1, indices=indices, mean=mean), pieces_of(X[:, indices] - mean, 1))


def test_arrays_of_values_with_the_same_bytes():
    x, stored = np.arange(16.0).reshape(4, 4), np.arange(1, 9, dtype="u4") | 0x8000_0080
    row, views = stored[:4], [stored[::2], stored[3::-1], np.broadcast_to(stored[:1], 4), stored[:1], stored[0, ...]]
    for mean in (row, row.view("i4"), row.view("f4"), row.view(">u4"), row[:, None], row[None], *views):
        assert_same(kernels.copy(x, mean=mean), x - mean)


@pytest.mark.parametrize("count", [3, MOST_ARRAY_BYTES, MOST_ARRAY_BYTES + 1])
def test_the_last_byte_of_an_array_of_values_counts(count):
    x, mean = np.ones(count), np.zeros(count, "u1")
    for last in range(3):
        mean[-1] = last
        assert_same(kernels.copy(x, mean=mean), x - mean)


def test_a_repeat_with_numpys_numbers_and_small_arrays_needs_no_look_from_python(monkeypatch):
    options = {"indices": np.array([2, 0]), "mean": np.float32([1, 2]), "scale": np.float32(1), "num": np.int64(3)}
    kernels.unpack(X, 1, **options)
    monkeypatch.setattr(keys, "frozen", None)
    monkeypatch.setattr(cache.Function, "request", None)
    assert_same(kernels.unpack(X, 1, **options), [X[:, 2] - 1, X[:, 0] - 2])


def test_common_spellings_of_a_dtype_are_told_apart_with_no_look_from_python(monkeypatch):
    monkeypatch.setattr(keys, "frozen", None)
    for dtype in ["f4", "f8", "uint8", "int16", np.float16, np.int8, np.dtype("u2"), np.dtype("i8")] * 2:
        assert_same(kernels.copy(X, dtype=dtype), X.astype(dtype))


def test_names_are_told_apart_with_no_look_from_python(monkeypatch):
    names = ["a", "b", "ab", "ba", "a\0", "é", "\U0001f600", "\ud800", "x" * 99 + "a", "x" * 99 + "b"]
    records = np.arange(3.0 * len(names)).view([(name, "f8") for name in names])
    monkeypatch.setattr(keys, "frozen", None)
    for chosen in [*itertools.permutations(names, 2), *zip(names)] * 2:
        columns = kernels.unpack_fields(records, chosen)
        assert_same(tuple(columns.values()), tuple(records[name] for name in chosen))


@pytest.mark.parametrize("name", ["scale", "offset", "mean", "std"])
def test_a_value_is_told_from_the_same_in_another_place(name):
    for options in {"scale": 4.0}, {name: 4.0}, {"std": 4.0}, {name: 4.0}:
        assert_same(kernels.copy(X, **options), converted(X, "f8", **options))


def test_zeros_of_either_sign():
    for std in (0.0, -0.0, [0.0], [-0.0], np.float32(0), -np.float32(0), np.float64(0), -np.float64(0)):
        assert_same(kernels.copy(X, std=std), converted(X, "f8", std=std))


def test_an_index_beyond_a_word_is_told_the_range():
    with pytest.raises(IndexError, match=f"indices has {-1 << 70}; expected -4 to 3 on axis 0"):
        kernels.unpack(X, indices=[0, -1 << 70])


def test_indices_that_a_look_would_use_up():
    for index in (0, 2):
        assert_same(kernels.unpack(X, indices=iter([index])), [X[index]])


def test_equal_dtypes_keep_their_own_metadata():
    for labels in ({"a": 0}, {"b": 0}, None):
        x = X.astype(np.dtype("i4", metadata=labels) if labels else "i4")
        assert kernels.transpose(x).dtype.metadata == kernels.split(x, 2)[0].dtype.metadata == labels


def test_strides_and_lengths_tell_calls_apart():
    for x in (X, X[::-1], np.asfortranarray(X), as_strided(X, strides=(8, 8))):
        assert_same(kernels.copy(x), x)
        for cut in (1, 2, 3):
            assert_same(kernels.concat([X[:cut], x[cut:]]), np.concatenate([X[:cut], x[cut:]]))


def test_the_cache_is_bounded_and_holds_no_array(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 2 << 20)
    x, mean, out = np.zeros(5000), np.ones(()), np.empty(5000)
    kernels.copy(x, mean=mean, out=out)
    references = [*map(weakref.ref, (x, mean, out))]
    del x, mean, out
    assert [reference() for reference in references] == [None] * 3

    arrays = [np.zeros(1 + index % 3) for index in range(3000)]
    kernels.concat(arrays)
    tracemalloc.start()
    for first in range(40):
        kernels.concat(arrays[first:])
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < cache.MOST_BYTES


def test_a_small_call_is_planned_only_when_it_recurs():
    with as_shipped(), plans() as found:
        for calls in range(2):
            assert_same(kernels.unpack(X, 1), pieces_of(X, 1))
            assert len(found) == calls


@pytest.mark.parametrize("dtype", ["f4", "u1,f4", object])
def test_many_small_unlike_inputs_are_not_planned_one_by_one(dtype):
    arrays = [np.arange(60).astype(dtype).reshape(6, 10)[:, :: 1 + index % 2][:, :5] for index in range(100)]
    with plans() as found:
        assert_same(kernels.pack(arrays, 1), np.stack(arrays, 1))
        assert_same(kernels.concat(arrays, 1), np.concatenate(arrays, 1))
    assert not found


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("step", [-1, 2])
@pytest.mark.parametrize(("dtype", "tuning"), [("u2", generally), ("f4", as_if_large)])
def test_many_ragged_views_are_planned_by_layout(rng, monkeypatch, axis, step, dtype, tuning):
    monkeypatch.setattr(lowering, "SHARED_PLAN_FROM", 2000)
    cuts = np.cumsum(rng.integers(0, 4, 90)).tolist()
    x = np.moveaxis(random_array(rng, (cuts[-1] + 2, 5, 9), "u2"), 0, axis)

    def spaced(like, dtype):
        memory = np.zeros((*like.shape[:-1], 2 * like.shape[-1] + 1), dtype)
        return memory[..., ::step][..., : like.shape[-1]]

    expected, whole = np.split(x.astype(dtype), cuts, axis), spaced(x, dtype)
    pieces = [spaced(piece, dtype) for piece in expected]
    for call in (
        lambda: kernels.split(x, cuts, axis, dtype=dtype, out=pieces),
        lambda: kernels.concat(pieces, axis, out=whole),
    ):
        with tuning(), plans() as found:
            call()
        assert len(found) == 3
    assert_same(tuple(pieces), tuple(expected))
    assert_same(whole, x.astype(dtype))
    assert all(np.count_nonzero(view.base) == np.count_nonzero(view) for view in (whole, *pieces))


def test_many_small_moves_compile_next_to_nothing(rng, monkeypatch):
    program._calls.clear()
    monkeypatch.setattr(movers, "compiled", {})
    with as_shipped():
        for _ in range(100):
            x = np.zeros((rng.integers(99, 999), rng.integers(2, 50)), rng.choice(["u1", "i2", "f4", "f8"]))
            cut, dtype = rng.integers(x.shape[1]), str(rng.choice(["u1", "f2", "f4"]))
            for _ in range(3):
                kernels.concat(kernels.split(x, [cut], 1), 1)
                kernels.unpack(x, 1, indices=[1, 0], dtype=dtype, scale=2)
    assert {recipe.name for recipe in movers.compiled} <= {"short runs", "memcpy runs"} and len(movers.compiled) <= 2


@pytest.mark.parametrize(("rows", "compiles"), [(80_000, False), (90_000, True)])
def test_a_narrowing_conversion_is_as_large_as_its_source(monkeypatch, rows, compiles):
    monkeypatch.setattr(movers, "compiled", {})
    x = np.arange(rows * 3, dtype="f4").reshape(rows, 3)
    with as_shipped():
        assert_same(kernels.unpack(x, 1, dtype="u1"), pieces_of(converted(x, "u1"), 1))
    assert bool(movers.compiled) == compiles


@pytest.mark.parametrize(("length", "weight"), [(1000, 8000), (3000, 15_999), (20_000, 20_000)])
def test_it_takes_helpers_by_its_source_but_numbas_threads_by_its_result(length, weight):
    with eagerly(prange_from=16_000), mock.patch.object(schedule, "runner", wraps=schedule.runner) as runner:
        kernels.copy(np.ones(length), dtype="u1", parallel=False)
    assert runner.call_args.args[1] == weight


@pytest.mark.parametrize("options", [{}, {"std": 2}])
def test_a_loop_reaches_its_tuned_kernel(monkeypatch, options):
    monkeypatch.setattr(movers, "compiled", {})
    x = np.arange(1500, dtype="u2").reshape(-1, 3)[:, ::-1]
    expected = pieces_of(converted(x, "f4", **options) if options else x, 1)
    with as_shipped(), plans() as found:
        for _ in range(300):
            assert_same(kernels.unpack(x, 1, **options), expected)
    assert found[-1].recipe.name == "vector shuffle"
