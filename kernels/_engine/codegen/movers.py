"""The `@njit` loops that move bytes, one block at a time.

A block is `rows` runs from each of `count` pieces. A piece's first run is `size` bytes from `source` to `target`, and
each row advances those addresses by their steps. Every mover sees only this, whatever the rank, dtype or function.
"""

from collections.abc import Callable
from typing import Any

from numba import from_dtype, types

from ..plan.recipes import LINE, Recipe, ShortRuns, Weave
from .jit import Kernel, njit_once
from .pointers import memcpy, record, viewer, words_at
from .steps import AHEAD, copy_run, prefetch, stream_line, weave_step

# `pieces` lists the runs' addresses on the pieces' side again, densely. `streams` asks for stores that pass the cache.
# `scales` points to the first piece's mean and std.
BLOCK = record("runs pieces count rows streams scales scale_step scratch")
RUN = record("source target size source_step target_step")
run_at, RUN_BYTES = viewer(RUN), RUN.itemsize
SIGNATURE = types.none(from_dtype(BLOCK))
MEMCPY_FROM = 8 * LINE  # below this the call costs more than inline moves

Mover = Callable[[Any], None]


def _long_runs() -> Mover:
    any_size = ShortRuns(1, 2 * LINE, None)

    def long_runs(block: Any) -> None:
        """Unpack as the textbook has it: outer_size x num_split runs of copy_size, read once and in order."""
        outer_size, num_split, streams = block.rows, block.count, block.streams != 0
        rows_ahead = 2 + AHEAD // (num_split * max(LINE, run_at(block.runs).size))
        for outer in range(outer_size):
            for piece in range(num_split):
                run = run_at(block.runs + piece * RUN_BYTES)
                source, target = run.source + outer * run.source_step, run.target + outer * run.target_step
                copy_size = run.size
                if copy_size < MEMCPY_FROM:
                    ahead = rows_ahead * run.source_step, rows_ahead * run.target_step
                    aligned = streams and (target | copy_size) % LINE == 0
                    copy_run(any_size, (target, source, copy_size, 0, ahead[0], ahead[1], aligned))
                elif not streams:
                    memcpy(target, source, copy_size)
                else:
                    head = -target % LINE
                    tail = copy_size - (copy_size - head) % LINE
                    if head or tail < copy_size:  # the shared lines at each end cannot be streamed
                        prefetch(None, (target + rows_ahead * run.target_step,))
                        prefetch(None, (target + rows_ahead * run.target_step + copy_size,))
                        memcpy(target, source, head)
                        memcpy(target + tail, source + tail, copy_size - tail)
                    for offset in range(head, tail, LINE):
                        prefetch(None, (source + offset + AHEAD,))
                        stream_line(None, (target + offset, source + offset))

    return long_runs


def _short_runs(recipe: ShortRuns) -> Mover:
    def short_runs(block: Any) -> None:
        """The general strided loop. A block fits the first-level cache, so it can be taken a piece at a time."""
        rows = block.rows
        for piece in range(block.count):
            run = run_at(block.runs + piece * RUN_BYTES)
            source, target, size = run.source, run.target, run.size
            source_step, target_step = run.source_step, run.target_step
            scale = block.scales + piece * block.scale_step
            streams = block.streams != 0 and (target | target_step | size) % LINE == 0
            source_ahead, target_ahead = (rows * source_step, rows * target_step) if size < AHEAD else (AHEAD, AHEAD)
            for _ in range(rows):
                copy_run(recipe, (target, source, size, scale, source_ahead, target_ahead, streams))
                source += source_step
                target += target_step

    return short_runs


