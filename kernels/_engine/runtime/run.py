"""Run a plan: walk over its blocks, serially or under `prange`, and hand each to the mover."""

import functools
import math

import numpy as np
from numba import prange, types

from ..codegen.jit import Kernel, njit_once
from ..codegen.movers import BLOCK, RUN_BYTES, mover, run_at
from ..codegen.pointers import STACK_BYTES, call, fence, record, stack_scratch, take_ticket, viewer, words_at
from ..plan.planner import Loop, Move, Plan
from ..plan.recipes import LINE, converted_size
from .headers import HEADER_OFFSET, PIECE_BYTES, address, header_at, piece_at

JOB = record(
    "mover joins spans count source_lane target_lane rows source_step target_step width "
    "block_rows block_pieces parts depth streams source_size target_size scale_step fold source_fold target_fold"
)
LOOP = record(" ".join(Loop._fields))  # `depth` of them follow the job
job_at, loop_at, block_at = viewer(JOB), viewer(LOOP), viewer(BLOCK)
JOB_BYTES, LOOP_BYTES, BLOCK_BYTES = JOB.itemsize, LOOP.itemsize, BLOCK.itemsize
SCALE_BYTES = 16  # a piece's mean and std, as doubles


class Job:
    """A plan with its kernels compiled, as words that `walk` can read. It holds no array and can run many times."""

    def __init__(self, move: Move, plan: Plan, threads: int) -> None:
        (pieces, rows, joins, folded), blocks = plan.grid, plan.blocks
        sizes = move.itemsize, converted_size(move.itemsize, move.cast)
        job = [mover(plan.recipe).address, joins, move.spans, *pieces, *rows, plan.width]
        job += [blocks.rows, blocks.pieces, blocks.parts, len(blocks.loops), plan.streams]
        job += [*(sizes if move.cast else (1, 1)), 0 if move.axis is None else SCALE_BYTES]
        job += [folded[0].size, folded[1].source, folded[1].target] if folded else [0, 0, 0]
        self.words = np.array([*job, *(word for loop in blocks.loops for word in loop)], np.intp)
        self.address = address(self.words)
        self.blocks = math.prod(loop.turns for loop in blocks.loops)
        self.threads = threads
        # Per thread: the block, its runs, two addresses per run for the mover, and the relay.
        widest = min(pieces.size, 2 * blocks.pieces)
        self.scratch = (BLOCK_BYTES + widest * (RUN_BYTES + 16) + plan.relay_bytes) // LINE * LINE + 3 * LINE
        self.walker = _walker()
        self.parallel_walker = _parallel_walker() if threads > 1 else None

    def run(self, source: np.ndarray, target: np.ndarray, table: np.ndarray | None, scales: np.ndarray | None) -> None:
        """`table` is a survey's, or None if the pieces follow each other at a stride."""
        # The walker reads the addresses from the arrays' headers, which is quicker than doing it here.
        job = (
            self.address,
            id(source),
            id(target),
            0 if table is None else id(table),
            0 if scales is None else id(scales),
        )
        if self.parallel_walker:
            scratch, tickets = np.empty(self.scratch * self.threads, np.uint8), np.zeros(1, np.intp)
            shared = address(scratch), self.scratch, address(tickets), self.blocks, self.threads
            self.parallel_walker.call(self.walker.address, *job, *shared)
        elif self.scratch > STACK_BYTES:
            scratch = np.empty(self.scratch, np.uint8)
            self.walker.call(*job, address(scratch), 0, self.blocks)
        else:
            self.walker.call(*job, 0, 0, self.blocks)


def walk(
    job_address: int, source: int, target: int, table: int, scales: int, scratch: int, start: int, stop: int
) -> None:
    """Describe blocks `start` to `stop` as runs, and move them. Arrays come as their `id`."""
    source, target = header_at(source + HEADER_OFFSET).data, header_at(target + HEADER_OFFSET).data
    table = header_at(table + HEADER_OFFSET).data if table else 0
    scales = header_at(scales + HEADER_OFFSET).data if scales else 0
    scratch = scratch or stack_scratch()
    job, block = job_at(job_address), block_at(scratch)
    block.runs, block.streams, block.scale_step = scratch + BLOCK_BYTES, job.streams, job.scale_step
    for index in range(start, stop):
        source_offset = target_offset = row = first = part = 0
        for level in range(job.depth):
            loop = loop_at(job_address + JOB_BYTES + level * LOOP_BYTES)
            index, turn = index // loop.turns, index % loop.turns
            source_offset += turn * loop.source
            target_offset += turn * loop.target
            row += turn * loop.row
            first += turn * loop.piece
            part += turn * loop.part
        source_offset += row * job.source_step
        target_offset += row * job.target_step
        # The last block takes the remainder, so that none is smaller than a vector step.
        block.rows = job.block_rows if row + 2 * job.block_rows <= job.rows else job.rows - row
        block.count = job.block_pieces if first + 2 * job.block_pieces <= job.count else job.count - first
        block.scales = scales + first * job.scale_step
        block.pieces = block.runs + block.count * RUN_BYTES
        block.scratch = block.pieces + block.count * 8
        for i in range(block.count):
            run, piece = run_at(block.runs + i * RUN_BYTES), piece_at(table + (first + i) * PIECE_BYTES)
            position, length = (piece.start, piece.length) if job.spans else (first + i, 1)
            outer, inner = divmod(position, job.fold) if job.fold else (0, position)
            run.source = source + source_offset + outer * job.source_fold + inner * job.source_lane
            run.target = target + target_offset + outer * job.target_fold + inner * job.target_lane
            run.size, run.source_step, run.target_step = job.width, job.source_step, job.target_step
            if table:  # the plan has the strides of a piece of length 1
                run.size *= length
                if job.joins:
                    run.source = piece.address + source_offset * length
                    run.source_step *= length
                else:
                    run.target = piece.address + target_offset * length if piece.address else 0
                    run.target_step *= length
            if job.parts > 1:
                share = (run.size // (job.parts * LINE) + 1) * LINE
                done = min(part * share, run.size)
                run.source += done
                run.target += done // job.source_size * job.target_size
                run.size = min(share, run.size - done)
            words_at(block.pieces)[i] = run.source if job.joins else run.target
        call(job.mover, (block,))
    if job.streams:
        fence()


def walk_in_parallel(
    walker: int,
    job: int,
    source: int,
    target: int,
    table: int,
    scales: int,
    scratch: int,
    size: int,
    tickets: int,
    blocks: int,
    threads: int,
) -> None:
    """The `prange` variant of every mover. Threads draw shares of the blocks, so that a held-up one does fewer."""
    shares = min(blocks, 8 * threads)
    for thread in prange(threads):
        own_scratch = scratch + np.intp(thread) * size
        share = take_ticket(tickets)
        while share < shares:
            start, stop = blocks * share // shares, blocks * (share + 1) // shares
            call(walker, (job, source, target, table, scales, own_scratch, start, stop))
            share = take_ticket(tickets)


@functools.cache
def _walker() -> Kernel:
    return njit_once(walk, types.none(*[types.intp] * 8))


@functools.cache
def _parallel_walker() -> Kernel:
    return njit_once(walk_in_parallel, types.none(*[types.intp] * 11), parallel=True)
