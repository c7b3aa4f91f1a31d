"""Prepare each kind of call once. Two calls are of one kind only if the same checks would pass for both."""

import collections
import dataclasses
import math
import operator
import sys
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from unweave.shapes._inside import Target, as_sources, as_values

from .._engine.codegen import jit
from .._engine.plan import tuning
from .._engine.runtime import survey
from .._engine.runtime.survey import MIXED_DTYPES, NOT_ARRAYS, NOT_CONTIGUOUS, OTHER_ARGUMENTS, Group, group
from . import kept, targets
from .arguments import check_parallel
from .converting import Converting
from .families import Family, Member, Recut, has_family, outline
from .prepared import Allocating, Prepared
from .request import Request

Out = Target | tuple[Target, ...] | None

MOST_BYTES = 32 << 20
ENTRY_BYTES, PIECE_BYTES = 32 << 10, 200  # an estimate of its tables, and of the rows in them for each piece
MOST_FROZEN = 1 << 20  # elements in an argument
PLAIN = {int, str, bool, range, type, type(None)}

_calls: dict[Hashable, Prepared] = {}
_families: dict[Hashable, Family] = {}
_calls_met: collections.Counter[Hashable] = collections.Counter()  # by the key of a family that is not yet founded
_held_bytes = 0
_dtype = operator.attrgetter("dtype")


@dataclasses.dataclass(frozen=True, eq=False)
class Function:
    """A public function. Its arguments are always `parallel`, `dtype`, `scale`, `offset`, `mean`, `std`, its own."""

    describe: Callable[..., Request]  # of the sources as a Group, a Converting, and its own arguments
    inputs: str = "x"  # their name in messages
    cuts: bool = False  # it has several results
    out: str = "out"
    spans: Callable[..., list[range]] | None = None  # of a split, for an axis' length and its own arguments

    def request(self, sources: Group, out: Out, arguments: tuple) -> Request:
        """Check all but shared memory, and describe the call."""
        check_parallel(arguments[0])
        outs = out if isinstance(out, tuple) else () if out is None else (out,)
        converting = Converting._make((*arguments[1:6], outs[0].dtype if outs else None))
        request = self.describe(sources, converting, *arguments[6:])
        if max(request.shape, default=0) > sys.maxsize or request.written > sys.maxsize:
            raise ValueError(f"the result would have shape {request.shape}, which is too large for any array")
        if out is None:
            return request
        return targets.fitted(request, group(outs, as_targets=True), is_one=out is not outs, name=self.out)


def find(function: Function, sources: tuple, out: Out, arguments: tuple) -> Prepared | Member | Recut | None:
    """The prepared call, which has `results` if there is no `out`. None unless all the arrays are exact ndarrays."""
    outs: tuple = () if out is None else out if type(out) is tuple else (out,)
    signature = _sign(sources, outs, arguments)
    flags = signature[0]
    if flags & NOT_ARRAYS:
        return None
    key: tuple = function, signature, type(out), sources[0].dtype, outs[0].dtype if outs else None
    try:
        if flags & OTHER_ARGUMENTS:
            key += (*[_frozen(value) for value in arguments if value is not None],)
        if flags & MIXED_DTYPES:
            key += (*map(_dtype, sources), *map(_dtype, outs))
        return _calls[key]
    except KeyError:
        has_key = jit.ENABLED
    except (TypeError, ValueError):  # an argument that may change, is used up by a look, or is about to be refused
        has_key = False
    return _find_new(key, sources, out, outs, arguments) if has_key else _prepare(function, sources, out, arguments)


