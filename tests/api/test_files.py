import mmap
import os
import signal
import stat
from pathlib import Path

import numpy as np
import pytest
from chunked import shrink_blocks
from oracle import assert_same, converted, pieces_of, random_array

from unweave import shapes
from unweave.kernels import unpack_to_files


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(300, 7, 11), (5,), (0, 3)])
def test_every_axis_in_small_stages(rng, tmp_path, folder, monkeypatch, order, shape):
    shrink_blocks(monkeypatch, 4000)
    x = np.asarray(random_array(rng, shape, ">i2"), order=order)
    np.save(tmp_path / "x.npy", x)
    for axis in range(x.ndim):
        unpack_to_files(shapes.FileReader(tmp_path / "x.npy"), folder / "{index:03}.npy", axis)
        assert_same([np.load(folder / f"{index:03}.npy") for index in range(shape[axis])], pieces_of(x, axis))
    assert len(os.listdir(folder)) == max(shape)


def test_indices_and_conversion(rng, folder):
    x = random_array(rng, (1000, 5), "i2")
    unpack_to_files(x, folder / "{index}.npy", 1, indices=[-1, 2], mean=[1, 2], std=4)
    assert_same(
        [np.load(folder / name) for name in ("4.npy", "2.npy")], pieces_of(converted(x[:, [4, 2]], "f4", [1, 2], 4), 1)
    )
    unpack_to_files(x, [folder / "a", folder / "b"], 1, indices=[3, 3])
    assert_same([np.load(folder / name) for name in "ab"], [x[:, 3]] * 2)


def test_unsaved_changes_to_a_mapped_input_survive(tmp_path, folder):
    np.save(tmp_path / "x.npy", np.zeros((5000, 2)))
    x = np.load(tmp_path / "x.npy", mmap_mode="c")
    x[:] = 7
    unpack_to_files(x, folder / "{index}.npy", 1)
    assert (x == 7).all() and (np.load(folder / "1.npy") == 7).all()


def test_the_bar(folder, capsys):
    for progress, shown in [(True, True), (False, False)]:
        unpack_to_files(np.ones((2, 3)), folder / "{index}.npy", progress=progress)
        assert ("100%" in capsys.readouterr().err) == shown


def test_bad_paths_write_nothing(tmp_path, folder):
    path = tmp_path / "x.npy"
    np.save(path, np.ones((2, 3)))
    os.link(path, tmp_path / "alias.npy")
    for x in (shapes.FileReader(path), np.load(path, mmap_mode="r")[:, 1:]):
        with pytest.raises(ValueError, match="input file"):
            unpack_to_files(x, [folder / "a", tmp_path / "alias.npy"])
    for paths, error, words in [
        (folder / "same.npy", ValueError, "{index}"),
        (folder / "{index}{other}", ValueError, "{index}"),
        ([folder / "a"], ValueError, "1 entries"),
        ([folder / "a", folder / "../out/a"], ValueError, "twice"),
        ([folder / "a", tmp_path], ValueError, "folder"),
        (folder / "absent/{index}", FileNotFoundError, "absent"),
        ([1, 2], TypeError, "paths"),
    ]:
        with pytest.raises(error, match=words):
            unpack_to_files(np.ones((2, 3)), paths)
    with pytest.raises(TypeError, match="pickle"):
        unpack_to_files(np.ones((2, 3), object), folder / "{index}")
    assert not os.listdir(folder)


@pytest.mark.parametrize(
    ("mishap", "returncode"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))", 1),
        ("signal.raise_signal(signal.SIGINT)", -signal.SIGINT),
        ("signal.raise_signal(signal.SIGKILL)", -signal.SIGKILL),
    ],
)
def test_a_mishap_half_way_harms_no_file(python, folder, mishap, returncode):
    (folder / "0.npy").write_text("precious")
    code = f"""
        import resource, signal
        from unweave import kernels, shapes
        shapes._planner.BUDGET_BYTES = 4000

        class Unlucky(shapes.ArrayReader):
            def read(self, region):
                if region[0].start > 2000:
                    print("half way", flush=True)
                    {mishap}
                return super().read(region)

        kernels.unpack_to_files(Unlucky(np.ones((5000, 3))), "out/{{index}}.npy", 1)
    """
    assert python(code, returncode).startswith("half way")
    left = [name for name in os.listdir(folder) if returncode != -signal.SIGKILL or not name.endswith(".partial")]
    assert left == ["0.npy"] and (folder / "0.npy").read_text() == "precious"


