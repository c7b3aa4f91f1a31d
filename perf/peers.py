"""Compare unweave with its peers, case by case."""

import importlib
import importlib.util
import os
import statistics
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from perf.cases import Case, Description
from perf.contenders import PEERS, Way, with_unweave
from perf.timing import Call, in_new_process, progress, race, table, turn, warm_up
from unweave import shapes

MODES = {"allocating": "allocating calls", "out": "calls with out="}
# One heap, which never gives pages back. Otherwise malloc hands some contenders fresh ones, at twice the time or more.
ONE_HEAP = {"GLIBC_TUNABLES": f"glibc.malloc.arena_max=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}"}
HOPELESS = 2  # a way that takes this many times as long as the best peer's is not timed again


class Result(NamedTuple):
    name: str
    group: str
    seconds: dict[str, dict[str, float]]  # by mode and contender

    def fastest_peer(self, mode: str) -> str:
        return min(PEERS.keys() & self.seconds[mode], key=self.seconds[mode].__getitem__)

    def lead(self, mode: str) -> float:
        """How many times as fast as the fastest peer unweave is."""
        return self.seconds[mode][self.fastest_peer(mode)] / self.seconds[mode]["unweave"]

    def cost(self, mode: str, name: str) -> float | None:
        seconds = self.seconds[mode]
        return seconds[name] / seconds["copy"] if name in seconds else None


def missing() -> list[str]:
    return [name for name, (_, library) in PEERS.items() if not importlib.util.find_spec(library)]


def measure(cases: list[Description], threads: int, modes: list[str], rounds: int = 7) -> list[Result]:
    serial = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"} if threads == 1 else {}
    return in_new_process(_measure_all, cases, threads, modes, rounds, **ONE_HEAP, **serial)


def _measure_all(cases: list[Description], threads: int, modes: list[str], rounds: int) -> list[Result]:
    if threads == 1 and hasattr(os, "sched_setaffinity"):  # XLA has more pools than its flag reaches
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    np.ones(1 << 30, np.uint8)  # NumPy asks for huge pages and the others do not: so it lays the heap for all
    return [_measure(Case(**case), threads, modes, rounds) for case in progress(cases)]


def _measure(case: Case, threads: int, modes: list[str], rounds: int) -> Result:
    ours, copy = with_unweave.way(case, threads), with_unweave.plain_copy(case)
    _check(case, "unweave", ours)
    theirs = [(name, way) for name in PEERS if name not in missing() for way in _checked_ways(case, name, threads)]
    seconds = {}
    for mode in modes:
        warm_up(getattr(ours, mode), case.x.nbytes)
        calls = {(name, index): call for index, (name, way) in enumerate(theirs) if (call := getattr(way, mode))}
        seconds[mode] = _fastest_ways(getattr(ours, mode), getattr(copy, mode), calls, rounds)
    return Result(case.name, case.group, seconds)


def _fastest_ways(ours: Call, copy: Call, theirs: dict[tuple[str, int], Call], rounds: int) -> dict[str, float]:
    heats = {key: min(turn(call), turn(call)) for key, call in theirs.items()}
    finalists = {key: call for key, call in theirs.items() if heats[key] < HOPELESS * min(heats.values())}
    seconds = heats | race({("unweave", 0): ours, ("copy", 0): copy, **finalists}, rounds)
    return {name: min(time for (owner, _), time in seconds.items() if owner == name) for name, _ in seconds}


def _checked_ways(case: Case, name: str, threads: int) -> Iterator[Way]:
    module = importlib.import_module(f"perf.contenders.{PEERS[name][0]}")
    try:
        for way in module.ways(case, threads):
            _check(case, name, way)
            yield way
    except AssertionError:
        raise
    except Exception as error:  # a dtype or a rank that the peer lacks
        print(f"{name} has no further way to do {case.name}: {str(error).splitlines()[0][:100]}", file=sys.stderr)


def _check(case: Case, name: str, way: Way) -> None:
    """Peers may round a conversion their own way; everything else is exact."""
    tolerance = 0 if name == "unweave" else {"normalize": 1e-5, "denormalize": 1}.get(case.op, 0)
    results = [way.allocating()]
    if way.out:
        for target in case.out if isinstance(case.out, list) else [case.out]:
            target[...] = np.zeros((), target.dtype)
        way.out()
        results.append(case.out)
    for result in results:
        for expected, array in zip(case.expected, _arrays(case, result), strict=True):
            obtained = array.view(expected.dtype).reshape(expected.shape)
            right = shapes.compare(expected, obtained, atol=tolerance).ok if tolerance else _same(expected, obtained)
            assert right, f"{name} is wrong on {case.name}"
            assert array.flags.c_contiguous, f"{name} left a view on {case.name}"
            assert not np.may_share_memory(array, case.stored), f"{name} did not copy on {case.name}"


def _arrays(case: Case, result: object) -> list[np.ndarray]:
    if isinstance(result, dict):
        result = list(result.values())
    if isinstance(result, list | tuple):
        return [np.asarray(item) for item in result]
    return list(np.asarray(result)) if case.has_many_results else [np.asarray(result)]


def _same(expected: np.ndarray, obtained: np.ndarray) -> bool:
    return np.array_equal(np.ravel(expected).view(np.uint8), np.ravel(obtained).view(np.uint8))


def by_group(results: list[Result]) -> dict[str, list[Result]]:
    return {result.group: [other for other in results if other.group == result.group] for result in results}


def mean_lead(results: list[Result], mode: str) -> str:
    leads = [result.lead(mode) for result in results]
    return f"{statistics.geometric_mean(leads):.2f}x (lowest {min(leads):.2f}x)"


def show(results: list[Result], mode: str) -> str:
    """Each contender's cost, and then the mean leads."""
    names = [name for name in ("unweave", *PEERS) if any(name in result.seconds[mode] for result in results)]
    rows = []
    for result in results:
        costs, lead = [result.cost(mode, name) for name in names], result.lead(mode)
        milliseconds = f"{result.seconds[mode]['copy'] * 1e3:.3f}"
        rows.append([result.name, milliseconds, *costs, "loss " * (lead < 1) + f"{lead:.2f}x"])
    means = [[group, mean_lead(members, mode)] for group, members in by_group(results).items()]
    return f"{table(['case', 'copy, ms', *names, 'lead'], rows)}\n\n{table(['cases', 'geometric mean lead'], means)}"
