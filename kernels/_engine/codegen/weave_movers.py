"""The `@njit` loops that take a block in vector steps."""

from typing import Any

from ..plan.recipes import LINE, Prefetch, Relay, Weave
from .jit import helper
from .lookahead import prefetch_in_order, prefetch_row, prefetch_share, prefetch_starts, source_shares, target_shares
from .pointers import WORD, memcpy, words_at
from .steps import AHEAD, stream_line, stream_out
from .structs import NOWHERE, RUN_BYTES, SHEET_BYTES, Mover, run_at, sheet_at
from .weave_steps import weave_step

ROWS_AHEAD = 16  # of a target with gaps


def _looking_ahead(recipe: Weave) -> tuple[int, int, int]:
    """Prefetch distances within a block: in a whole with no gaps, in the table of folded rows, and in a piece."""
    # Two steps in a piece. But the targets of tiles are so many that the cache holds less of each.
    step_bytes = recipe.rows * recipe.piece_step(0)
    in_piece = 2 * (LINE if recipe.tiled and not recipe.joins else max(LINE, abs(step_bytes)))
    in_piece = -in_piece if step_bytes < 0 else in_piece
    in_whole = AHEAD // 2 if recipe.tiled else AHEAD if recipe.pitch > 0 else -2 * AHEAD
    return 0 if recipe.folds_rows or recipe.lane_step < 0 else in_whole, recipe.rows * WORD, in_piece


def _starts(recipe: Weave, in_piece: int) -> tuple[int, int, int, int]:
    """The last arguments of `prefetch_starts`."""
    row_bytes = recipe.piece_step(0)
    delay = recipe.rows * row_bytes if recipe.prefetch is Prefetch.BURSTS else 0
    return row_bytes, in_piece, len(recipe.offsets), delay


@helper
def _origin(address: int, row_bytes: int, step_rows: int) -> int:
    """The row, up to a step before the one at `address`, that starts a line. 0 if there is none."""
    for back in range(step_rows):
        if (address - back * row_bytes) % LINE == 0:
            return -back
    return 0


