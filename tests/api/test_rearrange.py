import numpy as np
import pytest
from oracle import assert_fresh, assert_same, random_array

from unweave import shapes
from unweave.kernels import rearrange

einops = pytest.importorskip("einops")
PATTERNS = [
    ("b c (h p) (w q) -> b (h w) (p q c)", {"p": 4, "q": 2}),
    ("b (c r s) h w -> b c (h r) (w s)", {"r": 2, "s": 2}),
    ("b (c k) h w -> b c h w k", {"k": 4}),
    ("(x y) c h w -> (x h) (y w) c", {"x": 2}),
    ("b c h w -> b c h w", {}),
    ("b c h w -> (b c h w)", {}),
    ("(x y) c h w -> x y (c h) w", {"y": 3}),
    ("b ... -> ... () b", {}),
]


@pytest.mark.parametrize(("pattern", "lengths"), PATTERNS)
def test_it_gives_what_einops_gives(rng, pattern, lengths):
    x = random_array(rng, (6, 8, 12, 10), "f4")
    for view in (x, np.asfortranarray(x), x[::-1, :, :, 2:], x[:, :, :0]):
        expected = einops.rearrange(view, pattern, **lengths)
        for given in (view, list(view), shapes.ArrayReader(view)):
            result = rearrange(given, pattern, **lengths)
            assert_same(result, expected)
            assert_fresh([result], x)


def test_lists_of_one_and_of_mixed_dtypes():
    assert_same(rearrange([np.eye(2, 3)], "1 h w -> w h"), np.eye(3, 2))
    assert_same(rearrange([np.int8([1]), np.float32([2])], "a b -> (b a)"), np.float32([1, 2]))


def test_tensors():
    torch = pytest.importorskip("torch")
    x = torch.randn(6, 8, 12, 10).to(torch.bfloat16)
    for given in (x, list(x)):
        result = rearrange(given, "b c h w -> (b h) w c")
        assert result.is_contiguous() and torch.equal(result, einops.rearrange(x, "b c h w -> (b h) w c"))


def test_keywords_are_all_lengths():
    assert rearrange(np.ones(8), "(x out dtype) -> dtype out x", x=2, out=4).shape == (1, 4, 2)


@pytest.mark.parametrize(
    ("pattern", "lengths"),
    [
        ("a b -> b a", {}),
        ("(a b) c d -> a b c d", {"a": 4}),
        ("a b c -> a b", {}),
        ("a b c", {}),
        ("(a e) b c -> e a b c", {"a": -2}),
    ],
)
def test_a_pattern_that_does_not_fit(pattern, lengths):
    with pytest.raises(ValueError, match=r"pattern|negative"):
        rearrange(np.ones((6, 2, 3)), pattern, **lengths)


def test_einops_own_error_is_still_caught():
    with pytest.raises(einops.EinopsError):
        rearrange(np.ones(3), "a b -> b a")
    with pytest.raises(ValueError, match=r"x\[1\] has shape"):
        rearrange([np.ones((2, 3)), np.ones((3, 2))], "a b c -> c b a")