def _find_new(key: tuple, sources: tuple, out: Out, outs: tuple, arguments: tuple) -> Prepared | Member | Recut:
    """A member of a family if it can be one and has no `out`, or else a call that is kept under `key`."""
    function, signature = key[:2]
    has_mixed_dtypes, plain_arguments = signature[0] & MIXED_DTYPES, _sign((), (), arguments)
    arguments_key = plain_arguments, key[2:]
    kinds_key: Hashable = arguments_key
    if not arguments[2] is arguments[3] is arguments[4] is arguments[5] is None:
        but_values = *arguments[:2], *arguments[6:], *[value is None for value in arguments[2:6]]
        kinds_key = _frozen(but_values), key[2:5], has_mixed_dtypes and tuple(map(_dtype, sources + outs))
    outlines = outline(sources[0]), outline(outs[0]) if outs else None, signature[0] & NOT_CONTIGUOUS
    family_key = function, kinds_key, len(sources), outlines

    family = _families.get(family_key)
    recurs = bool(family and family.calls.meet(key))
    member = None
    if family and not recurs:
        member = family.member(sources, arguments, arguments_key)
        if out is None and member:
            return member
        if out is None and function.spans and (recut := family.recut(sources[0], function.spans, arguments)):
            return recut
    call = _prepare(function, sources, out, arguments, recurs)
    if any(array.dtype.kind == "T" for array in sources[: None if has_mixed_dtypes else 1]):
        return call  # a StringDType owns the text of its array
    _keep(key, call, len(sources) + call.request.count, 2 * len(signature))
    if member:
        call.first_run = member.run
    elif not family and has_family(call.request, sources, arguments[0]):
        _calls_met[family_key] += 1
        if _calls_met[family_key] >= tuning.current.family_from_calls:
            _families[family_key] = Family(call.request, sources, outs, arguments)
    return call


def _prepare(function: Function, sources: tuple, out: Out, arguments: tuple, recurs: bool = False) -> Prepared:
    request, parallel = function.request(group(sources), out, arguments), arguments[0]
    return Allocating(request, parallel, sources[0].dtype, recurs) if out is None else Prepared(request, parallel)


def forget() -> None:
    global _held_bytes
    _calls.clear()
    _families.clear()
    _calls_met.clear()
    kept.forget()
    _held_bytes = 0


def _keep(key: Hashable, call: Prepared, pieces: int, key_bytes: int) -> None:
    global _held_bytes
    conversion, picks = call.request.conversion, call.request.picks
    pieces += (0 if picks is None else 8 * len(picks)) + (sum(map(len, conversion.values)) if conversion else 0)
    size = ENTRY_BYTES + key_bytes + pieces * PIECE_BYTES
    if size <= MOST_BYTES:
        if _held_bytes + size > MOST_BYTES:
            forget()
        _calls[key] = call
        _held_bytes += size


def _frozen(value: Any) -> tuple:
    """A key for an argument's present value. `1 == 1.0 == True` and `0.0 == -0.0`, but their keys differ."""
    kind = type(value)
    if kind in PLAIN:
        return kind, value
    if kind is list or kind is tuple:
        if set(map(type, value)) == {int}:
            return kind, *value
        return kind, *map(_frozen, value)
    if kind is float:
        return kind, value or repr(value)
    if isinstance(value, np.dtype) or kind.__name__ == "dtype":  # another library's, too
        return kind, value
    if hasattr(value, "ndim") and math.prod(value.shape) <= MOST_FROZEN:
        is_numpys = kind is np.ndarray or isinstance(value, np.generic)
        array = value if is_numpys else as_values(as_sources((value,), "an argument")[0], "an argument")
        if array.dtype.kind in "biuf":
            return kind, array.dtype, array.shape, array.tobytes()
    raise TypeError("no key")


def _first_signature(sources: tuple, outs: tuple, arguments: tuple) -> bytes:
    """Puts the kernel in its own place, since one more call in Python would add a twentieth to a small move."""
    global _sign
    if not jit.ENABLED:
        return b"\0" if set(map(type, sources + outs)) == {np.ndarray} else survey.NO_SIGNATURE
    _sign = survey.signer()
    return _sign(sources, outs, arguments)


_sign: Callable[[tuple, tuple, tuple], bytes] = _first_signature
