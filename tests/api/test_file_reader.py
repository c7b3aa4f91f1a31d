import pickle
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same, pieces_of, random_array

from unweave import kernels, shapes

SOUND_FILES = [
    ("WAV", "PCM_16"),
    ("WAV", "PCM_24"),
    ("WAV", "FLOAT"),
    ("WAVEX", "PCM_24"),
    ("RF64", "PCM_16"),
    ("WAV", "trailer"),
]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(5, 4, 3), (-1, 4, 3), (5, 4, -1)])
def test_raw_data_between_a_header_and_a_trailer(rng, tmp_path, shape, order):
    x = random_array(rng, (5, 4, 3), ">i2")
    (tmp_path / "x.bin").write_bytes(b"header" + x.tobytes(order) + b"a trailer")
    reader = shapes.FileReader(tmp_path / "x.bin", shape, ">i2", offset=6, nbytes=x.nbytes, order=order)
    assert_same(kernels.unpack(reader, 1), pieces_of(x, 1))
    assert np.array_equal(pickle.loads(pickle.dumps(reader)), x)


def test_bad_lengths_and_orders(tmp_path):
    raw, npy = tmp_path / "x.bin", tmp_path / "x.npy"
    raw.write_bytes(bytes(100))
    np.save(npy, np.zeros((2, 3), "i2"))
    for path, shape, options, words in [
        (raw, (4, 3), {}, "pass nbytes"),
        (raw, (4, 3), {"nbytes": 30}, "nbytes is 30.*needs 24"),
        (raw, (-1, 3), {"nbytes": 31}, "nbytes is 31.*multiple of 6"),
        (raw, (-1, 3), {"nbytes": 96, "offset": 6}, "100 bytes.*102"),
        (raw, (-1, 2), {"nbytes": -1}, "0 or more"),
        (raw, (-1, 2), {"order": "K"}, "order is 'K'"),
        (npy, None, {"nbytes": 6}, "12 bytes"),
        (npy, None, {"order": "F"}, "row-major"),
    ]:
        with pytest.raises(ValueError, match=words):
            shapes.FileReader(path, shape, "i2", **options)


def test_a_subclass_without_the_newer_arguments_is_pickled(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(3))
    assert np.asarray(pickle.loads(pickle.dumps(Plain(tmp_path / "x.npy")))).tolist() == [0, 1, 2]


class Plain(shapes.FileReader):
    def __init__(self, path, shape=None, dtype=None, *, offset=0):
        super().__init__(path, shape, dtype, offset=offset)


@pytest.mark.parametrize(
    "header", [b"{'descr': '<i2'}", b"{'descr': (", b"\xff\xfe", b"[" * 5000, b"{[]: 1}", b"-" * 50_000 + b"1"]
)
@pytest.mark.parametrize("version", [2, 3, 4])
def test_damaged_headers(tmp_path, header, version):
    (tmp_path / "x.npy").write_bytes(b"\x93NUMPY" + struct.pack("<BBI", version, 0, len(header)) + header)
    with pytest.raises(ValueError, match=r"damaged \.npy header"):
        shapes.FileReader(tmp_path / "x.npy")


@pytest.mark.parametrize(("container", "samples"), SOUND_FILES)
def test_the_documented_reader_of_sound_files(rng, tmp_path, monkeypatch, container, samples):
    soundfile = pytest.importorskip("soundfile")
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/stores.md").read_text()
    names = {"np": np, "kernels": kernels, "shapes": shapes}
    exec(re.search(r"## Sound files.*?```python\n(.*?)```", page, re.DOTALL)[1], names)

    path, bits = tmp_path / "sound.wav", 16 if samples in ("PCM_16", "trailer") else 24
    x = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (70_001, 3)).astype("i4") << (32 - bits)
    sound = (x / 2**31).astype("f4")
    subtype = "PCM_16" if samples == "trailer" else samples
    soundfile.write(path, sound if samples == "FLOAT" else x, 48_000, subtype, format=container)
    if samples == "trailer":
        data = path.read_bytes() + b"LIST" + struct.pack("<I", 16) + b"INFOICMT\x04\0\0\0end\0"
        path.write_bytes(data[:4] + struct.pack("<I", len(data) - 8) + data[8:])

    with pytest.raises(ValueError, match=r'WAV header.*docs/stores\.md.*"Sound files"'):
        shapes.FileReader(path, (-1, 3), "i2")
    reader = names["SoundReader"](path)
    assert_same(kernels.unpack(reader, 1), pieces_of(sound, 1))
    assert_same(kernels.unpack(reader[60_000:100:-7], 1, indices=[2]), [sound[60_000:100:-7, 2]])
    assert reader.at((-1, 1)) == sound[-1, 1]
