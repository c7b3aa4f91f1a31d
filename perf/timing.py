"""Time contenders side by side, and print tables."""

import contextlib
import multiprocessing
import os
import random
import statistics
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from tqdm import tqdm

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)
Cell = TypeVar("Cell", bound=NamedTuple)
Call = Callable[[], object]

TURN_SECONDS = 0.005
LONG_CALL_SECONDS = 0.03  # beside this, cold caches and sleeping threads do not show
CALLS_TO_REWARM = 12  # a few megabytes take so many to settle in the last cache again, from a quarter of the speed
PASSES = 5
CALLS_TO_TUNE, TUNED_FROM = 300, 1 << 20
CALLS_TO_TRY = 9

_order = random.Random(0)


def once(call: Call) -> float:
    """Seconds for a call and for freeing its result."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def warm_up(call: Call, nbytes: int) -> None:
    """Compile unweave's kernel. A small move gets its tuned one when it has recurred, and a large one tries a rival."""
    for _ in range(CALLS_TO_TUNE + 1 if nbytes < TUNED_FROM else CALLS_TO_TRY):
        call()


def race(calls: Mapping[Key, Call], rounds: int = 9, rewarm: bool = False) -> dict[Key, float]:
    """Median seconds. The contenders take turns, so that a slow spell of the machine falls on all alike.

    The order changes: whoever follows one that works on other memory finds the last cache cold for many calls.
    With few rounds that does not even out, and `rewarm` leaves those calls untimed.
    """
    times: dict[Key, list[float]] = {key: [] for key in calls}
    for _ in range(rounds):
        for key in _order.sample(list(calls), len(calls)):
            times[key].append(turn(calls[key], rewarm))
    return {key: statistics.median(values) for key, values in times.items()}


def settle(cells: list[Cell], suspects: list[Cell], retime: Callable[[int], Cell], *figures: str) -> list[Cell]:
    """Give each suspect the median of its `figures` over several passes.

    The worst of many short timings is the one that met a slow spell. A spell lasts seconds, so more rounds do not help.
    """
    timings = {cell.number: [cell] for cell in suspects}
    for number in progress([*timings] * (PASSES - 1)):
        timings[number].append(retime(number))

    def median(found: list[Cell]) -> Cell:
        return found[0]._replace(**{name: statistics.median(getattr(cell, name) for cell in found) for name in figures})

    return [median(timings.get(cell.number, [cell])) for cell in cells]


def slowest(cells: list[Cell], count: int) -> list[Cell]:
    return sorted(cells, key=lambda cell: -cell.against_numpy)[:count]


def turn(call: Call, rewarm: bool = False) -> float:
    """Seconds for a call in a loop. The first meets caches and threads as the previous contender left them."""
    let_threads_rest()
    first = once(call)
    if first > LONG_CALL_SECONDS:
        return first
    for _ in range(min(CALLS_TO_REWARM, int(LONG_CALL_SECONDS / first)) if rewarm else 0):
        call()
    return statistics.median(once(call) for _ in range(max(1, min(25, int(TURN_SECONDS / first)))))


def let_threads_rest() -> None:
    """A pool spins for many milliseconds after its work, on a core that the next contender needs."""
    deadline = time.perf_counter() + 1
    while _another_thread_runs() and time.perf_counter() < deadline:
        time.sleep(0.001)


def _another_thread_runs() -> bool:
    for status in Path("/proc/self/task").glob("*/stat"):
        with contextlib.suppress(OSError):  # the thread has ended
            if int(status.parent.name) != threading.get_native_id() and ") R " in status.read_text():
                return True
    return False


def in_new_process(function: Callable[..., T], *arguments: object, **environment: str) -> T:
    """The environment is set before the process starts, since libraries read theirs once."""
    saved = dict(os.environ)
    os.environ.update(environment)
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(function, *arguments).result()
    finally:
        os.environ.clear()
        os.environ.update(saved)


def progress(items: Iterable[T]) -> Iterable[T]:
    return tqdm(list(items), leave=False) if sys.stderr.isatty() else items


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown that also reads well in a terminal."""

    def text(cell: object) -> str:
        return "-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)

    lines = [list(header), *([text(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
