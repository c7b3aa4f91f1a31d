"""`(x * scale + offset - mean) / std` on a vector, with the very bits that NumPy gives."""

from llvmlite import ir

from ..plan.recipes import DOUBLE, HALF, SINGLE, Cast, Number
from .emitter import BYTE, INT, Emitter, Value

FLOATS = {2: ir.HalfType(), 4: ir.FloatType(), 8: ir.DoubleType()}
OPERATIONS = {"scale": "fmul", "offset": "fadd", "mean": "fsub", "std": "fdiv"}
MANTISSA_BITS = {4: 23, 8: 52}


def convert(emitter: Emitter, vector: Value, cast: Cast, values: Value, term_step: Value) -> Value:
    """Bytes of source in, bytes of target out. The first term's value is at `values`, and the others follow."""
    source, target = cast.source._replace(swapped=False), cast.target._replace(swapped=False)
    lanes = _Lanes(emitter, vector.type.count // source.size)
    bits = lanes.as_bits(_swap(emitter, vector, cast.source), source.size)
    if source.kind == "bool":
        bits = emitter.builder.zext(emitter.builder.icmp_unsigned("!=", bits, _all(bits, 0)), bits.type)
    if cast.terms or not (source == target or (source.is_integer and target.is_integer)):
        bits = lanes.worked(bits, cast, values, term_step)
    elif source != target:
        bits = lanes.clipped(bits, source, target)
    return _swap(emitter, emitter.builder.bitcast(bits, ir.VectorType(BYTE, lanes.count * target.size)), cast.target)


class _Lanes:
    """Operations on vectors of `count` numbers. *Bits* are integer vectors, whatever they stand for."""

    def __init__(self, emitter: Emitter, count: int) -> None:
        self.emitter, self.builder, self.count = emitter, emitter.builder, count

    def worked(self, bits: Value, cast: Cast, values: Value, term_step: Value) -> Value:
        source, target = cast.source._replace(swapped=False), cast.target._replace(swapped=False)
        keeps_signalling = cast.keeps_signalling and not cast.terms
        x = self.widened(bits, source, cast.value_bytes, keeps_signalling)
        for index, term in enumerate(cast.terms):
            if cast.working == HALF:
                x = self.builder.fpext(self.resized(self.single(x), 2), self.floats(4))
            operand = self.operand(self.emitter.add(values, term_step, index), cast)
            x = getattr(self.builder, OPERATIONS[term])(self.resized(x, cast.value_bytes), operand)
        if target.is_integer:
            return self.rounded(x, target)
        if target.kind == "bfloat":
            return self.bfloat(self.single(x))
        if target == HALF:
            return self.half(self.single(x), keeps_signalling)
        return self.as_bits(self.resized(x, target.size), target.size)

    def widened(self, bits: Value, source: Number, size: int, keeps_signalling: bool) -> Value:
        """As floats of at least `size` bytes."""
        builder = self.builder
        if source.is_integer:
            return (builder.sitofp if source.kind == "signed" else builder.uitofp)(bits, self.floats(size))
        if source in (SINGLE, DOUBLE):
            return self.resized(builder.bitcast(bits, self.floats(source.size)), max(size, source.size))
        wide = builder.zext(bits, self.bits(4))
        if source.kind == "bfloat":
            return self.resized(builder.bitcast(builder.shl(wide, _all(wide, 16)), self.floats(4)), size)
        x = builder.fpext(builder.bitcast(bits, self.floats(2)), self.floats(4))
        if keeps_signalling:
            mask = builder.or_(builder.shl(wide, _all(wide, 13)), _all(wide, ~0x400000))  # the quiet bit as it was
            kept = builder.bitcast(builder.and_(self.as_bits(x, 4), mask), x.type)
            x = builder.select(self.is_nan(x), kept, x)
        return self.resized(x, size)

    def operand(self, address: Value, cast: Cast) -> Value:
        builder, kind = self.builder, self.floats(cast.value_bytes)
        if cast.per_element:
            return builder.bitcast(self.emitter.load(address, self.count * cast.value_bytes), kind)
        scalar = builder.load(builder.inttoptr(address, kind.element.as_pointer()))
        first = builder.insert_element(ir.VectorType(kind.element, 1)(None), scalar, INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(INT, self.count)([0] * self.count))

    def rounded(self, x: Value, target: Number) -> Value:
        """Half to even and clipped, with NaN as 0."""
        builder, size = self.builder, _size(x)
        if target.size == 8:
            x = self.emitter.call(f"llvm.rint.v{self.count}f64", x.type, x)
            name = f"llvm.fpto{'s' if target.kind == 'signed' else 'u'}i.sat.v{self.count}i64.v{self.count}f64"
            return self.emitter.call(name, self.bits(8), x)
        low, high = (_all(x, float(limit)) for limit in _limits(target))
        x = builder.select(
            self.is_nan(x), _all(x, 0.0), x
        )  # also where `low` is 0: Arm's maximum lets some NaNs through
        x = builder.select(builder.fcmp_ordered(">", x, low), x, low)
        x = builder.select(builder.fcmp_ordered("<", x, high), x, high)
        # This sum has no bits after the point, so the adder rounds, and its low bits are the integer.
        x = builder.fadd(x, _all(x, 1.5 * 2 ** MANTISSA_BITS[size]))
        return builder.trunc(self.as_bits(x, size), self.bits(target.size))

    def clipped(self, bits: Value, source: Number, target: Number) -> Value:
        builder, signed = self.builder, source.kind == "signed"
        compare = builder.icmp_signed if signed else builder.icmp_unsigned
        (least, most), (low, high) = _limits(source), _limits(target)
        if low > least:
            bits = builder.select(compare(">", bits, _all(bits, low)), bits, _all(bits, low))
        if high < most:
            bits = builder.select(compare("<", bits, _all(bits, high)), bits, _all(bits, high))
        resize = builder.trunc if target.size < source.size else builder.sext if signed else builder.zext
        return resize(bits, self.bits(target.size))

    def single(self, x: Value) -> Value:
        """On the way to 16 bits. Rounding to odd leaves a trace of what was lost, so the two roundings act as one."""
        if _size(x) == 4:
            return x
        builder, near = self.builder, self.resized(x, 4)
        back, bits = self.resized(near, 8), self.as_bits(near, 4)
        magnitudes = [self.emitter.call(f"llvm.fabs.v{self.count}f64", x.type, value) for value in (back, x)]
        bits = builder.sub(bits, builder.zext(builder.fcmp_ordered(">", *magnitudes), bits.type))
        bits = builder.or_(bits, builder.zext(builder.fcmp_ordered("!=", back, x), bits.type))
        return builder.bitcast(bits, near.type)

    def half(self, x: Value, keeps_signalling: bool) -> Value:
        builder, half = self.builder, self.as_bits(self.resized(x, 2), 2)
        if not keeps_signalling:
            return half
        bits = self.as_bits(x, 4)
        payload = builder.and_(builder.trunc(builder.lshr(bits, _all(bits, 13)), half.type), _all(half, 0x3FF))
        payload = builder.select(builder.icmp_unsigned(">", payload, _all(half, 1)), payload, _all(half, 1))
        return builder.select(self.is_nan(x), builder.or_(builder.and_(half, _all(half, ~0x3FF)), payload), half)

    def bfloat(self, x: Value) -> Value:
        builder, bits = self.builder, self.as_bits(x, 4)
        odd = builder.and_(builder.lshr(bits, _all(bits, 16)), _all(bits, 1))
        nearest = builder.add(builder.add(bits, _all(bits, 0x7FFF)), odd)
        nan = builder.or_(builder.and_(bits, _all(bits, -(2**31))), _all(bits, 0x7FC00000))
        return builder.trunc(builder.lshr(builder.select(self.is_nan(x), nan, nearest), _all(bits, 16)), self.bits(2))

    def is_nan(self, x: Value) -> Value:
        return self.builder.fcmp_unordered("uno", x, x)

    def resized(self, x: Value, size: int) -> Value:
        return (self.builder.fpext if size > _size(x) else self.builder.fptrunc)(x, self.floats(size))

    def as_bits(self, vector: Value, size: int) -> Value:
        return self.builder.bitcast(vector, self.bits(size))

    def bits(self, size: int) -> ir.VectorType:
        return ir.VectorType(ir.IntType(8 * size), self.count)

    def floats(self, size: int) -> ir.VectorType:
        return ir.VectorType(FLOATS[size], self.count)


def _swap(emitter: Emitter, vector: Value, number: Number) -> Value:
    lanes = [lane ^ (number.size - 1) for lane in range(vector.type.count)]
    return emitter.shuffle(vector, vector, lanes) if number.swapped else vector


def _all(like: Value, value: float) -> Value:
    return like.type([value] * like.type.count)


def _size(floats: Value) -> int:
    return next(size for size, kind in FLOATS.items() if kind == floats.type.element)


def _limits(integer: Number) -> tuple[int, int]:
    count = 1 << 8 * integer.size
    return (-count // 2, count // 2 - 1) if integer.kind == "signed" else (0, count - 1)
