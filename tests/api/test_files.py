import os
import signal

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
    shrink_blocks(monkeypatch, 1000)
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
