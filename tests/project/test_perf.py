"""The benchmarks run and check their contenders. No time is asserted."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


def perf(*arguments):
    command = [sys.executable, "-m", "perf", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.mark.slow
def test_a_shape_of_ones_own_meets_every_peer(tmp_path):
    for module in ("cv2", "torch", "jax"):
        pytest.importorskip(module)
    done = perf("peers", "--shape", "40,50,3", "--dtype", "int16", "--rounds", 1, "--json", tmp_path / "out.json")
    assert done.returncode == 0, done.stderr
    measured = json.loads((tmp_path / "out.json").read_text())
    for threads in ("one", "all"):
        names = set(measured[threads][0]["allocating"])
        assert names == {"unweave", "copy", "textbook", "NumPy", "OpenCV", "PyTorch", "XLA"}


def test_a_small_sweep(tmp_path):
    done = perf("sweep", "--pieces", "3,40", "--widths", 4, "--sizes", 50_000, "--json", tmp_path / "out.json")
    assert done.returncode == 0, done.stderr
    assert len(json.loads((tmp_path / "out.json").read_text())) == 4


def test_a_bad_axis_gets_a_message():
    done = perf("peers", "--shape", "4,3", "--axis", 2)
    assert done.returncode == 2 and "axis must be from -2 to 1" in done.stderr
