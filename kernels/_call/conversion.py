"""`(x * scale + offset - mean) / std`: in which types it is worked, and NumPy's way of doing it."""

import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unweave.shapes._inside import as_numbers, dtype_name

from .._engine.codegen import jit
from .._engine.plan.recipes import DOUBLE, HALF, Cast, Number

OPERATIONS = {"scale": np.multiply, "offset": np.add, "mean": np.subtract, "std": np.divide}
CHUNK = 1 << 14  # elements that NumPy converts at a time
EXACT_AS_DOUBLES = {float, np.float32, np.float64}
KINDS = {"b": "bool", "u": "unsigned", "i": "signed", "f": "float"}


class Conversion(NamedTuple):
    dtype: np.dtype
    terms: tuple[str, ...] = ()  # the names of the values that were given, in the formula's order
    values: tuple[np.ndarray, ...] = ()  # in the working type: one number, or one for each index of an axis
    crossed: tuple[int, ...] = ()  # the axis of each, if they do not all go along that of the request

    @property
    def varies(self) -> bool:
        return any(values.size != 1 for values in self.values)

    def of(self, part: slice | np.ndarray) -> "Conversion":
        """The conversion of a part of its axis."""
        return self._replace(values=tuple(values if values.size == 1 else values[part] for values in self.values))

    def working(self, source: np.dtype) -> np.dtype:
        return self.values[0].dtype if self.values else working_type(source, self.dtype, self.terms)

    def cast(self, source: np.dtype) -> Cast | None:
        """What a kernel must know, or None if it might differ from NumPy in a single bit."""
        read, written, working = _number(source), _number(self.dtype), _number(self.working(source))
        if not (read and written and working):
            return None
        native = {read._replace(swapped=False), written._replace(swapped=False)}
        if HALF in native and (not jit.converts_halves() or (DOUBLE in native and not self.terms)):
            return None
        if read.kind == "bfloat" and working == HALF:  # ml_dtypes has its own way with NaNs there
            return None
        return Cast(read, written, working, self.terms, HALF in native and _KEEPS_SIGNALLING)

    def table(self, cast: Cast) -> np.ndarray | None:
        """The values as kernels read them, a row for each term."""
        return np.array(np.broadcast_arrays(*self.values), f"f{cast.value_bytes}") if self.values else None

    def apply(self, source: np.ndarray, target: np.ndarray, axis: int) -> None:
        """NumPy's way, in bounded memory."""
        if not self.terms and _only_swaps(source.dtype, target.dtype):
            np.copyto(target, source)
            return
        shaped = [
            values.reshape([-1 if dim == own else 1 for dim in range(target.ndim)] if values.size > 1 else [])
            for values, own in zip(self.values, self.crossed or [axis] * len(self.values))
        ]
        with np.errstate(all="ignore"):
            for written, read, *operands in chunks(target, source, *shaped):
                _store(written, self._worked(as_numbers(read), operands, self.working(source.dtype)))

    def _worked(self, x: np.ndarray, operands: list[np.ndarray], working: np.dtype) -> np.ndarray:
        if not self.terms and x.dtype.kind in "biu" and self.dtype.kind in "iu":
            return x
        x = x.astype(working)
        for term, operand in zip(self.terms, operands):
            OPERATIONS[term](x, operand, out=x)
        return x


def promotion(source: np.dtype, target: np.dtype) -> Conversion | None:
    """For an input of a join that has another dtype than its place in the whole, unless only NumPy can cast it."""
    return Conversion(target) if source != target and source.kind in "biuf" and is_result_type(target) else None


def convert_in_place(source: np.ndarray, target: np.ndarray, numbers: tuple) -> np.ndarray:
    """For a target of the working type. Each term has numbers or None, and not all have None. It may warn."""
    operations = [operation for operation, number in zip(OPERATIONS.values(), numbers) if number is not None]
    for operation, operand in zip(operations, cast_numbers(numbers, target.dtype)):
        source = operation(source, operand, out=target, dtype=target.dtype.type)
    return target


def operands(numbers: tuple, working: np.dtype) -> np.ndarray:
    """Those that are not None, in float32 or float64."""
    given = [number for number in numbers if number is not None]
    if EXACT_AS_DOUBLES.issuperset(map(type, given)):  # it cannot warn, and so takes a third of the time
        return np.frombuffer(array.array(working.char, given), working)
    with np.errstate(all="ignore"):
        return np.array(cast_numbers(numbers, working))


