import array
import weakref

import numpy as np
import pytest
from oracle import assert_fresh, assert_same, pieces_of, random_array

from unweave import kernels, shapes
from unweave.kernels import UnpackParams, explain, unpack, unpack_flat


def test_only_the_public_interface_is_exported():
    for package in (kernels, shapes):
        assert [name for name in dir(package) if not name.startswith("_")] == sorted(package.__all__)


def test_edge_shapes():
    assert_same(unpack([7, 8]), [np.array(7), np.array(8)])
    assert unpack(np.empty((0, 3))) == ()
    assert_same(unpack(np.empty((0, 3)), 1), [np.empty(0)] * 3)
    assert_same(unpack(np.ones((1, 2, 1))), [np.ones((2, 1))])
    assert unpack(np.ones((2, 3)), indices=[]) == ()


def test_views_give_fresh_contiguous_results():
    fortran = np.asfortranarray([[1, 2], [3, 4]])
    assert_same(unpack(fortran), [np.array([1, 2]), np.array([3, 4])])
    for x in (fortran, np.array([[1, 2]])[:, ::-1], np.ones((3, 4)), np.broadcast_to(1.0, (3, 4))):
        assert_fresh(unpack(x), x)


def test_every_bit_comes_through():
    halves = np.arange(65_536, dtype="u2").view("f2").reshape(-1, 4)
    assert_same(unpack(halves, 1), pieces_of(halves, 1))
    big_endian = np.arange(6, dtype=">i4").reshape(3, 2)
    assert [(piece.tolist(), piece.dtype.str) for piece in unpack(big_endian, 1)] == [
        ([0, 2, 4], ">i4"),
        ([1, 3, 5], ">i4"),
    ]


@pytest.mark.parametrize("dtype", ["c8", "m8[ms]", "U3", "g", np.dtype("u1,f8", align=True), "V0", "V700"])
def test_odd_dtypes(rng, dtype):
    x = random_array(rng, (100, 3), dtype)
    assert_same(unpack(x, 1), pieces_of(x, 1))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_machine_learning_dtypes(rng, name):
    x = random_array(rng, (20_000, 3), getattr(pytest.importorskip("ml_dtypes"), name))
    assert_same(unpack(x, 1), pieces_of(x, 1))
    assert_same(unpack(x, 1, dtype="f4"), pieces_of(x.astype("f4"), 1))


@pytest.mark.parametrize("dtype", [object, np.dtypes.StringDType()])
def test_dtypes_that_numpy_copies(dtype):
    x = np.array([["a" * 40, "b", "c"], ["d", "e", "f"]] * 3000, dtype)
    assert_same(unpack(x, 1), pieces_of(x, 1))
    assert_same(unpack(x[0], indices=[2]), [x[0, 2, ...]])
    assert_same(kernels.pack(unpack(x, 1), 1), x)
    assert_same(kernels.concat(kernels.split(x, [1], 1), 1), x)
    assert explain(x).kernel == "numpy"


def test_indices_pick_and_order(rng):
    for count, indices in [(3, [2, -3, 2]), (4, [3]), (200, range(199, 0, -2)), (200, [7, 7, 150]), (3, [0] * 500)]:
        x = random_array(rng, (300, count), "u2")
        assert_same(unpack(x, 1, indices=indices), [x[:, index] for index in indices])


def test_large_pieces_are_freed_one_by_one():
    first, second = unpack(np.zeros((2, 32 << 20), "u1"))
    memory = weakref.ref(first.base)
    del first
    assert memory() is None and not second.any()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: unpack(x.reshape(70, -1)),
        lambda x: unpack(x.reshape(70 << 10, -1)),
        lambda x: kernels.split(x, [1, 20 << 20, 21 << 20, 60 << 20]),
        lambda x: kernels.unpack_fields(x.view("u1,V7,V27")).values(),
    ],
)
def test_a_kept_piece_holds_at_most_32_mebibytes_besides_itself(call):
    pieces = list(call(np.zeros(70 << 20, "u1")))
    assert max(piece.base.nbytes - piece.nbytes for piece in pieces) <= 32 << 20


