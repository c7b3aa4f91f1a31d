"""What the planner is asked: a move, and the setting in which it runs."""

import enum
import math
from typing import NamedTuple

from .axes import Axis
from .recipes import LINE, Cast
from .tuning import Tuning


class Spacing(enum.Enum):
    """How listed pieces lie in the whole."""

    EVEN = enum.auto()  # one at each step of their axis
    SKIPPING = enum.auto()  # likewise, but some have no target
    SCATTERED = enum.auto()  # anywhere
    RAGGED = enum.auto()  # anywhere, and each has its own length, which also multiplies its strides


class Listed(NamedTuple):
    """Pieces whose addresses come from a table. A stride of `axis` is 0 on a side where they are separate arrays."""

    axis: Axis
    joins: bool  # the pieces are the source
    spacing: Spacing
    length: int  # the sum of their lengths
    spans: tuple[tuple[int, int], ...] = ()  # the start and the length of each, if they are ragged and few


class Move(NamedTuple):
    """A strided copy of elements of `itemsize` bytes. With `listed`, it is that of one piece, of length 1."""

    axes: tuple[Axis, ...]
    itemsize: int
    cast: Cast | None = None
    listed: Listed | None = None

    @property
    def size(self) -> int:
        """Bytes of source."""
        return math.prod(axis.size for axis in self.axes) * self.itemsize * (self.listed.length if self.listed else 1)

    @property
    def spacing(self) -> Spacing:
        return self.listed.spacing if self.listed else Spacing.EVEN


class Setting(NamedTuple):
    """What a plan depends on besides its move."""

    tuning: Tuning
    vector: int  # bytes in a register
    byte_vector: int  # and in the widest that shuffles single bytes well
    cache: int  # bytes in the last cache
    written: int  # by the whole call
    block_bytes: int
    weight: int = 0  # bytes, by which threads are chosen
    misaligned: bool = False  # the target starts within a line, or listed targets at different places in theirs
    in_order: bool = False  # one thread does one transfer after another
    threaded: bool = False  # several threads will share the work
    waits_for_stores: bool = False  # the CPU is slow to fetch a target by itself, even one that is written in order
    fills_cache_first: bool = False  # it is streamed only once the target alone outgrows the cache

    def shuffle_vector(self, *sizes: int) -> int:
        """The register for a shuffle whose widths and offsets are `sizes`."""
        return self.byte_vector if math.gcd(*sizes) % 2 else self.vector

    @property
    def is_like_zen(self) -> bool:
        """The rules that ask this were measured only on Zen 5, and most of them on Zen 3."""
        return self.vector >= LINE // 2 and not self.waits_for_stores

    @property
    def is_like_zen_3(self) -> bool:
        """Those that ask this gain nothing on Zen 5, or not in all cases."""
        return self.is_like_zen and self.vector < LINE

    @property
    def fits_cache_easily(self) -> bool:
        return 4 * self.written < self.cache

    @property
    def stream_from(self) -> int:
        return math.ceil(self.cache * self.tuning.stream_from_cache_share)

    @property
    def outgrows_cache(self) -> bool:
        if self.fills_cache_first:
            return self.target_outgrows_cache
        return self.written >= self.stream_from

    @property
    def target_outgrows_cache(self) -> bool:
        """A broadcast leaves the cache to its target. While that fits, storing costs 0.25 and streaming 0.6."""
        return self.written >= 2 * self.stream_from

    @property
    def looks_past_blocks(self) -> bool:
        return self.written >= self.cache * self.tuning.brief_from_cache_share