def weaving(recipe: Weave) -> Mover:
    joins, tiled, step_rows, lanes = recipe.joins, recipe.tiled, recipe.rows, len(recipe.offsets)
    width, lead, folds_rows = recipe.widths[0], recipe.lead, recipe.folds_rows
    row_bytes = recipe.pitch if joins else recipe.in_piece(width)  # in the first target
    in_whole, in_table, in_piece = _looking_ahead(recipe)
    lists_lines, claims_rows = recipe.prefetch is Prefetch.LISTED, recipe.claims_rows
    claims_starts, starts, fills_tiles = recipe.claims_starts, _starts(recipe, in_piece), tiled and not joins
    piece_step, reads_lines = recipe.piece_step(0), recipe.reads_lines
    leg_steps, leg_rows = recipe.leg_steps, recipe.leg_steps * recipe.rows
    relays_sheets = recipe.relay is Relay.SHEETS

    def weave(block: Any) -> None:
        """Vector steps of `step_rows` rows by `lanes` pieces. The last overlaps its neighbour, so there is no tail."""
        rows, count, run = block.rows, block.count if tiled else lanes, run_at(block.runs)
        start, pitch = (run.target, run.target_step) if joins else (run.source, run.source_step)
        pieces, values, term_step = block.pieces, block.values, block.term_step
        may_stream = block.streams != 0 and not relays_sheets
        first_target = run.target - lead if joins else run.target
        ahead = (step_rows * pitch + in_whole * (pitch == count * width) if tiled else in_whole), in_table, in_piece
        if block.is_brief:
            ahead = (block.next_target, 0, block.next_source) if joins else (block.next_source, 0, block.next_target)
        if lists_lines:
            turn, turns = 0, block.sheet_count * -(-rows // step_rows) * -(-count // lanes)
            reads, writes = source_shares(block, turns), target_shares(block, turns)
        for index in range(block.sheet_count):
            sheet = sheet_at(block.sheets + index * SHEET_BYTES)
            whole, shift = (start + sheet.target, sheet.source) if joins else (start + sheet.source, sheet.target)
            target = first_target + sheet.target
            if relays_sheets:
                slot, size = (block.scratch + LINE - 1) // LINE * LINE, rows * (pitch if joins else count * row_bytes)
                prefetch_row(target, 1)  # the lines at its ends will be stored
                prefetch_row(target + size - 1, 1)
                whole, shift = (whole + slot - target, shift) if joins else (whole, shift + slot - target)
                target = slot

            # Steps count from an origin before the block, chosen so that the first target is written in whole lines,
            # or that the first source is read in them.
            row_origin = lane_origin = misfit = 0
            if tiled and (joins or reads_lines) and count >= 8 * lanes and not lead:
                lane_origin = -(whole % LINE // width % lanes)
            if rows >= 8 * step_rows and joins and reads_lines:
                row_origin = _origin(words_at(pieces)[0] + shift, piece_step, step_rows)
            elif rows >= 8 * step_rows and not (joins and tiled):
                row_origin = _origin(target, row_bytes, step_rows)
            for piece in range(count if may_stream and not joins else 0):  # each step of a join checks for itself
                own = run_at(block.runs + piece * RUN_BYTES)
                misfit |= 0 if own.target == NOWHERE else own.target + shift + row_origin * own.target_step
                if misfit % LINE:
                    break
            streams = may_stream and misfit % LINE == 0
            for piece in range(count if claims_rows and not joins else 0):
                prefetch_row(words_at(pieces)[piece] + shift + block.next_target, rows * row_bytes)
            if claims_starts:
                prefetch_starts(block, shift, *starts)
            # Streaming into a line that an overlapping step also stores costs as much as eight lines.
            origin, step, end = (lane_origin, lanes, count) if joins and tiled else (row_origin, step_rows, rows)
            lowest, highest = step if origin else 0, end - 2 * step if (end - origin) % step else end
            # The stored steps at the edges fetch just their own lines: fetching streamed ones adds up to a third.
            claims_edges = fills_tiles and streams
            distances = ahead[0], ahead[1], 0 if claims_edges else ahead[2]

            for leg in range(row_origin, rows, leg_rows):
                nominal_row, row = leg, min(max(leg, 0), rows - step_rows)
                here, below = whole + row * pitch, block.row_offsets + row * WORD if folds_rows else pitch
                for later in range(step_rows if claims_rows and joins else 0):
                    prefetch_row(here + (max(step_rows, ROWS_AHEAD) + later) * pitch, count * width)
                for down in range(leg_steps):
                    edge = leg + down * step_rows
                    for piece in range(count if claims_edges and edge < rows and not lowest <= edge <= highest else 0):
                        in_target = shift + min(max(edge, 0), rows - step_rows) * row_bytes
                        prefetch_row(words_at(pieces)[piece] + in_target, step_rows * row_bytes)
                if leg_steps > 1:  # each step fetches a share of the next leg. Straight below takes half as long again
                    cursor = leg + leg_rows - 1, 0, 0
                    share = -(-(count * width // LINE + 1) * step_rows // -(-count // lanes))
                for lane in range(lane_origin, count, lanes):
                    first = min(max(lane, 0), count - lanes)
                    for down in range(leg_steps):
                        if leg_steps > 1:
                            nominal_row = leg + down * step_rows
                            if nominal_row >= rows:
                                break
                            row = min(max(nominal_row, 0), rows - step_rows)
                            here, below = whole + row * pitch, block.row_offsets + row * WORD if folds_rows else pitch
                            cursor = prefetch_in_order(block, whole, pitch, folds_rows, count * width, share, cursor)
                        aligned = streams and lowest <= (lane if joins and tiled else nominal_row) <= highest
                        if lists_lines:
                            prefetch_share(None, (*reads, turn))
                            if not streams:
                                prefetch_share(None, (*writes, turn))
                            turn += 1
                        where = here, below, first, pieces, count, row, shift
                        weave_step(recipe, (aligned, *where, values, term_step, *distances))
            if relays_sheets:
                stream_out(first_target + sheet.target, slot, size, NOWHERE, True, True)

    return weave


def relaying(recipe: Weave) -> Mover:
    joins, tiled, step_rows, lanes = recipe.joins, recipe.tiled, recipe.rows, len(recipe.offsets)
    leg_rows, piece_bytes = recipe.leg_steps * step_rows, recipe.leg_steps * recipe.target_bytes
    folds_rows = recipe.folds_rows
    width, (in_whole, in_table, in_piece) = recipe.widths[0], _looking_ahead(recipe)
    claims_starts, starts = recipe.claims_starts, _starts(recipe, in_piece)

    def relay(block: Any) -> None:
        """`weave` for targets that cannot be streamed from the registers: they start within a line, or crowd a set.

        A leg is a step, or a few of a shuffle. It writes to a slot of scratch, one per target, and the next leg streams
        that out. The slot keeps the line before, so that the bytes can be cut where the target's lines begin:

            slot     [ line before ][ this leg          ]
            target          |  line  |  line  |  line  |

        The first and the last leg write straight to the target.
        """
        rows, count, run = block.rows, block.count if tiled else lanes, run_at(block.runs)
        whole, pitch = (run.target, run.target_step) if joins else (run.source, run.source_step)
        pieces, slots, values, term_step = block.pieces, block.scratch, block.values, block.term_step
        ahead = (step_rows * pitch + in_whole * (pitch == count * width) if tiled else in_whole), in_table, in_piece
        targets, leg_bytes = (1, count * piece_bytes) if joins else (count, piece_bytes)
        full = (slots + WORD * count + 2 * LINE - 1) // LINE * LINE
        # A tile refills just the slots that were emptied before it, but the rows of a join need a second slot.
        empty = full + LINE + leg_bytes if joins else full
        for piece in range(targets):
            words_at(slots)[piece] = full + piece * (LINE + leg_bytes)
        if claims_starts:
            prefetch_starts(block, 0, *starts)

        last = (rows - 1) // leg_rows
        for leg in range(last + 1):
            row = min(leg * leg_rows, rows - leg_rows)
            start, table, table_row = whole + row * pitch, pieces, row
            below = block.row_offsets + row * WORD if folds_rows else pitch
            if 0 < leg < last:
                start, table, table_row = (empty, pieces, row) if joins else (start, slots, 0)
            for lane in range(0, count, lanes):
                for piece in range(lane, min(lane + lanes, count) if leg > 1 else 0):
                    slot = full + piece * (piece_bytes if joins else LINE + piece_bytes)
                    target = whole + piece * piece_bytes if joins else words_at(pieces)[piece]
                    target += (leg - 1) * leg_bytes
                    late = target % LINE
                    for offset in range(0, piece_bytes, LINE):
                        stream_line(None, (target + offset - late, slot + offset - late))
                    if not joins or piece == count - 1:
                        memcpy((empty if joins else slot) - LINE, slot + piece_bytes - LINE, LINE)
                first = min(lane, count - lanes)
                for down in range(0, leg_rows, step_rows):
                    where = start + down * pitch, below, first, table, count, table_row + down, 0
                    weave_step(recipe, (False, *where, values, term_step, *ahead))
            full, empty = empty, full
            if leg == 0 or leg == last:  # hand the line before to the slots, or take it back
                for piece in range(targets):
                    line = (whole if joins else words_at(pieces)[piece]) + max(leg, 1) * leg_bytes - LINE
                    kept = (full if leg else empty) + piece * (LINE + leg_bytes) - LINE
                    memcpy(line if leg else kept, kept if leg else line, LINE)

    return relay
