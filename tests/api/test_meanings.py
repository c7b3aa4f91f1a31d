"""Units, masks, labels and palettes: meaning that lives outside the bytes."""

from collections import deque

import numpy as np
import pytest
from every_function import JOINS, assert_read_as, assert_refused

from unweave import kernels, shapes

u = pytest.importorskip("astropy.units")
masked = pytest.importorskip("astropy.utils.masked")
nddata = pytest.importorskip("astropy.nddata")
table = pytest.importorskip("astropy.table")
pd = pytest.importorskip("pandas")
pint = pytest.importorskip("pint")
unyt = pytest.importorskip("unyt")
xr = pytest.importorskip("xarray")
Image = pytest.importorskip("PIL.Image")

X = np.arange(1.0, 13).reshape(2, 2, 3)

QUANTITIES = {
    "astropy": u.Quantity,
    "column": lambda x, unit: table.Column(x, unit=unit),
    "masked": lambda x, unit: masked.Masked(u.Quantity(x, unit)),
    "ccd": lambda x, unit: nddata.CCDData(x, unit=unit),
    "pint": pint.Quantity,
    "unyt": unyt.unyt_array,
    "xarray of pint": lambda x, unit: xr.DataArray(pint.Quantity(x, unit)),
    "reader": lambda x, unit: shapes.ArrayReader(u.Quantity(x, unit)),
}


@pytest.mark.parametrize("quantity", QUANTITIES.values(), ids=QUANTITIES)
def test_one_unit_gives_the_numbers_and_two_are_refused(quantity):
    metres, kilometres = quantity(X, "m"), quantity(X, "km")
    assert_read_as(metres, X)
    for join in JOINS.values():
        assert np.array_equal(join([metres, quantity(X, "m")]), join([X, X]))
        with pytest.raises(ValueError, match=r"\[1\].* is in k.*\[0\].* is in m.*\.to\(\)"):
            join([metres, kilometres])
        with pytest.raises(ValueError, match="has no unit"):
            join([X, metres])
    with pytest.raises(ValueError, match="is in k"):
        shapes.compare(metres, kilometres)


def test_what_fits_beside_a_unit():
    assert kernels.concat([[1, 2] * u.J, [3] * u.N * u.m]).tolist() == [1, 2, 3]
    assert kernels.concat([[1, 2] * u.m, np.zeros(1), [np.inf]]).tolist() == [1, 2, 0, np.inf]
    assert kernels.concat([[1, 2] * u.one, [3]]).tolist() == [1, 2, 3]
    assert kernels.pack_fields({"x": [1, 2] * u.m, "t": [3, 4] * u.s}).tolist() == [(1, 3), (2, 4)]
    records = np.rec.fromarrays([[1, 2]], names="unit")
    assert kernels.concat([records, records]).tolist() == [(1,), (2,)] * 2
    for other in (3 * u.km, pint.Quantity(3, "km")):
        with pytest.raises(ValueError, match="is in k"):
            kernels.pack([1 * u.m, other])


def test_the_units_of_out_and_mean():
    x, out = [1.0, 2.0] * u.m, [7.0, 7.0] * u.km
    for call in (
        lambda: kernels.transpose(x, out=out),
        lambda: kernels.concat([x], out=out),
        lambda: kernels.split(x, 1, out=[out]),
        lambda: kernels.unpack(x, mean=1 * u.km),
    ):
        with pytest.raises(ValueError, match="is in km"):
            call()
    assert out.value.tolist() == [7, 7]
    assert kernels.transpose(x, out=out.to("m"), mean=1 * u.m).value.tolist() == [0, 1]
    assert kernels.transpose(x, out=np.empty(2), mean=1).tolist() == [0, 1]
    assert kernels.transpose(x.value, out=out) is out


class Variable:
    """Masks what it converts to, as netCDF4's variables do."""

    def __init__(self, x, mask):
        self.array = np.ma.array(x, mask=mask)

    def __array__(self, dtype=None, copy=None):
        return self.array


MASKED = {
    "astropy": masked.Masked,
    "quantity": lambda x, mask: masked.Masked(x * u.m, mask),
    "ccd": lambda x, mask: nddata.CCDData(x, mask=mask, unit="adu"),
    "xarray": lambda x, mask: xr.DataArray(masked.Masked(x, mask)),
    "array-like": Variable,
    "deque": lambda x, mask: deque(masked.Masked(x, mask)),
}


@pytest.mark.parametrize("hide", MASKED.values(), ids=MASKED)
def test_hidden_values_never_come_out(hide):
    assert_read_as(hide(X, X < 0), X)
    x = hide(X, X == 5)
    assert_refused(x, "mask")
    for call in (shapes.ArrayReader, kernels.explain, lambda x: shapes.compare(X, x)):
        with pytest.raises(TypeError, match=r"mask|sliceable"):
            call(x)