def _weave(recipe: Weave) -> Mover:
    joins, tiled, step_rows, lanes = recipe.joins, not recipe.pitch, recipe.rows, len(recipe.offsets)
    width, first_offset = recipe.widths[0], recipe.offsets[0]

    def weave(block: Any) -> None:
        """Vector steps of `step_rows` rows by `lanes` pieces. The last overlaps its neighbour, so there is no tail."""
        rows, count, run = block.rows, block.count if tiled else lanes, run_at(block.runs)
        whole, pitch = (run.target, run.target_step) if joins else (run.source, run.source_step)
        pieces, scales, scale_step = block.pieces, block.scales, block.scale_step

        # Steps count from an origin before the block, chosen so that the first target is written in whole lines.
        row_origin = lane_origin = misfit = 0
        target = run.target - first_offset if joins else run.target
        if joins and tiled:
            lane_origin = -(target % LINE // width % lanes) if count >= 8 * lanes and not first_offset else 0
        else:
            for back in range(step_rows if rows >= 8 * step_rows else 0):
                if (target - back * run.target_step) % LINE == 0:
                    row_origin = -back
                    break
        for piece in range(0 if joins else count):  # a join has one target, which each step checks for itself
            run = run_at(block.runs + piece * RUN_BYTES)
            misfit |= run.target + row_origin * run.target_step if run.target else 0
        streams = block.streams != 0 and misfit % LINE == 0
        # Streaming into a line that an overlapping step also stores costs as much as eight lines.
        origin, step, end = (lane_origin, lanes, count) if joins and tiled else (row_origin, step_rows, rows)
        lowest, highest = step if origin else 0, end - 2 * step if (end - origin) % step else end

        for nominal_row in range(row_origin, rows, step_rows):
            row = min(max(nominal_row, 0), rows - step_rows)
            for lane in range(lane_origin, count, lanes):
                first = min(max(lane, 0), count - lanes)
                aligned = streams and lowest <= (lane if joins and tiled else nominal_row) <= highest
                weave_step(recipe, (aligned, whole + row * pitch, pitch, first, pieces, count, row, scales, scale_step))

    return weave


def _relay(recipe: Weave) -> Mover:
    joins, tiled, step_rows, lanes = recipe.joins, not recipe.pitch, recipe.rows, len(recipe.offsets)
    piece_bytes = recipe.piece_bytes

    def relay(block: Any) -> None:
        """`weave` for targets that do not start on a line, and so cannot be streamed from the registers.

        A step writes to a slot of scratch, one per target, and the next step streams it out. The slot keeps the line
        before, so that the bytes can be cut where the target's lines begin:

            slot     [ line before ][ this step         ]
            target          |  line  |  line  |  line  |

        The first and the last step write straight to the target.
        """
        rows, count, run = block.rows, block.count if tiled else lanes, run_at(block.runs)
        whole, pitch = (run.target, run.target_step) if joins else (run.source, run.source_step)
        pieces, slots, scales, scale_step = block.pieces, block.scratch, block.scales, block.scale_step
        targets, step_bytes = (1, count * piece_bytes) if joins else (count, piece_bytes)
        full = (slots + 8 * count + 2 * LINE - 1) // LINE * LINE
        # A tile refills just the slots that were emptied before it, but the rows of a join need a second slot.
        empty = full + LINE + step_bytes if joins else full
        for piece in range(targets):
            words_at(slots)[piece] = full + piece * (LINE + step_bytes)

        last = (rows - 1) // step_rows
        for step in range(last + 1):
            row = min(step * step_rows, rows - step_rows)
            start, table, table_row = whole + row * pitch, pieces, row
            if 0 < step < last:
                start, table, table_row = (empty, pieces, row) if joins else (start, slots, 0)
            for lane in range(0, count, lanes):
                for piece in range(lane, min(lane + lanes, count) if step > 1 else 0):
                    slot = full + piece * (piece_bytes if joins else LINE + piece_bytes)
                    target = whole + piece * piece_bytes if joins else words_at(pieces)[piece]
                    target += (step - 1) * step_bytes
                    late = target % LINE
                    for offset in range(0, piece_bytes, LINE):
                        stream_line(None, (target + offset - late, slot + offset - late))
                    if not joins or piece == count - 1:
                        memcpy((empty if joins else slot) - LINE, slot + piece_bytes - LINE, LINE)
                first = min(lane, count - lanes)
                weave_step(recipe, (False, start, pitch, first, table, count, table_row, scales, scale_step))
            full, empty = empty, full
            if step == 0 or step == last:  # hand the line before to the slots, or take it back
                for piece in range(targets):
                    line = (whole if joins else words_at(pieces)[piece]) + max(step, 1) * step_bytes - LINE
                    kept = (full if step else empty) + piece * (LINE + step_bytes) - LINE
                    memcpy(line if step else kept, kept if step else line, LINE)

    return relay


def loop(recipe: Recipe) -> Mover:
    if isinstance(recipe, Weave):
        return _relay(recipe) if recipe.relays else _weave(recipe)
    return _short_runs(recipe) if isinstance(recipe, ShortRuns) else _long_runs()


_compiled: dict[Recipe, Kernel] = {}


def mover(recipe: Recipe) -> Kernel:
    """The compiled loop for `recipe`. It is never dropped, since a running job holds only its address."""
    if recipe not in _compiled:
        _compiled.setdefault(recipe, njit_once(loop(recipe), SIGNATURE, recipe, no_cpython_wrapper=True))
    return _compiled[recipe]
