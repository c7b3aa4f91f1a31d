from unittest import mock

import numpy as np
import pytest
from oracle import assert_fresh, assert_same, assign_fields, converted, random_array, raw
from tuned import eagerly, in_families, plans

from unweave.kernels import concat, copy, pack, pack_fields, split, unpack, unpack_fields
from unweave.kernels._engine.codegen import jit

POINT = [("x", "<f4"), ("ring", "u1"), ("time", ">f8"), ("rgb", "u1", (3,)), ("pose", [("a", "i2"), ("b", "f4")])]


@pytest.mark.parametrize("shape", [(), (0,), (700,), (30, 9)])
@pytest.mark.parametrize("align", [False, True])
def test_there_and_back(rng, shape, align):
    records = random_array(rng, shape, np.dtype(POINT, align=align))
    for view in (records, records.T, records[..., ::-2] if shape else records):
        columns = unpack_fields(view)
        assert list(columns) == list(records.dtype.names)
        assert_same([*columns.values()], [view[name] for name in columns])
        assert_fresh(columns.values(), view)
        expected = np.zeros(view.shape, view.dtype)
        assign_fields(expected, view)
        assert_same(pack_fields(columns, view.dtype), expected)  # so its padding is zero


def test_names_targets_and_conversion(rng):
    records = random_array(rng, (900,), POINT)
    out = {"x": np.empty(1800, "i2")[::2], "rgb": np.empty((900, 3), "i2")}
    columns = unpack_fields(records, ["rgb", "x"], out=out, dtype="i2")
    assert list(columns) == ["rgb", "x"] and columns["x"] is out["x"]
    assert_same([out["x"], out["rgb"]], [converted(records[name], "i2") for name in out])
    assert unpack_fields(records, []) == {}


def test_records_of_two_floats_and_an_object():
    records = np.array([(1.5, 2.5, {"a": 1}), (3.5, 4.5, None)], "f8,f8,O")
    columns = unpack_fields(records)
    assert [column.tolist() for column in columns.values()] == [[1.5, 3.5], [2.5, 4.5], [{"a": 1}, None]]
    assert_same(pack_fields(columns), records)


@pytest.mark.parametrize(
    "dtype",
    [
        [("a", "u1"), ("b", np.dtype("u1,i4", align=True))],
        {"names": ["a", "b"], "formats": ["u4", "u2"], "offsets": [0, 0], "itemsize": 6},
    ],
)
def test_padding_is_zero_where_the_sizes_hide_it(dtype):
    zeros = np.zeros(50, dtype)
    for _ in range(3):
        np.full(zeros.nbytes, 255, "u1")  # freed, so the result is likely to get these bytes
        assert raw(pack_fields({"a": zeros["a"], "b": zeros["b"]}, dtype)) == bytes(zeros.nbytes)


def test_the_default_layout():
    records = pack_fields({"xyz": np.ones((5, 3), "f4"), "id": np.arange(5, dtype=">u2")})
    assert (records.shape, records.dtype) == ((5,), np.dtype([("xyz", "f4", (3,)), ("id", ">u2")]))
    assert pack_fields({"a": np.ones((5, 3)), "b": np.ones((5, 3, 2))}).shape == (5, 3)
    assert pack_fields({"a": np.ones((5, 3)), "b": np.ones((5, 2))}).shape == (5,)


def test_numbers_are_rounded_and_clipped_into_their_fields():
    assert pack_fields({"a": [300, -1], "b": [2.5, np.nan]}, [("b", "i1"), ("a", "u1")]).tolist() == [(2, 255), (0, 0)]


def test_a_data_frame():
    frame = pytest.importorskip("pandas").DataFrame({"x": [1.5, 2.5], "name": ["a", "b"], "n": np.int16([7, 8])})
    assert pack_fields(frame).tolist() == [(1.5, "a", 7), (2.5, "b", 8)]
    with pytest.raises(ValueError, match="each once"):
        pack_fields(frame[["x", "x"]])


def test_renaming_fields_in_place_is_seen():
    records = np.array([(1, 2)] * 3, [("a", "u1"), ("b", "u1")])
    assert unpack_fields(records, ["a"])["a"][0] == 1
    assert pack_fields({"a": [1], "b": [2]}, records.dtype).tolist() == [(1, 2)]
    records.dtype.names = "b", "a"
    assert unpack_fields(records, ["a"])["a"][0] == 2
    assert pack_fields({"a": [1], "b": [2]}, records.dtype).tolist() == [(2, 1)]


@pytest.mark.parametrize("growth", [0, 1])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: pack_fields({"f0": x["f0"], "f1": x["f1"]}),
        lambda x: pack_fields({"f0": x["f0"], "f1": x["f1"]}, "i4,f8"),
        lambda x: concat([x[:-1], x[-1:].astype("i2,f8")]),
        lambda x: copy(x.astype(">i4,>f8"), dtype="i4,f8"),
    ],
)
def test_renaming_the_fields_of_a_result_does_not_reach_later_calls(call, growth):
    with in_families():
        for turn in range(4):
            x = np.array([(1, 2.5)] * (100 + growth * turn), "i4,f8")
            result = call(x)
            assert_same(result, x)
            result.dtype.names = "f1", "f0"


