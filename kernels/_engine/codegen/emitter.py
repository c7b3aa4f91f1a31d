"""The vocabulary of portable LLVM vector operations that movers are built from."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from ..plan.recipes import LINE, Prefetch
from . import jit
from .networks import UNUSED

Value = Any  # an llvmlite value
BYTE, INT = ir.IntType(8), ir.IntType(32)
LOCALITY = {Prefetch.NEAR: INT(3), Prefetch.TARGET: INT(3), Prefetch.FAR: INT(2), Prefetch.BURSTS: INT(2)}


class _AnyLane(ir.Constant):
    """A shuffle lane left to LLVM's choice. llvmlite accepts only numbers there."""

    def get_reference(self) -> str:
        return "undef"


LANES = {UNUSED: _AnyLane(INT, 0)} | {lane: INT(lane) for lane in range(16 * LINE)}


class Emitter:
    """Writes instructions on byte vectors and integer addresses."""

    def __init__(self, builder: ir.IRBuilder, prefetching: Prefetch = Prefetch.NEAR) -> None:
        self.builder, self.prefetching = builder, prefetching

    def add(self, address: Value, offset: Value | int, times: int = 1) -> Value:
        step = address.type(offset * times) if isinstance(offset, int) else self.builder.mul(offset, offset.type(times))
        return self.builder.add(address, step)

    def load(self, address: Value, size: int) -> Value:
        return self.builder.load(self.builder.inttoptr(address, ir.VectorType(BYTE, size).as_pointer()), align=1)

    def word(self, table: Value, index: Value) -> Value:
        return self.builder.load(self.builder.gep(self.builder.inttoptr(table, table.type.as_pointer()), [index]))

    def store(self, address: Value, vector: Value) -> None:
        self.builder.store(vector, self.builder.inttoptr(address, vector.type.as_pointer()), align=1)

    def stream(self, address: Value, line: Value) -> None:
        """Store an aligned line past the cache, which spares reading what it replaces."""
        store = self.builder.store(line, self.builder.inttoptr(address, line.type.as_pointer()), align=LINE)
        store.set_metadata("nontemporal", self.builder.module.add_metadata([INT(1)]))

    def write(self, address: Value, vector: Value, streams: bool, ahead: Value | int | None = None) -> None:
        """Stream the lines of `vector`, or store them and prefetch the lines that lie `ahead`."""
        for i, line in enumerate(self.cut(vector, LINE)):
            target = self.add(address, i * LINE)
            if ahead is not None and not streams:
                self.prefetch(self.add(target, ahead))
            (self.stream if streams else self.store)(target, line)

    def prefetch(self, address: Value) -> None:
        """A hint only: it never faults, so it may point outside the buffers."""
        if self.prefetching in LOCALITY:
            pointer, locality = self.builder.inttoptr(address, BYTE.as_pointer()), LOCALITY[self.prefetching]
            self.call("llvm.prefetch.p0", ir.VoidType(), pointer, INT(0), locality, INT(1))

    def advance(self, address: Value, step: Value, times: int = 1) -> Value:
        """`add`, hidden from LLVM, which would work out every multiple of `step` in advance and spill them all."""
        kind = ir.FunctionType(address.type, [address.type])
        return self.builder.asm(kind, "", "=r,0", [self.add(address, step, times)], side_effect=False)

    def keep_rolled(self) -> None:
        """Keep LLVM from unrolling the loops around this point, as it does for AMD: short runs then cost 3 for 2."""
        marker = self.builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        marker.attributes.add("convergent")

    def align_loop(self, latch: ir.Block) -> None:
        """Start the loop that `latch` closes on a line. A tiny one that straddles two takes a third longer."""
        module = self.builder.module
        loop = ir.MDValue(module, [], name=str(len(module.metadata)))
        loop.operands = loop, module.add_metadata(["llvm.loop.align", INT(LINE)])
        latch.terminator.set_metadata("llvm.loop", loop)

    def align_stack(self) -> None:
        """Spilled registers then never straddle a line or a page. LLVM does that only for a variable that needs it."""
        with self.builder.goto_entry_block():
            variable = self.builder.alloca(BYTE)
            variable.align = LINE
            self.builder.asm(ir.FunctionType(ir.VoidType(), [variable.type]), "", "r", [variable], side_effect=True)

    def avoid_sse4a(self) -> None:
        """AMD's `insertq` and `extrq` have no AVX form, and stall beside AVX code: some records cost 20 for 3."""
        features = jit.cpu()[2]
        if "+sse4a" in features:  # llvmlite's own `add` takes only attributes that have no value
            set.add(self.builder.function.attributes, f'"target-features"="{features},-sse4a"')

    def pin(self, vector: Value) -> Value:
        """Keep LLVM from breaking the shuffle that made `vector` into narrower ones."""
        floats = self.builder.bitcast(vector, ir.VectorType(ir.FloatType(), vector.type.count // 4))
        pinned = self.call(f"llvm.arithmetic.fence.v{floats.type.count}f32", floats.type, floats)
        return self.builder.bitcast(pinned, vector.type)

    def shuffle(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        """Pick `lanes` from two vectors of one length, laid end to end."""
        mask = ir.VectorType(INT, len(lanes))([LANES[lane] for lane in lanes])
        return self.builder.shuffle_vector(first, second, mask)

    def resize(self, vector: Value, size: int) -> Value:
        count = vector.type.count
        return vector if count == size else self.shuffle(vector, vector, [*range(count), *[UNUSED] * size][:size])

    def cut(self, vector: Value, size: int) -> list[Value]:
        lanes = range(vector.type.count)
        if len(lanes) <= size:
            return [vector]
        return [self.shuffle(vector, vector, lanes[start : start + size]) for start in lanes[::size]]

    def concat(self, vectors: Sequence[Value]) -> Value:
        def pair(left: Value, right: Value) -> Value:
            return self.shuffle(left, self.resize(right, left.type.count), range(left.type.count + right.type.count))

        return reduce(pair, vectors)

    def call(self, name: str, result: ir.Type, *arguments: Value) -> Value:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)
