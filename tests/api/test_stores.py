import errno
import io
import mmap
import os
import signal
import tempfile
import threading
import types

import numpy as np
import pytest
from chunked import h5py_dataset, shrink_blocks, zarr_array
from oracle import assert_same, pieces_of, random_array

from unweave import kernels, shapes
from unweave.kernels._files import blockwise, outlets
from unweave.shapes import _spill

both_libraries = pytest.mark.parametrize("make", [h5py_dataset, zarr_array])


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


@pytest.fixture
def zarr():
    return pytest.importorskip("zarr", minversion="3")


@pytest.fixture
def temporary_files(monkeypatch):
    """Those that are opened meanwhile for a second pass."""
    opened = []

    def recording(**options):
        opened.append(tempfile.TemporaryFile(**options))  # noqa: SIM115
        return opened[-1]

    monkeypatch.setattr(_spill, "tempfile", types.SimpleNamespace(TemporaryFile=recording))
    return opened


def mapped(path, shape, dtype="i4"):
    return np.lib.format.open_memmap(path, "w+", dtype, shape)


@both_libraries
@pytest.mark.parametrize(("chunks", "passes"), [((4, 16), 1), ((1, 128), 2)])
def test_two_passes_only_where_no_block_holds_both_chunks(rng, monkeypatch, temporary_files, make, chunks, passes):
    shrink_blocks(monkeypatch, 2048)
    x = random_array(rng, (128, 12), "i4")
    source, target = make(x.shape, x.dtype, (8, 12), x), make(x.T.shape, x.dtype, chunks)
    assert kernels.transpose(source.array, out=target.array) is target.array
    assert source.reads() == [1] * 16 and set(target.writes()) == {1} and not target.reads()
    assert_same(target.array[...], x.T.copy())
    assert [file.closed for file in temporary_files] == [True] * (passes - 1)


@both_libraries
def test_a_band_of_chunks_beyond_the_budget_is_decoded_once_for_files(rng, tmp_path, monkeypatch, make):
    shrink_blocks(monkeypatch, 8192)
    x = random_array(rng, (64, 4, 64), "i4")
    source = make(x.shape, x.dtype, (64, 4, 4), x)
    kernels.unpack_to_files(source.array, tmp_path / "{index}.npy", 1)
    assert source.reads() == [1] * 16
    assert_same([np.load(tmp_path / f"{index}.npy") for index in range(4)], pieces_of(x, 1))


@both_libraries
@pytest.mark.parametrize(("indices", "columns"), [([7], 1), ([39, 0, 1], 2), ([8, 0, 8], 2), ([0, 3, 4, 12, 13], 3)])
def test_only_the_chunks_of_the_indices_are_decoded(rng, make, indices, columns):
    x = random_array(rng, (30, 40), "f4")
    source = make(x.shape, x.dtype, (10, 4), x)
    assert_same(kernels.unpack(source.array, 1, indices=indices), [x[:, index].copy() for index in indices])
    assert source.reads() == [1] * 3 * columns


@both_libraries
def test_explain_and_slicing_read_nothing(make):
    source = make((30, 40), "f4", (10, 4), 1)
    assert kernels.explain(source.array, 1).num_split == 40
    assert kernels.explain(shapes.ArrayReader(source.array)[::2, 5:], 1).num_split == 35
    assert not source.reads()


def test_a_shard_is_written_once(rng, monkeypatch):
    shrink_blocks(monkeypatch, 1024)
    x = random_array(rng, (32, 16), "i4")
    target = zarr_array(x.T.shape, x.dtype, (4, 8), shards=(8, 32))
    kernels.transpose(x, out=target.array)
    assert target.writes() == [1, 1]
    assert_same(target.array[...], x.T.copy())


def test_a_fortran_proxy_is_read_along_its_grain(rng, monkeypatch):
    nibabel = pytest.importorskip("nibabel")
    shrink_blocks(monkeypatch, 1 << 20)
    x, sizes = random_array(rng, (32, 32, 16, 128), "i2"), []

    class File(io.BytesIO):
        def read(self, size=-1):
            sizes.append(size)
            return super().read(size)

    proxy = nibabel.arrayproxy.ArrayProxy(File(x.tobytes("F")), (x.shape, x.dtype))
    assert_same(kernels.unpack(shapes.ArrayReader(proxy), -1), pieces_of(x, -1))
    assert sum(sizes) < x.nbytes + 100 and len(sizes) <= 8


