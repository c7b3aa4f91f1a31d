import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from oracle import assert_same

from unweave import kernels
from unweave.kernels import _overlap
from unweave.kernels._engine import moves


def test_under_a_memory_cap(layered):
    code = """
        import resource, tracemalloc
        from unweave import kernels
        check()
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        endless = np.broadcast_to(np.uint8(0), (10**12,))
        tracemalloc.start()
        for call in (
            lambda: kernels.unpack(endless[:10_000_001]),
            lambda: kernels.unpack(endless, indices=range(10**11)),
            lambda: kernels.split(endless, 10**9),
            lambda: kernels.unpack_to_files(endless, "{index}.npy"),
        ):
            try:
                call()
            except ValueError as error:
                print("transpose" in str(error), end=" ")
        print(tracemalloc.get_traced_memory()[1] < 100_000, end=" ")  # so nothing was done per piece
        tracemalloc.stop()
        try:
            kernels.unpack(np.broadcast_to(np.uint8(0), (3 << 30, 2)), 1)
        except MemoryError:
            print(True)
        check(parallel=True)
    """
    assert layered(code).split() == ["True"] * 6


@pytest.mark.parametrize("layout", ["rows", "columns", "shuffled columns", "tiles"])
def test_100_000_targets_are_not_compared_in_pairs(monkeypatch, rng, layout):
    x = rng.integers(0, 99, (100_000, 2, 2), "u1")
    if layout == "tiles":
        out = [tile for band in np.zeros((400, 2, 250, 2), "u1").swapaxes(1, 2) for tile in band]
    else:
        out = list(np.zeros_like(x) if layout == "rows" else np.zeros((2, 2, 100_000), "u1").transpose(2, 0, 1))
    if layout == "shuffled columns":
        out = [out[index] for index in rng.permutation(len(out))]
    calls, shares = [], _overlap.shares
    monkeypatch.setattr(_overlap, "shares", lambda *pair: calls.append(1) or len(calls) > 200_000 or shares(*pair))
    assert_same(np.array(kernels.unpack(x, out=out)), x)
    with pytest.raises(ValueError, match=r"out\[70000\] and out\[99999\]"):
        kernels.unpack(x, out=[*out[:-1], out[70_000]])


def test_plan_caches_are_bounded_and_keep_no_array():
    x = np.zeros((2000, 3), "u1")
    out = [np.empty(2000, "u1") for _ in range(3)]
    kernels.unpack(x, 1, out=out)
    for rows in range(1000, 2000):
        kernels.unpack(x[:rows], 1)
    references = [weakref.ref(x), weakref.ref(out[0])]
    del x, out
    gc.collect()
    assert [reference() for reference in references] == [None, None]
    assert moves._job.cache_info().currsize < 1000


@pytest.mark.parametrize(
    ("call", "pieces"),
    [
        (lambda x: kernels.unpack(x, -1, parallel=False), 400),
        (lambda x: kernels.unpack(x[::-1, ::2].T, 0, parallel=False), 400),
        (lambda x: kernels.unpack(x.view(">i2"), -1, std=2, parallel=False), 400),
        (lambda x: kernels.split(x, [3, 10], -1, parallel=False), 3),
        (lambda x: [kernels.pack(x, -1, parallel=False)], 100),
        (lambda x: [kernels.nhwc_to_nchw([x[..., ::-1]] * 2, std=255, parallel=False)], 2),
    ],
)
def test_memory_is_the_outputs_and_little_else(call, pieces):
    x = np.zeros((100, 301, 400), "i2")
    call(x)
    tracemalloc.start()
    results = call(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= sum(result.nbytes for result in results) + (1 << 20) + 400 * pieces


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "axis"), [((2**31 + 999, 2), 1), ((2**26 + 999, 65), 1), ((2, 2**31 + 999), 0)])
def test_offsets_past_four_gigabytes(rng, shape, axis):
    x = np.empty(shape, "u1")
    pattern = rng.integers(0, 256, 1_000_003, "u1")  # a prime length, so that no wrapped offset finds the right byte
    for start in range(0, x.size, pattern.size):
        x.reshape(-1)[start : start + pattern.size] = pattern[: x.size - start]
    pieces = kernels.unpack(x, axis)
    for index in (0, -1):
        for part in (np.s_[::4099], np.s_[-100_000:]):
            assert_same(pieces[index][part], np.moveaxis(x, axis, 0)[index][part])
    del x
    whole = kernels.pack(pieces, axis, parallel=False).reshape(-1)
    assert all(
        (whole[start : start + pattern.size] == pattern[: whole.size - start]).all()
        for start in range(0, whole.size, pattern.size)
    )