def test_masks_elsewhere():
    assert_refused(np.ma.array(X), r"\.filled\(\)")
    assert_refused(pint.Quantity(np.ma.array(X), "m"), r"\.filled\(\)")
    hidden = masked.Masked([0, 1], [False, True])
    for call in (
        lambda: kernels.pack(hidden),
        lambda: kernels.transpose(np.arange(2), out=hidden),
        lambda: kernels.unpack(np.arange(2), mean=hidden),
        lambda: kernels.unpack(np.arange(2), indices=hidden),
        lambda: kernels.transpose([1, np.ma.masked]),
        lambda: kernels.unpack_fields(table.Table({"a": np.ma.array([1, 2], mask=[0, 1])})),
        lambda: kernels.unpack_fields(masked.Masked(np.zeros(1, "i4,f4"), np.array([(0, 1)], "?,?"))),
        lambda: kernels.unpack_flat(kernels.UnpackParams(1, 0), (1, 2), hidden, (2,), [np.empty(2, int)]),
    ):
        with pytest.raises(TypeError, match="mask"):
            call()


def test_a_netcdf_variable(tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        dimensions = [file.createDimension(name, size) for name, size in zip("abc", X.shape)]
        variable = file.createVariable("x", "f8", dimensions, fill_value=-1)
        variable[:] = X
        assert_read_as(variable, X)
        variable[0, 0, 0] = np.ma.masked
        assert_refused(variable, "mask")
        assert_refused(shapes.ArrayReader(variable), "mask")


def test_tables_agree_in_each_column():
    first, second = (table.QTable({"x": [1.0] * unit, "t": [2.0] * u.s}) for unit in (u.m, u.km))
    assert kernels.concat([first, first]).tolist() == [(1, 2)] * 2
    with pytest.raises(ValueError, match="x: km"):
        kernels.concat([first, second])


def test_labels_in_another_order_are_refused():
    square = xr.DataArray(X[..., 0], dims=("y", "x"))
    frame = pd.DataFrame(X[..., 0], columns=["a", "b"])
    for join in JOINS.values():
        with pytest.raises(ValueError, match=r"\('x', 'y'\).*transpose"):
            join([square, square.T])
        with pytest.raises(ValueError, match=r"columns \('b', 'a'\)"):
            join([frame, frame[["b", "a"]]])
    assert kernels.concat([frame, frame.set_axis(["c", "d"], axis=1), square], 1).shape == (2, 6)
    # Attributes are free text, and variables in different units are rightly packed as channels.
    assert kernels.pack([square.assign_attrs(units="K"), square.assign_attrs(units="Pa")]).shape == (2, 2, 2)


def test_pandas_columns_keep_their_values():
    np.testing.assert_array_equal(kernels.transpose(pd.Series([1, None], dtype="Int64")), [1, np.nan])
    assert kernels.concat([pd.Categorical(["a", "b"]), pd.Categorical(["b"])]).tolist() == ["a", "b", "b"]
    for scalars in (pd.period_range("2020", periods=2), pd.interval_range(0, 2)):
        assert kernels.pack(scalars).tolist() == list(scalars)
    times = [pd.Series(pd.to_datetime(["2020-01-01"]).tz_localize(zone)) for zone in ("UTC", "Asia/Tokyo")]
    assert kernels.concat(times).tolist() == [times[0][0], times[1][0]]
    assert kernels.transpose(pd.Series([2**53 + 1], dtype="Int64")).tolist() == [2**53 + 1]
    for column in (pd.Series([2**53 + 1, None], dtype="Int64"), pd.Categorical.from_codes([0, -1], [2**53 + 1])):
        with pytest.raises(TypeError, match="fillna"):
            kernels.transpose(column)


def test_images_agree_in_mode_and_palette(rng):
    first, second = (Image.fromarray(rng.integers(256, size=(2, 2, 3), dtype="u1")) for _ in range(2))
    assert_read_as(first, np.asarray(first))
    for join in JOINS.values():
        with pytest.raises(ValueError, match=r"mode YCbCr.*convert"):
            join([first, second.convert("YCbCr")])
        with pytest.raises(ValueError, match="palette"):
            join([first.quantize(4), second.quantize(4)])
    labels = first.quantize(4)
    assert kernels.pack([labels, labels.copy(), first.convert("L")]).shape == (3, 2, 2)
    assert kernels.unpack(Image.new("1", (1, 1), 255), dtype="f4")[0].tolist() == [1]
