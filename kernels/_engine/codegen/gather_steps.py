"""The steps of a gather. Its tables are drawn in `plan/staging.py`."""

from functools import partial

from numba.core import cgutils

from ..plan.recipes import CHUNK, LINE, Gather
from .emitter import INT, Emitter, Value
from .steps import step

UNROLLED = 8


@step
def pick_row(emitter: Emitter, _: None, target: Value, stage: Value, picks: Value, count: Value, size: Value) -> None:
    """Fill `target` with `count` elements. A move is a power of two, and may spill into the element that follows."""
    builder, word = emitter.builder, size.type

    def move(unit: int, first: Value, elements: int) -> None:
        place = emitter.add(target, builder.mul(first, size))
        for index in range(elements):
            source = emitter.add(stage, _pick(emitter, picks, emitter.add(first, index)))
            emitter.store(emitter.add(place, size, index), emitter.load(source, unit))

    unrolled = builder.and_(count, word(-UNROLLED))
    for unit in (1 << power for power in range(LINE.bit_length())):
        fits = builder.and_(
            builder.icmp_signed(">", size, word(unit // 2)), builder.icmp_signed("<=", size, word(unit))
        )
        with builder.if_then(fits):
            for start, stop, elements in ((word(0), unrolled, UNROLLED), (unrolled, count, 1)):
                with cgutils.for_range_slice(builder, start, stop, word(elements)) as (first, _index):
                    move(unit, first, elements)


@step
def slice_chunk(emitter: Emitter, gather: Gather, registers: Value, chunk: Value, sheets: Value) -> None:
    """Turn one chunk of each of a group of cells into a register for each of its elements."""
    lanes = CHUNK // gather.width

    def loaded(lane: int) -> Value:
        cells = range(lane, gather.cells, lanes)
        offsets = (emitter.word(sheets, sheets.type(2 * cell)) for cell in cells)
        return emitter.concat([emitter.load(emitter.add(chunk, offset), CHUNK) for offset in offsets])

    for lane, register in enumerate(_transposed(emitter, gather, [*map(loaded, range(lanes))])):
        emitter.store(emitter.add(registers, lane * gather.vector), register)


@step
def unslice_chunk(
    emitter: Emitter, gather: Gather, registers: Value, picks: Value, chunk: Value, sheets: Value
) -> None:
    """The way back, from the registers that `picks` names."""
    lanes = CHUNK // gather.width
    offsets = map(partial(_pick, emitter, picks), map(picks.type, range(lanes)))
    picked = [emitter.load(emitter.add(registers, offset), gather.vector) for offset in offsets]
    for lane, register in enumerate(_transposed(emitter, gather, picked)):
        for cell, part in zip(range(lane, gather.cells, lanes), emitter.cut(register, CHUNK)):
            emitter.store(emitter.add(chunk, emitter.word(sheets, sheets.type(2 * cell + 1))), part)


def _pick(emitter: Emitter, picks: Value, index: Value) -> Value:
    builder = emitter.builder
    return builder.sext(builder.load(builder.gep(builder.inttoptr(picks, INT.as_pointer()), [index])), picks.type)


def _transposed(emitter: Emitter, gather: Gather, registers: list[Value]) -> list[Value]:
    """Each chunk's square, by zipping every register with the one half-way down."""
    width, vector, half = gather.width, gather.vector, len(registers) // 2
    low = [
        start + side + element + byte
        for start in range(0, vector, CHUNK)
        for element in range(0, CHUNK // 2, width)
        for side in (0, vector)
        for byte in range(width)
    ]
    zips = low, [lane + CHUNK // 2 for lane in low]
    for _ in range(half.bit_length()):
        registers = [emitter.shuffle(*pair, lanes) for pair in zip(registers, registers[half:]) for lanes in zips]
    return registers