def test_more_pieces_than_open_files(python, folder):
    python("""
        import resource
        from unweave import kernels
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        kernels.unpack_to_files(np.arange(3000).reshape(10, 300), "out/{index}.npy", 1)
    """)
    assert len(os.listdir(folder)) == 300 and np.load(folder / "299.npy").tolist() == list(range(299, 3000, 300))


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", ["shapes.FileReader('x.bin', (-1, 385), 'i2')", "np.memmap('x.bin', 'i2').reshape(-1, 385)[:, :2]"]
)
def test_resident_memory_is_bounded(python, folder, source):
    code = f"""
        from unweave import kernels, shapes
        with open("x.bin", "wb") as file:
            for _ in range(100):
                file.write(np.ones((13_000, 385), "i2"))
        kernels.unpack_to_files({source}, "out/{{index}}.npy", 1, indices=[0, -1])
        os.remove("x.bin")
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    assert int(python(code)) < 400_000
    assert_same(np.load(folder / "0.npy"), np.ones(1_300_000, "i2"))


def test_scale_and_offset(rng, folder):
    x = random_array(rng, (100, 2), "u1")
    unpack_to_files(x, folder / "{index}.npy", 1, scale=[2, 3], offset=-100, dtype="int8")
    expected = np.clip(x * np.array([2, 3]) - 100, -128, 127).astype("i1")
    assert_same([np.load(folder / f"{index}.npy") for index in range(2)], pieces_of(expected, 1))


def test_paths_may_start_with_a_tilde(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    unpack_to_files(np.eye(2), "~/{index}.npy")
    unpack_to_files(np.eye(2), ["~/a.npy", Path("~/b.npy")])
    assert sorted(os.listdir(folder)) == ["0.npy", "1.npy", "a.npy", "b.npy"]
    assert np.asarray(shapes.FileReader("~/b.npy")).tolist() == [0, 1]


@pytest.mark.parametrize("view", [lambda m: np.asarray(m).view(np.memmap), np.asarray, shapes.ArrayReader])
def test_unsaved_changes_survive_behind_any_view(tmp_path, folder, view):
    np.zeros((5000, 2)).tofile(tmp_path / "x.bin")
    x = np.memmap(tmp_path / "x.bin", "f8", "c", shape=(5000, 2))
    x[:] = 7
    unpack_to_files(view(x), folder / "{index}.npy", 1)
    assert shapes.compare(view(x), np.full(x.shape, 7.0)) and (x == 7).all() and (np.load(folder / "1.npy") == 7).all()


def test_too_long_a_last_name_replaces_nothing(folder):
    (folder / "first").write_text("precious")
    with pytest.raises(OSError, match="too long"):
        unpack_to_files(np.eye(2), [folder / "first", folder / ("a" * 300)])
    assert os.listdir(folder) == ["first"] and (folder / "first").read_text() == "precious"
    unpack_to_files(np.eye(2), [folder / "first", folder / ("a" * 255)])


def test_a_last_rename_that_fails_undoes_the_others(folder):
    class Meddling(shapes.ArrayReader):
        def read(self, region):
            (folder / "2.npy").mkdir()
            return super().read(region)

    (folder / "0.npy").write_text("precious")
    with pytest.raises(IsADirectoryError):
        unpack_to_files(Meddling(np.eye(3)), folder / "{index}.npy")
    assert sorted(os.listdir(folder)) == ["0.npy", "2.npy"] and (folder / "0.npy").read_text() == "precious"


@pytest.mark.parametrize("mode", [0o444, 0o600, 0o040])
def test_a_replaced_file_keeps_its_mode(folder, mode):
    (folder / "0.npy").touch()
    (folder / "0.npy").chmod(mode)
    unpack_to_files(np.ones((1, 3)), folder / "{index}.npy")
    assert os.listdir(folder) == ["0.npy"] and stat.S_IMODE((folder / "0.npy").stat().st_mode) == mode


def assert_input_is_kept(x, path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="input file"):
        unpack_to_files(x, [path], indices=[0])
    assert path.read_bytes() == before


def test_the_input_file_behind_a_tensor_or_a_buffer(tmp_path):
    torch = pytest.importorskip("torch")
    np.save(path := tmp_path / "x.npy", np.ones((4, 3)))
    for mode in ("r+", "c"):
        assert_input_is_kept(torch.from_numpy(np.load(path, mmap_mode=mode))[1:], path)
    assert_input_is_kept(torch.from_file(str(path), size=8), path)
    with path.open("rb") as file:
        assert_input_is_kept(shapes.BufferReader(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), (8,), "u1"), path)


def test_the_input_files_behind_external_and_virtual_datasets(tmp_path, folder, monkeypatch):
    h5py = pytest.importorskip("h5py")
    x = np.ones((4, 3))
    x.tofile(raw := tmp_path / "raw.bin")
    with h5py.File(tmp_path / "external.h5", "w") as file:
        file.create_dataset("x", x.shape, x.dtype, external=[(str(raw), 0, h5py.h5f.UNLIMITED)])
    layout = h5py.VirtualLayout(x.shape, x.dtype)
    layout[...] = h5py.VirtualSource("external.h5", "x", x.shape)
    monkeypatch.chdir(tmp_path)
    with h5py.File("virtual.h5", "w") as file:
        virtual = file.create_virtual_dataset("x", layout)
        monkeypatch.chdir(folder)
        for name in ("virtual.h5", "external.h5", "raw.bin"):
            assert_input_is_kept(virtual, tmp_path / name)


def test_the_input_file_behind_a_proxy(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    nibabel.save(nibabel.Nifti1Image(np.ones((2, 3, 4)), np.eye(4)), path := tmp_path / "x.nii.gz")
    assert_input_is_kept(shapes.ArrayReader(nibabel.load(path).dataobj), path)


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize(
    ("dtype", "version"),
    [
        (">f8", 1),
        ("M8[ms]", 1),
        ("U3", 1),
        ([("café", "i2"), ("it's \\ \n", "f4", (2, 3))], 1),
        (np.dtype([(("a title", "a"), "u1"), ("b", [("c", "f8"), ("d", "S3")])], align=True), 1),
        ([(f"field{number}", "u1") for number in range(1000)], 1),
        ([(f"field{number}", "u1") for number in range(4000)], 2),
        ([("温度", "f4"), ("\\é😀", "i2")], 3),
        ([(f"поле{number}", "u1") for number in range(4000)], 3),
    ],
    ids=range(9),
)
def test_files_equal_numpys_and_are_read_back(tmp_path, dtype, version):
    x = np.zeros((1, 5), dtype)
    for name in (x.dtype.names or ())[::100]:
        x[name] = 1
    unpack_to_files(x, [tmp_path / "ours.npy"])
    np.save(tmp_path / "numpy.npy", x[0])
    written = (tmp_path / "ours.npy").read_bytes()
    assert written == (tmp_path / "numpy.npy").read_bytes() and written[6] == version
    reader = shapes.FileReader(tmp_path / "numpy.npy")
    assert reader.dtype == x.dtype and np.array_equal(np.asarray(reader), x[0])


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "int4"])
def test_numpy_opens_dtypes_that_it_lacks_as_raw_bytes(tmp_path, name):
    dtype = np.dtype(getattr(pytest.importorskip("ml_dtypes"), name))
    for x in (np.ones((1, 5), dtype), np.ones((1, 5), [("a", dtype, (2,)), ("b", [("c", dtype)])])):
        unpack_to_files(x, [tmp_path / "x.npy"])
        assert np.load(tmp_path / "x.npy").tobytes() == x.tobytes()


def test_fields_that_numpy_cannot_save_either(folder):
    with pytest.raises(TypeError, match="repack"):
        unpack_to_files(np.ones((2, 3), "i4,f4")[["f1", "f0"]], folder / "{index}.npy")


@pytest.mark.parametrize("progress", [None, True])
def test_a_program_with_no_console(folder, monkeypatch, progress):
    monkeypatch.setattr("sys.stderr", None)
    unpack_to_files(np.eye(2), folder / "{index}.npy", progress=progress)
    assert np.load(folder / "1.npy").tolist() == [0, 1]
