"""Memory that ends, or starts, at a page which nothing may touch."""

import ctypes
import itertools
import mmap

import numpy as np
from every_kernel import KERNELS, LENGTHS, exercise
from tuned import as_if_large, setting

from unweave.kernels._call.conversion import Conversion
from unweave.kernels._engine.plan.recipes import Elements, LongRuns, ShortRuns
from unweave.kernels._engine.runtime.pair_walk import UNITS, pair_tables, pair_walker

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
    """Stored and streamed, by each general mover, and then picked and widened."""
    widening = Conversion(np.dtype("f4"), ("scale",)).cast(np.dtype("u1"))
    recipes = LongRuns(), ShortRuns(), Elements(1), ShortRuns(widening)
    for width, at_end, step, recipe in itertools.product(LENGTHS, (False, True), (1, -1), recipes):
        cast = getattr(recipe, "cast", None)
        dtype = np.dtype("f4" if cast else "u1")
        source = guarded(15 * width, at_end).reshape(3, 5, width)
        target = guarded(15 * width * dtype.itemsize, at_end).view(dtype).reshape(3, 5, width)
        picks, values = guarded(5 * 8, at_end).view(np.intp), guarded(4, at_end).view("f4")
        source[...], picks[...], values[...] = 1, [4, 0, 2, 2, 4], 3
        tables = pair_tables([recipe], 1, setting(0, cache=0 if step < 0 else 1 << 30), in_turns=at_end).arrays
        sources = (source[::step], picks, values) if cast else (source[::step],)
        for unit in range(UNITS):
            pair_walker().call(tables, 0, unit, unit + 1, sources, (target[:, ::step],))
        assert (target == (3 if cast else 1)).all()