def cast_numbers(numbers: tuple, working: np.dtype) -> list[np.ndarray]:
    """All at once, so that a bad number raises before any write."""
    return [np.asarray(number).astype(working, casting="same_kind") for number in numbers if number is not None]


def chunks(target: np.ndarray, *sources: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Like parts of a target and of sources that broadcast against it, each of at most CHUNK elements."""
    if target.size <= CHUNK:
        yield target[None], *(source[None] for source in sources)
        return
    sources = tuple(np.broadcast_to(source, target.shape) for source in sources)
    axis = max(range(target.ndim), key=lambda dim: abs(target.strides[dim]) * (target.shape[dim] > 1))
    step = max(1, CHUNK * target.shape[axis] // target.size)
    for start in range(0, target.shape[axis], step):
        part = (*[slice(None)] * axis, slice(start, start + step))
        yield from chunks(target[part], *(source[part] for source in sources))


def is_real(dtype: np.dtype) -> bool:
    return np.can_cast(dtype, np.float64, "same_kind") or is_float(dtype)


def is_float(dtype: np.dtype) -> bool:
    return dtype.kind == "f" or (dtype.kind == "V" and dtype_name(dtype).startswith(("float", "bfloat")))


def is_result_type(dtype: np.dtype) -> bool:
    return dtype.kind != "b" and _number(dtype) is not None


def same_type(first: np.dtype, second: np.dtype) -> bool:
    """A tensor's bfloat16 is also that of ml_dtypes."""
    return first == second or (is_float(first) and dtype_name(first) == dtype_name(second))


def working_type(source: np.dtype, result: np.dtype, terms: tuple[str, ...]) -> np.dtype:
    native = _number(result)
    native = native and native._replace(swapped=False)
    if native == HALF and not {"scale", "offset"} & set(terms):
        return np.dtype(np.float16)
    if native and native.kind == "float" and native != HALF:
        return result.newbyteorder("=")
    wide = [dtype for dtype in (source, result) if issubclass(dtype.type, np.number)]
    return np.result_type(*wide, np.float32)


def _number(dtype: np.dtype) -> Number | None:
    if dtype.kind == "V":
        return Number("bfloat", 2, not dtype.isnative) if "bfloat16" in (dtype.name, dtype_name(dtype)) else None
    if dtype.kind not in KINDS or dtype.itemsize > 8 or not issubclass(dtype.type, np.number | np.bool_):
        return None
    return Number(KINDS[dtype.kind], dtype.itemsize, not dtype.isnative)  # type: ignore[arg-type]


def _only_swaps(source: np.dtype, target: np.dtype) -> bool:
    return np.can_cast(source, target, "equiv")


def _store(target: np.ndarray, x: np.ndarray) -> None:
    if target.dtype.kind in "iu":
        target[...] = _clipped(x, target.dtype)
    elif target.dtype.kind == "f":
        target[...] = x
    else:
        target.view(np.dtype(np.uint16).newbyteorder("=" if target.dtype.isnative else "S"))[...] = _bfloat_bits(x)


def _clipped(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    limits = np.iinfo(dtype)
    if x.dtype.kind == "b":
        return x
    if x.dtype.kind != "f":
        own = np.iinfo(x.dtype)
        return np.clip(x, max(limits.min, own.min), min(limits.max, own.max))
    x, beyond = np.rint(np.where(x == x, x, 0)), x.dtype.type(limits.max + 1)  # the maximum itself may be no float
    result = np.clip(x, x.dtype.type(limits.min), np.nextafter(beyond, x.dtype.type(0))).astype(dtype)
    result[x >= beyond] = limits.max
    return result


def _bfloat_bits(x: np.ndarray) -> np.ndarray:
    """Wider floats go by way of float32, rounded to odd, so that the two roundings act as one."""
    single = x.astype(np.float32)
    bits = (single.view(np.uint32) - (abs(single) > abs(x))) | (single != x)
    nearest = bits + 0x7FFF + (bits >> 16 & 1)
    return np.where(x == x, nearest, bits & 0x80000000 | 0x7FC00000) >> 16


with np.errstate(invalid="ignore"):
    _KEEPS_SIGNALLING = (
        not np.array([0x7FA00000], np.uint32).view(np.float32).astype(np.float16).view(np.uint16)[0] & 0x200
    )
