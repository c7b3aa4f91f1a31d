"""What tells one call from another: a signature of its arrays and plain arguments, and a frozen form of the rest."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from unweave.shapes._inside import as_sources, as_values

from .._engine.codegen import jit
from .._engine.runtime import survey

MOST_FROZEN = 1 << 20  # elements in an argument
PLAIN = {int, str, bool, range, type, type(None)}


def frozen(value: Any) -> tuple:
    """A key for an argument's present value. `1 == 1.0 == True` and `0.0 == -0.0`, but their keys differ."""
    kind = type(value)
    if kind in PLAIN:
        return kind, value
    if kind is np.ndarray and value.size <= MOST_FROZEN:
        return _frozen_array(kind, value)
    if kind is list or kind is tuple:
        if set(map(type, value)) in ({int}, {str}):
            return kind, *value
        return kind, *map(frozen, value)
    if kind is float:
        return kind, value or repr(value)
    if isinstance(value, np.generic):
        return _frozen_array(kind, value)
    if isinstance(value, np.dtype) or kind.__name__ == "dtype":  # another library's, too
        return kind, value
    if hasattr(value, "ndim") and math.prod(value.shape) <= MOST_FROZEN:
        return _frozen_array(kind, as_values(as_sources((value,), "an argument")[0], "an argument"))
    raise TypeError("no key")


def exact(arguments: tuple) -> Hashable:
    """A key for their present values."""
    signature = sign((), (), arguments, survey.ALL_FREE)
    return frozen(arguments) if signature[0] & survey.OTHER_ARGUMENTS else signature


def _frozen_array(kind: type, array: np.ndarray | np.generic) -> tuple:
    if array.dtype.kind not in "biuf":
        raise TypeError("no key")
    return kind, array.dtype, array.shape, array.tobytes()


def _first_signature(sources: tuple, outs: tuple, arguments: tuple, fixed: int) -> bytes:
    """Puts the kernel in its own place, since one more call in Python would add a twentieth to a small move."""
    global sign
    if not jit.ENABLED:
        return b"\0" if set(map(type, sources + outs)) == {np.ndarray} else survey.NO_SIGNATURE
    sign = survey.signer()
    return sign(sources, outs, arguments, fixed)


sign: survey.Signer = _first_signature
