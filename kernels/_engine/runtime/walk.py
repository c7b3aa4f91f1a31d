"""Walk over the blocks of a program, describe each as runs, and hand it to its mover."""

import functools

from numba import types

from ..codegen.jit import Kernel, njit_once
from ..codegen.pointers import OBJECT, WORD, address_of, call, fence, record, stack_scratch, viewer, words_at
from ..codegen.structs import BLOCK, NOWHERE, RUN_BYTES, block_at, run_at
from ..plan.blocks import Loop
from ..plan.recipes import LINE
from ..plan.transfers import PLACE, SKIPPED
from .headers import HEADER_OFFSET, ITEMS_OFFSET, header_at

# A program's work is `units` equal parts, each a like share of every task. If `banded`, they are done one by one.
PROGRAM = record("tasks count units banded")
TASK = record("job origins origin_count pieces values term_step")
JOB = record(
    "mover joins ragged width count rows source_step target_step value_step source_lane target_lane value_lane "
    "blocks block_rows block_pieces parts loops depth sheets sheet_count stage streams "
    "row_offsets source_size target_size value_size"
)
LOOP = record(" ".join(Loop._fields))
program_at, task_at, job_at, loop_at, place_at = map(viewer, (PROGRAM, TASK, JOB, LOOP, PLACE))
TASK_BYTES, LOOP_BYTES, PLACE_BYTES, BLOCK_HEAD = TASK.itemsize, LOOP.itemsize, PLACE.itemsize, BLOCK.itemsize


def walk(tables: int, scratch: int, start: int, stop: int, sources: int, targets: int) -> None:
    """Do units `start` to `stop`. All three objects are tuples of arrays, and the first of `tables` is the PROGRAM."""
    program = program_at(header_at(words_at(address_of(tables) + ITEMS_OFFSET)[0] + HEADER_OFFSET).data)
    inputs, outputs = words_at(address_of(sources) + ITEMS_OFFSET), words_at(address_of(targets) + ITEMS_OFFSET)
    scratch = scratch or stack_scratch()
    block, stride, units = block_at(scratch), 1 if program.banded else stop - start, program.units
    block.runs, streamed = scratch + BLOCK_HEAD, 0
    for turn in range((stop - start) // stride * program.count):
        unit, number = start + turn // program.count * stride, turn % program.count
        task = task_at(program.tasks + number * TASK_BYTES)
        job = job_at(task.job)
        block.sheets, block.sheet_count, block.stage = job.sheets, job.sheet_count, job.stage
        block.streams, block.value_step, block.term_step = job.streams, job.value_step, task.term_step
        streamed |= job.streams
        total, phase = task.origin_count * job.blocks, number % units  # short tasks fall into different units
        for index in range((total * unit + phase) // units, (total * (unit + stride) + phase) // units):
            origin = place_at(task.origins + index // job.blocks * PLACE_BYTES)
            source = target = values = row = first = part = next_source = next_target = 0
            wraps = True
            for level in range(job.depth):
                loop = loop_at(job.loops + level * LOOP_BYTES)
                index, here = index // loop.turns, index % loop.turns
                at, following = here * loop.step, (here + 1) * loop.step * (here + 1 < loop.turns)
                at = at if at < loop.last else loop.last
                source, target, values = source + at * loop.source, target + at * loop.target, values + at * loop.values
                row, first, part = row + at * loop.row, first + at * loop.piece, part + at * loop.part
                if wraps and loop.target:
                    next_source += (following - at) * loop.source
                    next_target += (following - at) * loop.target
                    wraps = not following
            # The last block takes the remainder, so that none is smaller than a vector step.
            block.rows = job.block_rows if row + 2 * job.block_rows <= job.rows else job.rows - row
            count = block.count = job.block_pieces if first + 2 * job.block_pieces <= job.count else job.count - first
            block.next_source, block.next_target = next_source, next_target
            block.row_offsets = job.row_offsets + row * WORD
            block.pieces = block.runs + count * RUN_BYTES
            block.values, block.scratch = block.pieces + count * WORD, block.pieces + 2 * count * WORD
            for i in range(count):
                reads, writes, length, own = origin.source, origin.target, 1, first + i
                start_in, start_out, start_values = own * job.source_lane, own * job.target_lane, own * job.value_lane
                skipped = False
                if task.pieces:
                    piece = place_at(task.pieces + own * PLACE_BYTES)
                    skipped, length = piece.target == SKIPPED, piece.length if job.ragged else 1
                    reads, writes = reads + piece.source, writes + piece.target * (not skipped)
                    start_in, start_out, start_values = piece.source_offset, piece.target_offset, piece.values
                # The plan has the strides of a piece of length 1.
                in_times, out_times = (length, 1) if job.joins else (1, length)
                size = job.width * length
                if job.parts > 1:
                    share = (size // (job.parts * 8 * LINE) + 1) * 8 * LINE
                    done = part * share if part * share < size else size
                    size = share if share < size - done else size - done
                    start_in += done
                    start_out += done // job.source_size * job.target_size
                    start_values += done // job.source_size * job.value_size
                run = run_at(block.runs + i * RUN_BYTES)
                run.size, run.source_step, run.target_step = (
                    size,
                    job.source_step * in_times,
                    job.target_step * out_times,
                )
                start_in += header_at(inputs[reads] + HEADER_OFFSET).data + origin.source_offset
                start_out += header_at(outputs[writes] + HEADER_OFFSET).data + origin.target_offset
                run.source, run.target = (
                    start_in + source * in_times,
                    NOWHERE if skipped else start_out + target * out_times,
                )
                words_at(block.pieces)[i] = run.source if job.joins else run.target
                words_at(block.values)[i] = task.values + origin.values + values + start_values
            call(job.mover, (block,))
    if streamed:
        fence()


@functools.cache
def walker() -> Kernel:
    return njit_once(walk, types.none(OBJECT, types.intp, types.intp, types.intp, OBJECT, OBJECT))
