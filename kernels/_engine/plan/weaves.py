"""Find the vector step that suits a move, if any does."""

import itertools
import math
from collections.abc import Iterator, Sequence

from .axes import SHORT_AXIS, Axis, Grid, fold, grids, has_values, narrowed, offsets
from .blocks import CACHE_WAYS, SHEETS_BELOW, WIDE_ELEMENT, has_short_pieces, targets_share_a_set
from .moves import Move, Setting, Spacing
from .recipes import CHUNK, LINE, Weave, power_of_two_above, power_of_two_below, source_size, target_size

FEW_PIECES = 32  # a shuffle holds a register per piece, and spills beyond this; half as many if elements are padded
TILE_LANES = 16  # 32 cost a third more in spills
SMALL_MATRIX = range(25, 50)  # its sides: shuffles take up to twice as long as tiles, on the widest registers too
STEP_BYTES = 48 * LINE  # bounds the compile time
CELL_REGISTERS, CELL_ELEMENTS = 8, 128  # a cell may fill so many, or else have so many
LONG_ROWS = 4 * LINE  # from here rows repay the start of their loop
LONG_STRETCH = 16 * LINE  # memory serves shorter ones at half its speed, and their ends share lines with others
FOLDED_FROM = 2 * LINE
SHEET_BYTES = 4 << 10  # of tiles with short pieces: both sides fit the first cache, gaps included

Woven = tuple[Weave, Grid]


def best(move: Move, axes: Sequence[Axis], width: int, setting: Setting) -> Woven | None:
    """`axes` are merged, and an element of `width` bytes of source holds what is dense on both sides."""
    found = []
    # A larger cell is better than rows so short that they need sheets: 1.2 for 1.6.
    cells = sorted(_cells(move, axes, width, setting), key=lambda woven: -min(SHEETS_BELOW, _piece_bytes(*woven)))
    for weave, grid in itertools.chain(cells, _grids(move, axes, width, setting)):
        if _piece_bytes(weave, grid) >= LONG_ROWS:
            return weave, grid
        found.append((weave, grid))
    return max(found, key=lambda woven: woven[0].rows * sum(woven[0].widths) >= LINE, default=None)


def reads_lines(weave: Weave, grid: Grid, setting: Setting) -> bool:
    """Sources that collide lose a line before the step that shares it: steps within lines take 0.6 to 0.9 of the time.

    But from memory tiles then take up to a quarter longer. That was measured only with AVX2.
    """
    if weave.leg_steps > 1:
        return rows_collide(grid)
    stride, count = (grid.pieces.source, grid.pieces.size) if grid.joins else (grid.rows.source, grid.rows.size)
    if setting.vector != LINE // 2 or not stride or stride % 1024 or count <= CACHE_WAYS:
        return False
    if setting.outgrows_cache:  # a streamed target must keep its lines
        return grid.joins and not weave.tiled and weave.pitch % LINE == 0
    return grid.joins or (weave.lane_step == weave.widths[0] and grid.pieces.size >= 32 * len(weave.offsets))


def _piece_bytes(weave: Weave, grid: Grid) -> int:
    return grid.rows.size * weave.widths[0]


def _cells(move: Move, axes: Sequence[Axis], width: int, setting: Setting) -> Iterator[Woven]:
    """Shuffles with one piece, whose rows are a few inner axes of the target in any order: a pixel, a 3x3 matrix."""
    size = width
    for depth, rows in enumerate(() if move.listed else axes):
        largest = _largest_cell(width, setting) if depth else LINE // 2
        if rows.target != target_size(size, move.cast) or size > largest:
            return
        cell, cast = tuple(axes[:depth]), move.cast
        places = offsets(cell, "source")
        if cast and has_values(cell):
            cast = cast._replace(per_element=True)
        step = _cell_rows(rows, size, target_size(size, cast))
        weave = Weave(
            joins=False,
            tiled=False,
            offsets=(0,),
            widths=(size,),
            rows=step,
            vector=min(setting.shuffle_vector(width, rows.source), max(16, power_of_two_below(max(1, step * size)))),
            pitch=rows.source,
            cell=tuple((places - places.min()).tolist()) if cell else (),
            cast=cast,
        )
        widest = min(STEP_BYTES, max(LINE, 4 * size)) if cell else FEW_PIECES // 2 * size
        compact = max(weave.extent, weave.row_bytes) <= widest
        if step and compact and not _shares_lines(cell, rows, axes[depth + 1 :]) and not rows.values:
            yield weave, Grid(Axis(), rows, cell=cell)
        size *= rows.size


