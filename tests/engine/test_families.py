"""Calls whose long axes or values keep changing. The differential run has their awkward inputs."""

import itertools
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from oracle import assert_fresh, assert_same, converted, pieces_of, random_array
from tuned import as_shipped, by_shortcuts, in_families, in_round_lengths, plans

from unweave import kernels
from unweave.kernels._call import first_runs
from unweave.kernels._call.function import Function
from unweave.kernels._call.round_lengths import RoundLengths

POINT = np.dtype([("xyz", "f4", 3), ("ring", "u2")], align=True)
MEAN = np.float32([1, 2, 3])


def padded(x):
    """An `out` with the shape of x, in a wider buffer."""
    return np.empty((*x.shape[:-1], 5000), x.dtype)[..., : x.shape[-1]]


def zero_padded(records):
    expected = np.zeros(records.shape, records.dtype)
    expected["xyz"], expected["ring"] = records["xyz"], records["ring"]
    return expected


# The input's shape, with None for the length. Its dtype, the call, and NumPy's answer.
CALLS = {
    "stereo": ((None, 2), "i2", lambda x: kernels.unpack(x, 1), lambda x: pieces_of(x, 1)),
    "into a stack": ((None, 2), "i2", lambda x: kernels.unpack(x, 1, out=padded(x.T)), lambda x: pieces_of(x, 1)),
    "into a list": ((None, 2), "i2", lambda x: kernels.unpack(x, 1, out=[*padded(x.T)]), lambda x: pieces_of(x, 1)),
    "many columns": ((None, 70), "i2", lambda x: kernels.unpack(x, 1), lambda x: pieces_of(x, 1)),
    "pack": ((2, None), "f4", lambda x: kernels.pack(list(x), 1), lambda x: x.T),
    "photo": (
        (1, 5, None, 4),
        "u1",
        lambda x: kernels.nhwc_to_nchw(x, channels=[2, 1, 0], mean=MEAN),
        lambda x: converted(x[..., 2::-1], "f4", MEAN).transpose(0, 3, 1, 2),
    ),
    "planes": ((1, 3, None, 5), "f4", kernels.nchw_to_nhwc, lambda x: x.transpose(0, 2, 3, 1)),
    "a transposed view": (
        (3, 5, None),
        "i2",
        lambda x: kernels.copy(np.moveaxis(x, 0, 2)),
        lambda x: np.moveaxis(x, 0, 2),
    ),
    "mirror": ((None, 5, 3), "u1", lambda x: kernels.copy(x[..., ::-1]), lambda x: x[..., ::-1]),
    "split": ((None, 6), "f4", lambda x: kernels.split(x, [4, 4], 1), lambda x: np.split(x, [4, 4], 1)),
    "concat": ((None, 4), "u1", lambda x: kernels.concat([x[:, :3].copy(), x[:, 3:].copy()], 1), lambda x: x),
    "fields": ((None,), POINT, lambda x: [*kernels.unpack_fields(x).values()], lambda x: [x["xyz"], x["ring"]]),
    "records": (
        (None,),
        POINT,
        lambda x: kernels.pack_fields({"xyz": x["xyz"], "ring": x["ring"]}, POINT),
        zero_padded,
    ),
}


@pytest.fixture
def rounded():
    with mock.patch.object(RoundLengths, "run", autospec=True, side_effect=RoundLengths.run) as run:
        yield run


@pytest.mark.parametrize("name", CALLS)
def test_many_lengths_take_few_plans(rng, rounded, name):
    shape, dtype, call, expected = CALLS[name]
    with in_round_lengths(), plans() as planned:
        for length in range(1000, 1400):
            x = random_array(rng, [size or length for size in shape], dtype)
            results = call(x)
            assert_same(results, expected(x))
            assert_fresh(results if isinstance(results, list | tuple) else [results], x)
    assert rounded.call_count > 380 and len(planned) < 60


@pytest.mark.parametrize("name", [name for name in CALLS if not name.startswith("into")])
def test_a_member_is_not_described(rng, name):
    shape, dtype, call, expected = CALLS[name]
    first, second = (random_array(rng, [size or length for size in shape], dtype) for length in (100, 101))
    with in_families():
        call(first)
        with mock.patch.object(Function, "request", None):
            assert_same(call(second), expected(second))


def ones(*shapes):
    return [np.ones(shape, "f4") for shape in shapes]


