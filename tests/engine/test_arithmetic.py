"""The instructions of every conversion, compiled bare: hundreds of whole kernels would take minutes."""

import ctypes

import llvmlite.binding as llvm
import numpy as np
import pytest
from llvmlite import ir
from numba.core import cgutils
from numbers_at_the_edge import RESULTS, SOURCES, TERMS, awkward
from oracle import assert_same, converted

from unweave.kernels._call.converting import Converting
from unweave.kernels._engine.codegen import jit
from unweave.kernels._engine.codegen.arithmetic import convert
from unweave.kernels._engine.codegen.emitter import Emitter

LANES = 16


def run_bare(cast, x, result, values):
    word, module = cgutils.intp_t, ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [word] * 3), "convert")
    builder = ir.IRBuilder(function.append_basic_block())
    emitter, (source, target, table) = Emitter(builder), function.args
    with cgutils.for_range(builder, word(x.size // LANES)) as loop:
        vector = emitter.load(emitter.add(source, loop.index, LANES * x.itemsize), LANES * x.itemsize)
        vector = convert(emitter, vector, cast, table, word(cast.value_bytes))
        emitter.store(emitter.add(target, loop.index, LANES * result.itemsize), vector)
    builder.ret_void()
    triple, name, features = jit.cpu()
    machine = llvm.Target.from_triple(triple).create_target_machine(name, features, jit=True)
    with llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine) as engine:
        engine.finalize_object()
        compiled = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(engine.get_function_address("convert"))
        compiled(x.ctypes.data, result.ctypes.data, None if values is None else values.ctypes.data)
    return result


@pytest.mark.parametrize("source", SOURCES, ids=str)
def test_every_pair_has_the_bits_of_the_formula(source):
    x, compiled = awkward(source), 0
    for dtype in RESULTS:
        for terms in TERMS:
            conversion = Converting(dtype, **terms).per_piece(source, 1)
            if conversion and (cast := conversion.cast(source)):
                obtained = run_bare(cast, x, np.empty(x.size, dtype), conversion.table(cast))
                assert_same(obtained, converted(x, dtype, **terms))
                compiled += 1
    assert compiled > 3 * len(RESULTS) or (source == np.float16 and not jit.converts_halves())
