"""Time contenders side by side, and print tables."""

import statistics
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)


def once(call: Callable[[], Any]) -> float:
    """Seconds for a call and for freeing its result."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(calls: dict[Key, Callable[[], Any]], rounds: int = 9, pause: float = 0) -> dict[Key, float]:
    """Median seconds. The contenders take turns, so that a slow spell of the machine falls on all alike.

    In a turn the first call is not timed: it meets caches, heap and threads as the previous contender left them.
    """
    times: dict[Key, list[float]] = {key: [] for key in calls}
    for _ in range(rounds):
        for key, call in calls.items():
            repeats = 1 if pause else max(1, min(25, int(0.003 / once(call))))
            if pause:
                call()
                time.sleep(pause)
            times[key].append(statistics.median(once(call) for _ in range(repeats)))
    return {key: statistics.median(values) for key, values in times.items()}


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Markdown that also reads well in a terminal."""

    def text(cell: Any) -> str:
        return "-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)

    lines = [list(header), *([text(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
