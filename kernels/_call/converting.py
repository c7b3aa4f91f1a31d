"""Check `dtype`, `scale`, `offset`, `mean` and `std`, and make a Conversion of them."""

import reprlib
from typing import NamedTuple

import numpy as np

from unweave.shapes._inside import Dims, as_dtype, as_values, dtype_name

from .conversion import OPERATIONS, Conversion, is_float, is_real, is_result_type, working_type


class Converting(NamedTuple):
    """The arguments as they were given, and the dtype of `out`."""

    dtype: object = None
    scale: object = None
    offset: object = None
    mean: object = None
    std: object = None
    out: np.dtype | None = None

    def given(self) -> dict[str, np.ndarray]:
        return {term: _values(getattr(self, term), term) for term in OPERATIONS if getattr(self, term) is not None}

    def per_piece(self, source: np.dtype, count: int, mixed: bool = False) -> Conversion | None:
        """Each value is a number, or one for each of `count` pieces or channels.

        If `mixed`, `source` is promoted from several dtypes, and each is converted from its own.
        """
        if self.dtype is self.scale is self.offset is self.mean is self.std is None:
            return None
        given = self.given()
        for term, values in given.items():
            if values.shape not in ((), (count,)):
                expected = f"a number, or one for each of the {count} pieces or channels"
                raise ValueError(f"{term} has shape {values.shape}; expected {expected}")
        conversion = self._conversion(source, given)
        if mixed and self.dtype is not None and is_result_type(source):
            return conversion or Conversion(source)
        return conversion

    def broadcast(self, source: np.dtype, shape: Dims) -> tuple[Conversion | None, int]:
        """Each value broadcasts against `shape`. Also returns the axis along which they vary."""
        given = self.given()
        axes = [_long_axis(values.shape, shape, term) for term, values in given.items()]
        varying = {axis for axis in axes if axis is not None}
        conversion = self._conversion(source, given)
        if conversion and len(varying) > 1:
            conversion = conversion._replace(crossed=tuple(axis or 0 for axis in axes))
        return conversion, min(varying, default=0)

    def like(self, known: Conversion, shapes: list[Dims]) -> Conversion | None:
        """`known` with the values given here. None unless they pass, and have the `shapes` that its own came in."""
        try:
            given = self.given()
            values = tuple([_cast(own, known.values[0].dtype, term) for term, own in given.items()])
        except (TypeError, ValueError):  # the call's own checks will say why, in their order
            return None
        return Conversion(known.dtype, known.terms, values) if [own.shape for own in given.values()] == shapes else None

    def _conversion(self, source: np.dtype, given: dict[str, np.ndarray]) -> Conversion | None:
        if self.dtype is None and not given:
            return None
        dtype = self._default(source) if self.dtype is None else resolved(self.dtype)
        if not given and np.can_cast(source, dtype, "equiv"):
            return None if source == dtype else Conversion(dtype)
        if not is_real(source):
            raise TypeError(f"a conversion needs real numbers, but the input has dtype {dtype_name(source)}")
        if not is_result_type(dtype):
            name = "out has dtype" if self.dtype is None else "dtype is"
            raise TypeError(f"{name} {dtype_name(dtype)}; {EXPECTED}")
        working = working_type(source, dtype, tuple(given))
        return Conversion(dtype, tuple(given), tuple(_cast(values, working, term) for term, values in given.items()))

    def _default(self, source: np.dtype) -> np.dtype:
        if self.out is not None:
            return self.out
        # With only a mean and a std, bfloat16 has always given float32.
        kept = source.kind == "f" or self.scale is not None or self.offset is not None
        own = source.newbyteorder("=") if source.kind == "f" else source
        return own if kept and is_float(source) and is_result_type(own) else np.dtype(np.float32)


EXPECTED = "expected float16, bfloat16, float32, float64 or an integer type"


def resolved(dtype: object, arrays: tuple = ()) -> np.dtype:
    """A `dtype` argument as NumPy's, for a call with these `arrays`."""
    if isinstance(dtype, np.dtype) and not arrays:
        return dtype
    try:
        return as_dtype(dtype, arrays)
    except TypeError as error:
        raise TypeError(f"dtype is {dtype}; {EXPECTED} ({error})") from None


def _values(given: object, term: str) -> np.ndarray:
    try:
        values = as_values(given, term)
    except ValueError as error:
        raise ValueError(f"{term} is {reprlib.repr(given)}; expected numbers ({error})") from None
    if not is_real(values.dtype):
        raise TypeError(f"{term} is {reprlib.repr(given)}; expected a real number, or one for each piece or channel")
    return values


def _long_axis(own: Dims, shape: Dims, term: str) -> int | None:
    long = [dim for dim in range(-len(own), 0) if own[dim] != 1]
    if len(own) > len(shape) or len(long) > 1 or any(own[dim] != shape[dim] for dim in long):
        raise ValueError(
            f"{term} has shape {own}; expected one that broadcasts against the result's, {shape}, with at most one "
            "axis longer than 1"
        )
    return long[0] + len(shape) if long else None


def _cast(values: np.ndarray, working: np.dtype, term: str) -> np.ndarray:
    with np.errstate(over="ignore"):
        cast = values.astype(working).ravel()
    if working == np.float16 and (np.isinf(cast) & np.isfinite(values.ravel())).any():
        raise ValueError(
            f"{term} is {reprlib.repr(values.tolist())}, which overflows float16, in which this result is worked; "
            "pass scale, such as scale=1 / 65535 or scale=1, to work in float32"
        )
    return cast
