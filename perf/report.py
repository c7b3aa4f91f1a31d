"""Run every benchmark, and rewrite the figures in the README and docs/performance.md, and the charts."""

import importlib.metadata
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from perf import cases, charts, peers, sweep
from perf.tables import TABLES
from perf.timing import table
from unweave.kernels._engine.codegen import jit

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "README.md", ROOT / "docs/performance.md"
AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c,+bmi,+bmi2"}
PACKAGES = "numba", "numpy", "opencv-python-headless", "torch", "jax"
ROUNDS = 7

Figures = Iterator[tuple[str, str]]  # the name of a marked place on a page, and its text


def write(parts: list[str]) -> None:
    for part in ("machine", *parts):
        for name, text in _figures(part):
            print(f"{name}\n{text}\n", flush=True)
            for page in PAGES:
                place = re.compile(rf"<!-- {name} -->\n.*?<!-- end -->", re.DOTALL)
                page.write_text(place.sub(f"<!-- {name} -->\n{text}\n<!-- end -->", page.read_text()))


def _machine() -> Figures:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    hardware = f"{os.cpu_count()} cores of `{jit.cpu()[1]}` with {jit.vector_bytes()}-byte vectors"
    yield "machine", f"{hardware}, {platform.system()}, Python {platform.python_version()};\n{versions}."


def _peers() -> Figures:
    listed, unlisted = cases.load(), cases.load("unlisted")
    runs = {"one thread": peers.run(listed, 1, ROUNDS)}
    charts.bars(runs["one thread"], "allocating").savefig(ROOT / "docs/peers.png", dpi=90)
    for mode in peers.MODES:
        yield mode, peers.show(runs["one thread"], mode)
    yield "headline", _leads(runs)
    runs["all threads"] = peers.run(listed, os.cpu_count() or 1, ROUNDS)
    runs["second list, one thread"] = peers.run(unlisted, 1, ROUNDS)
    with mock.patch.dict(os.environ, AVX2_ONLY):
        runs["AVX2 only, one thread"] = peers.run(listed, 1, ROUNDS)
    yield "leads", _leads(runs)
    losses = []
    for name, results in list(runs.items())[1:]:
        for mode, title in peers.MODES.items():
            leads = sorted((peers.lead(result, mode), result["name"]) for result in results)
            lost = ", ".join(f"{case} {lead:.2f}x" for lead, case in leads if lead < 1)
            losses.append(f"- {name}, {title}: {lost or 'none'}")
    yield "losses", "\n".join(losses)


def _leads(runs: dict[str, list[peers.Result]]) -> str:
    rows = [
        [f"{name}, {title}", *peers.mean_leads(results, mode).values()]
        for name, results in runs.items()
        for mode, title in peers.MODES.items()
    ]
    return table(["lead over the fastest peer", "unpack", "the other functions"], rows)


def _sweep() -> Figures:
    cells = sweep.run(sweep.PIECES, list(sweep.DTYPES), sweep.SIZES)
    charts.heat_map(cells).savefig(ROOT / "docs/sweep.png", dpi=90)
    yield "sweep", sweep.show(cells)


def _figures(part: str) -> Figures:
    if part in TABLES:
        yield part, TABLES[part].run()
    else:
        yield from {"machine": _machine, "peers": _peers, "sweep": _sweep}[part]()
