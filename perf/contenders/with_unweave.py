"""unweave has one way to do each job. A plain copy is the yardstick."""

from functools import partial

import numpy as np

from perf.cases import MEAN, STD, Case
from perf.contenders import Way, both
from unweave import kernels


def way(case: Case, threads: int) -> Way:
    call = {
        "unpack": lambda: partial(kernels.unpack, case.x, case.axis),
        "pack": lambda: partial(kernels.pack, case.pieces, case.axis),
        "split": lambda: partial(kernels.split, case.x, sizes=case.sizes, axis=case.axis),
        "concat": lambda: partial(kernels.concat, case.pieces, case.axis),
        "transpose": lambda: partial(kernels.transpose, case.x, case.axes),
        "copy": lambda: partial(kernels.copy, case.x),
        "normalize": lambda: partial(kernels.nhwc_to_nchw, case.x, mean=MEAN, std=STD),
        "denormalize": lambda: partial(kernels.nchw_to_nhwc, case.x, dtype=case.dtype, scale=STD, offset=MEAN),
        "fields": lambda: partial(kernels.unpack_fields, case.x),
    }[case.op]()
    out = dict(zip(case.x.dtype.names, case.out)) if case.op == "fields" else case.out
    return both(partial(call, parallel=False if threads == 1 else None), out)


def plain_copy(case: Case) -> Way:
    """One thread copies as many bytes as the larger side has."""
    source = np.ones(max(case.x.nbytes, sum(result.nbytes for result in case.expected)), np.uint8)
    target = source.copy()
    return Way(source.copy, partial(np.copyto, target, source))
