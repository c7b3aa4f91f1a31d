"""A 385-channel recording in files and stores, against a file copy, Dask, and the store's own reading."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from perf.timing import in_new_process, once, progress, table
from unweave import kernels, shapes

CHANNELS = 385
TIME_MAJOR = (4096, CHANNELS)  # the chunks of the input
CHANNEL_MAJOR = (32, 65_536)  # those of the result
FEW = [3, 100, 200]
STORES = [("h5py", None), ("zarr", None), ("h5py", "lzf"), ("zarr", "zstd")]


class Timing(NamedTuple):
    work: str
    against: str
    ours: float
    theirs: float
    peak: int  # resident bytes during ours


def run(gigabytes: tuple[float, ...] = (0.5, 5)) -> str:
    rows = []
    for size in gigabytes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            _record(folder, size)
            timings = in_new_process(_files, folder)
            for library, codec in progress(STORES):
                timings += in_new_process(_stores, folder, library, codec)
        rows += [
            [work, f"{size:g}", ours / size, against, theirs / size, ours / theirs, peak // 10**6]
            for work, against, ours, theirs, peak in timings
        ]
    works = [row[0] for row in rows]
    rows.sort(key=lambda row: works.index(row[0]))
    return table(["work", "GB", "s per GB", "against", "its s per GB", "ratio", "peak resident, MB"], rows)


def _record(folder: Path, gigabytes: float) -> None:
    """Noise of a few counts, as between spikes."""
    block = np.random.default_rng(0).normal(0, 4, (1301, CHANNELS)).astype(np.int16)
    with (folder / "recording.bin").open("wb") as file:
        for _ in range(round(gigabytes * 1e9 / block.nbytes)):
            file.write(block)


def _recording(folder: Path) -> shapes.Reader:
    return shapes.FileReader(folder / "recording.bin", (-1, CHANNELS), np.int16)


def _files(folder: Path) -> list[Timing]:
    recording, output = _recording(folder), folder / "output"

    def mapped(x: shapes.Reader) -> None:
        kernels.transpose(x, out=np.lib.format.open_memmap(output / "all.npy", "w+", x.dtype, x.shape[::-1]))

    def pieces(x: shapes.Reader) -> None:
        kernels.unpack_to_files(x, output / "{index}.npy", 1, progress=False)

    for work in (mapped, pieces):  # compiles
        _timed(folder, lambda work=work: work(recording[:200_000]))
    copying, _ = _timed(folder, lambda: _copy(folder))
    ours, peak = _timed(folder, lambda: mapped(recording))
    assert shapes.compare(recording[:, 200], shapes.FileReader(output / "all.npy")[200])
    timings = [Timing("transpose to a mapped .npy", "file copy", ours, copying, peak)]
    ours, peak = _timed(folder, lambda: pieces(recording))
    assert shapes.compare(recording[:, 200], shapes.FileReader(output / "200.npy"))
    return [*timings, Timing("unpack_to_files", "file copy", ours, copying, peak)]


def _stores(folder: Path, library: str, codec: str | None) -> list[Timing]:
    """All of ours go first, since what Dask leaves on the heap would count as our memory."""
    recording, name = _recording(folder), f"{library}, {codec or 'plain'}"
    length = recording.shape[0]

    def result(chunks: tuple[int, int], length: int) -> contextlib.AbstractContextManager:
        return _store(folder / "output/result", library, codec, (CHANNELS, length), chunks)

    def turn(x: Any, chunks: tuple[int, int] = CHANNEL_MAJOR) -> None:
        with result((chunks[0], min(chunks[1], x.shape[0])), x.shape[0]) as out:
            kernels.transpose(x, out=out)

    def by_dask() -> None:
        import dask.array

        chunks = CHANNEL_MAJOR[0], min(CHANNEL_MAJOR[1], length)
        with result(chunks, length) as out:  # tasks of many chunks are the quickest
            turned = dask.array.from_array(store, (chunks[1], CHANNELS)).T.rechunk(chunks)
            dask.array.store(turned, out, lock=library == "h5py")

    def read() -> None:
        for start in range(0, length, CHANNEL_MAJOR[1]):
            store[start : start + CHANNEL_MAJOR[1]]

    (folder / "input").mkdir()
    with _store(
        folder / "input/store", library, codec, recording.shape, (min(TIME_MAJOR[0], length), CHANNELS)
    ) as store:
        kernels.copy(recording, out=store)
        head = shapes.ArrayReader(store)[:200_000]
        _timed(folder, lambda: (turn(head), kernels.unpack(head, 1, indices=FEW)))  # compiles
        races = [("transpose", lambda: turn(store), "Dask", by_dask)]
        if not codec:
            races += [
                ("one channel", lambda: kernels.unpack(store, 1, indices=[7]), "its slice", lambda: store[:, 7]),
                ("three channels", lambda: kernels.unpack(store, 1, indices=FEW), "its slice", lambda: store[:, FEW]),
                ("compare", lambda: shapes.compare(store, recording), "reading it", read),
            ]
        if not codec and library == "zarr":  # the case that takes the most memory
            races += [("two passes", lambda: turn(store, (1, length)), "file copy", lambda: _copy(folder))]
        ours = [_timed(folder, call) for _, call, _, _ in races]
        theirs = [_timed(folder, call)[0] for _, _, _, call in races]
    shutil.rmtree(folder / "input")
    return [
        Timing(f"{name}: {work}", against, seconds, other, peak)
        for (work, _, against, _), (seconds, peak), other in zip(races, ours, theirs)
    ]


def _copy(folder: Path) -> None:
    shutil.copyfile(folder / "recording.bin", folder / "output/copy.bin")


@contextlib.contextmanager
def _store(path: Path, library: str, codec: str | None, shape: tuple, chunks: tuple) -> Iterator[Any]:
    if library == "h5py":
        import h5py

        with h5py.File(path.with_suffix(".h5"), "w") as file:
            yield file.create_dataset("x", shape, np.int16, chunks=chunks, compression=codec)
    else:
        import zarr

        codecs = zarr.codecs.ZstdCodec(level=1) if codec else None
        yield zarr.create_array(path, shape=shape, dtype="int16", chunks=chunks, compressors=codecs, overwrite=True)


def _timed(folder: Path, call: Callable[[], object]) -> tuple[float, int]:
    """The least seconds, and the peak of resident bytes. Each call has an empty folder for its output."""
    seconds = []
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    for _ in range(2):  # the first may have to bring its input back into the page cache
        shutil.rmtree(folder / "output", ignore_errors=True)
        (folder / "output").mkdir()
        os.sync()
        seconds.append(once(call))
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return min(seconds), int(peak.split()[1]) * 1024
