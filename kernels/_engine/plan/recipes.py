"""Recipes: all that is fixed when a mover is compiled. Equal recipes share one kernel."""

import enum
import math
from typing import Literal, NamedTuple

LINE = 64  # bytes in a cache line: what a mover tries to write at a time
CHUNK = 16  # shuffles that stay within each 16 bytes of a register are the cheapest on every CPU
LONG_RUN = LINE // 2  # from here runs are best taken row by row: 2 to 4, where piece by piece costs 4 to 10
FEW_LINES = 4 * LINE  # for a shorter run, choosing how to copy it takes about as long as doing so
MEMCPY_FROM = 8 * LINE  # below this the call costs more than inline moves that prefetch
SHORT_TARGET_ROW = 2 << 10  # bytes between gaps: the CPU follows a longer one by itself
PANEL_BYTES = 8 * LINE  # of each row of the source: twice this takes a tenth longer, and half gains nothing
RUN_LEG = 16 * LINE  # bytes of runs that are relayed at a time: half or twice this adds up to a fifth
INLINE_BELOW = 64 * LINE  # no longer run is stored by inline moves


class Relay(enum.Enum):
    """What is woven in scratch at a time, and streamed from there."""

    NONE = enum.auto()
    LEGS = enum.auto()
    SHEETS = enum.auto()


class Prefetch(enum.Enum):
    """Where the lines that a step asks for will wait."""

    NONE = enum.auto()
    NEAR = enum.auto()  # in the first cache, for memory that is taken in order: up to a third faster there
    TARGET = enum.auto()  # like NEAR, but only the target's lines: the CPU follows the source
    FAR = enum.auto()  # in the second, for a whole block or band of rows: up to twice as fast there
    BURSTS = enum.auto()  # like FAR, but a tile asks for many lines of one piece, and then of the next
    LISTED = enum.auto()  # in the second too, but the mover asks for them, by the tables of the next block

    @property
    def skips_source(self) -> bool:
        return self in (Prefetch.NONE, Prefetch.TARGET)


class Number(NamedTuple):
    kind: Literal["bool", "unsigned", "signed", "float", "bfloat"]
    size: int
    swapped: bool = False  # its bytes are in the other order

    @property
    def is_integer(self) -> bool:
        return self.kind in ("bool", "unsigned", "signed")


HALF, SINGLE, DOUBLE = Number("float", 2), Number("float", 4), Number("float", 8)


class Cast(NamedTuple):
    """A conversion as a kernel sees it: the types and the terms of the formula, but not their values."""

    source: Number
    target: Number
    working: Number
    terms: tuple[str, ...] = ()  # those of scale, offset, mean and std that were given
    keeps_signalling: bool = False  # NaNs pass to and from float16 as in NumPy's software, which does not quiet them
    per_element: bool = False  # values change along a run, and are loaded as vectors

    @property
    def value_bytes(self) -> int:
        """As in NumPy, half precision is computed in single and rounded after each term."""
        return max(4, self.working.size)


class LongRuns(NamedTuple):
    """One memcpy per run."""

    name: str = "memcpy runs"


class RelayedRuns(NamedTuple):
    """Runs of a few lines that follow each other in the target. They are joined in scratch, and then streamed."""

    relays: bool = True  # or else it would be equal to LongRuns, as a tuple
    name: str = "memcpy runs"


class ShortRuns(NamedTuple):
    """Runs of any length at any stride, moved by inline loads and stores."""

    cast: Cast | None = None
    prefetch: Prefetch = Prefetch.NEAR
    name: str = "short runs"


class Elements(NamedTuple):
    """Single elements of `width` bytes, a power of two, at any stride and with no prefetch."""

    width: int
    name: str = "elements"


class BareRuns(NamedTuple):
    """Runs of two lines or more, moved by inline loads and stores with no prefetch."""

    name: str = "bare runs"


class Fill(NamedTuple):
    """One element of `width` bytes, a power of two, is repeated along each run."""

    width: int
    name: str = "fill"


class Gather(NamedTuple):
    """The elements of a block of many short axes are picked by a table."""

    width: int = 0  # of an element, if they are sliced into registers of `vector` bytes and not picked one by one
    vector: int = 0
    name: str = "table gather"

    @property
    def cells(self) -> int:
        """How many go through the registers together."""
        return self.vector // self.width if self.width else 1