def test_a_result_has_all_of_the_dtype_that_was_asked_for():
    fields = [(("a title", "a"), "u1"), ("b", [("c", ">f8")], 2)]
    dtype = np.dtype((np.record, np.dtype(fields, align=True)), metadata={"unit": "m"})
    own = pack_fields({"a": [1], "b": np.zeros((1, 2), [("c", ">f8")])}, dtype).dtype
    assert (own, repr(own), own.metadata) == (dtype, repr(dtype), dtype.metadata)


@pytest.mark.parametrize("rows", [4, 2000])
@pytest.mark.parametrize(
    "fill",
    [
        lambda x, out: concat([x[:1], x[1:]], out=out),
        lambda x, out: pack(list(x), out=out),
        lambda x, out: copy(x, out=out),
        lambda x, out: unpack(x, 1, out=list(out.T)),
        lambda x, out: split(x, 2, 1, out=np.split(out, 2, 1)),
        lambda x, out: pack_fields({"x": x["x"], "y": x["y"]}, out=out),
    ],
)
def test_holes_in_a_targets_dtype_are_gaps(rng, rows, fill):
    source, table = (random_array(rng, (rows, 2), [("x", "f4"), ("id", "i4"), ("y", "f4")]) for _ in range(2))
    ids = raw(table["id"])
    fill(source[["x", "y"]], table[["x", "y"]])
    assert raw(table["id"]) == ids
    assert_same([table["x"], table["y"]], [source["x"], source["y"]])


def test_holes_inside_a_nested_field_are_gaps(rng):
    inner = np.dtype("u1,i4", align=True)
    source, out = (random_array(rng, (9,), [("pair", inner, (2,))]) for _ in range(2))
    before = out.view("u1").reshape(-1, 8).copy()
    copy(source, out=out)
    assert (out == source).all() and (out.view("u1").reshape(-1, 8)[:, 1:4] == before[:, 1:4]).all()


RECORDS, OUT = np.zeros(4, "f4,c8"), np.full(4, 9, "f4")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: unpack_fields(np.zeros(4)), TypeError, "structured"),
        (lambda: unpack_fields(RECORDS, ["f0", "z"]), ValueError, "names has 'z'.*f1"),
        (lambda: unpack_fields(RECORDS, "f0"), TypeError, "sequence of names"),
        (lambda: unpack_fields(RECORDS, dtype="f4"), TypeError, "'f1'.*real numbers"),
        (lambda: unpack_fields(RECORDS, out={"f0": OUT}), ValueError, "out lacks 'f1'"),
        (lambda: unpack_fields(RECORDS, out=[OUT, OUT]), TypeError, "mapping"),
        (
            lambda: unpack_fields(RECORDS, out={"f0": OUT, "f1": np.zeros(3, "c8")}),
            ValueError,
            r"out\['f1'\] has shape",
        ),
        (lambda: unpack_fields(RECORDS, out={"f0": OUT, "f1": RECORDS["f1"]}), ValueError, "shares memory"),
        (lambda: pack_fields({}), ValueError, "empty"),
        (lambda: pack_fields([OUT]), TypeError, "mapping"),
        (lambda: pack_fields({0: OUT}), ValueError, "strings"),
        (lambda: pack_fields({"a": OUT, "b": OUT[1:]}), ValueError, r"columns\['b'\] has shape \(3,\)"),
        (lambda: pack_fields({"a": OUT, "b": 1}), ValueError, r"columns\['b'\] has shape \(\)"),
        (lambda: pack_fields({"f0": OUT}, RECORDS.dtype), ValueError, "lacks 'f1'"),
        (lambda: pack_fields({"f0": OUT, "z": OUT}, [("f0", "f4")]), ValueError, "has 'z'"),
        (lambda: pack_fields({"a": ["long"]}, [("a", "U2")]), TypeError, "astype"),
        (lambda: pack_fields({"a": [1j]}, [("a", "f8")]), TypeError, "astype"),
        (lambda: pack_fields({"a": OUT}, "f4"), TypeError, "structured"),
        (lambda: pack_fields({"a": OUT}, out=OUT.view([("a", "f4")])), ValueError, "shares memory"),
    ],
)
def test_bad_arguments_write_nothing(call, error, words):
    with pytest.raises(error, match=words):
        call()
    assert (OUT == 9).all()


@pytest.mark.parametrize("step", [1, -1, pytest.param(2, marks=pytest.mark.slow)])
def test_unaligned_fields_in_either_direction(rng, step):
    records = random_array(rng, (701,), "u1,f8,u2,f4,u2")[::step]
    names = ["f3", "f1", "f2"]
    narrow = mock.patch.multiple(jit, vector_bytes=lambda: 32, byte_shuffle_bytes=lambda: 32)
    with eagerly(), narrow, plans() as found:
        assert_same([*unpack_fields(records, names).values()], [records[name] for name in names])
    assert found[0].recipe.loads_fields
