"""Threads draw shares of a walk from a board, so that one which is held up does fewer."""

import functools

import numpy as np
from numba import prange, types

from ..codegen.jit import Kernel, njit_once
from ..codegen.pointers import OBJECT, WORD, address_of, atomic_add, call, record, stack_scratch, viewer
from .headers import HEADER_OFFSET, header_at

# What a program has in every call. `lay`, `draw` and `walker` are compiled code.
WORK = record("lay draw walker tables units most_shares scratch_bytes")
# One call of it. `left`, `front` and `back` count shares, and `own` those that the caller did.
BOARD = record("left front back own shares work sources targets scratch")
LEFT, FRONT, BACK = 0, WORD, 2 * WORD
SHARES_PER_THREAD = 16
work_at, board_at = viewer(WORK), viewer(BOARD)


def lay(address: int, work: int, threads: int, scratch: int, sources: int, targets: int) -> None:
    board, most = board_at(address), work_at(work).most_shares
    board.left = board.shares = most if most < SHARES_PER_THREAD * threads else SHARES_PER_THREAD * threads
    board.front = board.back = board.own = 0
    board.work, board.scratch, board.sources, board.targets = work, scratch, sources, targets


def draw(address: int, seat: int) -> None:
    """Even seats draw from the front and odd ones from the back, so that in a loop each keeps its part in its cache."""
    board = board_at(address)
    work, shares = work_at(board.work), board.shares
    scratch = board.scratch + seat * work.scratch_bytes if board.scratch else 0
    while atomic_add(address + LEFT, -1) > 0:
        share = shares - 1 - atomic_add(address + BACK, 1) if seat % 2 else atomic_add(address + FRONT, 1)
        start, stop = work.units * share // shares, work.units * (share + 1) // shares
        call(work.walker, (work.tables, scratch, start, stop, board.sources, board.targets))
        if not seat:
            board.own += 1


def draw_in_parallel(array: int, threads: int, scratch: int, sources: int, targets: int) -> None:
    """The `prange` variant of every mover."""
    work = header_at(address_of(array) + HEADER_OFFSET).data
    board, drawing = stack_scratch(), work_at(work).draw
    call(work_at(work).lay, (board, work, threads, scratch, address_of(sources), address_of(targets)))
    for seat in prange(threads):
        call(drawing, (board, np.intp(seat)))


@functools.cache
def code() -> dict[str, int]:
    """The fields of a WORK that are compiled here."""
    return {
        "lay": njit_once(lay, types.none(*[types.intp] * 6), no_cpython_wrapper=True).address,
        "draw": njit_once(draw, types.none(types.intp, types.intp), no_cpython_wrapper=True).address,
    }


@functools.cache
def parallel_drawer() -> Kernel:
    return njit_once(draw_in_parallel, types.none(OBJECT, types.intp, types.intp, OBJECT, OBJECT), parallel=True)
