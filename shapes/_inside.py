"""All that `kernels` may use of the insides of `shapes`."""

from . import _grains as grains
from . import _planner as planner
from . import _runs as runs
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
from ._arrays.dtypes import dtype_name, torch_name
from ._arrays.kind import Source, Target
from ._arrays.lookup import common_kind
from ._arrays.meanings import check_meanings
from ._backed import backing
from ._checks import Dims, axis_index, dims, integer, integers, is_a, permutation
from ._display import html_table
from ._inlets import Inlet, MappedInlet, MemoryInlet, ReaderInlet, inlet
from ._mappings import Mapping, Mappings, advise
from ._npy import header as npy_header
from ._planner import Blocks, Grain, storage_order
from ._reader import PermutedReader, Reader, sliced, unwrapped
from ._spill import Passes, Spill, temporary_file
from ._window import Region, view

__all__ = [
    "Blocks",
    "Dims",
    "Grain",
    "Inlet",
    "MappedInlet",
    "Mapping",
    "Mappings",
    "MemoryInlet",
    "Passes",
    "PermutedReader",
    "Reader",
    "ReaderInlet",
    "Region",
    "Source",
    "Spill",
    "Target",
    "advise",
    "as_block",
    "as_dtype",
    "as_numbers",
    "as_sequence",
    "as_source",
    "as_sources",
    "as_targets",
    "as_values",
    "axis_index",
    "backing",
    "check_meanings",
    "common_kind",
    "dims",
    "dtype_name",
    "grains",
    "html_table",
    "inlet",
    "integer",
    "integers",
    "is_a",
    "is_array",
    "is_lazy",
    "mark_written",
    "npy_header",
    "opaque",
    "permutation",
    "planner",
    "runs",
    "sliced",
    "storage_order",
    "temporary_file",
    "torch_name",
    "unwrapped",
    "view",
    "wrap",
]
