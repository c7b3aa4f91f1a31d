"""A request as transfers for the engine. Pieces that are alike are described together, from the first of them."""

import collections
import math

import numpy as np

from .._engine.plan import transfers
from .._engine.plan.axes import Axis
from .._engine.plan.moves import Move, Setting
from .._engine.plan.transfers import Transfer, places
from .._engine.runtime.headers import address
from .._engine.runtime.program import Program, setting_for
from .._engine.runtime.schedule import Parallel
from .._engine.runtime.survey import Group
from .conversion import Conversion, promotion, same_type
from .pairs import Pair, all_pairs, at, has_holes, pairs
from .request import Cut, Join, Request

MOST_BANDED = 64
BANDED_BELOW = 4 << 10  # bytes of a piece at a stretch: longer ones share hardly a line, and bands triple their time
CROWDED_FROM, CROWDED_BANDED_BELOW = 12, 128  # in a large move, bands of so many pay only if most lines are shared
OWN_PLAN_FROM = 64 << 10  # bytes in each of many pieces that outweigh planning it
SHARED_PLAN_FROM = 16 << 10  # the same in each layout, where NumPy would also pay for every piece


def suits_engine(pair: Pair) -> bool:
    """Python objects and rare conversions are left to NumPy."""
    if pair.conversion:
        return not pair.conversion.crossed and pair.conversion.cast(pair.source.dtype) is not None
    return same_type(pair.source.dtype, pair.target.dtype) and not pair.source.dtype.hasobject


def program(request: Request, sources: Group, targets: Group, parallel: Parallel) -> Program | None:
    """None if NumPy must do the work. It serves any arrays of these layouts."""
    setting = setting_for(request.written, request.weight(sources.arrays[0].dtype), targets.misaligned, parallel)
    lowering = _Lowering(request, sources, targets, setting)
    if together := lowering.together():
        return Program(together, setting, parallel, banded=len(together[0].origins) > 1 and lowering.pieces_alternate())
    count = len(lowering.pieces.arrays)
    if count > MOST_BANDED and request.written < count * OWN_PLAN_FROM:
        shared = lowering.by_layout()
        return Program(shared, setting, parallel, banded=lowering.pieces_alternate()) if shared else None
    found = [*map(_promoting, all_pairs(request, sources.arrays, targets.arrays))]
    if not found or not all(map(suits_engine, found)):
        return None
    apart = [transfer for pair in found for transfer in lowering.one(pair)]
    return Program(apart, setting, parallel, banded=1 < len(apart) <= MOST_BANDED and lowering.pieces_alternate())


def _promoting(pair: Pair) -> Pair:
    return pair if pair.conversion else pair._replace(conversion=promotion(pair.source.dtype, pair.target.dtype))


