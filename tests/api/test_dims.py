import numpy as np
import pytest

from unweave import shapes


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [((), 24), ((1,), 12), ((0, 2), 6), ((1, -1), 12), ((1, 99), 12), ((2, 2), 1), ((2, 1), 1), ((7,), 1), ((0, 0), 1)],
)
def test_count(arguments, expected):
    assert shapes.count((2, 3, 4), *arguments) == expected


def test_count_never_overflows():
    total = shapes.count(np.full(4, 2**31 - 1, np.int32))
    assert (total, type(total)) == ((2**31 - 1) ** 4, int)


def test_maximum_and_minimum_align_on_the_left_and_change_only_the_range():
    assert shapes.maximum((1, 9), (4, 2, 3)) == (4, 9, 3)
    assert shapes.minimum((4, 2, 3), (1, 9)) == (1, 2, 3)
    assert shapes.maximum((1, 1, 1), (5, 5, 5), 1, 2) == (1, 5, 1)
    assert shapes.minimum((5, 5), (1, 1), 1, -1) == (5, 1)
    assert shapes.minimum((1,), (7, 7), 1, 1) == (7, 7)


def test_equal():
    assert shapes.equal((1, 2, 3), [9, 2, 3], 1)
    assert shapes.equal((1, 2), (3, 4), 1, 1)
    assert not shapes.equal((1, 2, 3), (1, 2, 4))
    assert not shapes.equal((1, 2), (1, 2, 3), 0, 2)


def test_layouts_and_unpack_shapes():
    assert shapes.nchw_to_nhwc([1, 2, 3, 4]) == (1, 3, 4, 2)
    assert shapes.nhwc_to_nchw([1, 2, 3, 4]) == (1, 4, 2, 3)
    assert shapes.unpack_sizes((2, 3, 4, 5), -3) == (2, 3, 20)
    assert shapes.unpack_shape((7,), 0) == ()


@pytest.mark.parametrize(
    ("function", "arguments", "error", "words"),
    [
        (shapes.count, ((2, 3), -1), ValueError, "start is -1"),
        (shapes.equal, ((2,), (2, 3), 0, -2), ValueError, "end is -2"),
        (shapes.maximum, ((2,), (-3,)), ValueError, "b is"),
        (shapes.count, ((2.0, 3),), TypeError, "dims is"),
        (shapes.nchw_to_nhwc, ((1, 2, 3),), ValueError, "rank 4"),
        (shapes.unpack_sizes, ((1, 2), 2), np.exceptions.AxisError, "axis"),
        (shapes.unpack_shape, ((), 0), ValueError, "rank 0"),
    ],
)
def test_bad_arguments(function, arguments, error, words):
    with pytest.raises(error, match=words):
        function(*arguments)


def test_shapes_never_imports_numba(python):
    assert python("from unweave import shapes; shapes.compare([1], [1]); print('numba' in sys.modules)") == "False"