def _shares_lines(cell: Sequence[Axis], rows: Axis, outer: Sequence[Axis]) -> bool:
    """Then the source would be read several times, and is better taken as pieces: 100 points in 3D take 0.6 as long."""
    makes_long_pieces = rows.size > 2 and math.prod(axis.size for axis in cell) >= 2 * SHORT_AXIS
    is_interleaved = makes_long_pieces and all(0 < abs(rows.source) < abs(axis.source) for axis in cell)
    return is_interleaved or any(axis.source_order < abs(rows.source) for axis in outer)


def _largest_cell(width: int, setting: Setting) -> int:
    """In bytes. Up to here small matrices cost 0.5 to 2 as cells, and twice that as sheets of pieces."""
    return max(CELL_REGISTERS * setting.shuffle_vector(width), min(CELL_ELEMENTS * width, 32 * LINE))


def _cell_rows(rows: Axis, read: int, written: int) -> int:
    """Rows in a step, so that it writes whole lines, or less if they are few or wide. 0 if nothing fits."""
    two_lines = 2 * LINE // written  # a step of one line costs 1.45 for 1.2
    if LINE % written == 0 and 4 * two_lines <= rows.size and two_lines * max(read, abs(rows.source)) <= 4 * LINE:
        return two_lines
    for unit in (LINE, 32, 16):
        count = unit // math.gcd(unit, written)
        if count <= rows.size and count * max(read, written, abs(rows.source)) <= STEP_BYTES:
            return count
    return 1 if read >= LINE // 2 and written <= STEP_BYTES else 0


def _grids(move: Move, axes: Sequence[Axis], width: int, setting: Setting) -> Iterator[Woven]:
    """Shuffles and tiles of several pieces."""
    listed = move.listed
    choices = grids(axes, listed and listed.axis, bool(listed and listed.joins))
    if move.spacing is Spacing.SCATTERED or not (listed or choices[1:]):
        return
    kinds = (tile, _shuffle) if _prefers_tiles(move, choices, width, setting) else (_shuffle, tile)
    attempts = []
    if not listed:  # a transposition is an unpack or a join as we please
        wide = fold(choices[0], axes, LONG_STRETCH, rows_too=True)
        order = -1 if _prefers_join(choices[0], width) else 1
        choices = [fold(grid, axes, LINE) for grid in choices[::order]]
        folds = wide.folded_rows or (wide.folded_pieces and wide.rows.size * width >= LONG_STRETCH)
        if folds and wide.rows.size * width >= FOLDED_FROM and wide.pieces.size * width >= CHUNK:
            attempts.append((tile, wide))
    for kind, grid in (*attempts, *itertools.product(kinds, choices)):
        if kind is tile and not listed:
            grid = _narrowed(grid, width)
        in_whole, in_piece = width, target_size(width, move.cast)
        if grid.joins:
            in_whole, in_piece = in_piece, in_whole
        dense = (grid.rows.source if grid.joins else grid.rows.target) == in_piece
        if grid.rows.values or not (dense or _joins_stepped_pieces(move, grid, width)):
            continue
        weave = kind(move, grid, in_whole, setting)
        if weave and (dense or len(weave.offsets) * weave.rows * abs(grid.rows.source) <= 2 * STEP_BYTES):
            yield weave._replace(piece_pitch=0 if dense else grid.rows.source), grid
            return


def _joins_stepped_pieces(move: Move, grid: Grid, width: int) -> bool:
    """Such as channels taken from other images. Their gaps are loaded and dropped."""
    listed = move.listed is not None and move.spacing is Spacing.EVEN
    return listed and grid.joins and not move.cast and width <= abs(grid.rows.source) <= LINE // 2


