"""From a move to a recipe and its blocks. There is always an answer, since runs can move anything."""

import functools
import math
from typing import NamedTuple

from . import blocks, panels, prefetching, runs, staging, streaming, weaves
from .axes import SHORT_AXIS, Axis, Grid, grids, is_widely_stepped, merge, repeats_source
from .blocks import Blocks
from .footprints import Footprint, footprint
from .moves import Move, Setting, Spacing
from .recipes import (
    CHUNK,
    LINE,
    LONG_RUN,
    RUN_LEG,
    Fill,
    Gather,
    Panels,
    Prefetch,
    Recipe,
    Relay,
    RelayedRuns,
    Weave,
    target_size,
)
from .staging import Staging

LONG_AXIS = 4 * SHORT_AXIS
FILL_ABOVE = LINE // 2  # bytes in a run: from here a fill costs 0.3 to 1.1, and a weave up to 4.5


class Plan(NamedTuple):
    recipe: Recipe
    grid: Grid
    width: int  # bytes of source in one row of one piece, of length 1 if they are ragged
    blocks: Blocks
    streams: bool = False
    relay_bytes: int = 0  # of scratch, for a weave that streams by way of it
    staging: Staging | None = None
    footprint: Footprint | None = None  # of a block, if it is prefetched by tables