@pytest.mark.parametrize(
    ("call", "good", "bad"),
    [
        (lambda *x: kernels.pack(x, 2), ones((70, 80), (70, 80)), ones((70, 80), (80, 70))),
        (lambda *x: kernels.concat(x, 1), ones((70, 2), (70, 1)), ones((70, 2), (1, 1))),
        (lambda *x: kernels.concat(x, 1), ones((70, 2), (70, 1)), ones((70, 2), (70,))),
        (lambda *x: kernels.concat(x), ones((70, 80), (5, 80)), ones((70, 80), (5, 81))),
        (lambda x: kernels.unpack(x, 1, num=70), ones((90, 70)), ones((90, 71))),
        (lambda x: kernels.unpack(x, 1, indices=[69]), ones((90, 70)), ones((90, 69))),
        (lambda x: kernels.split(x, 2), ones((70, 3)), ones((71, 3))),
        (lambda x: kernels.copy(x, scale=np.ones((70, 1))), ones((70, 3)), ones((71, 3))),
        (lambda x, std: kernels.unpack(x, 1, std=std), ones((70, 3), 3), ones((70, 3), 2)),
        (lambda x, std: kernels.copy(x, std=std), ones((70, 3), 3), ones((70, 3), (3, 1))),
        (lambda x, std: kernels.copy(x, std=std, dtype="f2"), [*ones((70, 3)), 1.0], [*ones((70, 3)), 1e6]),
        (lambda x, std: kernels.copy(x, std=std), [*ones((70, 3)), 1.0], [*ones((70, 3)), "1"]),
        (lambda x, y: kernels.pack_fields({"x": x, "y": y}), ones(70, 70), ones(70, 71)),
        (lambda x, y: kernels.transpose(x, out=y), ones((70, 2), (2, 70)), ones((71, 2), (2, 70))),
    ],
)
@pytest.mark.parametrize("tuning", [in_families, in_round_lengths, by_shortcuts])
def test_a_family_refuses_what_a_first_call_does(tuning, call, good, bad):
    with tuning():
        with pytest.raises((ValueError, IndexError, TypeError)) as first:
            call(*bad)
        call(*good)
        with pytest.raises(first.type) as later:
            call(*bad)
    assert str(later.value) == str(first.value)


def test_what_depends_on_a_length_is_worked_out_again(rng):
    with in_round_lengths():
        for length in range(70, 80, 2):
            x, y = random_array(rng, (90, length), "i2"), random_array(rng, (90, 72), "i2")
            assert_same(kernels.unpack(x, 1, indices=[-1]), [x[:, -1]])
            assert_same(kernels.split(x, 2, 1), np.split(x, 2, 1))
            records = kernels.pack_fields({"x": x, "y": y})
            assert records.shape == ((90, 72) if length == 72 else (90,))
            assert_same([records["x"], records["y"]], [x, y])


def test_views_whose_rows_do_not_merge_may_follow_those_that_do(rng, rounded):
    with in_round_lengths():
        for width, margin in itertools.product(range(100, 110), (0, 3)):
            x = random_array(rng, (70, width + margin, 3), "u1")[:, :width, ::-1]
            assert_same(kernels.copy(x), x)
            out = np.zeros((70, width + margin, 3), "u1")[:, :width, ::-1]
            assert_same(kernels.copy(x.copy(), out=out), x)
    assert rounded.called


# Each takes a (length, 3) array and three values, and should give the array converted along its last axis.
WITH_VALUES = {
    "one value for a piece": lambda x, **values: kernels.transpose(x, **{k: v[:, None] for k, v in values.items()}).T,
    "values within a register": kernels.copy,
    "a transfer for each value": lambda x, **values: kernels.pack([x[:, 0].copy(), x[:, 1], x[:, 2]], 1, **values),
    "with out": lambda x, **values: kernels.copy(x, out=np.empty(x.shape, "f4"), **values),
}


@pytest.mark.parametrize("name", WITH_VALUES)
@pytest.mark.parametrize("growth", [0, 1])
def test_values_may_change_in_every_call(rng, name, growth):
    with in_round_lengths(compile_from=0), plans() as planned:
        for turn in range(100):
            x, (mean, std) = random_array(rng, (3100 + growth * turn, 3), "u1"), rng.uniform(1, 9, (2, 3))
            assert_same(WITH_VALUES[name](x, mean=mean, std=std), converted(x, "f4", mean, std))
    assert len(planned) < 12 or name == "a transfer for each value"


def test_callers_on_many_threads_keep_their_own_values(rng):
    x = random_array(rng, (100_000, 3), "u1")

    def call(scale):
        assert_same(kernels.copy(x, scale=scale), converted(x, "f4", scale=scale))

    with in_round_lengths(compile_from=0), ThreadPoolExecutor(8) as pool:
        list(pool.map(call, range(400)))


def test_each_member_keeps_its_metadata():
    with in_families():
        for length in 70, 71:
            x = np.zeros((length, 2), np.dtype("f4", metadata={"length": length}))
            assert kernels.transpose(x).dtype.metadata == {"length": length}


def test_a_shape_that_recurs_gets_its_own_plan_and_a_few_shapes_found_no_family(rounded):
    clips = [np.zeros((400_000 + extra, 2), "i2") for extra in range(20)]
    with as_shipped():
        for x in clips[:8]:
            kernels.unpack(x, 1)
        assert not rounded.called
        for x in clips[8:]:
            kernels.unpack(x, 1)
        count = rounded.call_count
        assert count == 10  # a head is planned when it comes a third time
        with plans(forget=False) as planned:
            for _ in range(5):
                kernels.unpack(clips[-1], 1)
    assert (rounded.call_count, len(planned)) == (count + 2, 1)


