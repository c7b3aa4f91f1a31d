"""Keep torch.compile out of our Python, which it cannot trace."""

from collections.abc import Callable
from typing import TypeVar

Function = TypeVar("Function", bound=Callable)


def opaque(function: Function) -> Function:
    """Make each call of `function` one graph break."""
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    return function