@functools.lru_cache(maxsize=256)
def plan(move: Move, setting: Setting) -> Plan:
    """The fastest way that we know."""
    axes, width = simplify(move)
    setting = setting._replace(fills_cache_first=streaming.stores_are_quicker(move, axes, setting))
    count = move.listed.axis.size if move.listed else 1
    few = math.prod(axis.size for axis in axes) * count < setting.tuning.few_runs * max(1, count // 64)
    if few:  # by the piece beyond 64 of them, so that more inputs never mean another kernel
        return general_plan(move, setting)
    if runs.beat_vectors(move, axes, width):
        return general_plan(move, setting)
    if relayed := _relayed(move, axes, width, setting):
        return relayed
    sparse = prefetching.is_sparse(move, axes, width)
    woven, filled = _woven(move, axes, width, setting), _filled(move, axes, width, setting)
    streamed = woven and woven.streams and woven.grid.pieces.size == 1 and setting.target_outgrows_cache
    if filled and not streamed:  # which costs 0.35 for 0.55
        return filled
    if woven and _runs_keep_up(move, woven, width, sparse, setting):
        woven = None
    if woven and not _gather_is_quicker(woven, width, setting):
        return _panelled(move, axes, woven, setting) or woven
    return _gathered(move, axes, width, sparse, setting) or woven or general_plan(move, setting)


def general_plan(move: Move, setting: Setting) -> Plan:
    """A way that needs no kernel of its own, unless it converts."""
    (axes, width), cast, listed = simplify(move), move.cast, move.listed
    if cast and _is_dense(move, axes, width):  # only its values kept this axis out of the run
        width, cast = width * axes.pop(0).size, cast._replace(per_element=True)
    run = width * listed.length // listed.axis.size if listed else width
    streams = setting.target_outgrows_cache if repeats_source(axes) else setting.outgrows_cache
    streams = streams and run >= LINE
    sparse = prefetching.is_sparse(move, axes, width) or prefetching.gaps_fill_cache(move, axes, width, setting)
    recipe, grid = runs.best(move._replace(cast=cast), axes, run, streams, sparse, setting)
    return Plan(recipe, grid, width, _cut(move, recipe, grid, axes, run, setting, sparse), streams)


def simplify(move: Move) -> tuple[list[Axis], int]:
    """The merged axes, and the bytes of source in an element once it holds what is dense on both sides."""
    axes, width = merge(move.axes), move.itemsize
    if _is_dense(move, axes, width) and not axes[0].values:
        width *= axes.pop(0).size
    return axes, width


def _is_dense(move: Move, axes: list[Axis], width: int) -> bool:
    if not axes or move.spacing is Spacing.RAGGED or (axes[0].values and width > move.itemsize):
        return False
    return (axes[0].source, axes[0].target) == (width, target_size(width, move.cast))


def _filled(move: Move, axes: list[Axis], width: int, setting: Setting) -> Plan | None:
    if move.cast or move.listed or not axes or CHUNK % width:
        return None
    recipe, grid = Fill(width), Grid(Axis(), axes[0])
    if (grid.rows.source, grid.rows.target) != (0, width) or grid.rows.size * width <= FILL_ABOVE:
        return None
    return Plan(recipe, grid, width, _cut(move, recipe, grid, axes, width, setting))


def _relayed(move: Move, axes: list[Axis], width: int, setting: Setting) -> Plan | None:
    grid = grids(axes, move.listed and move.listed.axis, bool(move.listed and move.listed.joins))[0]
    if not streaming.relays_runs(move, axes, grid, width, setting):
        return None
    cut = _cut(move, RelayedRuns(), grid, axes, width, setting)
    return Plan(RelayedRuns(), grid, width, cut, True, RUN_LEG + 2 * (1 + cut.pieces) * LINE)


def _woven(move: Move, axes: list[Axis], width: int, setting: Setting) -> Plan | None:
    found = weaves.best(move, axes, width, setting)
    if not found:
        return None
    weave, grid = found
    run = width * math.prod(axis.size for axis in grid.cell)
    mean_run = run * move.listed.length // grid.pieces.size if move.listed else run
    cut = _cut(move, weave, grid, axes, mean_run, setting)
    weave = streaming.in_legs(weave, grid, cut, setting)
    streams = streaming.for_weave(weave, grid, cut, setting)
    relayed = weave._replace(relay=Relay.LEGS, leg_steps=streaming.relay_steps(weave, setting))
    relay = streaming.relay_bytes(move, relayed, grid, cut, setting) if streams and setting.outgrows_cache else 0
    if not relay and prefetching.lists_lines(move, weave, grid, cut, run, setting):
        touched = footprint(axes, cut, width, target_size(width, move.cast))
        return Plan(weave._replace(prefetch=Prefetch.LISTED), grid, run, cut, streams, footprint=touched)
    if sheet_relay := streaming.sheet_relay_bytes(move, weave, grid, cut, setting):
        streams, weave = True, weave._replace(relay=Relay.SHEETS)
    weave = relayed if relay else weave._replace(reads_lines=weaves.reads_lines(weave, grid, setting))
    weave = weave._replace(prefetch=prefetching.for_weave(move, weave, grid, cut, streams, setting))
    weave = weave._replace(
        claims_lone_target=weave.prefetch is not Prefetch.NONE and prefetching.claims_lone_target(weave, setting),
        claims_rows=not streams and prefetching.claims_rows(move, weave, grid, cut, axes, width),
        claims_starts=prefetching.claims_starts(weave, cut, streams, setting),
    )
    return Plan(weave, grid, run, cut, streams, relay or sheet_relay)


def _panelled(move: Move, axes: list[Axis], woven: Plan, setting: Setting) -> Plan | None:
    found = isinstance(woven.recipe, Weave) and panels.instead_of(woven.recipe, woven.streams, move, axes, setting)
    if not found:
        return None
    recipe, grid = found
    cut = _cut(move, recipe, grid, axes, woven.width, setting)
    return Plan(recipe, grid, woven.width, cut, True, panels.scratch_bytes(recipe, cut))


def _runs_keep_up(move: Move, woven: Plan, width: int, sparse: bool, setting: Setting) -> bool:
    """With a lone piece. A row in a few steps, each of a few elements, takes up to four times as long as those."""
    rows = woven.grid.rows
    if woven.grid.cell or woven.grid.pieces.size > 1 or move.cast or move.listed:
        return False
    step = abs(rows.source)
    if CHUNK % width == 0 and step >= max(12, 2 * width) and rows.size >= runs.SHEET_ROWS:  # about one in each chunk
        gains_sooner = width == 8 and setting.fits_cache_easily  # up to a fifth
        return step > CHUNK or width < 4 or rows.size < blocks.SHORT_ROWS // (2 if gains_sooner else 1)
    if sparse:
        return (width >= 4 or step >= 8) and rows.size < 4 * step
    most = blocks.SHORT_ROWS if width == CHUNK and not setting.looks_past_blocks else SHORT_AXIS
    return width in (8, CHUNK) and runs.SHEET_ROWS <= rows.size < most and rows.source != 0


def _gather_is_quicker(woven: Plan, width: int, setting: Setting) -> bool:
    """Tiny sheets and very small tiles cost 2 to 13, and a gather 1 to 4 if it can slice their elements."""
    size, weave = woven.grid.pieces.size * woven.grid.rows.size * woven.width, woven.recipe
    if width >= CHUNK:  # picked one by one, they beat only the tiniest sheets: 5 for 8
        return woven.grid.pieces.size > 1 and size <= LINE
    if size < max(2 * LINE, SHORT_AXIS * width):
        return True
    if not (isinstance(weave, Weave) and weave.tiled):
        return False
    return 4 * weave.vector <= setting.vector or (sum(weave.widths) < CHUNK and size < blocks.SHEETS_BELOW)


def _gathered(move: Move, axes: list[Axis], width: int, sparse: bool, setting: Setting) -> Plan | None:
    if move.cast or move.listed or width >= LINE or len(axes) < 2 or axes[0].target != width:
        return None
    if width <= CHUNK and is_widely_stepped(axes, width):
        return None  # a stage of mostly gaps takes up to five times as long
    transposes = len(grids(axes, None, False)) > 1
    if axes[0].size >= SHORT_AXIS and not transposes:  # both sides are taken in order as they are
        return None
    if axes[0].size < 2 * SHORT_AXIS and axes[1].target != axes[0].size * width:
        return None  # it would start a loop for each short row, and take up to three times as long
    if width > LONG_RUN and axes[0].source:  # runs cost 1 to 3, and a gather 2 to 5
        return None
    recipe, stage, cut, _ = staging.gathering(axes, width, setting)
    if not recipe.width and not transposes and axes[0].size >= 8:  # its stage takes up to three times as long
        return None
    touched = footprint(axes, cut, width, width)
    if max(axis.size for axis in axes) >= LONG_AXIS and _runs_are_quicker(recipe, touched, axes, width, sparse):
        return None
    return Plan(recipe, Grid(Axis(), Axis()), width, cut, staging=stage, footprint=touched)


def _runs_are_quicker(gather: Gather, touched: Footprint, axes: list[Axis], width: int, sparse: bool) -> bool:
    """Given a long axis for them to go along."""
    inner, in_order = axes[0], axes == sorted(axes, key=lambda axis: axis.source_order)
    if touched.source.size < max(CHUNK, 2 * width):  # reading so little at a time takes 4 to 12 times as long
        return True
    if not gather.width:  # runs also go one by one, and a stage takes up to as long again
        stages_in_vain = width in (1, 2, 4, 8) and (in_order or touched.source.size < LINE)
        return sparse or stages_in_vain or inner.size >= (4 if width in (8, CHUNK) else LONG_AXIS)
    return sparse and (width >= 4 or inner.size * abs(inner.source) > LONG_RUN)  # a cell takes many chunks


def _cut(
    move: Move, recipe: Recipe, grid: Grid, axes: list[Axis], run: int, setting: Setting, sparse: bool = False
) -> Blocks:
    return blocks.cut(recipe, grid, axes, run, setting, move.spacing is Spacing.RAGGED, sparse)


def weaves_pieces(move: Move, setting: Setting) -> bool:
    return isinstance(plan(move, setting).recipe, Weave | Panels)