@pytest.mark.parametrize(("numpy_ns", "is_rounded"), [(10_000, False), (500_000, True)])
def test_numpy_keeps_the_small_members_on_which_it_is_quick(monkeypatch, rounded, numpy_ns, is_rounded):
    monkeypatch.setattr(first_runs, "time", SimpleNamespace(monotonic_ns=itertools.count(0, numpy_ns).__next__))
    with in_families():
        for extra in range(10):
            kernels.unpack(np.zeros((50_000 + extra, 2), "i2"), 1)
    assert rounded.called == is_rounded


def test_long_runs_are_left_to_numpy_until_threads_gain(rounded):
    with in_families():
        for length, is_rounded in (2_000_000, False), (9_000_000, True):
            for extra in range(5):
                kernels.copy(np.zeros(length + extra, "u1"))
            assert rounded.called == is_rounded


@pytest.mark.parametrize(("megabytes", "is_planned"), [(12, False), (18, True)])
def test_long_runs_with_no_round_lengths_are_planned_once_they_would_stream(megabytes, is_planned):
    x = np.zeros(megabytes * 10**6, "u1")
    with in_families(), plans() as planned:
        for extra in range(1, 5):
            planned.clear()
            kernels.concat([x, x[: 100 * extra]])
    assert bool(planned) == is_planned


def test_views_with_short_runs_are_not_taken_for_those_with_long_ones():
    x = np.zeros((700, 700, 3), "u1")
    with as_shipped(family_from_calls=1, planning_ns=0, rounding_ns=0), plans() as planned:
        for height in 600, 601:
            kernels.copy(x[:height][::-1])
            kernels.concat([x[:height], x])
        planned.clear()
        kernels.copy(x[:602, ::-1])
        count = len(planned)
        kernels.concat([x[:602], x[:, ::-1]])
    assert 0 < count < len(planned)


def with_pitch(x, pitch, shift=0):
    """A copy whose first axis has that stride in bytes, and the memory around it."""
    memory = np.zeros(len(x) * abs(pitch) + x[0].nbytes + shift, "u1")
    view = np.ndarray(x.shape, x.dtype, memory, shift, (abs(pitch), *x[0].copy().strides))[:: 1 if pitch > 0 else -1]
    view[...] = x
    return view, memory


@pytest.mark.parametrize("count", [2, 7, 40, 600])
@pytest.mark.parametrize("tuning", [{}, {"compile_from": 0, "stream_from_cache_share": 0, "helpers_from": 4096}])
def test_a_stack_may_have_any_pitch_and_alignment(rng, rounded, count, tuning):
    with in_round_lengths(family_from_calls=2, **tuning):
        for length in range(256, 320):
            x = random_array(rng, (length, count), "f4")
            pitch = rng.choice([4 * length + 4, 1344, 4096]) * (-1 if length >= 290 else 1)
            out, memory = with_pitch(np.zeros_like(x.T), pitch, 4 * rng.integers(16))
            assert_same(kernels.transpose(x, out=out), x.T)
            assert_same(kernels.transpose(out), x)
            out[...] = 0
            assert not memory.any()
    assert rounded.call_count > 60


@pytest.mark.parametrize("axis", [0, 1])
def test_the_rows_are_the_axis_that_changes_even_if_it_is_the_shorter(rng, rounded, axis):
    with in_round_lengths(family_from_calls=2), plans() as planned:
        for length in range(128, 192):
            x = random_array(rng, np.roll([length, 1000], axis), "i2")
            assert_same(kernels.transpose(x), x.T)
    assert rounded.call_count > 55 and len(planned) < 30


def test_a_shape_with_out_that_comes_again_among_others_still_shares_plans(rounded):
    memory = np.zeros(2040, "i2")  # an `out` that is aligned otherwise would make another call
    with in_round_lengths():
        for _ in range(3):
            rounded.reset_mock()
            with plans(forget=False) as planned:
                for length in range(1000, 1020):
                    kernels.transpose(np.zeros((length, 2), "i2"), out=memory[: 2 * length].reshape(2, -1))
    assert rounded.call_count == 19 and not planned


def test_the_plans_of_stacks_with_many_pieces_stay_in_the_cache():
    tables = [np.zeros((2 + extra, 4000), "u1") for extra in range(50)]
    with as_shipped(shortcut_from_calls=10**9):
        for x in tables:
            kernels.unpack(x, 1)
        with mock.patch.object(Function, "request", None):
            assert len(kernels.unpack(tables[0], 1)) == 4000


def test_rows_that_never_recur_are_not_rounded(rounded):
    with in_round_lengths():
        for extra in range(20):
            kernels.transpose(np.zeros((3000 + extra, 100 + extra), "u1"))
    assert not rounded.called


def test_new_lengths_hold_no_more_memory():
    x = np.zeros((9000, 2), "i2")

    def held_after(lengths):
        for length in lengths:
            kernels.unpack(x[:length], 1)
        return tracemalloc.get_traced_memory()[0]

    with in_round_lengths():
        held_after(range(4096, 8192, 4))
        tracemalloc.start()
        try:
            assert held_after(range(4097, 8192, 2)) < 1 << 20
        finally:
            tracemalloc.stop()
