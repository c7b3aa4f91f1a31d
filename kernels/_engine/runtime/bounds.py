"""Where the arrays of a call lie in memory, in a few nanoseconds each. This kernel holds the GIL."""

import functools
from collections.abc import Callable

import numpy as np
from numba import types
from numpy.lib.array_utils import byte_bounds

from ..codegen import jit
from ..codegen.pointers import OBJECT, STACK_BYTES, WORD, address_of, stack_scratch, words_at
from .headers import address, header_of, itemsize_of, length_of

FEW_TARGETS = STACK_BYTES // (2 * WORD)  # these are compared in pairs


def clearly_apart(sources: tuple, targets: tuple) -> bool:
    """Whether the bounds alone show that no target meets a source or another target."""
    return jit.ENABLED and _measurer()(sources, targets, 0)


def bounds(arrays: tuple) -> np.ndarray:
    """The lowest address of each array, and the one past its highest. Both are 0 if it is empty."""
    if not jit.ENABLED:
        return np.array([byte_bounds(array) if array.nbytes else (0, 0) for array in arrays], np.intp).reshape(-1, 2)
    table = np.empty((len(arrays), 2), np.intp)
    _measurer()(arrays, (), address(table))
    return table


@jit.helper
def are_apart(sources: int, targets: int, table: int) -> bool:
    """`clearly_apart` for kernels. Unless `table` is 0, it gets the bounds of the targets and then of the sources."""
    outputs = length_of(targets)
    if outputs > FEW_TARGETS:
        return False
    found = words_at(table or stack_scratch())
    for index in range(outputs + length_of(sources)):
        is_target = index < outputs
        header = header_of(targets if is_target else sources, index if is_target else index - outputs)
        low, high = header.data, header.data + itemsize_of(header)
        filled = low < high
        for dim in range(header.ndim):
            length = words_at(header.shape)[dim]
            reach = (length - 1) * words_at(header.strides)[dim]
            low, high, filled = low + reach * (reach < 0), high + reach * (reach > 0), filled and length > 0
        if table or is_target:
            found[2 * index], found[2 * index + 1] = low * filled, high * filled
        for other in range((index if is_target else outputs) * filled):
            if low < found[2 * other + 1] and found[2 * other] < high:
                return False
    return True


def _measure(sources: int, targets: int, table: int) -> bool:
    return are_apart(address_of(sources), address_of(targets), table)


@functools.cache
def _measurer() -> Callable[[tuple, tuple, int], bool]:
    return jit.njit_once(_measure, types.boolean(OBJECT, OBJECT, types.intp), nogil=False).call
