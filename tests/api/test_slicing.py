import pickle

import numpy as np
import pytest
from oracle import assert_same, pieces_of

from unweave import kernels, shapes


class Forwards(shapes.Reader):
    """A subclass that counts its reads and, like most, cannot read backwards."""

    def __init__(self, x):
        super().__init__(x.shape, x.dtype)
        self.x, self.elements = x, 0

    def at(self, index):
        return self.x[index]

    def read(self, region):
        assert all((part.step or 1) > 0 for part in region)
        self.elements += self.x[region].size
        return self.x[region]


def random_index(rng, shape):
    index = []
    for size in shape:
        if size and rng.random() < 0.25:
            index.append(int(rng.integers(-size, size)))
        else:
            start, stop = (None if rng.random() < 0.6 else int(rng.integers(-size - 1, size + 2)) for _ in range(2))
            index.append(slice(start, stop, int(rng.choice([1, 1, -1, 2, -3]))))
    start, stop = sorted(rng.integers(0, len(shape) + 1, 2))
    index[start:stop] = [...]
    if rng.random() < 0.3:
        index.insert(rng.integers(0, len(index) + 1), None)
    return tuple(index)


@pytest.mark.parametrize("kind", [Forwards, shapes.ArrayReader])
def test_slices_of_slices_and_permutations_equal_numpys(rng, kind):
    for _ in range(300):
        x = np.arange(7 * 6 * 5).reshape(7, 6, 5)
        reader = kind(x)
        for _ in range(3):
            index = random_index(rng, x.shape)
            x, reader = x[index], reader[index]
            axes = rng.permutation(x.ndim)
            x, reader = x.transpose(axes), shapes.PermutedReader(reader, axes)
            assert isinstance(reader, shapes.Reader) and (reader.shape, reader.ndim) == (x.shape, x.ndim)
            assert np.array_equal(np.asarray(reader), x)
            assert not x.size or reader.at((-1,) * x.ndim) == x[(-1,) * x.ndim]


def test_slicing_reads_nothing_and_a_kernel_only_the_slice():
    x = np.arange(4000.0).reshape(1000, 4)
    reader = Forwards(x)
    part = reader[100:200, ::-1]
    assert reader.elements == 0
    assert_same(kernels.unpack(part, 1), pieces_of(x[100:200, ::-1], 1))
    assert reader.elements == 400


def test_bad_indices():
    reader = shapes.ArrayReader(np.zeros((2, 3)))
    for index in [2, (0, -4), (0, 0, 0), (..., ...)]:
        with pytest.raises(IndexError, match=r"\(2, 3\)"):
            reader[index]
    for index in [[0], np.array([0]), True, 1.0, "a"]:
        with pytest.raises(TypeError, match="expected an integer, a slice"):
            reader[index]
    with pytest.raises(TypeError, match="rank 0"):
        list(reader[0, 0])


def test_subclasses_keep_their_own_ndim_truth_and_indexing():
    class Own(Forwards):
        def __init__(self, x):
            self.ndim = "mine"
            super().__init__(x)

        def __getitem__(self, name):
            return name

    class Computed(Forwards):
        ndim = property(lambda self: len(self.shape))

    x = np.arange(6).reshape(2, 3)
    assert (Own(x).ndim, Own(x)["a"], Computed(x).ndim) == ("mine", "a", 2)
    assert Forwards(np.zeros((0, 3))) and Forwards(np.zeros(()))
    assert_same(kernels.split(Own(x), [2, 1], 1), np.split(x, [2, 1], 1))


def test_a_slice_of_a_file_is_pickled_without_its_contents(tmp_path):
    x = np.arange(30_000).reshape(-1, 3)
    np.save(tmp_path / "x.npy", x)
    sent = pickle.dumps(shapes.FileReader(tmp_path / "x.npy")[::-2, 1])
    assert len(sent) < 1000 and np.array_equal(pickle.loads(sent), x[::-2, 1])
