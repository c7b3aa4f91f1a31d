"""Records to columns and back: a split and a concat of bytes, with gaps."""

import itertools
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import DTypeLike

from unweave.shapes._inside import Dims, as_source, dtype_name, is_lazy, opaque, torch_name

from .._call.conversion import is_real, is_result_type
from .._call.converting import Converting
from .._call.function import Function
from .._call.request import Cut, Join, Request
from .._engine.runtime.survey import Group
from .hints import Array, Dtype, Input, Out
from .perform import perform


class Columns(Protocol):
    """A mapping, or a table such as a DataFrame."""

    def keys(self) -> Iterable[Any]: ...
    def __getitem__(self, name: Any, /) -> Any: ...


@overload
def unpack_fields(
    records: Input,
    names: Iterable[str] | None = None,
    *,
    out: None = None,
    dtype: Dtype = None,
    parallel: bool | None = None,
) -> dict[str, Array]: ...
@overload
def unpack_fields(
    records: Input,
    names: Iterable[str] | None = None,
    *,
    out: Mapping[str, Out],
    dtype: Dtype = None,
    parallel: bool | None = None,
) -> dict[str, Out]: ...
@opaque
def unpack_fields(
    records: Input,
    names: Iterable[str] | None = None,
    *,
    out: Mapping[str, Any] | None = None,
    dtype: Dtype = None,
    parallel: bool | None = None,
) -> dict[str, Any]:
    """One contiguous array for each field of a structured array, in one pass over it.

    >>> unpack_fields(np.array([(1.5, 7), (2.5, 8)], [("x", "f8"), ("ring", "i8")]))
    {'x': array([1.5, 2.5]), 'ring': array([7, 8])}

    Args:
        names: The fields to return, in order. By default, all.
        out: A target for each of them, by its name.
        dtype: Convert them all in the same pass. Integer results are rounded and clipped.
    """
    source = _eager(records, "records")
    known = source.dtype.names
    if known is None or torch_name(source.dtype):
        raise TypeError(
            f"records has dtype {dtype_name(source.dtype)}; expected a structured one. Use unpack for an axis"
        )
    chosen = known if names is None else _among(names, known)
    targets = None if out is None else _by_name(out, "out", chosen)
    columns = perform(UNPACK_FIELDS, (source,), targets, (parallel, dtype, None, None, None, None, chosen))
    return dict(zip(chosen, columns))


@overload
def pack_fields(
    columns: Columns, dtype: DTypeLike | None = None, *, out: None = None, parallel: bool | None = None
) -> Array: ...
@overload
def pack_fields(columns: Columns, dtype: DTypeLike | None = None, *, out: Out, parallel: bool | None = None) -> Out: ...
@opaque
def pack_fields(
    columns: Columns, dtype: DTypeLike | None = None, *, out: Any = None, parallel: bool | None = None
) -> Any:
    """A structured array of `columns`, which maps names to arrays, in one pass.

    >>> pack_fields({"x": [1.5, 2.5], "ring": [7, 8]}, [("ring", "u1"), ("x", "<f4")])
    array([(7, 1.5), (8, 2.5)], dtype=[('ring', 'u1'), ('x', '<f4')])

    Args:
        dtype: The records' layout, whose padding becomes zero. Numbers are converted to their field's type, rounded
            and clipped if that is an integer. By default it is that of `out`, or packed and in the order of `columns`,
            with the leading shape that all columns share and their further axes as subarrays.
    """
    names = _names(columns, "columns")
    if not names:
        raise ValueError("columns is empty; expected at least one")
    sources = tuple([_eager(columns[name], f"columns[{name!r}]") for name in names])
    layout = None if dtype is None else np.dtype(dtype)
    fields = layout.names if layout is not None else getattr(getattr(out, "dtype", None), "names", None)
    return perform(PACK_FIELDS, sources, out, (parallel, layout, None, None, None, None, names, fields))


def _eager(value: object, name: str) -> Any:
    if type(value) is np.ndarray:
        return value
    source = as_source(value, name)
    if is_lazy(source):
        raise TypeError(f"{name} is a Dask array, which cannot stay lazy here; call .compute() on it first")
    return source


