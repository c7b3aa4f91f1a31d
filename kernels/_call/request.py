"""What a public function asks for. Every one is a case of:  join -> permute -> pick -> convert -> cut."""

import dataclasses
import enum
import math

import numpy as np

from unweave.shapes._inside import Dims

from .._engine.plan import tuning
from .conversion import Conversion


class Join(enum.Enum):
    """How the inputs form one tensor."""

    ONE = enum.auto()
    STACK = enum.auto()  # along a new first axis
    CONCAT = enum.auto()  # along `axis`
    FLATTEN = enum.auto()  # each in row-major order, end to end
    FIELDS = enum.auto()  # as the `fields` of records


class Cut(enum.Enum):
    """How that tensor becomes the results. A request joins or cuts, never both."""

    ONE = enum.auto()
    UNSTACK = enum.auto()  # a piece for each index of the first axis
    SPLIT = enum.auto()  # a piece for each of the `spans` of `axis`
    FIELDS = enum.auto()  # a column for each of the `fields`


@dataclasses.dataclass(frozen=True, eq=False)
class Request:
    shape: Dims  # after the picks and before the cut
    dtype: np.dtype  # of the results, or of the records
    axes: Dims  # the permutation
    join: Join = Join.ONE
    cut: Cut = Cut.ONE
    axis: int = 0  # of `shape`. Picks, the conversion's values, concat and split all go along it
    picks: np.ndarray | None = None  # counted from the front
    conversion: Conversion | None = None
    spans: np.ndarray | None = None  # a start and a length in each row
    fields: tuple[str, ...] = ()
    spares_holes: bool = False  # bytes of a record that belong to no field are not ours to write

    @property
    def count(self) -> int:
        """Of the results."""
        if self.spans is not None:
            return len(self.spans)
        if self.cut is Cut.FIELDS:
            return len(self.fields)
        return self.shape[0] if self.cut is Cut.UNSTACK else 1

    @property
    def terms(self) -> tuple[str, ...]:
        return self.conversion.terms if self.conversion else ()

    @property
    def uses_axis(self) -> bool:
        if self.fields:
            return False
        varies = self.conversion is not None and self.conversion.varies
        return varies or self.picks is not None or self.join is not Join.ONE or self.cut is not Cut.ONE

    @property
    def written(self) -> int:
        """Bytes in all the results."""
        if self.cut is Cut.FIELDS:
            return sum(math.prod(shape) * dtype.itemsize for shape, dtype in self.results())
        shape = list(self.shape)
        if self.spans is not None:
            shape[self.axis] = sum(self.spans[:, 1].tolist())
        return math.prod(shape) * self.dtype.itemsize

    @property
    def order_in_a_source(self) -> list[int]:
        """The permutation of each input of a stack."""
        return [dim - 1 for dim in self.axes if dim]

    def weight(self, source: np.dtype) -> int:
        """Bytes, by which threads are chosen: those written, or those read if a conversion narrows them."""
        read = self.written // self.dtype.itemsize * source.itemsize if self.conversion and not self.fields else 0
        return max(self.written, min(read, tuning.current.prange_from - 1))  # only a large result starts Numba's layer

    def uncut(self) -> "Request":
        """With one stack in the place of its pieces."""
        return dataclasses.replace(self, cut=Cut.ONE)

    def results(self) -> list[tuple[Dims, np.dtype]]:
        if self.cut is Cut.FIELDS:
            fields = [self.dtype[name] for name in self.fields]
            return [
                (self.shape + field.shape, self.conversion.dtype if self.conversion else field.base) for field in fields
            ]
        if self.spans is not None:
            before, after = self.shape[: self.axis], self.shape[self.axis + 1 :]
            return [((*before, length, *after), self.dtype) for length in self.spans[:, 1].tolist()]
        return [(self.shape[1:] if self.cut is Cut.UNSTACK else self.shape, self.dtype)] * self.count
