import pytest


def test_with_the_jit_disabled(layered):
    code = """
        import differential
        from unweave import kernels
        for seed in range(300):
            differential.run_case(seed)
        print(kernels.explain(np.ones((9, 3))).kernel, layer_started())
    """
    assert layered(code, NUMBA_DISABLE_JIT=1) == "numpy False"


def test_the_vector_code_compiles_for_aarch64(python):
    code = """
        import numba, llvmlite.binding as llvm
        from unweave.kernels._engine.codegen import movers
        from unweave.kernels._engine.plan.planner import Move, plan
        from unweave.kernels._engine.plan.recipes import Cast

        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine()
        for count, width, joins, cast in [
            (3, 1, False, None), (6, 2, True, None), (100, 4, False, None), (100, 3, True, None),
            (3, 1, False, Cast("u1", "f4")),
        ]:
            size = 4 if cast else width
            woven, planar = (count * width, width), (size, 4096 * size)
            move = Move((4096, count), width, *((planar, woven) if joins else (woven, planar)), cast, 1, joins)
            loop = numba.njit(movers.SIGNATURE, no_cpython_wrapper=True)(movers.loop(plan(move, 16, 1).recipe))
            module = llvm.parse_assembly(loop.inspect_llvm(loop.signatures[0]))
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            assembly = machine.emit_assembly(module)
            print(any(f"\\t{name}" in assembly for name in ("tbl", "zip1", "uzp1", "ld3")), end=" ")
    """
    assert python(code, NUMBA_CPU_NAME="generic").split() == ["True"] * 5


@pytest.mark.parametrize("warm", [False, True])
def test_ctrl_c_is_a_plain_keyboard_interrupt(layered, tmp_path, warm):
    code = f"""
        import signal
        from unweave import kernels
        x = np.ones((2_000_000, 3), "f4")
        if {warm}:
            kernels.unpack(x, 1, parallel=True)

        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        for delay in (0.02, 0.05, 0.1, 0.2):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                while True:
                    kernels.unpack(x, 1, parallel=True)
            except KeyboardInterrupt as interrupt:
                print(interrupt.__cause__, end=" ")
        check(parallel=True)
    """
    assert layered(code, NUMBA_CACHE_DIR=tmp_path).split() == ["None"] * 4
