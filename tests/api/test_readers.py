import os
import pickle
import tracemalloc
import wave

import numpy as np
import pytest
from chunked import shrink_blocks
from oracle import assert_same, pieces_of, random_array

from unweave import kernels, shapes


class Formula(shapes.Reader):
    def at(self, index):
        return sum(i * 10**place for place, i in enumerate(reversed(index)))


class Recording(shapes.ArrayReader):
    largest = total = 0

    def read(self, region):
        block = super().read(region)
        self.largest, self.total = max(self.largest, block.nbytes), self.total + block.nbytes
        return block


def test_a_reader_with_only_at_works_everywhere(tmp_path):
    reader = Formula((2, 4, 3), "i4")
    x = np.fromfunction(lambda i, j, k: 100 * i + 10 * j + k, reader.shape, dtype="i4")
    assert_same(np.asarray(reader), x)
    assert_same(kernels.unpack(reader, 1), pieces_of(x, 1))
    assert_same(kernels.unpack(reader, -1, indices=[2, 0, 2]), [x[..., 2], x[..., 0], x[..., 2]])
    assert_same(kernels.split(reader, [3, 1], 1), np.split(x, [3, 1], 1))
    assert_same(kernels.pack([reader, x], -1), np.stack([x, x], -1))
    assert_same(kernels.concat([x, reader], 1), np.concatenate([x, x], 1))
    assert_same(kernels.nhwc_to_nchw(reader, std=2), x.transpose(2, 0, 1).astype("f4") / 2)
    assert_same(kernels.transpose(shapes.PermutedReader(reader, (1, 2, 0))), x.transpose(0, 2, 1))
    assert_same(kernels.transpose(Formula((), "i4")), np.zeros((), "i4"))
    assert kernels.explain(reader, 1).num_split == 4
    kernels.unpack_to_files(reader, tmp_path / "{index}.npy", 2)
    assert_same(np.load(tmp_path / "1.npy"), x[..., 1])


def test_other_readers_are_read_once_in_bounded_blocks(rng):
    x = random_array(rng, (300_000, 5), "f4")
    reader = Recording(x)
    assert_same(kernels.unpack(reader, 1), pieces_of(x, 1))
    assert reader.total == x.nbytes and reader.largest <= 1 << 20


def test_a_block_of_the_wrong_shape_is_refused():
    class Short(Formula):
        def read(self, region):
            return np.zeros((1, 1))

    with pytest.raises(ValueError, match=r"Short.read has shape \(1, 1\)"):
        kernels.unpack(Short((4, 3), "f8"))


