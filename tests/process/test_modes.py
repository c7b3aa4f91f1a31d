import pytest


def test_with_the_jit_disabled(python):
    code = """
        import differential
        from unweave import kernels
        for seed in range(300):
            differential.run_case(seed)
        print(kernels.explain(np.ones((9, 3))).kernel, layer_started())
    """
    assert python(code, NUMBA_DISABLE_JIT=1) == "numpy False"


INTERRUPTS = """
from unweave import kernels
x = np.ones((2_000_000, 3), "f4")
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))

def interrupt(parallel):
    for delay in (0.02, 0.05, 0.1, 0.2):
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            for _ in range(5000):
                kernels.unpack(x, 1, parallel=parallel)
        except KeyboardInterrupt as interrupt:
            print(interrupt.__cause__, end=" ")
    check(x.shape, parallel=parallel)
"""


@pytest.mark.slow
@pytest.mark.parametrize("parallel", [None, True])
def test_ctrl_c_in_a_kernel_is_a_plain_keyboard_interrupt(layered, parallel):
    code = f"{INTERRUPTS}check(x.shape, parallel={parallel}); interrupt({parallel})"
    assert layered(code).split() == ["None"] * 4


@pytest.mark.slow
def test_ctrl_c_in_a_compile_is_a_plain_keyboard_interrupt(python, tmp_path):
    assert python(f"{INTERRUPTS}interrupt(True)", NUMBA_CACHE_DIR=tmp_path).split() == ["None"] * 4
