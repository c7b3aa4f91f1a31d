import numpy as np
import pytest
from chunked import h5py_dataset, shrink_blocks, zarr_array

from unweave.shapes import ArrayReader, Comparison, FileReader, PermutedReader, compare

nan, inf = np.nan, np.inf


def test_differences_come_in_row_major_order_across_blocks():
    expected = np.zeros((700, 400), "f4")
    obtained = expected.T.copy()
    obtained[[399, 5, 0], [0, 300, 699]] = 1, 2, 3
    result = compare(expected, PermutedReader(ArrayReader(obtained), (1, 0)), limit=2)
    assert (result.ok, bool(result), result.count) == (False, False, 3)
    assert [(diff.index, diff.expected, diff.obtained) for diff in result.diffs] == [((0, 399), 0, 1), ((300, 5), 0, 2)]
    assert "(300, 5)" in repr(result) and "<td>(300, 5)</td>" in result._repr_html_()


@pytest.mark.parametrize(
    ("expected", "obtained", "tolerance", "ok"),
    [
        ([nan, inf, -inf, 0.0], [nan, inf, -inf, -0.0], {}, True),
        (inf, -inf, {"atol": inf}, False),
        (inf, 1e308, {"rtol": 1}, False),
        (nan, 0.0, {"atol": inf}, False),
        (100.0, 101.0, {"rtol": 0.01}, True),
        (0.0, 1.0, {"rtol": 1}, False),
        (2**62, 2**62 + 1, {}, False),
        (2**62, 2**62 + 2, {"atol": 1}, False),
        (2**62, 2**62 + 1, {"atol": 1}, True),
        (2**62 + 1, float(2**62), {}, False),
        (np.int64(-1), np.uint64(2**64 - 1), {}, False),
        (np.uint8(1), np.uint8(2), {"atol": 1}, True),
        (np.int8(-128), np.int8(127), {"atol": 1}, False),
        (1j, 1.1j, {"atol": 0.2}, True),
        (["a", "b"], ["a", "c"], {}, False),
        (np.datetime64("NaT", "s"), np.datetime64("NaT", "s"), {}, True),
        (np.array([(1, nan)], "i4,f4"), np.array([(1, nan)], "i4,f4"), {}, True),
        (np.array([(1, nan)], "i4,f4"), np.array([(2, nan)], "i4,f4"), {}, False),
        (np.zeros((0, 2)), np.zeros((0, 2)), {}, True),
    ],
)
def test_agreement(expected, obtained, tolerance, ok):
    assert compare(expected, obtained, **tolerance).ok is ok


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"\(1, 2\); expected \(2,\)"):
        compare([1, 2], [[1, 2]])
    with pytest.raises(ValueError, match="atol"):
        compare(1, 1, atol=-1)
    with pytest.raises(TypeError, match="masked"):
        compare(np.ma.array([1]), [1])


@pytest.mark.parametrize("make", [h5py_dataset, zarr_array])
@pytest.mark.parametrize("other_chunks", [(10, 6, 4), (20, 3, 2), (1, 12, 14), (7, 5, 3), None])
def test_each_chunk_is_decoded_once_and_differences_stay_in_order(rng, monkeypatch, make, other_chunks):
    shrink_blocks(monkeypatch, 4000)
    x = rng.integers(0, 100, (40, 12, 14)).astype("i4")
    y = x + (rng.random(x.shape) < 0.01).astype("i4")
    first = make(x.shape, x.dtype, (40, 3, 2), x)
    second = make(y.shape, y.dtype, other_chunks, y) if other_chunks else None
    result = compare(first.array, second.array if second else np.asfortranarray(y), limit=7)
    assert result.count == (x != y).sum()
    assert result.diffs == [(tuple(index), x[*index], y[*index]) for index in np.argwhere(x != y)[:7]]
    assert first.reads() == [1] * 28 and (second is None or set(second.reads()) == {1})


def test_any_limit(rng):
    x = np.asfortranarray(rng.integers(0, 2, (400, 400)))
    for limit in (0, 1, 50_000, 10**9):
        result = compare(x, np.zeros_like(x), limit=limit)
        assert isinstance(result, Comparison) and result.count == x.sum()
        assert [list(diff.index) for diff in result.diffs] == np.argwhere(x)[:limit].tolist()


def test_a_spread_slice_of_a_mapped_file(tmp_path, monkeypatch):
    shrink_blocks(monkeypatch, 4000)
    x = np.arange(60_000).reshape(600, 100)
    np.save(tmp_path / "x.npy", x)
    assert compare(FileReader(tmp_path / "x.npy")[::-1, 7], x[::-1, 7]).ok
    assert compare(FileReader(tmp_path / "x.npy")[:, 7], x[:, 8]).count == 600


def test_units_must_agree():
    units = pytest.importorskip("astropy.units")
    with pytest.raises(ValueError, match="km"):
        compare([1.0] * units.m, [1.0] * units.km)


def test_tensors_of_dtypes_that_numpy_lacks():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor([1.0, 2.5], dtype=torch.bfloat16, requires_grad=True)
    assert compare(tensor, [1.0, 2.0]).diffs == [((1,), 2.5, 2.0)]
