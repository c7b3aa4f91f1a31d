import numpy as np
import pytest
from every_function import CALLS, assert_read_as, assert_refused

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
    with pytest.raises(TypeError, match=r"expected bfloat16$"):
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


def test_a_refused_call_leaves_a_pending_backward_alone():
    x, weight = torch.ones(2, 2), torch.ones(2, 2, requires_grad=True)
    loss = (x * weight).sum()
    for call in (
        lambda: kernels.transpose(torch.zeros(3, 2), out=x),
        lambda: kernels.transpose(x, out=x),
        lambda: kernels.pack([x[0].double()] * 2, out=x),
        lambda: kernels.unpack(torch.zeros(2, 2), out=[x[0], torch.empty(3)]),
        lambda: kernels.split(torch.zeros(4, 2), 2, out=[x, x]),
        lambda: kernels.unpack_flat(kernels.UnpackParams(2, 0), (2, 4), torch.zeros(8), (4,), [x, x]),
    ):
        with pytest.raises((TypeError, ValueError)):
            call()
    loss.backward()


@pytest.mark.parametrize(
    "write",
    [
        lambda out: kernels.unpack(np.zeros((2, 2), "f4"), out=out),
        lambda out: kernels.unpack(np.zeros((2, 2), "f4"), out=list(out)),
        lambda out: kernels.concat([np.zeros((2, 2), "f4")], out=out),
        lambda out: kernels.unpack_fields(np.zeros((2, 2), "f4,f4"), ["f0"], out={"f0": out}),
        lambda out: kernels.unpack_flat(kernels.UnpackParams(1, 0), (1, 4), np.zeros(4, "f4"), (4,), [out]),
    ],
)
def test_every_write_is_seen_by_autograd(write):
    out = torch.ones(2, 2)
    write(out)
    assert out._version > 0 and not out.any()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_parameters_work_where_nothing_is_recorded(mode):
    weight = torch.nn.Parameter(torch.arange(12.0).reshape(2, 2, 3))
    assert_refused(weight, "no_grad")
    with mode():
        assert_read_as(weight, weight.detach().numpy())
        assert kernels.transpose(torch.ones(3, 2, 2), out=weight) is weight
    assert weight.sum() == 12 and weight._version == 1
    assert shapes.compare(weight, np.ones((2, 2, 3))).ok


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("call", [ours for ours, _ in CALLS.values()], ids=CALLS)
def test_nothing_is_recorded_as_a_constant(call):
    from torch.autograd import forward_ad
    from torch.fx.experimental.proxy_tensor import make_fx

    class Model(torch.nn.Module):
        def forward(self, x):
            return call(x)

    def with_tangent():
        with forward_ad.dual_level(), torch.no_grad():
            call(forward_ad.make_dual(x, x))

    x = torch.ones(2, 2, 3)
    for record in (
        lambda: torch.jit.trace(Model(), x),
        lambda: make_fx(Model())(x),
        lambda: make_fx(Model(), pre_dispatch=True)(x),
        lambda: torch.export.export(Model(), (x,)),
        lambda: torch.fx.symbolic_trace(Model()),
        lambda: torch.vmap(call)(x[None]),
        lambda: torch.func.grad(call)(x),
        lambda: torch.func.jvp(call, (x,), (x,)),
        lambda: torch.func.functionalize(call)(x),
        with_tangent,
    ):
        with pytest.raises(TypeError, match=r"cannot (record|be recorded|carry)"):
            record()


def test_constants_work_inside_transforms():
    constant = torch.arange(4.0).reshape(2, 2)
    assert torch.equal(torch.func.grad(lambda x: (x * kernels.transpose(constant)).sum())(constant), constant.T)
    assert torch.equal(torch.vmap(lambda x: x * kernels.transpose(constant))(torch.ones(1))[0], constant.T)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["torch", "unweave.kernels"])
def test_each_call_is_one_graph_break(python, first):
    python(f"""
        import {first}
        import torch, warnings
        from unweave import kernels
        from torch._dynamo.utils import counters

        def model(x):
            a, b = kernels.split(x + 1, 2)
            x = kernels.concat([a + 1, b])
            a, b = kernels.unpack(x + 1, 1)
            x = kernels.pack([a + 1, b], 1)
            x = kernels.transpose(x + 1)
            x = kernels.nhwc_to_nchw(x[None] + 1, std=2)
            x = kernels.nchw_to_nhwc(x + 1)
            x = kernels.copy(x + 1)
            return kernels.rearrange(x + 1, "a b c -> (c b) a") + 1

        graphs = []
        compiled = torch.compile(model, backend=lambda graph, _: graphs.append(graph) or graph.forward)
        for x in torch.rand(2, 4, 2):
            assert torch.equal(compiled(x), model(x))
        assert len(graphs) == counters["frames"]["total"] == 10, (len(graphs), counters)
    """)


def test_readers_of_tensors():
    x = torch.linspace(-9, 9, 12).reshape(2, 2, 3)
    for narrow in (x.bfloat16(), x.to(torch.float8_e5m2)):
        reader = shapes.ArrayReader(narrow)
        assert_read_as(reader, narrow.float().numpy())
        assert reader.at((1, 0, -1)) == narrow[1, 0, -1].item()
    with pytest.raises(TypeError, match="bits8"):
        shapes.ArrayReader(x.view(torch.bits8))
    conjugated = torch.complex(x, x).conj()
    assert_read_as(shapes.ArrayReader(conjugated), conjugated.resolve_conj().numpy())

    reader, expected = shapes.ArrayReader(x), x.clone()
    with pytest.raises(RuntimeError, match="not resizable"):
        x.resize_(10_000)
    x.set_(torch.zeros(1))
    assert_read_as(reader, expected.numpy())


def test_many_tensors_that_differ():
    base = torch.arange(64.0).reshape(8, 8)
    items = [base[:2, :2], base[:2, :2].T, base[4, :4].view(2, 2), base[0, :2].expand(2, 2), base[2:4, 6:].short()]
    for order in (items, items[::-1], [*items, torch._neg_view(items[2])], [*items, torch.nn.Buffer(items[0])]):
        assert_tensors([kernels.pack(order)], [torch.stack(order)])
    large = torch.arange(40_000.0).reshape(200, 200)
    assert_tensors([kernels.pack([large, large.T])], [torch.stack([large, large.T])])
    assert_tensors([kernels.pack(list(base[0]))], [base[0]])
    ragged = [base[:1], base[:0], base[1:4], torch.empty(0, 8)]
    assert_tensors([kernels.concat(ragged)], [torch.cat(ragged)])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensors_without_their_data_are_refused():
    shrunk, freed = torch.ones(6)[2:], torch.ones(4)
    shrunk.untyped_storage().resize_(20)
    freed.untyped_storage().resize_(0)
    with torch._subclasses.FakeTensorMode():
        fake = torch.ones(4)
    for x, message in [
        (shrunk, "no storage"),
        (freed, "no storage"),
        (torch._efficientzerotensor(4), "no storage"),
        (fake, "no data"),
        (torch.masked.masked_tensor(torch.ones(4), torch.arange(4) > 1), "no data"),
        (torch.quantize_per_tensor(torch.ones(4), 0.1, 0, torch.quint8), "dequantize"),
        (torch.nested.nested_tensor([torch.ones(4)]), "nested"),
        (torch.ones(4).to_mkldnn(), "to_dense"),
    ]:
        for items in ([x], [torch.ones(4), x]):
            with pytest.raises((TypeError, ValueError), match=message):
                kernels.pack(items)