class _Lowering:
    def __init__(self, request: Request, sources: Group, targets: Group, setting: Setting) -> None:
        self.request, self.sources, self.targets, self.setting = request, sources.arrays, targets.arrays, setting
        self.joins = request.join is not Join.ONE
        self.pieces = sources if self.joins else targets
        self.whole = self.targets[0] if self.joins else self.sources[0].transpose(request.axes)

    def one(self, pair: Pair) -> list[Transfer]:
        if pair.picks is None:
            return [self._plain(pair)]
        picks, strides = pair.picks, (pair.source.strides[pair.axis], pair.target.strides[pair.axis])
        first = self._plain(pair.piece(0), pair.conversion)
        value_bytes, step = _value_bytes(first), int(picks[1] - picks[0]) if len(picks) > 1 else 0
        if (picks[1:] - picks[:-1] == step).all():  # a view: one more axis
            axis = Axis(len(picks), strides[0] * step, strides[1], value_bytes)
            return [first._replace(move=first.move._replace(axes=(*first.move.axes, axis)))]
        numbers = np.arange(len(picks))
        shifts = places(
            len(picks),
            source_offset=picks * strides[0],
            target_offset=numbers * strides[1],
            values=numbers * value_bytes,
        )
        first.origins["source_offset"] -= picks[0] * strides[0]
        if abs(strides[1]) == pair.target.itemsize and abs(strides[0]) != pair.source.itemsize:
            return transfers.alike(first, shifts, Axis(len(picks), 0, strides[1]), numbers, True, self.setting)
        return transfers.alike(first, shifts, Axis(pair.source.shape[pair.axis], *strides), picks, False, self.setting)

    def pieces_alternate(self) -> bool:
        """Whether they may take turns in the whole, a short stretch each."""
        request, whole = self.request, self.whole
        if request.fields or len(self.pieces.arrays) < 2:
            return True
        axis = self._piece_axis()
        span = whole.shape[axis] * abs(whole.strides[axis])
        count = len(self.pieces.arrays)
        is_crowded = count >= CROWDED_FROM and self.setting.looks_past_blocks
        return span < whole.nbytes and span < count * (CROWDED_BANDED_BELOW if is_crowded else BANDED_BELOW)

    def _piece_axis(self) -> int:
        """In the whole."""
        return self.request.axes.index(0) if self.request.join is Join.STACK else self.request.axis

    def together(self) -> list[Transfer]:
        """Empty if the pieces have too little in common."""
        request = self.request
        if request.fields:
            return self._fields()
        if not (first := self._first_of_one_dtype()):
            return []
        if self.pieces.uniform and (request.join is not Join.FLATTEN or not self.pieces.contiguous):
            return self._alike(first)
        stacked = request.join is Join.STACK or request.cut is Cut.UNSTACK
        return self._ragged(first) if self.pieces.contiguous and not stacked else []

    def by_layout(self) -> list[Transfer]:
        """Views of unequal length: those of one layout share a move. Empty if there are too many layouts."""
        request, axis, pieces = self.request, self.request.axis, self.pieces.arrays
        is_ragged = request.join is Join.CONCAT or request.spans is not None
        if not is_ragged or not (first := self._first_of_one_dtype()):
            return []
        layouts = collections.defaultdict(list)
        for number, piece in enumerate(pieces):
            if piece.size:
                layouts[piece.shape, piece.strides].append(number)
        if request.written < len(layouts) * SHARED_PLAN_FROM:
            return []
        starts, found = self._starts(np.array([piece.shape[axis] for piece in pieces])), []
        for (shape, _), numbers in layouts.items():
            leader, front = numbers[0], at(self.whole, axis, slice(shape[axis]))
            later, offsets = np.array(numbers) - leader, starts[numbers] * self.whole.strides[axis]
            if self.joins:
                pair = Pair(pieces[leader], front, first.conversion, reads=leader)
                shifts = places(len(numbers), source=later, target_offset=offsets)
            else:
                pair = Pair(front, pieces[leader], first.conversion, writes=leader)
                shifts = places(len(numbers), target=later, source_offset=offsets)
            found.append(self._plain(pair).repeated(shifts))
        return found

    def _first_of_one_dtype(self) -> Pair | None:
        """The first of several pieces, if the engine can treat the elements of all as it does those."""
        request = self.request
        if len(self.pieces.arrays) < 2 or not self.pieces.one_dtype:
            return None
        if request.spares_holes and has_holes(request.dtype):
            return None
        first = next(pairs(request, self.sources, self.targets))
        return first if suits_engine(first) else None

    def _starts(self, lengths: np.ndarray) -> np.ndarray:
        return np.cumsum(lengths) - lengths if self.request.spans is None else self.request.spans[:, 0]

    def _alike(self, first: Pair) -> list[Transfer]:
        """Pieces of one layout, each at a position on an axis of the whole."""
        request = self.request
        axis = self._piece_axis()
        size, stride = self.whole.shape[axis], self.whole.strides[axis]
        if request.join is not Join.STACK and request.cut is not Cut.UNSTACK:  # as if the axis were two
            length = first.source.size if request.join is Join.FLATTEN else first.source.shape[axis]
            size, stride = len(self.pieces.arrays), stride * length
            if request.spans is not None and (request.spans[:, 0] != np.arange(size) * length).any():
                return []

        # Picks and values go along the pieces, or else within each of them.
        between = axis == request.axis
        found = [self._plain(first, request.conversion)] if between else self.one(first)
        picked = request.picks if between and request.picks is not None else np.arange(size)
        numbers = np.arange(len(picked))
        shifts = places(len(picked), values=numbers * _value_bytes(found[0]) * between)
        if self.joins:
            shifts["source"], shifts["target_offset"] = picked - first.reads, numbers * stride
            whole, positions = Axis(size, 0, stride), numbers
        else:
            shifts["target"], shifts["source_offset"] = numbers, picked * stride
            found[0].origins["source_offset"] -= picked[0] * stride
            whole, positions = Axis(size, stride, 0), picked
        alike = (transfers.alike(part, shifts, whole, positions, self.joins, self.setting) for part in found)
        return [transfer for parts in alike for transfer in parts]

    def _ragged(self, first: Pair) -> list[Transfer]:
        """A piece's share of a row is one run, so the whole must be dense from the axis on."""
        request, whole, axis = self.request, self.whole, self.request.axis
        if request.join is Join.FLATTEN:
            lengths = np.array([source.size for source in self.sources])
        elif self.pieces.lengths is not None:
            lengths = np.array(self.pieces.lengths[axis], np.intp)
        else:
            return []
        if not whole[(0,) * axis].flags.c_contiguous:
            return []
        numbers = math.prod(whole.shape[axis + 1 :])
        sizes = numbers * first.source.itemsize, numbers * first.target.itemsize
        return [self._spread(self._plain(first), whole.shape[:axis], sizes, self._starts(lengths), lengths)]

    def _fields(self) -> list[Transfer]:
        """Plain columns are a split or a concat of the records' bytes, with gaps."""
        found = list(pairs(self.request, self.sources, self.targets))
        plain = all(suits_engine(pair) and not pair.conversion and not has_holes(pair.target.dtype) for pair in found)
        if not plain or not all(column.flags.c_contiguous for column in self.pieces.arrays):
            return []
        fields = [self.whole.dtype.fields[name][:2] for name in self.request.fields]
        starts, lengths = np.array([(start, dtype.itemsize) for dtype, start in fields]).T
        return [self._spread(self._plain(found[0]), self.whole.shape, (1, 1), starts, lengths)]

    def _spread(
        self, like: Transfer, outer: tuple[int, ...], sizes: tuple[int, int], starts: np.ndarray, lengths: np.ndarray
    ) -> Transfer:
        """Contiguous pieces that take `lengths` elements of each row. `sizes` are an element's bytes on each side."""
        in_piece, in_whole = sizes if self.joins else sizes[::-1]
        axes = []
        for dim, size in enumerate(outer):
            strides = in_piece * math.prod(outer[dim + 1 :]), self.whole.strides[dim]
            axes.append(Axis(size, *(strides if self.joins else strides[::-1])))
        piece_side, whole_side = ("source", "target_offset") if self.joins else ("target", "source_offset")
        columns = {piece_side: np.arange(len(starts)), whole_side: starts * in_whole}
        first = Transfer(Move(tuple(axes), sizes[0], like.move.cast), places(1))
        return transfers.ragged(first, places(len(starts), length=lengths, **columns), starts, self.joins)

    def _plain(self, pair: Pair, of_all: Conversion | None = None) -> Transfer:
        """A pair with no picks. If it is the first piece of a larger one, it takes the conversion of all."""
        source, target, conversion = pair.source, pair.target, of_all or pair.conversion
        cast = conversion.cast(source.dtype) if conversion else None
        axes = [Axis(*axis) for axis in zip(target.shape, source.strides, target.strides)]
        if cast and pair.conversion and pair.conversion.varies:
            axes[pair.axis] = axes[pair.axis]._replace(values=cast.value_bytes)
        origin = places(1)
        in_source, in_target = address(self.sources[pair.reads]), address(self.targets[pair.writes])
        origin[0] = pair.reads, address(source) - in_source, pair.writes, address(target) - in_target, 0, 0
        values = conversion.table(cast) if conversion and cast else None
        return Transfer(Move(tuple(axes), source.itemsize, cast), origin, values=values).forwards()


def _value_bytes(transfer: Transfer) -> int:
    """From one piece's values to the next's."""
    values = transfer.values
    return values.itemsize if values is not None and values.shape[1] > 1 else 0
