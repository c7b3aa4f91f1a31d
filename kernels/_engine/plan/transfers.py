"""Tie moves to the arrays of a call, and choose how to describe many pieces."""

from typing import NamedTuple

import numpy as np

from . import planner, weaves
from .axes import Axis
from .moves import Listed, Move, Setting, Spacing
from .recipes import LINE

# The number of an array on each side, the bytes into it and into the values, and a piece's length.
PLACE = np.dtype(
    [(name, np.intp) for name in ("source", "source_offset", "target", "target_offset", "values", "length")], align=True
)
SKIPPED = -1  # as a place's target
SPARSEST = 8  # vector steps pay while at least one piece in this many is wanted
FEW_RAGGED = 12  # each list of widths is a kernel of its own
LONG_LANE = 4 << 10  # bytes from piece to piece, from which runs of a few lines are a third faster piece by piece
OWN_MOVE_FROM = 256  # bytes in a piece that outweigh describing it as a block


class Transfer(NamedTuple):
    """`move`, run from each of `origins`. Its listed pieces lie at `pieces`, counted from the origin."""

    move: Move
    origins: np.ndarray
    pieces: np.ndarray | None = None
    values: np.ndarray | None = None  # a row for each term of the conversion

    def forwards(self) -> "Transfer":
        """With each axis that runs backwards in the target taken from its other end. Vector steps need that."""
        axes, origins = list(self.move.axes), self.origins.copy()
        for index, (size, source, target, values) in enumerate(self.move.axes):
            if target < 0 and not values:
                axes[index] = Axis(size, -source, -target)
                origins["source_offset"] += (size - 1) * source
                origins["target_offset"] += (size - 1) * target
        return self._replace(move=self.move._replace(axes=tuple(axes)), origins=origins)

    def repeated(self, shifts: np.ndarray) -> "Transfer":
        """This transfer once for each place in `shifts`."""
        words = PLACE.itemsize // PLACE[0].itemsize
        sums = shifts.view(np.intp).reshape(-1, 1, words) + self.origins.view(np.intp).reshape(-1, words)
        return self._replace(origins=sums.reshape(-1).view(PLACE))


def places(count: int, **columns: int | np.ndarray) -> np.ndarray:
    table = np.zeros(count, PLACE)
    for name, column in columns.items():
        table[name] = column
    return table


def alike(
    first: Transfer, shifts: np.ndarray, whole: Axis, positions: np.ndarray, joins: bool, setting: Setting
) -> list[Transfer]:
    """`first` at each of `shifts`, which are the `positions` on an axis of the whole and count from its start."""
    move, count = first.move, len(shifts)
    if count == 1 or move.listed or len(first.origins) > 1 or _is_outer(move, whole, joins):
        return [first.repeated(shifts)]

    def listing(pieces: np.ndarray, spacing: Spacing) -> Transfer:
        listed = Listed(whole._replace(size=len(pieces)), joins, spacing, length=len(pieces))
        return first._replace(move=move._replace(listed=listed), pieces=pieces)

    if count == whole.size and (positions == np.arange(count)).all():
        return [listing(shifts, Spacing.EVEN)]
    if joins or planner.simplify(move)[1] >= LINE:  # no vector step takes such runs, so nothing need be sorted
        return [listing(shifts, Spacing.SCATTERED)]
    wanted, owners = np.unique(positions, return_index=True)
    if max(whole.size if whole.size > weaves.FEW_PIECES else 0, count) > SPARSEST * len(wanted):
        return [listing(shifts, Spacing.SCATTERED)]

    # Run the vector steps over every position, and store only the wanted ones. Repeats take another pass.
    dense = places(whole.size, target=SKIPPED, source_offset=np.arange(whole.size) * whole.source)
    dense[wanted] = shifts[owners]
    woven = listing(dense, Spacing.SKIPPING if len(wanted) < whole.size else Spacing.EVEN)
    if not planner.weaves_pieces(woven.move, setting):
        return [listing(shifts, Spacing.SCATTERED)]
    rest = np.delete(np.arange(count), owners)
    return [woven, *(alike(first, shifts[rest], whole, positions[rest], joins, setting) if rest.size else ())]


def ragged(first: Transfer, shifts: np.ndarray, starts: np.ndarray, joins: bool) -> Transfer:
    """`first` is the move of a piece of length 1. `starts` and the lengths in `shifts` count its elements."""
    filled = shifts["length"] > 0
    pieces, lengths = shifts[filled], shifts["length"][filled]
    spans = tuple(zip(starts[filled].tolist(), lengths.tolist())) if len(pieces) <= FEW_RAGGED else ()
    listed = Listed(Axis(len(pieces)), joins, Spacing.RAGGED, int(lengths.sum()), spans)
    return first._replace(move=first.move._replace(listed=listed), pieces=pieces)


def _is_outer(move: Move, whole: Axis, joins: bool) -> bool:
    """Whether each piece is better moved alone: it has a faster axis than the one that counts it."""
    axes, width = planner.simplify(move)
    lane, *others = (abs(axis.target if joins else axis.source) for axis in (whole, *axes))
    has_short_runs = width < LINE or (lane >= LONG_LANE and width < LONG_LANE // 4)
    return has_short_runs and move.size >= OWN_MOVE_FROM and any(0 < stride < lane for stride in others)
