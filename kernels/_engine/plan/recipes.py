"""Recipes: all that is fixed when a mover is compiled. Equal recipes share one kernel."""

from typing import NamedTuple

LINE = 64  # bytes in a cache line: what a mover tries to write at a time


class Cast(NamedTuple):
    """`(target(x) - mean) / std` on the way to each store. Types are a NumPy kind and a size, such as "u1"."""

    source: str
    target: str


class LongRuns(NamedTuple):
    """One memcpy per run."""

    name: str = "memcpy runs"


class ShortRuns(NamedTuple):
    """Runs of `least` to `most` bytes, moved by inline loads and stores. A `most` above a line means any length."""

    least: int
    most: int
    cast: Cast | None
    name: str = "short runs"


class Weave(NamedTuple):
    """One vector step: `rows` rows of the pieces found at `offsets` in a row, `widths` bytes each."""

    joins: bool
    offsets: tuple[int, ...]
    widths: tuple[int, ...]
    pitch: int  # bytes from row to row; 0 in a tile, whose rows may lie anywhere
    rows: int
    vector: int  # bytes in a register
    cast: Cast | None
    skips: bool  # some pieces have no target
    relays: bool = False  # targets that do not start on a line are streamed by way of scratch

    @property
    def name(self) -> str:
        return "vector shuffle" if self.pitch else "vector tiles"

    @property
    def extent(self) -> int:
        """Bytes from the start of a row to the end of its last piece."""
        return max(offset + width for offset, width in zip(self.offsets, self.widths))

    @property
    def row_bytes(self) -> int:
        """What a step covers of one row, gaps included."""
        return abs(self.pitch) or self.extent

    @property
    def lane_step(self) -> int:
        """Bytes from one piece to the next in a tile. A shuffle never moves along a row."""
        return 0 if self.pitch else self.offsets[1] - self.offsets[0]

    @property
    def piece_bytes(self) -> int:
        """What a step moves of the first piece, as the target counts it."""
        return converted_size(self.rows * self.widths[0], self.cast)

    @property
    def writes_lines(self) -> bool:
        """Whether every store of a step is a whole line."""
        if self.joins:
            return (self.rows * self.pitch or self.extent) % LINE == 0
        return all(converted_size(self.rows * width, self.cast) % LINE == 0 for width in self.widths)


Recipe = LongRuns | ShortRuns | Weave


def type_size(code: str) -> int:
    return int(code[1:])


def converted_size(size: int, cast: Cast | None) -> int:
    """What `size` bytes of the source take up in the target."""
    return size // type_size(cast.source) * type_size(cast.target) if cast else size


def power_of_two_above(value: int) -> int:
    return 1 << (value - 1).bit_length()


def power_of_two_below(value: int) -> int:
    return 1 << (value.bit_length() - 1)
