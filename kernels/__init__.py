"""Take tensors apart and put them together at the speed of a plain memory copy.

Results are new, writable and C-contiguous, and keep the dtype and every bit. The functions share two arguments:

`out` takes the targets, which may be strided. Any fault in them raises before the first byte is written.
`parallel` is None to use threads where they gain, True to ask for them at any size, and False never to start one.
"""

from . import _in_njit  # noqa: F401
from ._explain import explain
from ._files import unpack_to_files
from ._flat import UnpackParams, unpack_flat
from ._join import concat, pack
from ._layout import nchw_to_nhwc, nhwc_to_nchw, transpose
from ._split import split
from ._unpack import unpack

__all__ = [
    "UnpackParams",
    "concat",
    "explain",
    "nchw_to_nhwc",
    "nhwc_to_nchw",
    "pack",
    "split",
    "transpose",
    "unpack",
    "unpack_flat",
    "unpack_to_files",
]
