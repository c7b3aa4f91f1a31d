"""Shape arithmetic and readers, in plain Python and NumPy."""

from ._compare import Comparison, compare
from ._dims import count, equal, maximum, minimum, nchw_to_nhwc, nhwc_to_nchw, unpack_shape, unpack_sizes
from ._reader import PermutedReader, Reader
from ._storage import ArrayReader, BufferReader, FileReader

__all__ = [
    "ArrayReader",
    "BufferReader",
    "Comparison",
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
