"""The structs that tell a mover its work.

A block is `rows` runs from each of `count` pieces. A piece's first run is `size` bytes from `source` to `target`, and
each row advances those addresses by their steps. All that is repeated for each *sheet*, at its two offsets. Every mover
sees only this, whatever the rank, dtype or function.
"""

from collections.abc import Callable
from typing import Any

from numba import from_dtype, types

from .pointers import record, viewer

# `pieces` lists the runs' addresses on the pieces' side again, densely, and `values` those of their conversions.
# `streams` asks for stores that pass the cache. `next_source` and `next_target` are the way to the following block.
# If this one `is_brief`, that is what to prefetch.
# `row_offsets` lists where the rows lie in the source, if they are folded, and `lines` where its cache lines are.
# Runs of `inline_below` bytes and more are not prefetched, and from `memcpy_from` they are left to memcpy.
BLOCK = record(
    "runs pieces values count rows sheets sheet_count streams value_step term_step scratch stage "
    "next_source next_target is_brief row_offsets lines inline_below memcpy_from"
)
# A ragged piece multiplies the offsets of sheets, and the way to the next block, by its length on its own side.
RUN = record("source target size source_step target_step source_times target_times")
SHEET = record("source target")
LINES = record("source source_count target target_count")  # tables of offsets from the first run
STAGE = record(  # a gather's Tables, and their lengths
    "stretches stretch_count stretch_bytes lead picks pick_count last_pick "
    "chunks_in chunk_in_count chunks_out chunk_out_count"
)
NOWHERE = 0  # the address of a piece that is skipped

block_at, run_at, sheet_at, lines_at, stage_at = map(viewer, (BLOCK, RUN, SHEET, LINES, STAGE))
RUN_BYTES, SHEET_BYTES = RUN.itemsize, SHEET.itemsize
SIGNATURE = types.none(from_dtype(BLOCK))

Mover = Callable[[Any], None]