def test_memory_is_read_with_no_call_of_at_and_no_copy(rng, tmp_path, monkeypatch):
    x = random_array(rng, (400_000, 3), "f4")
    np.save(tmp_path / "x.npy", x)
    readers = [
        shapes.ArrayReader(x),
        shapes.BufferReader(x.tobytes(), x.shape, x.dtype),
        shapes.FileReader(tmp_path / "x.npy"),
        shapes.PermutedReader(shapes.ArrayReader(x.T), (1, 0)),
    ]
    out = kernels.unpack(x, 1)
    kernels.unpack(x, 1, out=out)
    for kind in (shapes.ArrayReader, shapes.FileReader, shapes.PermutedReader):
        monkeypatch.setattr(kind, "at", None)
    for reader in readers:
        out[0][:] = 0
        tracemalloc.start()
        kernels.unpack(reader, 1, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 100_000
        assert_same(out, pieces_of(x, 1))


def test_indices_and_regions():
    x = np.arange(24).reshape(2, 3, 4)
    reader = shapes.PermutedReader(shapes.ArrayReader(x), (2, 0, 1))
    assert reader.at((-1, 1, 0)) == x[1, 0, -1]
    region = np.s_[::-2, 1:, :2]
    assert_same(reader.read(region), x.transpose(2, 0, 1)[region])
    for index in [(0, 0), (4, 0, 0), (0, -3, 0), (0, 0, 0, 0)]:
        with pytest.raises(IndexError, match="shape"):
            reader.at(index)
    with pytest.raises(ValueError, match="axes"):
        shapes.PermutedReader(reader, (0, 0, 1))
    with pytest.raises(TypeError):
        shapes.Reader((1,), "f4")


def test_buffer_reader_checks_its_bounds():
    data = bytes(range(12))
    assert np.asarray(shapes.BufferReader(data, (2, 3), "u1", strides=(-4, 1), offset=5)).tolist() == [
        [5, 6, 7],
        [1, 2, 3],
    ]
    for options in [{"offset": 7}, {"strides": (10, 1)}, {"strides": (-1, 1)}]:
        with pytest.raises(ValueError, match="12 bytes"):
            shapes.BufferReader(data, (2, 3), "u1", **options)
    with pytest.raises(ValueError, match="0 bytes"):
        shapes.BufferReader(b"", (2,), "u1", strides=(1,))
    with pytest.raises(TypeError, match="objects"):
        shapes.BufferReader(data, (1,), object)


@pytest.mark.parametrize(
    "x", [np.asfortranarray(np.arange(12, dtype=">i2").reshape(3, 4)), np.zeros((0, 3)), np.array(5)]
)
def test_npy_files(tmp_path, x):
    np.save(tmp_path / "x.npy", x)
    assert_same(np.asarray(shapes.FileReader(tmp_path / "x.npy")), x)
    assert_same(np.asarray(shapes.FileReader(tmp_path / "x.npy", x.shape, x.dtype)), x)


def test_a_raw_file_with_a_header(tmp_path, rng):
    x, path = random_array(rng, (5000, 2), "<i2"), tmp_path / "sound.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 48_000, 0, "NONE", ""))
        file.writeframes(x.tobytes())
    with pytest.raises(ValueError, match="WAV header"):
        shapes.FileReader(path, (-1, 2), "<i2")
    reader = shapes.FileReader(path, (-1, 2), "<i2", offset=44)
    assert len(pickle.dumps(reader)) < 1000
    assert_same(kernels.unpack(pickle.loads(pickle.dumps(reader)), 1), pieces_of(x, 1))


def test_bad_files_name_the_path_and_both_sizes(tmp_path):
    path = tmp_path / "data.npy"
    with pytest.raises(FileNotFoundError, match=r"data\.npy"):
        shapes.FileReader(path)
    path.write_bytes(bytes(100))
    for shape, needed in [((7, 8), "112"), ((-1, 8), "96"), ((5, 5), "50")]:
        with pytest.raises(ValueError, match=rf"data\.npy has 100 bytes.*{needed}"):
            shapes.FileReader(path, shape, "i2")
    np.save(path, np.zeros(1000))
    with pytest.raises(ValueError, match="float64"):
        shapes.FileReader(path, (-1,), "i2")
    opened = shapes.FileReader(path)
    os.truncate(path, 500)
    for call in (lambda: shapes.FileReader(path), lambda: kernels.unpack(opened), lambda: np.asarray(opened)):
        with pytest.raises(ValueError, match=r"data\.npy .*truncated.* 500 bytes.*8128"):
            call()
    os.truncate(path, 20)
    with pytest.raises(ValueError, match=r"data\.npy has 20 bytes"):
        shapes.FileReader(path)


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    (tmp_path / "plain.pkl").write_bytes(pickle.dumps(np.zeros(3)))
    for name in ("objects.npy", "plain.pkl"):
        with pytest.raises(ValueError, match=f"{name}.*pickle"):
            shapes.FileReader(tmp_path / name)


@pytest.mark.parametrize("chunks", [None, (50_000, 1), (1000, 7)])
def test_h5py(tmp_path, rng, chunks):
    h5py = pytest.importorskip("h5py")
    x = random_array(rng, (120_001, 7), ">i2")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        dataset = file.create_dataset("x", data=x, chunks=chunks)
        reader = shapes.ArrayReader(dataset)
        assert reader.at((-1, 2)) == x[-1, 2]
        assert_same(kernels.unpack(reader, 1), pieces_of(x, 1))
        assert_same(kernels.split(dataset, [2], 1), np.split(x, [2], 1))
        assert shapes.compare(x, dataset).ok
        kernels.unpack_to_files(dataset, tmp_path / "{index}.npy", 1)
        assert_same(np.load(tmp_path / "6.npy"), x[:, 6])
        with pytest.raises(ValueError, match="input file"):
            kernels.unpack_to_files(reader, [tmp_path / "x.h5"], 1, indices=[0])


def test_a_flat_reader_is_never_read_element_by_element(rng, monkeypatch):
    shrink_blocks(monkeypatch, 4000)
    monkeypatch.setattr(Recording, "at", None)
    x = random_array(rng, (90, 100), "i4")
    outputs = [np.zeros(90, "i4") for _ in range(100)]
    kernels.unpack_flat(kernels.UnpackParams(100, 1), x.shape, Recording(x.ravel()), (90,), outputs)
    assert_same(outputs, pieces_of(x, 1))


def test_a_reader_may_reuse_its_buffer():
    class Buffered(shapes.ArrayReader):
        buffer = np.empty(100, "i8")

        def read(self, region):
            block = super().read(region)
            self.buffer[: block.size] = block.ravel()
            return self.buffer[: block.size].reshape(block.shape)

    x = np.arange(24, dtype="i8").reshape(2, 3, 4)
    reader = Buffered(x)
    assert_same(kernels.pack([reader[0], reader[1]]), x)
    assert shapes.compare(reader[0], reader[1]).count == 12
