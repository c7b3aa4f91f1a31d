"""Prepare each kind of call once. Two calls are of one kind only if the same checks would pass for both."""

import operator
from collections.abc import Hashable

import numpy as np

from unweave.shapes._inside import Dims

from .._engine.codegen import jit
from .._engine.plan import tuning
from .._engine.runtime.survey import (
    ALL_FREE,
    MAY_OVERLAP,
    MIXED_DTYPES,
    NOT_ARRAYS,
    NOT_CONTIGUOUS,
    ODD_TARGETS,
    OTHER_ARGUMENTS,
    OTHER_FIXED,
    SORT_START,
    group,
)
from . import kept, keys, shortcuts
from .allocate import is_one_stack
from .families import Family, Member, changing_axes, has_family, outline
from .function import Function, Out
from .overlap import overlaps_itself
from .prepared import Allocating, Prepared
from .shortcut_choice import shortcut_for
from .shortcuts import Done

MOST_BYTES = 32 << 20
ENTRY_BYTES, PIECE_BYTES = 32 << 10, 200  # an estimate of its tables, and of the rows in them for each piece

_calls: dict[Hashable, Prepared] = {}
_families: dict[Hashable, Family] = {}
_shapes_met: dict[Hashable, list[Dims]] = {}  # of the first source, by the key of a family that is not yet founded
_held_bytes = 0
_dtype = operator.attrgetter("dtype")


def find(function: Function, sources: tuple, out: Out, arguments: tuple) -> Prepared | Member | Done | None:
    """The prepared call, which has `results` if there is no `out`. None unless all the arrays are exact ndarrays.

    A call that takes a shortcut is `Done` on return.
    """
    outs: tuple = () if out is None else out if type(out) is tuple else (out,)
    signature = keys.sign(sources, outs, arguments, function.fixed_bits)
    flags = signature[0]
    if flags & NOT_ARRAYS:
        return None
    key: tuple = function, signature, type(out), sources[0].dtype, outs[0].dtype if outs else None
    try:
        if flags & OTHER_ARGUMENTS:
            key += (*[keys.frozen(value) for value in arguments if value is not None],)
        if flags & MIXED_DTYPES:
            key += (*map(_dtype, sources), *map(_dtype, outs))
        if call := _calls.get(key):
            return call
        has_key = jit.ENABLED
    except (TypeError, ValueError):  # an argument that may change, is used up by a look, or is about to be refused
        has_key = False
    return _find_new(key, sources, out, outs, arguments) if has_key else _prepare(function, sources, out, arguments)


def _find_new(key: tuple, sources: tuple, out: Out, outs: tuple, arguments: tuple) -> Prepared | Member | Done:
    """By the shortcut of its sort, if that has one and the call has not proved to recur."""
    function, signature, kinds = key[0], key[1], key[2:5]
    if function.fixed is None:
        return _member_or_kept(key, sources, out, outs, arguments)
    flags = signature[0]
    dtypes = kinds + _unlike_dtypes(sources, outs) if flags & MIXED_DTYPES else kinds
    others = flags & OTHER_FIXED and keys.frozen(arguments[:2] + arguments[6 : 6 + function.fixed])
    sort = function, signature[int.from_bytes(signature[SORT_START], "little") :], dtypes, others

    if shortcut := shortcuts.by_sort.get(sort):
        recurs = shortcuts.recent.meet(key) >= shortcut.planned_after
        declines = recurs or flags & MAY_OVERLAP or (flags & ODD_TARGETS and not all(map(_is_writable, outs)))
        done = None if declines else shortcut.run(sources, outs, arguments)
        return done or _member_or_kept(key, sources, out, outs, arguments, recurs)
    call = _member_or_kept(key, sources, out, outs, arguments)
    if not any(isinstance(dtype, np.dtype) and dtype.hasobject for dtype in dtypes) and shortcuts.is_due(sort):
        _found_shortcut(sort, key, sources, out, outs, arguments)
    return call