def _narrowed(grid: Grid, width: int) -> Grid:
    """Tiles leave a line of each piece half written, and should come back to it while it is in the first cache."""
    if has_short_pieces(grid, width):
        return narrowed(grid, max(8, LONG_ROWS // width, SHEET_BYTES // (grid.rows.size * width)))
    return narrowed(grid, LONG_STRETCH // width) if width >= WIDE_ELEMENT else grid  # 1.45 for 1.6


def _prefers_join(grid: Grid, width: int) -> bool:
    """Many short pieces, such as the pixels of NHWC, cost up to three times as much to fill as to join."""
    return grid.rows.size <= min(256, 1024 // width, grid.pieces.size // 2)


def _prefers_tiles(move: Move, choices: list[Grid], width: int, setting: Setting) -> bool:
    """Narrow registers are few: a join of 24 pieces costs 1.6 to 2.2 shuffled, and 1.0 to 1.3 tiled."""
    grid = min(choices, key=_piece_order)
    compact = [grid for grid in choices if abs(grid.stride_in_whole(grid.rows)) <= FEW_PIECES * width]
    if grid.pieces.size > 4 and compact:  # only these can be shuffled. Tiles of fewer pieces are too narrow to compete
        grid = min(compact, key=_piece_order)
    count = grid.pieces.size
    if choices[1:] and width <= 8 and all(grid.rows.size in SMALL_MATRIX for grid in choices):
        return True
    streams_whole_rows = grid.joins and setting.outgrows_cache  # a shuffle does that with no relay
    if setting.shuffle_vector(width) == LINE or streams_whole_rows or _is_plain_table(move, grid, width):
        return False
    return count >= 4 if width == 3 else width <= 8 and count * width >= 16 and (count == 8 or count >= 12)


def _piece_order(grid: Grid) -> tuple[int, bool]:
    return grid.pieces.size, grid.joins


def _is_plain_table(move: Move, grid: Grid, width: int) -> bool:
    """Long columns with no gaps, and few enough that a shuffle takes 0.6 to 0.9 of the time of tiles."""
    most = 8 if grid.joins else 20 if move.cast else 24 if width == 1 else FEW_PIECES
    is_gapless = abs(grid.stride_in_whole(grid.rows)) == grid.pieces.size * width
    is_long = grid.rows.size * width >= LONG_STRETCH
    narrows = target_size(width, move.cast) < width
    return is_gapless and is_long and grid.pieces.size <= most and CHUNK % width == 0 and not narrows


def _step(move: Move, grid: Grid, widths: tuple[int, ...], vector: int) -> tuple[int, int]:
    """Rows in a step and bytes in a register, so that each piece gets whole lines, or less if it is short."""
    narrowing = 1 if grid.joins else max(1, source_size(LINE, move.cast) // LINE)
    for size in (LINE * narrowing, LINE, 32, 16):
        rows = size // math.gcd(size, *widths)
        fits = size <= LINE or rows * widths[0] * min(grid.pieces.size, 8) <= STEP_BYTES
        if fits and rows <= grid.rows.size and max(widths) <= min(size, LINE) // 2:
            return rows, min(size, vector)
    return 0, 0


def _shortens_steps(move: Move, grid: Grid, width: int, setting: Setting) -> bool:
    """Whole lines of many pieces spill narrow registers. Only streaming and crowded targets need them."""
    needs_lines = setting.outgrows_cache or _evicts_half_written_lines(grid, width)
    return setting.vector < LINE and not needs_lines and not move.cast


def _shortens_pixels(move: Move, width: int, setting: Setting) -> bool:
    """In tiles, on wide registers too: whole lines take up to three times as long on Zen 5. Intel was not measured."""
    return width == 3 and not (setting.outgrows_cache or setting.waits_for_stores or move.cast)


def _evicts_half_written_lines(grid: Grid, width: int) -> bool:
    """Steps of half a line then take up to twice as long."""
    return width <= 2 and targets_share_a_set(grid)


def _shortened(grid: Grid, width: int, rows: int, vector: int) -> tuple[int, int]:
    """That saves a tenth for the smallest elements, and a third for padded ones, as in turning an RGB image."""
    if width.bit_count() > 1:
        unit = CHUNK if 3 < width < CHUNK else LINE // 2
    else:
        unit = LINE // 2 if width <= 2 and not grid.joins else LINE
    return min(rows, unit // math.gcd(unit, width)), min(vector, unit)


def _shuffle(move: Move, grid: Grid, width: int, setting: Setting) -> Weave | None:
    lane, pitch, count = grid.stride_in_whole(grid.pieces), grid.stride_in_whole(grid.rows), grid.pieces.size
    if move.listed and move.listed.spans:
        starts, widths = (tuple(width * number for number in column) for column in zip(*move.listed.spans))
        widest_row = LINE
    elif move.spacing is Spacing.RAGGED or count > FEW_PIECES or (count > 1 and abs(lane) < width):
        return None
    else:
        starts, widths = tuple(index * lane for index in range(count)), (width,) * count
        widest_row = width * (FEW_PIECES if width.bit_count() == 1 else FEW_PIECES // 2)
    rows, vector = _step(move, grid, widths, setting.shuffle_vector(pitch, *widths, *starts))
    if _shortens_steps(move, grid, width, setting) and set(widths) == {width} and rows * sum(widths) > 6 * LINE:
        rows, vector = _shortened(grid, width, rows, vector)
    weave = Weave(
        joins=grid.joins,
        tiled=False,
        offsets=tuple(start - min(starts) for start in starts),
        widths=widths,
        rows=rows,
        vector=vector,
        pitch=pitch,
        cast=move.cast,
        skips=move.spacing is Spacing.SKIPPING,
    )
    ends = {offset + width for offset, width in zip(weave.offsets, widths)}
    if grid.joins and (pitch != sum(widths) or {0, *ends} != {*weave.offsets, pitch}):
        return None  # whole registers are stored, so the target may have no gaps
    return weave if weave.extent <= abs(pitch) <= widest_row and 0 < rows * abs(pitch) <= STEP_BYTES else None


def tile(move: Move, grid: Grid, width: int, setting: Setting) -> Weave | None:
    lane, pitch, count = grid.stride_in_whole(grid.pieces), grid.stride_in_whole(grid.rows), grid.pieces.size
    rows, vector = _step(move, grid, (width,), setting.vector)
    widest_lane = width if grid.joins else LINE  # gaps can be read, but not written
    if move.spacing is Spacing.RAGGED or not rows or not width <= abs(lane) <= widest_lane:
        return None
    if _has_few_stepped_pieces(count, abs(lane), width) and not move.listed:
        return None
    # The last tile overlaps its neighbour: narrow tiles keep that waste small.
    lanes, most, tile_bytes = max(count // 2, min(count, max(4, 16 // width))), TILE_LANES, 32 * LINE
    if _shortens_steps(move, grid, width, setting) or _shortens_pixels(move, width, setting):
        rows, vector = _shortened(grid, width, rows, vector)
        if width == 3 and not grid.joins:  # more rows or more lanes add a tenth
            rows, most = min(rows, TILE_LANES), 4
        elif _halves_rows(grid, width, setting):
            rows = min(rows, LINE // 2 // width)
    spills = setting.vector < LINE and width in (2, 4) and rows >= TILE_LANES  # which adds up to a fifth
    collide = rows_collide(grid)  # so a tile takes more of each line while it can
    if pitch % 1024 == 0 and width <= 2 and grid.joins:  # costs 1.5 to 2.5 from memory, not 3 to 10
        most, rows, vector = LINE, min(rows, 32 // width), min(vector, 32)
    elif collide and _widens_to_lines(move, grid, width, setting):
        most, tile_bytes = LINE, 64 * LINE
    elif collide and width == 1:
        most = 2 * TILE_LANES
    elif spills and not (collide and setting.outgrows_cache):
        most = TILE_LANES // 2
    if width.bit_count() > 1:  # padding spills registers: elements of 6 bytes cost 2.3 by eights, and 1.6 by fours
        most = min(most, max(2, LINE // 2 // power_of_two_above(width)))
    lanes = min(lanes, most, LINE // power_of_two_above(abs(lane)), tile_bytes // (rows * width))
    if lanes < 2 or lanes * width < 4:
        return None
    starts = tuple(index * abs(lane) for index in range(power_of_two_below(lanes)))
    return Weave(
        joins=grid.joins,
        tiled=True,
        offsets=starts if lane > 0 else starts[::-1],
        widths=(width,) * len(starts),
        rows=rows,
        vector=vector,
        cast=move.cast,
        folds_rows=bool(grid.folded_rows),
        skips=move.spacing is Spacing.SKIPPING,
    )


def rows_collide(grid: Grid) -> bool:
    """Those that are a multiple of 1 kB apart in the whole evict each other from the cache."""
    return grid.row_pitch % 1024 == 0


def _halves_rows(grid: Grid, width: int, setting: Setting) -> bool:
    """Whether a tile takes just half a line of each piece. As the cache overflows, that saves up to a sixth.

    It adds a fifth to a smaller move, and a third if the pieces collide, as listed ones may. Measured only with AVX2.
    """
    stride = grid.pieces.source if grid.joins else grid.pieces.target
    has_many_apart = grid.pieces.size >= FEW_PIECES and stride % 1024 != 0
    return width in (1, 2, 4, 8) and has_many_apart and setting.vector == LINE // 2 and not setting.fits_cache_easily


def _widens_to_lines(move: Move, grid: Grid, width: int, setting: Setting) -> bool:
    """Of colliding rows. Its spills then act as a stage, and save up to a quarter. That was measured only with AVX2."""
    pays = width == 1 or _evicts_half_written_lines(grid, width)
    return pays and setting.vector == LINE // 2 and not move.cast


def _has_few_stepped_pieces(count: int, step: int, width: int) -> bool:
    """Their tiles are narrow, or overlap by much, and take up to twice as long as runs."""
    if width == 2:
        return step >= 8 and count < 8
    if width == 4 and step > CHUNK:
        return count <= 8
    return width in (4, 8, CHUNK) and step > width and count in (2, 3, 5)
