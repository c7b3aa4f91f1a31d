import numpy as np
import pytest

from unweave import kernels, shapes

torch = pytest.importorskip("torch")


def assert_tensors(obtained, expected):
    assert len(obtained) == len(expected)
    for got, want in zip(obtained, expected):
        assert isinstance(got, torch.Tensor) and (got.shape, got.dtype) == (want.shape, want.dtype)
        got, want = (t.resolve_conj().resolve_neg().clone(memory_format=torch.contiguous_format) for t in (got, want))
        assert torch.equal(got.reshape(-1).view(torch.uint8), want.reshape(-1).view(torch.uint8))


def noise(shape, dtype):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(256, (*shape[:-1], shape[-1] * dtype.itemsize), dtype=torch.uint8, generator=generator).view(
        dtype
    )


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.complex64], ids=str
)
def test_every_function(dtype):
    x = noise((2, 70, 90, 3), dtype)[:, 1:]
    pieces, parts = x.unbind(-1), x.split([2, 1], -1)
    assert_tensors(kernels.unpack(x, -1), pieces)
    assert_tensors(kernels.unpack(x[0, 0, 0]), x[0, 0, 0].unbind())
    assert_tensors(kernels.unpack(x[:0], -1), x[:0].unbind(-1))
    assert_tensors(kernels.split(x, sizes=[2, 1], axis=-1), parts)
    assert_tensors(
        [kernels.pack(pieces, -1), kernels.concat(parts, -1), kernels.nchw_to_nhwc(x.permute(0, 3, 1, 2))], [x] * 3
    )
    planar = [kernels.transpose(x, (0, 3, 1, 2)), kernels.nhwc_to_nchw(x), kernels.nhwc_to_nchw(list(x))]
    assert_tensors(planar, [x.permute(0, 3, 1, 2)] * 3)
    assert kernels.explain(x, -1).num_split == 3

    out = torch.empty((3, *x.shape[:-1]), dtype=dtype)
    assert [piece.data_ptr() for piece in kernels.unpack(x, -1, out=out)] == [plane.data_ptr() for plane in out]
    assert_tensors(out, pieces)
    whole = torch.empty(x.shape, dtype=dtype)
    assert kernels.pack(out, -1, out=whole) is whole
    flat = [torch.empty(out[0].numel(), dtype=dtype) for _ in range(3)]
    kernels.unpack_flat(kernels.UnpackParams(3, -1), x.shape, whole.reshape(-1), out[0].shape, flat)
    assert_tensors(flat, [piece.reshape(-1) for piece in pieces])


def test_conversion_and_promotion():
    x = torch.linspace(-9, 9, 600).reshape(200, 3).to(torch.bfloat16)
    assert_tensors(
        kernels.unpack(x, 1, dtype=torch.float32, mean=torch.ones(3), std=2), ((x.float() - 1) / 2).unbind(1)
    )
    assert_tensors([kernels.concat([x, x.double()])], [torch.cat([x, x.double()])])
    assert shapes.compare(x, x.float()).ok
    with pytest.raises(TypeError, match="bfloat16"):
        kernels.transpose(x, out=torch.empty(3, 200, dtype=torch.int16))


def test_lazy_conjugation_and_negation():
    x = torch.randn(50, 3, dtype=torch.complex64)
    for view in (x.conj(), x.conj().imag):
        assert_tensors(kernels.unpack(view, 1), view.unbind(1))
        assert shapes.compare(view, kernels.transpose(view, (0, 1))).ok
    assert_tensors([kernels.pack([x, x.conj()])], [torch.stack([x, x.conj()])])
    with pytest.raises(ValueError, match="shares memory"):
        kernels.transpose(x.conj(), (0, 1), out=x)
    with pytest.raises(ValueError, match="conjugated"):
        kernels.transpose(x, (0, 1), out=torch.empty_like(x).conj())


def test_refusals_give_the_remedy():
    for x, remedy in [
        (torch.ones(2, 2, requires_grad=True), r"\.detach\(\)"),
        (torch.ones(2, 2, device="meta"), r"\.cpu\(\)"),
        (torch.ones(2, 2).to_sparse(), r"\.to_dense\(\)"),
    ]:
        with pytest.raises(TypeError, match=remedy):
            kernels.unpack(x)
        with pytest.raises(TypeError, match=remedy):
            kernels.transpose(np.ones((2, 2), "f4"), out=x)


def test_the_callers_tensors_behave_as_before():
    x, weight = torch.ones(2, 2), torch.ones(2, 2, requires_grad=True)
    loss = (x * weight).sum()
    kernels.transpose(torch.zeros(2, 2), out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    kernels.unpack(x)
    assert x.resize_(100).numel() == 100
