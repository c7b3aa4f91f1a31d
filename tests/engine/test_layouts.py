import pytest

from unweave.kernels._engine.runtime import headers


@pytest.mark.parametrize("part", ["HEADER", "TYPE", "ITEMS", "LENGTH", "KIND", "ITEMSIZE"])
def test_an_unknown_layout_fails_clearly(monkeypatch, part):
    name = f"{part}_OFFSET"
    headers.check_layouts()
    monkeypatch.setattr(headers, name, getattr(headers, name) - 8)
    with pytest.raises(RuntimeError, match="NUMBA_DISABLE_JIT"):
        headers.check_layouts()


def test_streamed_stores_end_in_a_store_fence(python):
    code = """
        import numba, platform
        from unweave.kernels._engine.codegen.pointers import fence
        fenced = numba.njit("void()")(lambda: fence())
        print(("sfence" if platform.machine() == "x86_64" else "dmb") in fenced.inspect_asm(()))
    """
    assert python(code) == "True"


@pytest.mark.skipif("platform.machine() != 'x86_64'")
def test_code_for_amd_has_no_sse4a_and_no_calls(python, tmp_path):
    code = r"""
        import re
        from unweave.kernels._engine.codegen import movers
        from unweave.kernels._engine.plan.recipes import Weave
        records = Weave(joins=False, tiled=False, offsets=(0, 5, 9), widths=(5, 4, 2), rows=64, vector=16, pitch=11)
        (listing,) = movers.mover(records).dispatcher.inspect_asm().values()
        print(*sorted(set(re.findall(r"\b(?:insertq|extrq|callq|vpshufb)\b", listing))))
    """
    zen = {"NUMBA_CPU_NAME": "znver2", "NUMBA_CPU_FEATURES": "+avx2,+sse4a"}
    assert python(code, NUMBA_CACHE_DIR=tmp_path, **zen) == "vpshufb"
