"""Memory that ends, or starts, at a page which nothing may touch."""

import ctypes
import itertools
import mmap

import numpy as np
from every_kernel import KERNELS, LENGTHS, exercise
from tuned import as_if_large

from unweave.kernels._engine.runtime.pair_walk import UNITS, pair_walker

PROT_NONE, PAGE = 0, mmap.PAGESIZE
mprotect = ctypes.CDLL(None).mprotect
mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def guarded(size, at_end):
    inner = -(-size // PAGE) * PAGE
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * PAGE), np.uint8)
    for start in (0, PAGE + inner):
        assert mprotect(memory.ctypes.data + start, PAGE, PROT_NONE) == 0
    return memory[PAGE + (inner - size) * at_end :][:size]


def sweep(names=KERNELS):
    """A buffer that is flush at its end starts at every alignment as its length grows."""
    with as_if_large(few_runs=0):
        for name in names:
            print(name, flush=True)
            for rows in LENGTHS:
                for at_end in (False, True):
                    exercise(name, rows, lambda size, at_end=at_end: guarded(size, at_end))


def sweep_pairs():
    for width, at_end, step in itertools.product(LENGTHS, (False, True), (1, -1)):
        source, target = (guarded(15 * width, at_end).reshape(3, 5, width) for _ in range(2))
        source.fill(1)
        for unit in range(UNITS):
            pair_walker().call((), 0, unit, unit + 1, (source[::step],), (target[:, ::step],))
        assert target.all()
