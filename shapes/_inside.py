"""All that `kernels` may use of the insides of `shapes`."""

from ._arrays.compilers import opaque
from ._arrays.door import (
    as_block,
    as_dtype,
    as_numbers,
    as_sequence,
    as_source,
    as_sources,
    as_targets,
    as_values,
    is_array,
    is_lazy,
    mark_written,
    wrap,
)
from ._arrays.dtypes import dtype_name
from ._arrays.kind import Source, Target
from ._arrays.lookup import common_kind
from ._arrays.meanings import check_meanings
from ._checks import Dims, axis_index, dims, integer, integers, permutation
from ._display import html_table
from ._reader import sliced

__all__ = [
    "Dims",
    "Source",
    "Target",
    "as_block",
    "as_dtype",
    "as_numbers",
    "as_sequence",
    "as_source",
    "as_sources",
    "as_targets",
    "as_values",
    "axis_index",
    "check_meanings",
    "common_kind",
    "dims",
    "dtype_name",
    "html_table",
    "integer",
    "integers",
    "is_array",
    "is_lazy",
    "mark_written",
    "opaque",
    "permutation",
    "sliced",
    "wrap",
]
