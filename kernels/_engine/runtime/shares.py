"""Threads draw shares of a walk from a board, so that one which is held up does fewer."""

import functools

import numpy as np
from numba import prange, types

from ..codegen.jit import Kernel, njit_once
from ..codegen.pointers import WORD, atomic_add, call, record, viewer

# `draw` and `walker` are compiled code. `left`, `front` and `back` count shares, and `own` those of the caller.
BOARD = record("left front back own draw walker tables sources targets scratch scratch_bytes shares units seats")
LEFT, FRONT, BACK = 0, WORD, 2 * WORD
board_at = viewer(BOARD)


def draw(address: int, seat: int) -> None:
    """Even seats draw from the front and odd ones from the back, so that in a loop each keeps its part in its cache."""
    board = board_at(address)
    scratch, shares, units = board.scratch + seat * board.scratch_bytes, board.shares, board.units
    while atomic_add(address + LEFT, -1) > 0:
        share = shares - 1 - atomic_add(address + BACK, 1) if seat % 2 else atomic_add(address + FRONT, 1)
        start, stop = units * share // shares, units * (share + 1) // shares
        call(board.walker, (board.tables, scratch, start, stop, board.sources, board.targets))
        if not seat:
            board.own += 1


def draw_in_parallel(address: int, threads: int) -> None:
    """The `prange` variant of every mover."""
    for seat in prange(threads):
        call(board_at(address).draw, (address, np.intp(seat)))


@functools.cache
def drawer() -> Kernel:
    return njit_once(draw, types.none(types.intp, types.intp), no_cpython_wrapper=True)


@functools.cache
def parallel_drawer() -> Kernel:
    return njit_once(draw_in_parallel, types.none(types.intp, types.intp), parallel=True)
