"""Run the benchmarks, and rewrite the figures in the README and docs/performance.md, and the charts."""

import importlib.metadata
import os
import platform
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from llvmlite import binding

from perf import (
    calls,
    cases,
    changing,
    compiles,
    conversions,
    costs,
    crops,
    files,
    lengths,
    overhead,
    peers,
    steps,
    sweep,
    threads,
    views,
)
from perf.timing import table

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "README.md", ROOT / "docs/performance.md"
PACKAGES = "numba", "numpy", "opencv-python-headless", "torch", "jax", "onnxruntime"
SEARCHES = {"views": views, "crops": crops, "steps": steps, "calls": calls, "changing": changing}
PARTS = "peers", *SEARCHES, "sweep", "conversions", "costs", "threads", "lengths", "overhead", "compiles", "files"

Figures = Iterator[tuple[str, str]]  # the name of a marked place on a page, and its text


def write(parts: list[str], transpositions: Path | None) -> None:
    measurements = {
        "machine": _machine,
        "peers": _peers,
        **{name: partial(_search, name) for name in SEARCHES},
        "sweep": _sweep,
        "conversions": lambda: [
            ("conversions", conversions.summary(conversions.measure(), conversions.measure_fields()))
        ],
        "costs": partial(_costs, transpositions),
        "threads": lambda: [("threads", threads.run())],
        "lengths": lambda: [("lengths", lengths.run())],
        "overhead": lambda: [("overhead", overhead.run())],
        "compiles": lambda: [("compiles", compiles.run())],
        "files": lambda: [("files", files.run())],
    }
    for part in ("machine", *parts):
        start = time.perf_counter()
        for name, text in measurements[part]():
            print(text, end="\n\n", flush=True)
            fill(name, text)
        print(f"{part} took {time.perf_counter() - start:.0f} s\n", flush=True)


def fill(name: str, text: str) -> None:
    place = re.compile(rf"<!-- {name} -->\n.*?<!-- end -->", re.DOTALL)
    for page in PAGES:
        page.write_text(place.sub(lambda _: f"<!-- {name} -->\n{text}\n<!-- end -->", page.read_text()))


def _machine() -> Figures:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    hardware = f"{os.cpu_count()} cores of `{binding.get_host_cpu_name()}`"
    yield "machine", f"{hardware}, {platform.system()}, Python {platform.python_version()};\n{versions}."


def _peers() -> Figures:
    from perf import charts  # only the report needs matplotlib

    default = peers.measure(cases.listed(), os.cpu_count() or 1, list(peers.MODES), rounds=5)
    serial = peers.measure(cases.listed(), 1, ["allocating"], rounds=3)
    runs = {
        "default threads": (default, "allocating"),
        "with `out=`": (default, "out"),
        "one thread": (serial, "allocating"),
    }
    for title, (results, mode) in runs.items():
        print(title, peers.show(results, mode), sep="\n\n", end="\n\n")
    charted = [result for result in default if result.group != cases.UNLISTED]
    charts.bars(charted, "allocating").savefig(ROOT / "docs/peers.png", dpi=90)
    yield "headline", _leads(charted, {"lead over the fastest peer": (default, "allocating")})
    yield "leads", _leads(default, runs)
    yield "losses", _losses(default, runs)


Runs = dict[str, tuple[list[peers.Result], str]]  # by a column's title: the results, and the mode to read


def _leads(shown: list[peers.Result], runs: Runs) -> str:
    rows = []
    for group, members in peers.by_group(shown).items():
        leads = [peers.mean_lead(peers.by_group(results)[group], mode) for results, mode in runs.values()]
        rows.append([f"{group} ({len(members)})", *leads])
    return table(["cases", *runs], rows)


def _losses(shown: list[peers.Result], runs: Runs) -> str:
    def loss(result: peers.Result, mode: str) -> str | None:
        lead = round(result.lead(mode), 2)
        return f"{lead:.2f}x, {result.fastest_peer(mode)}" if lead < 1 else None

    rows = [
        [case.name, *(loss(results[place], mode) for results, mode in runs.values())]
        for place, case in enumerate(shown)
    ]
    return table(["case", *runs], [row for row in rows if any(row[1:])])


def _search(name: str) -> Figures:
    module = SEARCHES[name]
    yield name, module.summary(module.measure(range(module.COUNT)))


def _sweep() -> Figures:
    from perf import charts

    cells = sweep.measure()
    charts.heat_map(cells).savefig(ROOT / "docs/sweep.png", dpi=90)
    yield "sweep", sweep.summary(cells)


def _costs(path: Path | None) -> Figures:
    if path is None:
        print("No --transpositions were given, so their figures stay as they are.")
    else:
        yield "costs", costs.summary(costs.measure(cases.load(path)))
