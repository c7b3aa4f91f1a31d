"""Shuffle networks: where each byte of a vector step sits, stage by stage, between the whole and the pieces.

Every byte is labelled with its position in the whole, and a stage is a list of registers, each an array of labels.
`Registers` finds the shuffles that lead from one stage to the next. So a network run backwards joins, and a poor stage
costs time but cannot misplace a byte.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..plan.recipes import CHUNK, LINE, Weave, power_of_two_above, power_of_two_below, source_size

UNUSED = -1


class Access(NamedTuple):
    """One load or store: `labels` lie `offset` bytes into the row or piece numbered `owner`."""

    owner: int
    offset: int
    labels: np.ndarray


def whole_accesses(weave: Weave) -> list[Access]:
    """The whole's bytes, from the first that a piece owns to the last and never beyond."""
    if weave.loads_chunks:
        return [access for row in range(weave.rows) for access in _chunk_accesses(weave, row)]
    if weave.tiled:
        rows = (_line_accesses(row, 0, row * weave.row_bytes + np.arange(weave.extent)) for row in range(weave.rows))
        return [access for row in rows for access in row]
    lowest = min(0, (weave.rows - 1) * weave.pitch)
    if weave.loads_fields:
        fields = itertools.product(np.arange(weave.rows) * weave.row_bytes, zip(weave.offsets, weave.widths))
        return [Access(0, int(lowest + row + start), row + start + np.arange(size)) for row, (start, size) in fields]
    return _line_accesses(0, lowest, np.arange((weave.rows - 1) * abs(weave.pitch) + weave.extent))


