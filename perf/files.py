"""`unpack_to_files` on a 385-channel recording, against copying the file."""

import multiprocessing
import os
import shutil
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from perf.timing import once, table
from unweave import kernels, shapes

CHANNELS = 385


def run(gigabytes: tuple[float, ...] = (0.5, 5)) -> str:
    rows = []
    for size in gigabytes:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            rows.append([f"{size:g} GB", *pool.submit(_measure, Path(folder), size).result()])
    return table(["recording", "unpack, s", "file copy, s", "ratio", "peak resident, MB"], rows)


def _measure(folder: Path, gigabytes: float) -> tuple[float, float, float, int]:
    recording, output = folder / "recording.bin", folder / "output"
    block = np.random.default_rng(0).integers(-2000, 2000, (13_001, CHANNELS), np.int16)
    repeats = round(gigabytes * 1e9 / block.nbytes)
    with recording.open("wb") as file:
        for _ in range(repeats):
            file.write(block)
    reader = shapes.FileReader(recording, (-1, CHANNELS), np.int16)
    unpacks, copies = [], []
    for _ in range(3):
        output.mkdir()
        os.sync()
        unpacks.append(once(lambda: kernels.unpack_to_files(reader, output / "{index}.npy", 1, progress=False)))
        assert shapes.compare(np.tile(block[:, 200], repeats), shapes.FileReader(output / "200.npy")).ok
        shutil.rmtree(output)
        os.sync()
        copies.append(once(lambda: shutil.copyfile(recording, output)))
        output.unlink()
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    ours, copy = statistics.median(unpacks), statistics.median(copies)
    return ours, copy, ours / copy, int(peak.split()[1]) * 1024 // 10**6
