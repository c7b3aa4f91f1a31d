"""Dask arrays."""

from typing import Any

from .kind import Kind


class Lazy(Kind):
    def source(self, value: Any, name: str) -> Any:
        return value

    def target(self, value: Any, name: str) -> Any:
        raise TypeError(f"{name} is a Dask array, which cannot be written; use dask.array.store")


def refusal(name: str) -> TypeError:
    return TypeError(f"{name} is a Dask array, which cannot stay lazy here; call .compute() on it first")
