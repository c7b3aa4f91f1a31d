import numpy as np
import pytest

from unweave.shapes import ArrayReader, PermutedReader, compare

nan, inf = np.nan, np.inf


def test_differences_come_in_row_major_order_across_blocks():
    expected = np.zeros((700, 400), "f4")
    obtained = expected.T.copy()
    obtained[[399, 5, 0], [0, 300, 699]] = 1, 2, 3
    result = compare(expected, PermutedReader(ArrayReader(obtained), (1, 0)), limit=2)
    assert (result.ok, bool(result), result.count) == (False, False, 3)
    assert [(diff.index, diff.expected, diff.obtained) for diff in result.diffs] == [((0, 399), 0, 1), ((300, 5), 0, 2)]
    assert "(300, 5)" in repr(result) and "<td>(300, 5)</td>" in result._repr_html_()


@pytest.mark.parametrize(
    ("expected", "obtained", "tolerance", "ok"),
    [
        ([nan, inf, -inf, 0.0], [nan, inf, -inf, -0.0], {}, True),
        (inf, -inf, {"atol": inf}, False),
        (inf, 1e308, {"rtol": 1}, False),
        (nan, 0.0, {"atol": inf}, False),
        (100.0, 101.0, {"rtol": 0.01}, True),
        (0.0, 1.0, {"rtol": 1}, False),
        (2**62, 2**62 + 1, {}, False),
        (2**62, 2**62 + 2, {"atol": 1}, False),
        (2**62, 2**62 + 1, {"atol": 1}, True),
        (2**62 + 1, float(2**62), {}, False),
        (np.int64(-1), np.uint64(2**64 - 1), {}, False),
        (np.uint8(1), np.uint8(2), {"atol": 1}, True),
        (np.int8(-128), np.int8(127), {"atol": 1}, False),
        (1j, 1.1j, {"atol": 0.2}, True),
        (["a", "b"], ["a", "c"], {}, False),
        (np.datetime64("NaT", "s"), np.datetime64("NaT", "s"), {}, True),
        (np.array([(1, nan)], "i4,f4"), np.array([(1, nan)], "i4,f4"), {}, True),
        (np.array([(1, nan)], "i4,f4"), np.array([(2, nan)], "i4,f4"), {}, False),
        (np.zeros((0, 2)), np.zeros((0, 2)), {}, True),
    ],
)
def test_agreement(expected, obtained, tolerance, ok):
    assert compare(expected, obtained, **tolerance).ok is ok


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"\(1, 2\); expected \(2,\)"):
        compare([1, 2], [[1, 2]])
    with pytest.raises(ValueError, match="atol"):
        compare(1, 1, atol=-1)
    with pytest.raises(TypeError, match="masked"):
        compare(np.ma.array([1]), [1])
