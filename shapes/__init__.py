"""Shape arithmetic and readers, in plain Python and NumPy."""

from ._compare import compare
from ._dims import count, equal, maximum, minimum, nchw_to_nhwc, nhwc_to_nchw, unpack_shape, unpack_sizes
from ._reader import ArrayReader, PermutedReader, Reader
from ._storage import BufferReader, FileReader

__all__ = [
    "ArrayReader",
    "BufferReader",
    "FileReader",
    "PermutedReader",
    "Reader",
    "compare",
    "count",
    "equal",
    "maximum",
    "minimum",
    "nchw_to_nhwc",
    "nhwc_to_nchw",
    "unpack_shape",
    "unpack_sizes",
]