def test_results_that_come_in_two_blocks(rng):
    x = random_array(rng, (3_000_001, 3), "f4")
    assert_same(unpack(x, 1), pieces_of(x, 1))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"axis": 2}, np.exceptions.AxisError, "axis 2"),
        ({"axis": -(10**30)}, np.exceptions.AxisError, "axis"),
        ({"axis": 1.0}, TypeError, "axis is 1.0"),
        ({"num": 3}, ValueError, "num is 3; expected 2"),
        ({"indices": [0, 2]}, IndexError, "indices has 2"),
        ({"indices": [-3]}, IndexError, "indices has -3"),
        ({"indices": [0.0]}, TypeError, "indices"),
        ({"indices": [True, False]}, TypeError, "indices"),
        ({"indices": 1}, TypeError, "indices"),
        ({"parallel": 4}, TypeError, "parallel is 4"),
        ({"x": 5}, ValueError, "rank 0"),
        ({"x": np.ma.zeros((2, 3))}, TypeError, "masked"),
        ({"x": [np.zeros(3), np.ma.zeros(3)]}, TypeError, r"x\[1\] is a masked"),
    ],
)
def test_bad_arguments_write_nothing(options, error, words):
    out = np.full((2, 3), 9.0)
    with pytest.raises(error, match=words):
        unpack(**{"x": np.zeros((2, 3)), "out": out} | options)
    assert (out == 9).all()


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_flat_follows_its_formula(axis):
    shape, data = (5, 3, 40), np.arange(605, dtype="i2")
    outer_size, num_split, copy_size = shapes.unpack_sizes(shape, axis)
    expected = [
        [(k * num_split + i) * copy_size + j for k in range(outer_size) for j in range(copy_size)] + [-1]
        for i in range(num_split)
    ]

    class Counting(shapes.Reader):
        def at(self, index):
            return index[0]

    for given in (data, array.array("h", data.tolist()), Counting((600,), "i2")):
        outputs = [np.full(outer_size * copy_size + 1, -1, "i2") for _ in range(num_split)]
        unpack_flat(UnpackParams(num_split, axis), shape, given, shapes.unpack_shape(shape, axis), outputs)
        assert [output.tolist() for output in outputs] == expected


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"params": UnpackParams(2, 1)}, ValueError, "num_split is 2"),
        ({"params": UnpackParams(3, 2)}, np.exceptions.AxisError, "axis"),
        ({"input_data": bytes(11)}, ValueError, "input_data has 11"),
        ({"input_shape": (2**62, 3)}, ValueError, "output_shape"),
        ({"output_shape": (3,)}, ValueError, "output_shape"),
        ({"last": bytearray(3)}, ValueError, r"output_datas\[2\] has 3"),
        ({"last": bytes(4)}, ValueError, "read-only"),
        ({"last": [0] * 4}, TypeError, "list"),
        ({"last": np.zeros(4, "i1")}, TypeError, "int8"),
    ],
)
def test_flat_checks_every_size_first(change, error, words):
    outputs = [bytearray(4), bytearray(4), change.get("last", bytearray(4))]
    arguments = {"params": UnpackParams(3, 1), "input_shape": (4, 3), "input_data": b"\1" * 12, "output_shape": (4,)}
    with pytest.raises(error, match=words):
        unpack_flat(**{name: change.get(name, value) for name, value in arguments.items()}, output_datas=outputs)
    assert outputs[0] == bytes(4)


def test_explain():
    image = np.zeros((200, 300, 4), "u1")
    explanation = explain(image, 1, parallel=False)
    assert (explanation.outer_size, explanation.num_split, explanation.copy_size, explanation.threads) == (
        200,
        300,
        4,
        1,
    )
    assert explanation.kernel in str(explanation) and explanation.kernel in explanation._repr_html_()
    assert [explain(image, axis).kernel for axis in range(3)] == ["memcpy runs", "vector tiles", "vector shuffle"]
