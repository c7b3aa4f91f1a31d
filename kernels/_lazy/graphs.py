"""Run a request on Dask arrays."""

from .._call.request import Request


def build(request: Request, sources: tuple, parallel: bool | None) -> tuple:
    raise TypeError("x is a Dask array; call .compute() first")
