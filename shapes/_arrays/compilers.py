"""Keep torch.compile out of our Python, which it cannot trace.

`torch.compiler.disable` would import torch, and its wrapper costs as much as a small call. It does two things, which
are done here to the function itself: a flag ends the caller's graph, and the frames from there down run uncompiled.
"""

import sys
from collections.abc import Callable
from types import CodeType
from typing import TypeVar

Function = TypeVar("Function", bound=Callable)

_codes: list[CodeType] = []


def opaque(function: Function) -> Function:
    """Make each call of `function` one graph break, at no cost to any other call."""
    _codes.append(function.__code__)
    function.__dict__["_torchdynamo_disable"] = _Disabled()
    _skip_frames()
    return function


class _Disabled:
    """True. The compiler's asking is how we learn of a torch that was imported after us."""

    def __bool__(self) -> bool:
        _skip_frames()
        return True


def _skip_frames() -> None:
    frames = sys.modules.get("torch._C._dynamo.eval_frame")
    if frames is not None and hasattr(frames, "set_code_exec_strategy"):  # from torch 2.7
        skip = frames._FrameAction.SKIP
        for code in _codes:
            frames.set_code_exec_strategy(code, frames._FrameExecStrategy(skip, skip))