@pytest.mark.parametrize("dtype", ["<i2", ">f4"])
def test_plain_chunks_of_h5py_with_edges_and_a_cached_one(rng, h5py, tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(outlets, "DIRECT_CHUNK_BYTES", 0)
    x = random_array(rng, (50, 21), dtype)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        out = file.create_dataset("x", x.T.shape, dtype, chunks=(8, 16), maxshape=(None, 50), fillvalue=9)
        out[0, 0] = 1
        kernels.transpose(x, out=out)
        assert_same(out[...], x.T.copy())
        out.resize(24, 0)
        assert (out[21:] == 9).all()


def test_strings_and_scalars(h5py, zarr, tmp_path, monkeypatch):
    shrink_blocks(monkeypatch, 64)
    x = np.array([[b"a" * (i + j) for j in range(6)] for i in range(8)], object)
    with h5py.File(tmp_path / "x.h5", "w") as file:
        source = file.create_dataset("x", data=x, dtype=h5py.string_dtype(), chunks=(8, 1))
        out = file.create_dataset("y", x.shape, source.dtype, chunks=(1, 6))
        assert kernels.copy(source, out=out)[...].tolist() == x.tolist()
        scalars = [file.create_dataset("z", (), "i8"), zarr.create_array({}, shape=(), dtype="i8")]
        kernels.unpack(np.array([4, 5], "i8"), out=scalars)
        assert kernels.pack(scalars).tolist() == [4, 5]


def test_a_store_as_a_stack_returns_its_pieces_unread(rng):
    x = random_array(rng, (10, 3), "i4")
    target = zarr_array(x.T.shape, x.dtype, (1, 10))
    pieces = kernels.unpack(x, 1, out=target.array)
    assert not target.reads()
    assert_same([np.asarray(piece) for piece in pieces], pieces_of(x, 1))


def test_pack_of_files_mirrors_unpack_to_files(rng, tmp_path, monkeypatch):
    shrink_blocks(monkeypatch, 4096)
    x = random_array(rng, (900, 5), "i2")
    kernels.unpack_to_files(x, tmp_path / "{index}.npy", 1)
    target = h5py_dataset(x.shape, x.dtype, (100, 5))
    kernels.pack([shapes.FileReader(tmp_path / f"{index}.npy") for index in range(5)], 1, out=target.array)
    assert target.writes() == [1] * 9
    assert_same(target.array[...], x)


def test_h5py_may_be_written_while_its_lock_is_held(python):
    pytest.importorskip("h5py")
    python("""
        import h5py
        from unweave import kernels, shapes
        shapes._planner.BUDGET_BYTES = 1000
        signal.alarm(120)
        with h5py.File("x.h5", "w") as file, h5py.File("y.h5", "w") as other:
            file["x"] = np.ones((100, 30))
            file.visititems(lambda name, x: kernels.transpose(x, out=other.create_dataset(name, (30, 100), "f8")))
            assert other["x"][...].all()
    """)


@pytest.mark.parametrize("parallel", [None, False])
def test_no_thread_outlives_a_call_and_false_starts_none(tmp_path, monkeypatch, parallel):
    shrink_blocks(monkeypatch, 1000)
    seen = set()

    class Watching(shapes.ArrayReader):
        def read(self, region):
            assert threading.current_thread() is threading.main_thread()
            seen.update(thread for thread in threading.enumerate() if "writer" in thread.name)
            return super().read(region)

    kernels.transpose(Watching(np.ones((100, 30), "i4")), out=mapped(tmp_path / "x.npy", (30, 100)), parallel=parallel)
    assert [thread.is_alive() for thread in seen] == ([False] if parallel is None else [])


def refused(words, x, out, call=kernels.copy):
    before = [np.array(target[...]) for target in (out if isinstance(out, list) else [out])]
    with pytest.raises(ValueError, match=words):
        call(x, out=out)
    assert_same([np.array(target[...]) for target in (out if isinstance(out, list) else [out])], before)


def test_a_dataset_that_is_the_input_is_refused(h5py, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.arange(16, dtype="i4").reshape(4, 4)
    x.tofile("raw.bin")
    with h5py.File("x.h5", "w") as file, h5py.File("x.h5", "r+") as again, h5py.File("views.h5", "w") as views:
        file["x"], file["other"], file["link"] = x, 0 * x, h5py.SoftLink("/x")
        layout = h5py.VirtualLayout(x.shape, x.dtype)
        layout[...] = h5py.VirtualSource(file["x"])
        virtual = views.create_virtual_dataset("virtual", layout)
        external = views.create_dataset("external", x.shape, x.dtype, external=[("raw.bin", 0, x.nbytes)])
        file.flush()
        on_disk = np.memmap("x.h5", x.dtype, "r", file["x"].id.get_offset(), x.shape)
        for source in (file["x"], again["x"], file["link"], shapes.ArrayReader(file["x"])[::-1], virtual, on_disk):
            refused("out shares storage with the input", source, file["x"], kernels.transpose)
        refused("shares storage", external, np.memmap("raw.bin", x.dtype, shape=x.shape))
        refused(r"out\[0\] and out\[1\] share storage", np.stack([x, x]), [file["x"], again["x"]], kernels.unpack)
        assert_same(kernels.transpose(virtual, out=file["other"])[...], x.T.copy())


@pytest.mark.parametrize("on_disk", [True, False])
def test_a_zarr_array_that_is_the_input_is_refused(zarr, tmp_path, on_disk):
    x, place = np.arange(16).reshape(4, 4), tmp_path / "x.zarr" if on_disk else {}
    group = zarr.open_group(place, mode="w")
    source, other = (group.create_array(name, data=x) for name in ("x", "other"))
    refused("out shares storage with the input", source, zarr.open_array(place, path="x"), kernels.transpose)
    refused("with input 1", [x[:2], shapes.ArrayReader(source)[2:]], source, kernels.concat)
    assert_same(kernels.transpose(source, out=other)[...], x.T.copy())


def test_another_mapping_of_the_input_is_refused_where_they_meet(tmp_path):
    path, x = tmp_path / "x.npy", np.arange(32, dtype="i4").reshape(8, 4)
    np.save(path, x)
    out = np.load(path, mmap_mode="r+")
    for source in (shapes.FileReader(path), np.load(path, mmap_mode="c"), np.asarray(np.load(path, mmap_mode="r"))):
        refused("shares storage", source[::-1], out)
    refused("shares memory", out[::-1], out)
    refused("share storage", np.stack([x, x]), [out, np.load(path, mmap_mode="r+")], kernels.unpack)
    kernels.copy(shapes.FileReader(path)[:, ::2], out=out[:, 1::2])
    assert_same(np.load(path), x[:, [0, 0, 2, 2]].copy())


def test_memory_that_a_reader_reads_is_refused():
    class Doubled(shapes.ArrayReader):
        def read(self, region):
            return 2 * super().read(region)

    x = np.ones((4, 4))
    refused("shares memory with the input", Doubled(x), x, kernels.transpose)


def test_stores_that_do_not_fit_or_cannot_be_written(h5py, zarr, tmp_path):
    x = np.ones((2, 3), "i4")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        closed = file.create_dataset("x", data=0 * x)
        refused(r"shape \(2, 3\); expected \(3, 2\)", x, file["x"], kernels.transpose)
        with pytest.raises(TypeError, match="dtype int32; expected float64"):
            kernels.copy(x.astype("f8"), out=file["x"])
    with pytest.raises(ValueError, match="closed"):
        kernels.copy(closed)
    zarr.create_array(tmp_path / "x.zarr", data=0 * x)
    np.save(tmp_path / "x.npy", 0 * x)
    with h5py.File(tmp_path / "x.h5") as file:
        for out in (file["x"], zarr.open(tmp_path / "x.zarr", mode="r"), np.load(tmp_path / "x.npy", mmap_mode="r")):
            refused("out is read-only", x, out)


@pytest.mark.parametrize("budget", [1000, 1 << 26])
def test_mapped_targets_keep_their_gaps_and_need_no_name(rng, tmp_path, monkeypatch, budget):
    shrink_blocks(monkeypatch, budget)
    table = mapped(tmp_path / "table.npy", (300,), [("x", "i4"), ("id", "i4"), ("y", "i4")])
    table["id"] = 7
    part = np.ones(300, table[["x", "y"]].dtype)
    kernels.copy(part, out=table[["x", "y"]])
    assert np.load(tmp_path / "table.npy").tolist() == [(1, 7, 1)] * 300

    x, out = random_array(rng, (40, 30), "i4"), mapped(tmp_path / "x.npy", (30, 40))
    kernels.transpose(0 * x, out=out)
    os.rename(tmp_path / "x.npy", tmp_path / "moved.npy")
    (tmp_path / "x.npy").write_text("another file")
    kernels.transpose(x, out=out)
    assert_same(np.load(tmp_path / "moved.npy"), x.T.copy())
    assert (tmp_path / "x.npy").read_text() == "another file"

    private = np.load(tmp_path / "moved.npy", mmap_mode="c")
    assert not kernels.transpose(0 * x, out=private).any() and np.load(tmp_path / "moved.npy").any()


def test_pages_that_the_disk_cannot_give_are_an_error_and_no_signal(tmp_path):
    """The kernel treats a page beyond the end of a file as it does one for which there is no room."""
    out = mapped(tmp_path / "x.npy", (100, mmap.PAGESIZE))
    os.truncate(tmp_path / "x.npy", 1000)
    with pytest.raises(OSError, match=r"No space left.*x\.npy"):
        kernels.copy(np.ones(out.shape, out.dtype), out=out)


@pytest.mark.parametrize(
    "out",
    [
        "h5py.File('x.h5', 'w').create_dataset('x', (30, 900), 'f8', chunks=(1, 900))",
        "zarr.create_array('x.zarr', shape=(30, 900), dtype='f8', chunks=(30, 30), compressors=None)",
        "np.lib.format.open_memmap('x.npy', 'w+', 'f8', (30, 900))",
    ],
    ids=["two passes", "zarr", "mapped"],
)
def test_a_full_disk_and_ctrl_c_raise_cleanly(python, h5py, zarr, out):
    code = f"""
        import resource, h5py, zarr
        from unweave import kernels, shapes
        shapes._planner.BUDGET_BYTES, shapes._planner.SHORT_RUN_BYTES = 8000, 64
        x, out = np.arange(27_000.0).reshape(900, 30), {out}
        kernels.transpose(x, out=out)

        class Unlucky(shapes.ArrayReader):
            def read(self, region):
                if region[0].start > 400:
                    mishap()
                return super().read(region)

        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        for mishap in (
            lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1])),
            lambda: signal.raise_signal(signal.SIGINT),
            lambda: None,
        ):
            files = len(os.listdir("/proc/self/fd"))
            try:
                kernels.transpose(Unlucky(-x), out=out)
                outcome = np.array_equal(out, -x.T)
            except (OSError, KeyboardInterrupt) as error:
                outcome = getattr(error, "errno", signal.SIGINT.value)
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            print(outcome, len(os.listdir("/proc/self/fd")) > files)
    """
    assert python(code).splitlines() == [f"{errno.EFBIG} False", f"{signal.SIGINT.value} False", "True False"]


def test_long_work_on_stores_shows_a_bar_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    source = h5py_dataset((30, 40), "f4", (10, 4), 1).array
    for stream, seconds, shown in [(Terminal(), 60, False), (Terminal(), 0, True), (io.StringIO(), 0, False)]:
        monkeypatch.setattr("sys.stderr", stream)
        monkeypatch.setattr(blockwise, "STORE_SECONDS", seconds)
        kernels.transpose(source)
        assert ("100%" in stream.getvalue()) == shown


def test_dask_takes_a_reader(rng, tmp_path):
    da = pytest.importorskip("dask.array")
    np.save(tmp_path / "x.npy", x := rng.integers(0, 100, (40, 6)))
    lazy = da.from_array(shapes.FileReader(tmp_path / "x.npy")[::-1], chunks=(16, 4))
    assert np.array_equal(lazy.sum(axis=1).compute(), x[::-1].sum(axis=1))
    assert_same([piece.compute() for piece in kernels.unpack(lazy, 1)], pieces_of(x[::-1], 1))


@pytest.mark.slow
def test_resident_memory_is_bounded(python, h5py, zarr):
    code = """
        import h5py, zarr
        from unweave import kernels, shapes
        shape = 1_300_000, 385
        kernels.copy(np.broadcast_to(np.int16(1), shape), out=(x := np.memmap("x.bin", "i2", "w+", shape=shape)))
        dataset = h5py.File("x.h5", "w").create_dataset("x", shape[::-1], "i2", chunks=(1, shape[0]))
        array = zarr.create_array("x.zarr", shape=shape, dtype="i2", chunks=(4096, 385))
        kernels.transpose(kernels.transpose(x, out=dataset), out=array)
        assert shapes.compare(x, array) and kernels.unpack(array, 1, indices=[7])[0].all()
        os.remove("x.bin"), os.remove("x.h5")
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    assert int(python(code)) < 500_000
