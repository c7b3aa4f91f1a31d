"""Take tensors apart and put them together at the speed of a plain memory copy.

Results are new, writable and C-contiguous, and keep the dtype and every bit. The functions share these arguments:

`out` takes the targets, which may be strided. Any fault in them raises before the first byte is written.
`parallel` is None to use threads where they gain, True to ask for them at any size, and False never to start one.
`dtype`, `scale`, `offset`, `mean` and `std` compute `(x * scale + offset - mean) / std` in the same pass.
"""

from ._ops import in_njit as _in_njit  # noqa: F401
from ._ops.explain import Explanation, explain
from ._ops.fields import pack_fields, unpack_fields
from ._ops.files import unpack_to_files
from ._ops.flat import UnpackParams, unpack_flat
from ._ops.join import concat, pack
from ._ops.layout import nchw_to_nhwc, nhwc_to_nchw
from ._ops.rearrange import rearrange
from ._ops.split import split
from ._ops.transpose import copy, transpose
from ._ops.unpack import unpack

__all__ = [
    "Explanation",
    "UnpackParams",
    "concat",
    "copy",
    "explain",
    "nchw_to_nhwc",
    "nhwc_to_nchw",
    "pack",
    "pack_fields",
    "rearrange",
    "split",
    "transpose",
    "unpack",
    "unpack_fields",
    "unpack_flat",
    "unpack_to_files",
]
