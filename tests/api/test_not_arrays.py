"""Things that NumPy would take for an array, and things that it would not although they are."""

import array
import datetime
from collections import UserDict
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from every_function import assert_read_as, assert_refused

from unweave import kernels, shapes

X = np.arange(12.0).reshape(2, 2, 3)


class OnlyDLPack:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


def test_what_is_an_array_is_read():
    for x in (OnlyDLPack(X), memoryview(X), X.tolist(), pytest.importorskip("xarray").DataArray(X)):
        assert_read_as(x, X)
    assert_read_as(pytest.importorskip("jax.numpy").asarray(X, "float32"), X.astype("f4"))
    assert kernels.concat([range(2), array.array("q", [2]), bytearray(b"\3")]).tolist() == [0, 1, 2, 3]
    assert kernels.transpose(3).tolist() == 3
    assert kernels.transpose([None, {}, "a"]).tolist() == [None, {}, "a"]


@pytest.mark.parametrize(
    "items", [[1, 2.5], ["a", "bc"], [b"a", b"bc"], [Fraction(1, 3)], [datetime.date(2020, 1, 1)]], ids=str
)
def test_scalars_are_packed(items):
    assert kernels.pack(items).tolist() == items


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (object(), "of type object; expected an array"),
        (None, "of type NoneType; expected an array"),
        ({"a": X}, r"values\(\)"),
        (UserDict(a=X), r"values\(\)"),
        ({1, 2}, "no order"),
        (iter([X]), r"list\(\.\.\.\)"),
        (Path("v.npy"), "FileReader"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_array_is_refused(x, message):
    assert_refused(x, message, but=["nested"])
    for call in (kernels.explain, kernels.unpack_fields, lambda x: shapes.compare(x, x)):
        with pytest.raises(TypeError, match=message):
            call(x)


def test_text_and_bytes_point_to_readers():
    for call in (lambda x: kernels.unpack(x, 1), kernels.transpose, kernels.pack, kernels.concat, shapes.ArrayReader):
        with pytest.raises(TypeError, match="FileReader"):
            call("v.npy")
        with pytest.raises(TypeError, match="BufferReader"):
            call(b"abcd")


def test_sparse_arrays_are_refused():
    scipy, jax = pytest.importorskip("scipy.sparse"), pytest.importorskip("jax.experimental.sparse")
    for x in (scipy.csr_array(X[0]), scipy.dok_matrix(X[0]), jax.BCOO.fromdense(X[0])):
        assert_refused(x, "make it dense")
        for call in (kernels.pack, shapes.ArrayReader):
            with pytest.raises(TypeError, match="make it dense"):
                call(x)


def test_traced_jax_arrays_are_refused():
    with pytest.raises(TypeError, match="outside the trace"):
        pytest.importorskip("jax").jit(kernels.transpose)(X)


def test_keys_are_never_taken_for_arrays(tmp_path):
    h5py, zarr, pd, xr = map(pytest.importorskip, ["h5py", "zarr", "pandas", "xarray"])
    columns = {"x": np.ones(2), "y": np.ones(2)}
    np.savez(tmp_path / "a.npz", **columns)
    with np.load(tmp_path / "a.npz") as archive, h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(columns)
        for named in (columns, columns.keys(), archive, file, zarr.group(), pd.DataFrame(columns), xr.Dataset(columns)):
            for call in (kernels.pack, kernels.concat, lambda out: kernels.unpack(np.ones((2, 2)), out=out)):
                with pytest.raises(TypeError, match="expected a sequence of arrays"):
                    call(named)
    for arrays in (columns.values(), iter(columns.values()), pd.Series(columns)):
        assert kernels.pack(arrays).tolist() == [[1, 1], [1, 1]]
