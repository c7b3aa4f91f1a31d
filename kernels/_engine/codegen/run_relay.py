"""The `@njit` loop that streams runs which start within the target's lines."""

from typing import Any

from ..plan.recipes import LINE, RUN_LEG
from .memcpy_steps import copy_down
from .steps import prefetch, stream_out
from .structs import NOWHERE, RUN_BYTES, run_at

LEGS_AHEAD = 10  # four take a fifth longer


def relayed_runs(block: Any) -> None:
    """A leg of one piece at a time. Scratch has a line, the slot for that leg, and then a tail for each piece."""
    runs, rows, count = block.runs, block.rows, block.count
    size, step = run_at(runs).size, run_at(runs).source_step
    slot, height = (block.scratch + 2 * LINE - 1) // LINE * LINE, RUN_LEG // size
    after_last_leg = -(-rows // height) * height
    for row in range(0, rows, height):
        is_last = row + height >= rows
        length = rows - row if is_last else height
        for piece in range(count):
            run, later = run_at(runs + piece * RUN_BYTES), run_at(runs + (piece + LEGS_AHEAD) % count * RUN_BYTES)
            if run.target == NOWHERE:
                continue
            source, later_row = run.source + row * step, row + (piece + LEGS_AHEAD) // count * height
            later_source, later_target = later.source + later_row * step, later.target
            if later_row >= rows:
                later_source += block.next_source - after_last_leg * step
                later_target += block.next_target
            if row == 0 or is_last:  # the lines at the ends will be stored
                prefetch(None, (later_target,))
                prefetch(None, (later_target + rows * size - 1,))
            copy_down(None, (length, size, slot, source, size, step, 0, later_source - source))
            stream_out(run.target + row * size, slot, length * size, slot + RUN_LEG + piece * LINE, row == 0, is_last)