def piece_accesses(weave: Weave) -> list[Access]:
    row_starts = np.arange(weave.rows)[:: -1 if weave.pitch < 0 else 1, None] * weave.row_bytes
    size = LINE if weave.joins else max(LINE, source_size(LINE, weave.cast))  # what is narrowed still fills a line
    accesses = []
    for piece, (offset, width) in enumerate(zip(weave.offsets, weave.widths)):
        starts = np.array(weave.cell or [offset])[:, None]
        labels = (row_starts + (starts + np.arange(width // len(starts))).ravel()).ravel()
        if weave.piece_pitch:
            places = np.add.outer(np.arange(weave.rows) * weave.piece_pitch, np.arange(width)).ravel()
            with_gaps = np.full(np.ptp(places) + 1, UNUSED)
            with_gaps[places - places.min()] = labels
            accesses += _line_accesses(piece, int(places.min()), with_gaps)
        else:
            accesses += [Access(piece, start, labels[start : start + size]) for start in range(0, labels.size, size)]
    return accesses


def _line_accesses(owner: int, offset: int, labels: np.ndarray) -> list[Access]:
    """A line at a time. The last is flush with the end, so nothing beyond is touched."""
    size = min(LINE, labels.size)
    if size.bit_count() > 2:  # LLVM would assemble it byte by byte, which adds up to a third
        size = power_of_two_below(size)
    starts = [min(start, labels.size - size) for start in range(0, labels.size, size)]
    return [Access(owner, offset + start, labels[start : start + size]) for start in starts]


def _chunk_accesses(weave: Weave, row: int) -> Iterator[Access]:
    """A load for as many elements as fill a chunk once they are padded. The last is flush with the end.

    row     aaabbbcccdddeeefffggghhh
    loads   aaabbbcccddd....
                    ....eeefffggghhh
    """
    width = weave.widths[0]
    group = CHUNK // power_of_two_above(width) * width
    for first in range(0, weave.extent, group):
        start = min(first, weave.extent - CHUNK)
        places = start + np.arange(CHUNK)
        is_own = (first <= places) & (places < first + group)
        yield Access(row, start, np.where(is_own, row * weave.row_bytes + places, UNUSED))


def stages(weave: Weave) -> list[list[np.ndarray]]:
    """The stages between the two sides, in the order that the bytes pass them."""
    width, row_bytes = weave.widths[0], weave.row_bytes
    slot = power_of_two_above(width)  # an element of 3 bytes travels in a slot of 4
    off_grid = not weave.tiled and any(offset % width for offset in (*weave.offsets, row_bytes))
    ragged = len(set(weave.widths)) > 1 or off_grid
    # A tile drops its gaps as it loads, and a shuffle sorts them like pieces.
    starts = sorted(weave.offsets) if weave.tiled else range(0, row_bytes - width + 1, width)
    columns = len(starts)
    padded_few = slot > width and not weave.tiled and columns <= 3
    fills_registers = columns and slot <= weave.vector // 2 and weave.rows * slot % weave.vector == 0
    if ragged or weave.cell or padded_few or not fills_registers:
        return []  # each register is gathered straight from the other side
    grid = np.full((weave.rows, columns, slot), UNUSED)
    grid[..., :width] = np.add.outer(np.arange(weave.rows) * row_bytes, np.add.outer(starts, np.arange(width)))
    grid[:, [start not in weave.offsets for start in starts]] = UNUSED
    if weave.tiled and slot <= CHUNK <= columns * slot:
        found = _transpose(grid, weave.vector // CHUNK, weave.joins)
    elif weave.vector == 2 * CHUNK and slot < CHUNK:
        found = _by_halves(grid, weave.joins)
    else:
        found = [*_deinterleave(grid.reshape(-1, columns, weave.vector // slot, slot))][:: -1 if weave.joins else 1]
    return [list(stage.reshape(-1, weave.vector)) for stage in found]


def _by_halves(grid: np.ndarray, joins: bool) -> list[np.ndarray]:
    """Sort `grid[row, column, byte]` in registers of two chunks, each of which gets rows of its own.

    Then bytes change chunks only as they leave or enter the whole, which saves up to half of the time.
    """
    _, columns, slot = grid.shape
    halves = grid.reshape(-1, columns, CHUNK // slot, slot)
    sorting = _riffle(halves) if columns % 2 == 0 and not joins else _deinterleave(halves)
    return [stage.reshape(-1, 2, columns, CHUNK).swapaxes(1, 2) for stage in sorting][:: -1 if joins else 1]


def _riffle(groups: np.ndarray) -> Iterator[np.ndarray]:
    """`_deinterleave` for an even number of registers, by zips alone: one half with the other, log2(lanes) times.

    a0 b0 a1 b1        a0 a2 b0 b2        a0 a1 a2 a3
    a2 b2 a3 b3   ->   a1 a3 b1 b3   ->   b0 b1 b2 b3
    """
    _, registers, lanes, slot = groups.shape
    yield groups
    for _ in range(lanes.bit_length() - 1):
        groups = groups.reshape(-1, 2, registers * lanes // 2, slot).swapaxes(1, 2).reshape(groups.shape)
        yield groups


def _deinterleave(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Sort `groups[group, register, lane, byte]` until each register holds one piece, in about log2(pieces) stages.

    A factor of two in the number of pieces is one unzip of register pairs:

        a0 b0 a1 b1 | a2 b2 a3 b3   ->   a0 a1 a2 a3 | b0 b1 b2 b3

    An odd number shares no factor with the register length, so the elements of a piece all sit in different lanes.
    Rotating lane k across the registers by k takes only blends, and leaves one permutation inside each register:

        r0 g0 b0 r1        r0 r3 r2 r1        r0 r1 r2 r3
        g1 b1 r2 g2   ->   g1 g0 g3 g2   ->   g0 g1 g2 g3
        b2 r3 g3 b3        b2 b1 b0 b3        b0 b1 b2 b3
    """
    _, registers, lanes, slot = groups.shape
    yield groups
    while registers % 2 == 0:
        registers //= 2
        groups = groups.reshape(-1, registers * lanes, 2, slot).swapaxes(1, 2).reshape(-1, registers, lanes, slot)
        yield groups
    groups = groups[:, np.argsort(np.arange(registers) * lanes % registers)]
    rotation = np.arange(lanes)[:, None] % registers
    for bit in range(int(rotation.max()).bit_length()):
        groups = np.where(rotation >> bit & 1, np.roll(groups, 1 << bit, axis=1), groups)
        yield groups


def _transpose(grid: np.ndarray, chunks: int, joins: bool) -> list[np.ndarray]:
    """Transpose the tile `grid[row, column, byte]` as squares one chunk wide, `chunks` of them side by side."""
    _, columns, slot = grid.shape
    side = CHUNK // slot
    across = columns // side
    rows = grid.reshape(-1, chunks, side, across, CHUNK).swapaxes(1, 2)
    sorting = [*_deinterleave(rows.reshape(-1, across, chunks, CHUNK))]
    squares = sorting[-1].reshape(-1, side, across, chunks, CHUNK).swapaxes(1, 2).reshape(-1, side, chunks, side, slot)
    # Zips are cheaper than unzips, and a transposition is its own inverse: so joins zip too.
    return [*_zip(squares.swapaxes(1, 3)), *sorting[-2::-1]] if joins else [*sorting[:-1], *_zip(squares)]


def _zip(squares: np.ndarray) -> Iterator[np.ndarray]:
    """Transpose `squares[square, register, chunk, lane, byte]` by zipping each register with the one half-way down:

    a0 a1 a2 a3        a0 c0 a1 c1        a0 b0 c0 d0
    b0 b1 b2 b3   ->   a2 c2 a3 c3   ->   a1 b1 c1 d1
    c0 c1 c2 c3        b0 d0 b1 d1        a2 b2 c2 d2
    d0 d1 d2 d3        b2 d2 b3 d3        a3 b3 c3 d3
    """
    _, side, chunks, _, slot = squares.shape
    yield squares
    for _ in range(side.bit_length() - 1):
        halves = squares.reshape(-1, 2, side // 2, chunks, 2, side // 2, slot)
        squares = halves.transpose(0, 2, 4, 3, 5, 1, 6).reshape(squares.shape)
        yield squares
