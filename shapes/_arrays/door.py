"""Arrays in and results out. A `name` is for messages: "x", or a format such as "arrays[{}]" for several items."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from .._checks import is_a
from .._reader import Reader
from . import arrays, dtypes, lazy, masks, units
from .kind import Meaning, Source, Target
from .lookup import kind_of

PLAIN = {int, float, bool, complex, str, bytes, np.ndarray}


def as_source(value: object, name: str) -> Source:
    """An exact ndarray that shares and holds the memory, or else a Reader. A Dask array stays as it is."""
    kind = kind_of(value)
    if isinstance(kind, arrays.Nested):
        _check_nested(value, name)
    source = kind.source(value, name)
    return _inner_source(source, name) if kind.holds_another else source


def as_sources(items: tuple, name: str) -> tuple[Source, ...]:
    """Inputs that go into one result. The views are valid only while the caller holds `items`."""
    if (views := _borrowed(items)) is not None:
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
    if (views := _borrowed(items)) is not None:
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
        masks.refuse_hidden(block.mask, name)
        return np.asarray(block)
    source = np.asarray(block) if isinstance(block, str | bytes) else as_source(block, name)
    if is_lazy(source):
        raise lazy.refusal(name)
    return np.asarray(source)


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
    name = dtypes.dtype_name(found)
    if name != "bfloat16":
        return found
    has_tensor = any(is_a(item, "torch", "Tensor") for item in items)
    return dtypes.travelling(name, 2) if has_tensor else dtypes.of_ml_dtypes(name)


def as_numbers(array: np.ndarray) -> np.ndarray:
    """A tensor's bfloat16 or float8, which NumPy cannot compute with, as float32. Any other array unchanged."""
    if "float" not in (dtypes.torch_name(array.dtype) or ""):
        return array
    from . import tensors

    return tensors.as_float32(array)


def is_array(value: object) -> bool:
    """Whether `out` is one target, and not a sequence of them."""
    return kind_of(value).can_be_out


def is_lazy(value: object) -> bool:
    return isinstance(kind_of(value), lazy.Lazy)


def mark_written(items: tuple) -> None:
    """Call this with the caller's own targets, after every check and before the write."""
    for item in items:
        kind_of(item).mark_written(item)


def wrap(items: tuple, results: tuple[np.ndarray, ...]) -> tuple:
    """The results as tensors if any of the inputs is one."""
    for item in items:
        kind = kind_of(item)
        if kind.wraps_results:
            return kind.wrap(results)
    return results


def check_meanings(named: Iterable[tuple[str, object]], bare_is_fine: bool = False) -> None:
    """Refuse values whose numbers stand for different things, such as metres and kilometres."""
    first: dict[Hashable, tuple[str, Meaning]] = {}
    bare = []
    for name, value in _leaves(named):
        meaning = kind_of(value).meaning(value)
        if meaning is None:
            bare.append((name, value))
            continue
        first_name, expected = first.setdefault(meaning.subject, (name, meaning))
        if meaning.value != expected.value:
            raise ValueError(f"{name} {meaning.text}, but {first_name} {expected.text}; {meaning.remedy}")
    if units.UNIT in first and not bare_is_fine:
        first_name, expected = first[units.UNIT]
        for name, value in bare:
            if not _fits_any_unit(value):
                raise ValueError(f"{name} has no unit, but {first_name} {expected.text}; {expected.remedy}")


def _borrowed(items: tuple) -> tuple[np.ndarray, ...] | None:
    classes = set(map(type, items))
    if len(classes) != 1:
        return None
    return items if np.ndarray in classes else kind_of(items[0]).borrow(items)


def _named(items: tuple, name: str) -> list[tuple[str, object]]:
    return [(name.replace("{}", str(index)), item) for index, item in enumerate(items)]


def _inner_source(inner: object, name: str) -> np.ndarray | Reader:
    return as_block(inner, name)


def _leaves(named: Iterable[tuple[str, object]]) -> Iterator[tuple[str, object]]:
    """Each value, or what a list holds at any depth. A list of plain numbers and arrays counts as one value."""
    for name, value in named:
        if isinstance(value, list | tuple) and not set(map(type, value)) <= PLAIN:
            yield from _leaves((f"{name}[{index}]", item) for index, item in enumerate(value))
        else:
            yield name, value


def _check_nested(nested: object, name: str) -> None:
    """NumPy would make an array of a list without asking what its items mean."""
    leaves = list(_leaves([(name, nested)]))
    for label, leaf in leaves:
        if hasattr(leaf, "shape") and is_lazy(as_source(leaf, label)):
            raise lazy.refusal(label)
    check_meanings(leaves)


def _fits_any_unit(value: Any) -> bool:
    """Zeros, NaN and infinities, which pad an array, mean the same in metres and in kilometres."""
    values = np.asarray(value)
    return values.dtype.kind in "iuf" and not values[np.isfinite(values)].any()
