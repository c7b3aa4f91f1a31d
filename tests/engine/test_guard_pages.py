import signal

import pytest
from every_kernel import KERNELS

pytestmark = pytest.mark.slow

PARTS = 4


@pytest.mark.parametrize("part", range(PARTS))
def test_no_kernel_leaves_its_buffers(python, part):
    names = list(KERNELS)[part::PARTS]
    assert python(f"import guard_pages; guard_pages.sweep({names})").split() == names


def test_the_walk_over_pairs_stays_in_its_buffers(python):
    assert python("import guard_pages; guard_pages.sweep_pairs(); print('done')") == "done"


@pytest.mark.parametrize("access", ["load", "store"])
def test_the_sweep_catches_one_byte_too_many(python, tmp_path, access):
    code = f"""
        import guard_pages, resource
        from unweave.kernels._engine.codegen.emitter import Emitter

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        sound_load, sound = Emitter.load, Emitter.{access}

        def overrun(self, address, what):
            after = self.add(address, what if isinstance(what, int) else what.type.count)
            byte = self.builder.load_atomic(sound_load(self, after, 1).operands[0], "seq_cst", 1, typ=ir.IntType(8))
            return sound(self, address, what)

        from llvmlite import ir
        Emitter.{access} = overrun
        guard_pages.sweep(["shuffle-3"])
    """
    assert python(code, returncode=-signal.SIGSEGV, NUMBA_CACHE_DIR=tmp_path) == "shuffle-3"
