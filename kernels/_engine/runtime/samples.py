"""Choose between two plans before a move has run, by timing a small part of each. The winner then moves it all."""

import time
from collections.abc import Callable

import numpy as np

from .headers import address
from .walk import Tables

SAMPLES, FEWEST_UNITS = 32, 16  # in a move. Larger samples would cost more than they save
WINS_BELOW = 0.9  # of the holder's time


def quicker_rival(
    holder: Tables, make_rival: Callable[[], Tables], least_ns: float, sources: tuple, targets: tuple
) -> Tables | None:
    """None if the holder wins. The rival is not made if the holder would take under `least_ns`."""
    if holder.units < FEWEST_UNITS or (held := _foretell(holder, 0, sources, targets)) < least_ns:
        return None
    rival = make_rival()
    to_beat = _foretell(rival, rival.units // 2, sources, targets) / WINS_BELOW  # on lines that are just as cold
    # A first sample may have met the faults of all the target's pages.
    wins = to_beat < held and to_beat < _foretell(holder, _sample_units(holder), sources, targets)
    return rival if wins else None


def _sample_units(tables: Tables) -> int:
    return max(1, tables.units // SAMPLES)


def _foretell(tables: Tables, start: int, sources: tuple, targets: tuple) -> float:
    """Nanoseconds for the whole move, judging by the sample from unit `start`."""
    count, scratch, walk = _sample_units(tables), np.empty(tables.scratch_bytes, np.uint8), tables.walker().call
    arguments = tables.arrays, address(scratch), start, start + count, sources, targets
    before = time.monotonic_ns()
    walk(*arguments)
    return (time.monotonic_ns() - before) * tables.units / count
