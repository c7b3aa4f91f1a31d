"""Walk over the blocks of a program, describe each as runs, and hand it to its mover."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types

from ..codegen.jit import Kernel, helper, njit_once
from ..codegen.pointers import OBJECT, WORD, address_of, call, fence, record, stack_scratch, viewer, words_at
from ..codegen.structs import BLOCK, NOWHERE, RUN_BYTES, block_at, run_at
from ..plan.blocks import Loop
from ..plan.recipes import LINE
from ..plan.transfers import PLACE, SKIPPED
from .headers import header_of, length_of

# A program's work is `units` equal parts, each a like share of every task. If `banded`, they are done one by one,
# and a task does each block from all of its origins before the next.
PROGRAM = record("tasks count units banded")
TASK = record("job origins origin_count pieces values term_step")
JOB = record(
    "mover joins ragged width count rows source_step target_step value_step source_lane target_lane value_lane "
    "blocks block_rows block_pieces parts loops depth sheets sheet_count stage streams is_brief "
    "row_offsets lines inline_below memcpy_from source_size target_size value_size"
)
LOOP = record(" ".join(Loop._fields))
SPOT = record("sources targets source target values row piece part")  # the call's arrays, and where a block is in them
program_at, task_at, job_at, loop_at, place_at, spot_at = map(viewer, (PROGRAM, TASK, JOB, LOOP, PLACE, SPOT))
TASK_BYTES, LOOP_BYTES, PLACE_BYTES, BLOCK_HEAD = TASK.itemsize, LOOP.itemsize, PLACE.itemsize, BLOCK.itemsize
HEAD_BYTES = BLOCK_HEAD + SPOT.itemsize  # of scratch
PART_UNIT = 8 * LINE  # whole lines on both sides, however a conversion narrows
SIGNATURE = types.none(OBJECT, types.intp, types.intp, types.intp, OBJECT, OBJECT)


class Tables(NamedTuple):
    """A program, ready for its walker."""

    arrays: tuple  # the PROGRAM, and all that it points to
    units: int
    scratch_bytes: int  # for each thread
    walker: Callable[[], Kernel]  # which has SIGNATURE


def walk(tables: int, scratch: int, start: int, stop: int, sources: int, targets: int) -> None:
    """Do units `start` to `stop`. All three objects are tuples of arrays, and the first of `tables` is the PROGRAM."""
    program = program_at(header_of(address_of(tables), 0).data)
    scratch = scratch or stack_scratch()
    block, spot = block_at(scratch), spot_at(scratch + BLOCK_HEAD)
    spot.sources, spot.targets = address_of(sources), address_of(targets)
    block.runs, streamed = scratch + HEAD_BYTES, 0
    units, stride = program.units, 1 if program.banded else stop - start
    for turn in range((stop - start) // stride * program.count):
        unit, number = start + turn // program.count * stride, turn % program.count
        task = task_at(program.tasks + number * TASK_BYTES)
        job = job_at(task.job)
        block.sheets, block.sheet_count, block.stage = job.sheets, job.sheet_count, job.stage
        block.streams, block.value_step, block.term_step = job.streams, job.value_step, task.term_step
        block.is_brief, block.lines = job.is_brief, job.lines
        block.inline_below, block.memcpy_from = job.inline_below, job.memcpy_from
        streamed |= job.streams
        total, phase = task.origin_count * job.blocks, number % units  # short tasks fall into different units
        for index in range((total * unit + phase) // units, (total * (unit + stride) + phase) // units):
            origin = index % task.origin_count if program.banded else index // job.blocks
            _locate(job, index // task.origin_count if program.banded else index, spot, block)
            if task.origin_count > 1 and not task.pieces and (program.banded or (index + 1) % job.blocks == 0):
                _look_to_next_origin(task, origin, program.banded, spot, block)
            _list_runs(task, job, place_at(task.origins + origin * PLACE_BYTES), spot, block)
            call(job.mover, (block,))
    if streamed:
        fence()


@helper
def _locate(job: Any, index: int, spot: Any, block: Any) -> None:
    """Find a block by its number, and the way to the one that follows."""
    spot.source = spot.target = spot.values = spot.row = spot.piece = spot.part = 0
    block.next_source = block.next_target = 0
    wraps = True
    for level in range(job.depth):
        loop = loop_at(job.loops + level * LOOP_BYTES)
        index, turn = index // loop.turns, index % loop.turns
        at, following = turn * loop.step, (turn + 1) * loop.step * (turn + 1 < loop.turns)
        at = at if at < loop.last else loop.last
        spot.source += at * loop.source
        spot.target += at * loop.target
        spot.values += at * loop.values
        spot.row += at * loop.row
        spot.piece += at * loop.piece
        spot.part += at * loop.part
        if wraps & (loop.target != 0):
            block.next_source += (following - at) * loop.source
            block.next_target += (following - at) * loop.target
            wraps = following == 0
    # The last block takes the remainder, so that none is smaller than a vector step.
    block.rows = job.block_rows if spot.row + 2 * job.block_rows <= job.rows else job.rows - spot.row
    block.count = job.block_pieces if spot.piece + 2 * job.block_pieces <= job.count else job.count - spot.piece
    block.row_offsets = job.row_offsets + spot.row * WORD


@helper
def _look_to_next_origin(task: Any, number: int, banded: int, spot: Any, block: Any) -> None:
    """For a block that is followed by one from another origin. In a band that is the same block, until all have it."""
    following = (number + 1) % task.origin_count
    if banded and following:
        block.next_source = block.next_target = 0
    here, there = place_at(task.origins + number * PLACE_BYTES), place_at(task.origins + following * PLACE_BYTES)
    block.next_source += _start_of(spot.sources, there.source) + there.source_offset
    block.next_source -= _start_of(spot.sources, here.source) + here.source_offset
    block.next_target += _start_of(spot.targets, there.target) + there.target_offset
    block.next_target -= _start_of(spot.targets, here.target) + here.target_offset


@helper
def _list_runs(task: Any, job: Any, origin: Any, spot: Any, block: Any) -> None:
    block.pieces = block.runs + block.count * RUN_BYTES
    block.values, block.scratch = block.pieces + block.count * WORD, block.pieces + 2 * block.count * WORD
    for index in range(block.count):
        number, reads, writes, length, skipped = spot.piece + index, origin.source, origin.target, 1, False
        source, target, values = number * job.source_lane, number * job.target_lane, number * job.value_lane
        if task.pieces:
            piece = place_at(task.pieces + number * PLACE_BYTES)
            skipped, length = piece.target == SKIPPED, piece.length if job.ragged else 1
            reads, writes = reads + piece.source, writes + piece.target * (not skipped)
            source, target, values = piece.source_offset, piece.target_offset, piece.values
        in_times, out_times = (length, 1) if job.joins else (1, length)  # the plan is for a piece of length 1
        run = run_at(block.runs + index * RUN_BYTES)
        run.size, run.source_step = job.width * length, job.source_step * in_times
        run.target_step, run.source_times, run.target_times = job.target_step * out_times, in_times, out_times
        if job.parts > 1:
            share = (run.size // (job.parts * PART_UNIT) + 1) * PART_UNIT
            done = spot.part * share if spot.part * share < run.size else run.size
            run.size = share if share < run.size - done else run.size - done
            source += done
            target += done // job.source_size * job.target_size
            values += done // job.source_size * job.value_size
        source += _start_of(spot.sources, reads) + origin.source_offset
        target += _start_of(spot.targets, writes) + origin.target_offset
        run.source = source + spot.source * in_times
        run.target = NOWHERE if skipped else target + spot.target * out_times
        words_at(block.pieces)[index] = run.source if job.joins else run.target
        words_at(block.values)[index] = task.values + origin.values + spot.values + values


@helper
def _start_of(arrays: int, number: int) -> int:
    """One *stack* may stand for a list of pieces: its first axis counts them, at any stride."""
    if number < length_of(arrays):
        return header_of(arrays, number).data
    stack = header_of(arrays, 0)
    return stack.data + number * words_at(stack.strides)[0]


@functools.cache
def walker() -> Kernel:
    return njit_once(walk, SIGNATURE)
