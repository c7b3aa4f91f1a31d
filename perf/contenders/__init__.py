"""Every good way that we know to do each job. A module's `ways(case, threads)` yields those of one library."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

# name: (our module, the library's)
PEERS = {
    "NumPy": ("with_numpy", "numpy"),
    "OpenCV": ("with_opencv", "cv2"),
    "PyTorch": ("with_torch", "torch"),
    "XLA": ("with_xla", "jax"),
    "ONNX Runtime": ("with_onnx", "onnxruntime"),
}


class Way(NamedTuple):
    """`allocating()` returns a new result, and `out()` fills `case.out`."""

    allocating: Callable[[], Any]
    out: Callable[[], Any] | None = None


def both(call: Callable[..., Any], out: Any, keyword: str = "out") -> Way:
    return Way(call, functools.partial(call, **{keyword: out}))