class Weave(NamedTuple):
    """One vector step: `rows` rows of the pieces found at `offsets` in a row of the whole, `widths` bytes each.

    A *shuffle* holds whole rows, `pitch` bytes apart. A *tile* holds a few neighbouring pieces out of many, in rows
    that may lie anywhere. Sizes are the whole's: a conversion happens on the side of the pieces.
    """

    joins: bool
    tiled: bool
    offsets: tuple[int, ...]
    widths: tuple[int, ...]
    rows: int
    vector: int  # bytes in a register
    pitch: int = 0
    piece_pitch: int = 0  # from row to row in the pieces of a join, if they are stepped or mirrored
    cell: tuple[int, ...] = ()  # where the elements of the only piece lie in a row, if not side by side
    cast: Cast | None = None
    folds_rows: bool = False  # a tile finds its rows by a table
    skips: bool = False  # some pieces have no target
    leg_steps: int = 1  # that it takes down some pieces, before others have their turn
    relay: Relay = Relay.NONE
    reads_lines: bool = False  # its steps start where the lines of the source do
    prefetch: Prefetch = Prefetch.NEAR
    claims_lone_target: bool = False  # its steps prefetch the target even of a single piece
    claims_rows: bool = False  # it prefetches the target's short rows between gaps, which its steps would miss
    claims_starts: bool = False  # it prefetches the first lines of each piece, which no step comes before

    @property
    def name(self) -> str:
        return "vector tiles" if self.tiled else "vector shuffle"

    @property
    def writes_scratch(self) -> bool:
        return self.relay is not Relay.NONE

    @property
    def tiles_in_a_line(self) -> int:
        return max(1, LINE // self.row_bytes)

    @property
    def loads_chunks(self) -> bool:
        """Whether a tile takes padded elements a chunk at a time, so that none changes chunks. That saves a tenth."""
        is_padded = self.widths[0] in (3, 5, 6, 7)
        is_gapless = CHUNK <= self.extent == sum(self.widths)
        return self.tiled and not self.joins and is_padded and is_gapless and self.vector < LINE

    @property
    def lead(self) -> int:
        """Bytes from the start of a row to the first element of its first piece."""
        return (self.cell or self.offsets)[0]

    @property
    def extent(self) -> int:
        """Bytes from the start of a row to the end of its last piece."""
        if self.cell:
            return max(self.cell) + self.widths[0] // len(self.cell)
        return max(offset + width for offset, width in zip(self.offsets, self.widths))

    @property
    def row_bytes(self) -> int:
        """What a step covers of one row, gaps included."""
        return len(self.offsets) * abs(self.lane_step) if self.tiled else abs(self.pitch)

    @property
    def lane_step(self) -> int:
        """Bytes from one piece to the next in a tile. A shuffle never moves along a row."""
        return self.offsets[1] - self.offsets[0] if self.tiled else 0

    @property
    def loads_fields(self) -> bool:
        """Whether to load each field alone. Sorting unaligned ones out of narrow registers costs 3.8 for 2.7."""
        scalars = len(set(self.widths)) > 1 and set(self.widths) <= {1, 2, 4, 8}
        unaligned = math.gcd(self.pitch, *self.widths) < 4
        few_in_a_register = self.row_bytes > max(8, 2 * len(self.widths)) and self.vector < LINE
        return scalars and unaligned and few_in_a_register and not self.joins

    @property
    def target_bytes(self) -> int:
        """What a step moves of the first piece, as the target counts it."""
        size = self.rows * self.widths[0]
        return size if self.joins else target_size(size, self.cast)

    @property
    def writes_lines(self) -> bool:
        """Whether every store of a step is a whole line."""
        if self.joins:
            return (self.extent if self.tiled else self.rows * self.pitch) % LINE == 0
        return all(self.in_piece(self.rows * width) % LINE == 0 for width in self.widths)

    def piece_step(self, piece: int) -> int:
        """Bytes from one row of a piece to the next."""
        return self.piece_pitch or self.in_piece(self.widths[piece])

    def in_piece(self, size: int) -> int:
        """What `size` bytes of the whole take up in a piece."""
        return source_size(size, self.cast) if self.joins else target_size(size, self.cast)


class Panels(NamedTuple):
    """A `tile` of an unpack goes down a leg of `leg_steps` into scratch, from which each piece is streamed.

    If the move `joins`, its blocks are *turned*: the listed pieces are the tile's rows, and their rows its pieces.
    """

    tile: Weave
    leg_steps: int
    joins: bool = False
    name: str = "vector tiles"

    @property
    def margin(self) -> int:
        """Bytes of scratch before each piece's leg, for the line before it or a last step that overlaps."""
        return -(-self.tile.target_bytes // LINE) * LINE

    @property
    def slot_bytes(self) -> int:
        return self.margin + self.leg_steps * self.tile.target_bytes


Recipe = LongRuns | RelayedRuns | ShortRuns | Elements | BareRuns | Fill | Gather | Weave | Panels


def target_size(size: int, cast: Cast | None) -> int:
    """What `size` bytes of the source take up in the target."""
    return size // cast.source.size * cast.target.size if cast else size


def source_size(size: int, cast: Cast | None) -> int:
    return size // cast.target.size * cast.source.size if cast else size


def power_of_two_above(value: int) -> int:
    return 1 << (value - 1).bit_length()


def power_of_two_below(value: int) -> int:
    return 1 << (value.bit_length() - 1)
