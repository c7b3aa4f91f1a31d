import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from oracle import assert_same
from tuned import tuned

from unweave import kernels
from unweave.kernels._call import overlap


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


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["rows", "columns", "shuffled columns", "tiles"])
def test_100_000_targets_are_not_compared_in_pairs(monkeypatch, rng, layout):
    x = rng.integers(0, 99, (100_000, 2, 2), "u1")
    if layout == "tiles":
        out = [tile for band in np.zeros((400, 2, 250, 2), "u1").swapaxes(1, 2) for tile in band]
    else:
        out = list(np.zeros_like(x) if layout == "rows" else np.zeros((2, 2, 100_000), "u1").transpose(2, 0, 1))
    if layout == "shuffled columns":
        out = [out[index] for index in rng.permutation(len(out))]
    calls, shares = [], overlap.shares
    monkeypatch.setattr(overlap, "shares", lambda *pair: calls.append(1) or len(calls) > 200_000 or shares(*pair))
    assert_same(np.array(kernels.unpack(x, out=out)), x)
    with pytest.raises(ValueError, match=r"out\[70000\] and out\[99999\]"):
        kernels.unpack(x, out=[*out[:-1], out[70_000]])


@pytest.mark.parametrize("rows", [2000, 1_000_000])
def test_no_cache_keeps_an_array(rows):
    x, mean = np.zeros((rows, 3), "u1"), np.ones(3)
    out = [np.empty(rows, "f4") for _ in range(3)]
    arrays = [x, mean, out[0], kernels.unpack(x, 1, mean=mean, out=out)[1], kernels.transpose(x)]
    references = [weakref.ref(array) for array in arrays]
    del x, mean, out, arrays
    gc.collect()
    assert [reference() for reference in references] == [None] * 5


@pytest.mark.slow
def test_plan_caches_are_bounded():
    x = np.zeros((6000, 3), "u1")

    def objects_after(lengths):
        with tuned(compile_after_calls=10**9):
            for rows in lengths:
                kernels.unpack(x[:rows], 1)
            gc.collect()
            return len(gc.get_objects())

    # The caches hold hundreds of calls, and a call that was kept for good would be a dozen objects or more.
    assert objects_after(range(1000)) + 20_000 > objects_after(range(1000, 6000))


@pytest.mark.parametrize(
    ("call", "pieces"),
    [
        (lambda x: kernels.unpack(x, -1, parallel=False), 400),
        (lambda x: kernels.unpack(x[::-1, ::2].T, 0, parallel=False), 400),
        (lambda x: kernels.unpack(x.view(">i2"), -1, std=2, parallel=False), 400),
        (lambda x: [kernels.copy(x[:, ::-1, ::3], dtype="u1", scale=0.5, parallel=False)], 1),
        (lambda x: [kernels.transpose(x.reshape(100, 43, 7, 20, 4, 5), (5, 0, 3, 2, 4, 1), parallel=False)], 1),
        (lambda x: kernels.unpack_fields(x.view("u1,i2,f4,u1"), parallel=False).values(), 4),
        (lambda x: kernels.split(x, [3, 10], -1, parallel=False), 3),
        (lambda x: [kernels.pack(x, -1, parallel=False)], 100),
        (lambda x: [kernels.nhwc_to_nchw([x[..., ::-1]] * 2, std=255, parallel=False)], 2),
    ],
)
@pytest.mark.slow
def test_memory_is_the_outputs_and_little_else(call, pieces):
    x = np.zeros((100, 301, 400), "i2")
    call(x)
    tracemalloc.start()
    results = call(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= sum(result.nbytes for result in results) + (1 << 20) + 400 * pieces


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "axis"), [((2**31 + 2**22, 2), 1), ((2**26 + 999, 65), 1), ((2, 2**31 + 999), 0)])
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
