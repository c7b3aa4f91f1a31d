"""Compare unweave with its peers, case by case."""

import importlib.util
import os
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from perf import contenders
from perf.cases import Case
from perf.timing import once, race, table
from unweave import shapes

Result = dict[str, Any]  # a case's name and op, and seconds by contender for "allocating" and for "out"
MODES = {"allocating": "allocating calls", "out": "calls with out="}


def missing() -> list[str]:
    return [name for name, module in contenders.MODULES.items() if not importlib.util.find_spec(module)]


def run(cases: list[dict[str, Any]], threads: int, rounds: int) -> list[Result]:
    """A new process for each case: XLA sizes its thread pool once, and malloc remembers earlier cases."""
    with ProcessPoolExecutor(1, initializer=_limit, initargs=(threads,), max_tasks_per_child=1) as pool:
        return [pool.submit(measure, case, threads, rounds).result() for case in cases]


def measure(description: dict[str, Any], threads: int, rounds: int = 9) -> Result:
    case = Case(**description)
    if sys.stderr.isatty():
        print(f"{case.name}, {threads} thread(s)".ljust(50), end="\r", file=sys.stderr)
    peers = {name: ways for name, ways in contenders.PEERS.items() if name not in missing()}
    calls: dict[str, dict[tuple[str, int], Callable[[], Any]]] = {mode: {} for mode in MODES}
    for name, ways in {"unweave": contenders.unweave, **contenders.YARDSTICKS, **peers}.items():
        try:
            found = list(ways(case, threads))
            for way in found if name != "copy" else ():
                _check(case, name, way)
        except Exception as error:
            if name not in peers or isinstance(error, AssertionError):
                raise
            print(f"{name} cannot do {case.name}: {str(error).splitlines()[0][:80]}", file=sys.stderr)
            continue
        for mode, options in zip(MODES, zip(*found)):
            first = {call: min(once(call), once(call)) for call in options if call}
            hopeful = [call for call in first if first[call] < 2 * min(first.values())]
            calls[mode] |= {(name, index): call for index, call in enumerate(hopeful)}
    result: Result = {"name": case.name, "op": case.op}
    for mode in MODES:
        slowest_first = sorted(race(calls[mode], rounds).items(), key=lambda item: -item[1])
        result[mode] = {name: seconds for (name, _), seconds in slowest_first}
    return result


def lead(result: Result, mode: str) -> float:
    """How many times as fast as the fastest peer unweave is."""
    seconds = result[mode]
    return min(seconds[name] for name in contenders.PEERS if name in seconds) / seconds["unweave"]


def mean_leads(results: list[Result], mode: str) -> dict[str, str]:
    means = {}
    for label, unpacks in (("unpack", True), ("the other functions", False)):
        if leads := [lead(result, mode) for result in results if (result["op"] == "unpack") == unpacks]:
            means[label] = f"{statistics.geometric_mean(leads):.2f}x (lowest {min(leads):.2f}x)"
    return means


def summary(results: list[Result], mode: str) -> str:
    parts = map(" ".join, mean_leads(results, mode).items())
    return f"Lead over the fastest peer of each case, geometric mean: {'; '.join(parts)}."


def show(results: list[Result], mode: str) -> str:
    """Each contender's time as a multiple of the plain copy's."""
    names = [name for name in ("unweave", "textbook", *contenders.PEERS) if any(name in r[mode] for r in results)]
    rows = []
    for result in results:
        seconds, ratio = result[mode], lead(result, mode)
        costs = [seconds[name] / seconds["copy"] if name in seconds else None for name in names]
        rows.append([result["name"], f"{seconds['copy'] * 1e3:.3f}", *costs, f"{ratio:.2f}x" + " loss" * (ratio < 1)])
    return table(["case", "copy, ms", *names, "lead"], rows)


def _limit(threads: int) -> None:
    if threads == 1:
        os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def _check(case: Case, name: str, way: contenders.Way) -> None:
    """Peers may round a normalisation their own way; everything else is exact."""
    tolerance = 1e-5 if case.op == "normalize" and name != "unweave" else 0
    results = [way.allocating()]
    if way.into:
        for target in case.out if case.op == "split" else [case.out]:
            target[...] = np.zeros((), target.dtype)
        way.into()
        results.append(case.out)
    for result in results:
        expected, obtained = (case.pieces, result) if case.op in ("unpack", "split") else ([case.expected], [result])
        obtained = np.asarray(obtained) if hasattr(obtained, "shape") else obtained
        for want, got in zip(expected, obtained, strict=True):
            got = np.asarray(got)
            comparison = shapes.compare(want, got.reshape(want.shape), atol=tolerance)
            assert comparison.ok, f"{name} is wrong on {case.name}: {comparison}"
            assert not np.may_share_memory(got, case.stored), f"{name} did not copy on {case.name}"
