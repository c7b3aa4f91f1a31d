"""The sizes at which the engine changes its ways. Tests replace `current`, so that small moves act as large ones.

Figures here and in the planner are costs relative to a plain copy, on Zen 3 to 5, Skylake, Ice Lake and
Sapphire Rapids.
"""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Streamed stores cost 0.5 to 0.8 from memory, where plain ones cost 1 to 3. But while source and target fit the
    # last cache together they take 1.4 times as long as plain ones, and 1.8 times if the result is then read.
    stream_from_cache_share: float = 0.5
    # Many targets a multiple of 2 kB apart share a set of the cache. With AVX-512 stores then cost 4 to 7, and
    # streaming 2 to 3. With AVX2 it is the other way round, so there they are streamed only in `panels`,
    # as are those at or near some other round distances, which `streaming` lists.
    stream_colliding_from: int = 512 << 10
    # Prefetching the block after a brief one saves up to two fifths, but adds a tenth to a move of 2 MB.
    brief_from_cache_share: float = 0.125
    relay_above: int = 64 << 10  # bytes in a block: smaller ones cost 2.3 relayed, and 1.7 stored
    block_bytes: int = 1 << 20
    block_pieces: int = 1024
    gather_bytes: int = 32 << 10  # of a stage: half or twice this costs a quarter more
    few_runs: int = 256  # below this the general loop takes under a microsecond, and nothing else is worth compiling
    # NumPy moves fewer in the time that planning takes, so a first call is not planned.
    plan_from_elements: int = 1 << 17
    planning_ns: int = 450_000  # for a new shape, after a move of a few megabytes has emptied the caches
    piece_ns: int = 3_000  # more for each piece
    like_piece_ns: int = 300  # or this if all have one shape
    view_ns: int = 100  # or this if they are only views of one result
    family_from_calls: int = 8  # that all differ: a program with fewer gets a plan for each
    family_below: int = 24 << 20  # bytes: a larger move outweighs a plan of its own
    shortcut_from_calls: int = 32  # of one sort. By then their family, if they have one, has shown what it can do
    shortcut_below: int = 16 << 20  # bytes, from which streaming and threads repay a plan even for long runs
    shared_below: int = 64 << 20  # the same for a shortcut that has both: by then planning adds little
    shared_piece_from: int = 32 << 10  # bytes on average: in a shortcut, threads then gain more than its views cost
    member_ns: int = 30_000  # to find a call's family, with the caches just as empty. Checking `out` takes as long
    rounding_ns: int = 30_000  # and then to cut a new length into round ones
    values_ns: int = 80_000  # and to check a conversion's new values, and hand them to the plans
    round_from: int = 16 << 10  # bytes: NumPy moves fewer in that time
    round_runs_from: int = 8 << 20  # the same for long runs, on which only threads can gain
    numpy_run_from: int = 1 << 10  # bytes in a run, from which NumPy is as quick as one thread can be
    # A compile takes as long as a thousand calls of this size lose on the general kernels.
    compile_from: int = 1_000_000
    compile_after_calls: int = 256
    trial_from: int = 1_000_000  # bytes, from which a move that has a rival plan times it
    trial_after_calls: int = 4
    quickest_element_ns: float = 0.25  # about a cycle, which no rival beats
    helpers_from: int = 1_000_000  # also the least that a further helper must have to do
    # Waking a sleeping thread, or waiting for one that shares a busy core, takes milliseconds under `prange`.
    prange_from: int = 128 << 20


current = Tuning()
