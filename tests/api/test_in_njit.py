import numba
import numpy as np
import pytest
from oracle import assert_fresh, assert_same, pieces_of, random_array

from unweave import kernels
from unweave.kernels import pack, unpack

pytestmark = pytest.mark.filterwarnings("error")


@numba.njit(nogil=True)
def apart(x, axis):
    return kernels.unpack(x, axis)


@numba.njit(nogil=True)
def together(arrays, axis):
    return pack(arrays, axis=axis)


@pytest.mark.parametrize(
    "shape", [(4, 5, 3), (70, 90, 3), (0, 2, 3), *(pytest.param((n,), marks=pytest.mark.slow) for n in (5, 5000))]
)
def test_unpack_and_pack(rng, shape):
    whole = random_array(rng, shape, "f4")
    for x in (whole, whole[::-1]):
        for axis in range(-x.ndim, x.ndim):
            pieces = apart(x, axis)
            assert isinstance(pieces, list)
            assert_same(pieces, pieces_of(x, axis))
            assert_fresh(pieces, x)
            if pieces:
                assert_same(together(numba.typed.List(pieces), axis), x)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [5, 5000])
def test_tuples_lists_and_default_axes(rng, rows):
    @numba.njit
    def swap(x):
        pieces = unpack(x)
        pieces.append(pieces.pop(0))
        return pack(pieces)

    x = rng.random((2, rows))
    assert_same(swap(x), x[::-1])
    for arrays in [(x, x), (x, np.asfortranarray(x)), (x.astype("i2"), x.astype("f4"))]:
        assert_same(together(arrays, 1), np.stack(arrays, 1))


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(4, 5, 3), (70, 90, 3)])
def test_transpose_and_copy(rng, shape):
    @numba.njit
    def three_ways(x, axes):
        return kernels.transpose(x), kernels.transpose(x, axes), kernels.copy(x)

    x = random_array(rng, shape, "f4")[::-1]
    results = three_ways(x, (-1, 0, 1))
    assert_same(results, [x.T, x.transpose(2, 0, 1), x])
    assert_fresh(results, x)
    for axes in [(0, 0, 1), (0, 1, 5)]:
        with pytest.raises(ValueError, match="axes"):
            three_ways(x, axes)


@pytest.mark.slow
def test_errors():
    x = np.ones((2, 3))
    with pytest.raises(np.exceptions.AxisError):
        apart(x, 2)
    with pytest.raises(ValueError, match=r"arrays\[1\]"):
        together((x, x[:1]), 0)
    with pytest.raises(numba.TypingError, match="expected an array"):
        apart(1.0, 0)


@pytest.mark.slow
def test_a_caller_can_be_cached(python, tmp_path):
    (tmp_path / "caller.py").write_text(
        "import numba\nfrom unweave import kernels\n"
        "@numba.njit(cache=True)\ndef again(x):\n    return kernels.pack(kernels.unpack(x, 1), 1)\n"
    )
    code = """
        from caller import again
        x = np.arange(30_000.0).reshape(-1, 3)
        print((again(x) == x).all(), len(again.stats.cache_hits))
    """
    assert [python(code), python(code)] == ["True 0", "True 1"]
