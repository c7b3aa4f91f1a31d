"""The benchmarks run and check their contenders. No time is asserted."""

import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def perf(*arguments, returncode=0):
    command = [sys.executable, "-m", "perf", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == returncode, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
def test_every_peer_does_every_operation(tmp_path, threads):
    from perf import cases, contenders

    for _, library in contenders.PEERS.values():
        pytest.importorskip(library)
    by_op = {case["op"]: case for case in reversed(cases.listed())}
    small = [case | {"shape": [min(length, 20) for length in case["shape"]]} for case in by_op.values()]
    (tmp_path / "cases.json").write_text(json.dumps(small))
    printed = perf("peers", tmp_path / "cases.json", "--threads", threads, "--rounds", 1)
    allocating = printed.split("out=")[0]
    assert all(name in allocating for name in [*contenders.PEERS, *(case["name"] for case in small)])
    assert " - |" not in allocating


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("costs --shape 40,50,3 --dtype int16", "(40, 50, 3) int16"),
        ("sweep --pieces 3,40 --widths 4 --sizes 50000", "50 kB, pack, 4 B"),
        ("views --count 2", "median cost"),
        ("crops --count 2", "into (1)"),
        ("steps --count 2 --first-plan", "| steps"),
        ("calls --only 0,5,10,15", "into views"),
        ("conversions --pair float32 uint8 --size 50000", "float32 to uint8"),
        ("lengths --megabytes 0.1 --rounds 1", "0.1 MB"),
        ("changing --only 0,5", "nine in ten"),
        ("threads --megabytes 2 --rounds 1", "2 MB"),
        ("compiles --count 11", "11 different moves"),
    ],
)
def test_each_part_runs(command, expected):
    assert expected in perf(*command.split())


def test_the_random_views_are_what_the_page_says():
    from perf import views

    memory = np.empty(views.LARGEST * views.LONGEST_STEP, np.uint8)
    made = [views.random_view(memory, 0, number) for number in range(views.COUNT)]
    assert {view.ndim for view, _ in made} == set(range(2, 21))
    assert {view.itemsize for view, _ in made} >= {1, 3, 16}
    for view, dense in made:
        low, high = np.lib.array_utils.byte_bounds(view)
        assert 1e6 <= view.nbytes <= 30e6
        assert dense == (math.prod(view.strides) != 0 and high - low == view.nbytes)


def test_each_part_of_the_report_has_its_place():
    from perf import report

    pages = "".join(page.read_text() for page in report.PAGES)
    for name in {*report.PARTS, "machine", "headline", "leads", "losses"} - {"peers"}:
        assert pages.count(f"<!-- {name} -->\n") == 1


def test_a_bad_axis_gets_a_message():
    assert "axis must be from -2 to 1" in perf("peers", "--shape", "4,3", "--axis", 2, returncode=2)


def test_a_suspect_gets_the_median_of_its_passes_and_the_others_stay():
    from perf import calls, timing

    cells = [calls.Cell(number, "pack", "plain", "", ratio) for number, ratio in enumerate([0.5, 9.0])]
    later = iter([1.0, 0.2, 1.2, 1.1])

    def retime(number):
        return cells[number]._replace(against_numpy=next(later))

    assert [cell.against_numpy for cell in timing.settle(cells, cells[1:], retime, "against_numpy")] == [0.5, 1.1]