def _found_shortcut(sort: Hashable, key: tuple, sources: tuple, out: Out, outs: tuple, arguments: tuple) -> None:
    function = key[0]
    request = function.request(group(sources), out, arguments)
    family = _families.get(_family_and_arguments_keys(key, sources, outs, arguments)[0])
    reuse = family.runs.reuse(request.written) if family else None
    if shortcut := shortcut_for(function, request, sources, outs, arguments, reuse):
        shortcuts.by_sort[sort] = shortcut


def _is_writable(out: np.ndarray) -> bool:
    flags = out.flags
    return flags.writeable and (flags.forc or not overlaps_itself(out))


def _unlike_dtypes(sources: tuple, outs: tuple) -> tuple:
    """All, if a side has several. Arrays that were pickled have equal ones that are not the same object."""
    read, written = (*map(_dtype, sources),), (*map(_dtype, outs),)
    return read + written if len(set(read)) > 1 or len(set(written)) > 1 else ()


def _member_or_kept(
    key: tuple, sources: tuple, out: Out, outs: tuple, arguments: tuple, recurs: bool = False
) -> Prepared | Member:
    """A member of a family if it can be one, with checks of its own for an `out`. Any other call is kept."""
    function, signature = key[:2]
    family_key, arguments_key = _family_and_arguments_keys(key, sources, outs, arguments)
    family = _families.get(family_key)
    recurs = recurs or bool(family and family.recurs(key))
    member = family.member(sources, arguments, arguments_key) if family and not recurs else None
    if out is None and member:
        return member
    call = _prepare(function, sources, out, arguments, recurs)
    call.may_overlap = bool(signature[0] & MAY_OVERLAP)
    if any(array.dtype.kind == "T" for array in sources[: None if signature[0] & MIXED_DTYPES else 1]):
        return call  # a StringDType owns the text of its array
    if member:
        call.first_run = member.run
        return call
    results = 1 if is_one_stack(call.request, outs) else call.request.count
    _keep(key, call, len(sources) + results, 2 * len(signature))
    if not family and has_family(call.request, sources, outs, arguments[0]):
        shapes = _shapes_met.setdefault(family_key, [])
        shapes.append(sources[0].shape)
        if len(shapes) >= tuning.current.family_from_calls:
            _families[family_key] = Family(call.request, sources, outs, arguments, changing_axes(shapes))
    return call


def _family_and_arguments_keys(key: tuple, sources: tuple, outs: tuple, arguments: tuple) -> tuple[Hashable, Hashable]:
    function, flags = key[0], key[1][0]
    arguments_key = keys.sign((), (), arguments, ALL_FREE), key[2:]
    kinds: Hashable
    if arguments[2] is arguments[3] is arguments[4] is arguments[5] is None:
        kinds = arguments_key
    else:
        but_values = *arguments[:2], *arguments[6:], *[value is None for value in arguments[2:6]]
        kinds = keys.frozen(but_values), key[2:5], flags & MIXED_DTYPES and tuple(map(_dtype, sources + outs))
    outlines = outline(sources[0]), outline(outs[0]) if outs else None, flags & NOT_CONTIGUOUS
    return (function, kinds, len(sources), outlines), arguments_key


def _prepare(function: Function, sources: tuple, out: Out, arguments: tuple, recurs: bool = False) -> Prepared:
    request, parallel = function.request(group(sources), out, arguments), arguments[0]
    return Allocating(request, parallel, sources[0].dtype, recurs) if out is None else Prepared(request, parallel)


def forget() -> None:
    _forget_plans()
    shortcuts.forget()


def _forget_plans() -> None:
    global _held_bytes
    _calls.clear()
    _families.clear()
    _shapes_met.clear()
    kept.forget()
    _held_bytes = 0


def _keep(key: Hashable, call: Prepared, pieces: int, key_bytes: int) -> None:
    global _held_bytes
    conversion, picks = call.request.conversion, call.request.picks
    pieces += (0 if picks is None else 8 * len(picks)) + (sum(map(len, conversion.values)) if conversion else 0)
    size = ENTRY_BYTES + key_bytes + pieces * PIECE_BYTES
    if size <= MOST_BYTES:
        if _held_bytes + size > MOST_BYTES:
            _forget_plans()
        _calls[key] = call
        _held_bytes += size
