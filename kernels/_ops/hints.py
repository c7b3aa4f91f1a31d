"""Types for the users' checkers: an array in gives an array out, and a tensor a tensor, with or without torch."""

from collections.abc import Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from unweave.shapes import Reader


class _Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


class _Tensor(_Shaped, Protocol):
    def data_ptr(self) -> int: ...


class _Lazy(_Shaped, Protocol):
    def map_blocks(self, *args: Any, **kwargs: Any) -> Any: ...
    def to_delayed(self, *args: Any, **kwargs: Any) -> Any: ...


class _TorchDtype(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


Array: TypeAlias = NDArray[Any]
Input: TypeAlias = ArrayLike | Reader[Any] | _Shaped | Sequence[Reader[Any] | _Shaped]  # gives an Array
Same = TypeVar("Same", bound=_Tensor | _Lazy)  # gives its own kind
Out = TypeVar("Out", bound=_Shaped)
Integers: TypeAlias = Sequence[SupportsIndex] | NDArray[np.integer[Any]] | _Tensor
Dtype: TypeAlias = DTypeLike | _TorchDtype | None
Values: TypeAlias = ArrayLike | None


class Threads(TypedDict, total=False):
    parallel: bool | None


class Casts(Threads, total=False):
    dtype: Dtype


class Converts(Casts, total=False):
    scale: Values
    offset: Values
    mean: Values
    std: Values


class Unpacks(Converts, total=False):
    num: SupportsIndex | None
    indices: Integers | None


class Splits(Casts, total=False):
    sizes: Integers | None


class PicksChannels(Converts, total=False):
    channels: Integers | None