def _among(names: Iterable[str], known: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"names is {names!r}; expected a sequence of names, such as [{known[:1] and known[0]!r}]")
    chosen = tuple(dict.fromkeys(names))
    for name in chosen:
        if name not in known:
            raise ValueError(f"names has {name!r}; expected some of the fields {reprlib.repr(list(known))}")
    return chosen


def _names(mapping: Any, name: str) -> tuple[str, ...]:
    if not hasattr(mapping, "keys"):
        raise TypeError(f"{name} is of type {type(mapping).__name__}; expected a mapping of names to arrays")
    names = tuple(mapping.keys())
    if not all(map(isinstance, names, itertools.repeat(str))) or "" in names or len(set(names)) < len(names):
        raise ValueError(f"{name} has the names {reprlib.repr(names)}; expected strings, each once and none empty")
    return names


def _by_name(mapping: Mapping[str, Any], name: str, expected: tuple[str, ...]) -> list:
    _check_names(_names(mapping, name), name, expected)
    return [mapping[key] for key in expected]


def _check_names(names: tuple[str, ...], name: str, expected: tuple[str, ...]) -> None:
    if odd := [key for key in (*expected, *names) if key not in names or key not in expected]:
        verb = "has" if odd[0] in names else "lacks"
        raise ValueError(f"{name} {verb} {odd[0]!r}; expected just the fields {reprlib.repr(list(expected))}")


def _describe_unpack(sources: Group, converting: Converting, names: tuple[str, ...]) -> Request:
    (records,), conversion = sources.arrays, None
    for name in names:
        try:
            conversion = converting.per_piece(records.dtype[name].base, 1) or conversion
        except TypeError as error:
            raise TypeError(f"field {name!r}: {error}") from None
    axes = tuple(range(len(records.shape)))
    return Request(records.shape, records.dtype, axes, cut=Cut.FIELDS, conversion=conversion, fields=names)


def _describe_pack(sources: Group, converting: Converting, names: tuple[str, ...], fields: object) -> Request:
    """`fields` only tells the cache of a dtype whose names were changed in place."""
    columns, layout = dict(zip(names, sources.arrays)), converting.out if converting.dtype is None else converting.dtype
    if not isinstance(layout, np.dtype):
        layout = _packed(columns)
    if layout.names is None:
        raise TypeError(f"the records' dtype is {layout}; expected a structured one")
    _check_names(names, "columns", layout.names)
    first = columns[names[0]].shape
    shape = first[: max(0, len(first) - layout[names[0]].ndim)]
    for name, column in columns.items():
        field = layout[name]
        if column.shape != shape + field.shape:
            raise ValueError(f"columns[{name!r}] has shape {column.shape}; expected {shape + field.shape}")
        if not _fits(column.dtype, field.base):
            raise TypeError(
                f"columns[{name!r}] has dtype {dtype_name(column.dtype)}, which a field of {field.base} may not hold; "
                "convert it with .astype() first"
            )
    return Request(shape, layout, tuple(range(len(shape))), Join.FIELDS, fields=names)


def _packed(columns: dict[str, Any]) -> np.dtype:
    (leader, first), *others = columns.items()
    shape: Dims = first.shape
    for name, column in others:
        if column.shape[:1] != first.shape[:1]:
            raise ValueError(
                f"columns[{name!r}] has shape {column.shape}; expected the length of {leader!r}, {first.shape}"
            )
        while column.shape[: len(shape)] != shape:
            shape = shape[:-1]
    for name, column in columns.items():
        if torch_name(column.dtype) or column.dtype.kind == "T":
            raise TypeError(
                f"columns[{name!r}] has dtype {dtype_name(column.dtype)}, which no field can have; convert it"
            )
    return np.dtype([(name, column.dtype, column.shape[len(shape) :]) for name, column in columns.items()])


def _fits(column: np.dtype, field: np.dtype) -> bool:
    """NumPy would match nested fields by their places, whatever their names."""
    if is_real(column) and is_result_type(field):
        return True
    floats = column.kind == field.kind == "c"
    return column.names == field.names and (floats or np.can_cast(column, field, "safe"))


def _select(request: Request, records: np.ndarray, names: tuple[str, ...]) -> list[np.ndarray]:
    return [*map(records.__getitem__, names)]


UNPACK_FIELDS = Function(_describe_unpack, "records", cuts=True, fixed=1, select=_select)
PACK_FIELDS = Function(_describe_pack, "columns[{}]", fixed=2)
