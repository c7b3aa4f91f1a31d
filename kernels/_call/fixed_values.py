"""One-liners for conversions whose values would take too long to check: they serve only calls with the very same."""

import numpy as np

from . import keys
from .conversion import OPERATIONS
from .request import Join, Request
from .selections import OneLiner


def needs_fixed_values(request: Request, arguments: tuple) -> bool:
    """Any one-liner takes plain numbers for a result that is also the working type."""
    values = [value for value in arguments[2:6] if value is not None]
    are_numbers = all(isinstance(value, int | float | np.number) for value in values)
    return bool(values) and not (are_numbers and request.dtype in (np.float32, np.float64))


def may_fix_values(request: Request) -> bool:
    return bool(request.conversion and not request.conversion.crossed and request.axes) and request.picks is None


class FixedValues:
    """`line` gets those of `request`, in the working type and shaped to broadcast against the result."""

    def __init__(self, line: OneLiner, request: Request, arguments: tuple) -> None:
        assert request.conversion
        shape = (-1,) + (1,) * (len(request.shape) - 1 - request.axis)
        pairs = zip(request.conversion.terms, request.conversion.values)
        shaped = {term: values.reshape(shape if values.size > 1 else ()) for term, values in pairs}
        self._line, self._key, self._numbers = line, keys.exact(arguments[2:6]), tuple(map(shaped.get, OPERATIONS))
        self._dim = request.axes[request.axis] - (request.join is Join.STACK)  # of a source, or -1 for their list
        self._length = request.shape[request.axis] if any(map(np.ndim, arguments[2:6])) else None

    def run(self, sources: tuple, outs: tuple, arguments: tuple) -> object:
        length = len(sources) if self._dim < 0 else sources[0].shape[self._dim]
        if self._length not in (None, length) or keys.exact(arguments[2:6]) != self._key:
            return None
        return self._line(sources, outs, arguments[:2] + self._numbers + arguments[6:])
