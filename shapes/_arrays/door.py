"""Arrays in and results out. A `name` is for messages: "x", or a format such as "arrays[{}]" for several items."""

from typing import Any

import numpy as np

from .._checks import is_a
from . import arrays, dtypes, lazy
from .kind import Source, Target, Wrapper
from .lookup import common_kind, kind_of
from .meanings import check_meanings, holds_only_plain


def as_source(value: object, name: str) -> Source:
    """An exact ndarray that shares and holds the memory, or else a Reader. A Dask array stays as it is."""
    kind = kind_of(value)
    if isinstance(kind, arrays.Nested):
        array = np.asarray(_plain(value, name))
        check_meanings([(name, value)])
        return array
    source = kind.source(value, name)
    if not kind.gives_another:
        return source
    return as_source(lazy.reader(source) if is_lazy(source) else source, name)


def as_sources(items: tuple, name: str) -> tuple[Source, ...]:
    """Inputs that go into one result. The views are valid only while the caller holds `items`."""
    if views := _borrowed(items):
        return views
    named = _named(items, name)
    takes_text = "{}" in name  # one of several items may be a string, as in `np.stack`
    sources = tuple(
        np.asarray(item) if takes_text and isinstance(item, str | bytes) else as_source(item, label)
        for label, item in named
    )
    check_meanings(named)
    return sources


def as_targets(items: tuple, name: str) -> tuple[Target, ...]:
    """Where results go. This has no side effects, and the views are valid only while the caller holds `items`."""
    if views := _borrowed(items):
        return views
    return tuple(kind_of(item).target(item, label) for label, item in _named(items, name))


def as_sequence(items: Any, name: str) -> tuple:
    """The arrays in a collection of them. One array is a collection along its first axis."""
    kind_of(items).check_sequence(items, name)
    try:
        iterator = iter(items)
    except TypeError:
        raise TypeError(f"{name} is of type {type(items).__name__}; expected a sequence of arrays") from None
    return tuple(iterator)


def as_values(value: object, name: str) -> np.ndarray:
    """A small argument, such as `mean` or `indices`. What is no array becomes a 0-d one, for the caller to refuse."""
    if isinstance(value, str | bytes | None):
        return np.asarray(value)
    source = as_source(value, name)
    if is_lazy(source):
        raise lazy.refusal(name)
    return as_numbers(np.asarray(source))


def as_block(block: object, name: str) -> np.ndarray:
    """What a reader, a store or a Dask task gave. Some mask every block, so an empty mask passes."""
    if type(block) is np.ndarray:
        return block
    if isinstance(block, np.ma.MaskedArray):
        arrays.refuse_hidden(block.mask, name)
        return np.asarray(block)
    source = np.asarray(block) if isinstance(block, str | bytes) else as_source(block, name)
    if is_lazy(source):
        raise lazy.refusal(name)
    return np.asarray(source)


def as_sliceable(value: object, name: str) -> Any:
    """What a reader keeps of `value`. Unlike a source, it stays valid for as long as it is held."""
    kind = kind_of(value)
    if isinstance(kind, Wrapper):
        as_source(value, name)  # for its refusals
    return kind.sliceable(value, name)


def as_detached(value: Any) -> Any:
    """`value` out of any record of gradients, for a caller that only looks at it."""
    return value.detach() if is_a(value, "torch", "Tensor") else value


def as_dtype(dtype: Any, items: tuple) -> np.dtype:
    """A `dtype` argument as NumPy's. One that NumPy lacks travels if there is a tensor among the call's `items`."""
    if is_a(dtype, "torch", "dtype"):
        found = dtypes.of_torch(dtype)
    elif isinstance(dtype, str) and dtype == "bfloat16":
        found = dtypes.travelling(dtype, 2)
    else:
        found = np.dtype(dtype)
    if found.kind != "V" or dtypes.dtype_name(found) != "bfloat16":
        return found
    has_tensor = any(is_a(item, "torch", "Tensor") for item in items)
    return dtypes.travelling("bfloat16", 2) if has_tensor else dtypes.of_ml_dtypes("bfloat16")


def as_numbers(array: np.ndarray) -> np.ndarray:
    """A tensor's bfloat16 or float8, which NumPy cannot compute with, as float32. Any other array unchanged."""
    if not dtypes.is_travelling_float(array.dtype):
        return array
    from . import tensors

    return tensors.as_float32(array)


def is_array(value: object) -> bool:
    """Whether `out` is one target, and not a sequence of them."""
    return kind_of(value).can_be_out


def is_lazy(value: object) -> bool:
    return isinstance(kind_of(value), lazy.Lazy)


def mark_written(items: tuple) -> None:
    """Call this with the caller's own targets, after every check and next to the write."""
    for item in items:
        kind_of(item).mark_written(item)


def wrap(items: tuple, results: tuple[np.ndarray, ...]) -> tuple:
    """The results as tensors if any of the inputs is one."""
    for item in items:
        kind = kind_of(item)
        if kind.wraps_results:
            return kind.wrap(results)
    return results


def _borrowed(items: tuple) -> tuple[np.ndarray, ...] | None:
    kind = common_kind(items) if items else None
    return kind.borrow(items) if kind else None


def _named(items: tuple, name: str) -> list[tuple[str, object]]:
    return [(name.replace("{}", str(index)), item) for index, item in enumerate(items)]


def _plain(nested: Any, name: str) -> Any:
    """Nested lists with plain arrays for the arrays in them, of which NumPy would take the bare bytes."""
    if isinstance(kind_of(nested), arrays.Nested):
        if holds_only_plain(nested):
            return nested
        return [_plain(item, f"{name}[{index}]") for index, item in enumerate(nested)]
    is_array_like = hasattr(nested, "shape") or hasattr(nested, "__array__") or hasattr(nested, "__dlpack__")
    return as_values(nested, name) if is_array_like and not isinstance(nested, np.generic) else nested
