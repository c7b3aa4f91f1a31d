import pytest

from unweave.kernels._engine.runtime import headers


@pytest.mark.parametrize("name", ["HEADER_OFFSET", "TYPE_OFFSET", "ITEMS_OFFSET", "LENGTH_OFFSET", "ITEMSIZE_OFFSET"])
def test_an_unknown_layout_fails_clearly(monkeypatch, name):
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
