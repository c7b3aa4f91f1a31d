"""Run a request on readers."""

import numpy as np

from unweave.shapes import Reader
from unweave.shapes._inside import Dims

from .._call.prepared import execute
from .._call.request import Request


def check(sources: tuple, targets: tuple) -> None:
    if not all(type(target) is np.ndarray for target in targets):
        raise TypeError("out is a store; expected a NumPy array or a torch tensor")


def run(request: Request, sources: tuple, targets: tuple, parallel: bool | None) -> None:
    execute(request, tuple(map(np.asarray, sources)), targets, parallel)


def first_block_shape(reader: Reader) -> Dims:
    return reader.shape
