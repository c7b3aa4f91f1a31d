"""What a reader gives reaches the result unchanged, or the call is refused."""

import numpy as np
import pytest
from oracle import assert_same, pieces_of

from unweave import kernels, shapes

CALLS = [kernels.transpose, kernels.unpack, lambda reader: shapes.compare(reader, np.zeros(reader.shape, reader.dtype))]


class Elements(shapes.Reader):
    def __init__(self, values, dtype):
        super().__init__((len(values),), dtype)
        self.values = values

    def at(self, index):
        return self.values[index[0]]


class Blocks(Elements):
    def read(self, region):
        return self.values[region[0]]


class Sliceable:
    def __init__(self, values, dtype):
        self.values, self.shape, self.dtype = values, values.shape, np.dtype(dtype)

    def __getitem__(self, index):
        return self.values[index]


def wrapped(values, dtype):
    return shapes.ArrayReader(Sliceable(values, dtype))


@pytest.mark.parametrize("name", ["map.nii", "map.nii.gz"])
def test_nibabels_scaled_integers_give_their_values(rng, tmp_path, name):
    nibabel = pytest.importorskip("nibabel")
    nibabel.save(nibabel.Nifti1Image(rng.random((6, 5, 4)), np.eye(4), dtype="int16"), tmp_path / name)
    image = nibabel.load(tmp_path / name)
    values, reader = image.get_fdata(), shapes.ArrayReader(image.dataobj)
    assert image.dataobj.dtype == "int16" and values.max() < 1
    assert_same(kernels.unpack(reader, -1), pieces_of(values, -1))
    assert shapes.compare(reader, values).ok and reader.at((1, 2, 3)) == values[1, 2, 3]


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("kind", [Elements, Blocks, wrapped])
@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0.0, 0.5], "i2"),
        ([0, 2], bool),
        (["one", "two"], str),
        (["one", "three"], "U4"),
        ([b"one", b"two"], bytes),
        ([10, 200], "U2"),
        (np.array([("a", 1.5)], "U1,f8"), "U1,i4"),
        (np.array([("abc", 1)], "U3,i4"), "U1,i4"),
        (np.array([1500], "M8[ms]"), "M8[s]"),
        (np.array([1 + 1j]), "f8"),
        (np.array([1e300]), "f4"),
    ],
)
def test_a_lossy_cast_is_refused(kind, values, dtype):
    for call in CALLS:
        with pytest.raises(TypeError, match="declare a dtype"):
            call(kind(np.array(values), dtype))


@pytest.mark.parametrize("kind", [Blocks, wrapped])
@pytest.mark.parametrize(
    ("values", "dtype"), [([300], "u1"), ([-1], "u8"), ([2**53 + 1], "f8"), ([0.1], "f4"), ([np.nan], "i4")]
)
def test_blocks_neither_wrap_nor_round(kind, values, dtype):
    with pytest.raises(TypeError, match="declare a dtype"):
        kernels.transpose(kind(np.array(values), dtype))


@pytest.mark.parametrize("kind", [Elements, Blocks, wrapped])
@pytest.mark.parametrize(
    ("values", "dtype"),
    [([1, 200], "u1"), ([1.0, -2.0], ">i2"), ([0.5, np.nan], "f4"), (["a", "b"], str), (["a", "bc"], object)],
)
def test_a_cast_that_changes_nothing_is_made(kind, values, dtype):
    assert_same(kernels.transpose(kind(np.array(values), dtype)), np.array(values, dtype))


def test_single_numbers_round_to_a_declared_float():
    assert_same(kernels.transpose(Elements([0.1, 1 / 3], "f4")), np.array([0.1, 1 / 3], "f4"))


@pytest.mark.parametrize("kind", [Elements, Blocks, wrapped])
@pytest.mark.parametrize("library", ["numpy.ma", "astropy.utils.masked"])
def test_hidden_values_are_refused(kind, library):
    module = pytest.importorskip(library)
    masked = getattr(module, "Masked", None) or module.array
    for call in [*CALLS, np.asarray]:
        with pytest.raises(TypeError, match="masked"):
            call(kind(masked(np.array([1.0, -999.0]), mask=[False, True]), "f8"))
    assert_same(kernels.transpose(kind(masked(np.array([1.0, 2.0]), mask=False), "f8")), np.array([1.0, 2.0]))
