"""What a kind of array can do: be viewed, be written, wrap a result, or be refused."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from .._reader import Reader

if TYPE_CHECKING:
    import dask.array

Source: TypeAlias = "np.ndarray | Reader | dask.array.Array"
Target: TypeAlias = np.ndarray | Reader


class Meaning(NamedTuple):
    """What an array's numbers stand for. Arrays that are joined must agree on the `value` of each `subject`."""

    subject: Hashable
    value: object
    text: str
    remedy: str


class Kind:
    """Values are `Any` in every kind, since their classes belong to libraries that may not be installed."""

    gives_another = False  # whether `source` gives an array that has a kind of its own to go through
    can_be_out = False
    wraps_results = False
    is_bare = False  # whether it is known to have no `meaning`, and to hold nothing that has

    def source(self, value: Any, name: str) -> Source:
        """`value` for reading. A view of its memory keeps that memory alive."""
        raise NotImplementedError

    def borrow(self, values: tuple) -> tuple[np.ndarray, ...] | None:
        """Quicker views of `values` of one class, valid while the caller holds those. None asks for a closer look."""
        return None

    def target(self, value: Any, name: str) -> Target:
        raise TypeError(
            f"{name} is of type {type(value).__name__}; expected a NumPy array, a torch tensor, an h5py dataset or a "
            "Zarr array"
        )

    def sliceable(self, value: Any, name: str) -> Any:
        """What a reader may keep of `value`, to slice it later."""
        return value

    def mark_written(self, value: Any) -> None:
        """Tell the library that `value` is about to change."""

    def wrap(self, results: tuple[np.ndarray, ...]) -> tuple:
        return results

    def meaning(self, value: Any) -> Meaning | None:
        return None

    def check_sequence(self, value: Any, name: str) -> None:
        """Refuse `value` if iterating over it does not give its arrays."""


class Wrapper(Kind):
    """Adds units or labels to an array of another kind."""

    gives_another = True

    def contents(self, value: Any) -> Any:
        """The array inside. This reads nothing."""
        raise NotImplementedError

    def source(self, value: Any, name: str) -> Any:
        return self.contents(value)
