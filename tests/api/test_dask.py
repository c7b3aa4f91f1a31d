import sys

import numpy as np
import pytest
from oracle import assert_same, converted, pieces_of, random_array

from unweave import kernels, shapes

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


def never_computed(shape):
    return da.zeros(shape, chunks=2).map_blocks(lambda block: 1 / 0, meta=np.empty((0,) * len(shape)))


def check_every_function(x, chunks):
    lazy, mean = da.from_array(x, chunks), [1, 2, 3]
    other = lazy[::-1].rechunk((2, 25, -1, -1))
    picked, floats = x[..., [2, 0, 2]], x.astype("f4")
    pairs = [
        *((kernels.unpack(lazy, axis), pieces_of(x, axis)) for axis in (0, -1)),
        (
            kernels.unpack(lazy, -1, indices=[2, 0, 2], mean=mean, std=7),
            pieces_of(converted(picked, "f4", mean, 7), -1),
        ),
        (kernels.transpose(lazy, (2, 0, 3, 1)), x.transpose(2, 0, 3, 1)),
        (kernels.transpose(lazy, offset=np.arange(4)), floats.T + np.arange(4, dtype="f4")),
        (kernels.copy(lazy[:, ::-1], dtype="i1", scale=2), (floats[:, ::-1] * 2).clip(0, 127).astype("i1")),
        (kernels.nchw_to_nhwc(lazy, channels=[7, -1]), x[:, [7, -1]].transpose(0, 2, 3, 1)),
        *(
            (kernels.nhwc_to_nchw(lazy, dtype="f2", mean=value), converted(x, "f2", value).transpose(0, 3, 1, 2))
            for value in (mean, 0)
        ),
        (
            kernels.nhwc_to_nchw([lazy[0], x[1], *lazy[2:]], channels=[2, 0, 2], mean=mean),
            converted(picked, "f4", mean).transpose(0, 3, 1, 2),
        ),
        (kernels.nhwc_to_nchw(list(lazy[..., 0]), channels=[0, 0]), np.stack([x[..., 0]] * 2, 1)),
        *((kernels.pack([lazy, other, x], axis), np.stack([x, x[::-1], x], axis)) for axis in (0, -1)),
        (kernels.pack([lazy, lazy, x], 2, mean=mean), np.stack([floats - value for value in mean], 2)),
        (kernels.nchw_to_nhwc(list(lazy[..., 0]), channels=[3, 0, 3]), np.stack(x[[3, 0, 3], ..., 0], -1)),
        (kernels.nchw_to_nhwc(list(lazy[..., 0]), channels=[]), np.empty((40, 30, 0), "u1")),
        (kernels.pack(lazy, 1), np.stack(x, 1)),
        *(
            (kernels.concat([lazy, other, floats], axis), np.concatenate([x, x[::-1], floats], axis))
            for axis in (0, 1, -1, None)
        ),
        (
            kernels.concat([lazy[..., :0], lazy[..., :2], lazy], -1, dtype="f4"),
            np.concat([floats[..., :2], floats], -1),
        ),
        (kernels.split(lazy, [5, 5, 33, 20], 1, dtype="f4"), np.split(floats, [5, 5, 33, 20], 1)),
    ]
    results, expected = zip(*pairs)
    for result, wanted in zip(flatten(results), flatten(expected), strict=True):
        assert isinstance(result, da.Array) and (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
    assert_same(da.compute(*results), expected)


def flatten(items):
    return [leaf for item in items for leaf in (item if isinstance(item, tuple | list) else [item])]


@pytest.mark.parametrize("chunks", [-1, (1, 17, 30, 2), ((3, 1), (40,), (10, 0, 20), (1, 1, 1))])
def test_any_chunking(rng, chunks):
    check_every_function(random_array(rng, (4, 40, 30, 3), "u1"), chunks)


@pytest.mark.parametrize("dtype", [">i2", np.dtype("u1,f4", align=True)], ids=str)
def test_odd_dtypes_and_empty_chunks(rng, dtype):
    x = rng.integers(100, size=(3, 4)).astype(dtype)
    lazy = da.from_array(x, ((0, 2, 1), (1, 0, 3)))
    for call in (
        lambda x: kernels.concat([x, x[:0], x]),
        lambda x: kernels.concat([x, x[:0], x], None),
        lambda x: kernels.concat([x[:0]]),
        lambda x: kernels.pack([x, x], 1),
        lambda x: kernels.unpack(x, 1, indices=[3, 0])[0],
    ):
        result, expected = call(lazy), call(x)
        assert result.dtype == x.dtype and result.compute().tolist() == expected.tolist()
        assert all(block.compute().dtype == x.dtype for block in result.blocks.ravel())


def test_joined_blocks_keep_to_dasks_chunk_size(rng):
    x = random_array(rng, (4, 40, 30, 3), "u1")
    assert kernels.pack([da.from_array(x)] * 5, -1).chunks[-1] == (5,)
    with dask.config.set({"array.chunk-size": 2 * x.nbytes}):
        assert kernels.pack([da.from_array(x)] * 5, -1).chunks[-1] == (2, 2, 1)
        assert kernels.concat([da.from_array(x)] * 5, -1).chunks[-1] == (6, 6, 3)
        check_every_function(x, -1)


@pytest.mark.slow
def test_on_a_cluster_of_two_processes(rng):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # it always serves HTTP
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        check_every_function(random_array(rng, (4, 40, 30, 3), "u1"), (1, 20, 30, 2))
        large = random_array(rng, (4, 1 << 18, 3), "f4")  # blocks that take the tuned kernels at once
        assert_same(kernels.pack(kernels.unpack(da.from_array(large, (1, -1, -1)), -1), -1).compute(), large)
        assert list(client.run(lambda: "unweave.kernels._lazy.tasks" in sys.modules).values()) == [True, True]


def test_results_are_lazy():
    x = never_computed((4, 6, 3))
    results = [*kernels.unpack(x, -1, std=2), kernels.transpose(x), kernels.nhwc_to_nchw(x), kernels.nchw_to_nhwc(x)]
    joined = [kernels.pack([x, x]), kernels.concat([x, x], None), kernels.copy(x), *kernels.split(x, 2)]
    assert all(isinstance(result, da.Array) for result in results + joined)
    assert [result.shape for result in results[2:]] == [(4, 6), (3, 6, 4), (3, 4, 6), (6, 3, 4)]


def test_unknown_lengths():
    x = da.arange(12, chunks=6).reshape(4, 3)
    x = x[x[:, 0] > 0]
    assert kernels.unpack(x, 1)[2].compute().tolist() == [5, 8, 11]
    assert kernels.copy(x, scale=2).compute()[:, 0].tolist() == [6, 12, 18]
    assert kernels.concat([x, x], 0).compute().shape == (6, 3)
    assert kernels.split(x, 3, 1)[2].compute().tolist() == [[5], [8], [11]]
    for call in (
        lambda: kernels.unpack(x, 0),
        lambda: kernels.split(x, [1]),
        lambda: kernels.concat([x], None),
        lambda: kernels.concat([x, x], 1),
        lambda: kernels.pack([x, np.ones((3, 3))]),
    ):
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            call()


def test_blocks_are_not_taken_on_trust():
    x = da.arange(6, chunks=3)
    with pytest.raises(ValueError, match="shape"):
        kernels.pack([x, x.map_blocks(lambda block: block[:1], dtype=int)]).compute()
    with pytest.raises(ValueError, match="shape"):
        kernels.unpack(x.map_blocks(lambda block: block[:1], dtype=int), indices=[2])[0].compute()
    halves = x.map_blocks(lambda block: block / 2, meta=np.empty(0, int))
    assert kernels.copy(halves).compute()[1] == kernels.pack([halves, x]).compute()[0, 1] == 0.5
    assert kernels.copy(halves, scale=4).compute()[1] == 2
    with pytest.raises(TypeError, match="mask"):
        kernels.copy(da.ma.masked_equal(x, 1))
    with pytest.raises(TypeError, match="mask"):
        kernels.copy(x.map_blocks(np.ma.masked_equal, 1, meta=np.empty(0, int))).compute()


def test_other_inputs_beside_a_dask_array():
    torch = pytest.importorskip("torch")

    class Ones(shapes.Reader):
        def at(self, index):
            return 1

    plain, mean, tensor = np.ones(2, "f4"), np.zeros(5), torch.ones(2, dtype=torch.bfloat16)
    result = kernels.pack([da.ones(2, dtype="f4"), plain, tensor, Ones((2,), "f4"), [1, 1]], mean=mean)
    plain[:] = mean[:] = tensor[:] = 7
    assert result.compute().tolist() == [[1, 1]] * 5
    assert kernels.pack(kernels.unpack(da.arange(3))).compute().tolist() == [0, 1, 2]
    assert kernels.copy(da.arange(3).sum(), scale=2).compute() == 6
    assert kernels.unpack(da.arange(3), indices=[]) == ()
    assert kernels.concat([da.from_array(np.array(["a"], object), 1), np.array([None])]).compute().tolist() == [
        "a",
        None,
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: kernels.rearrange(x, "a b c -> c b a"),
        lambda x: kernels.unpack_fields(x.astype("f4,f4")),
        lambda x: kernels.pack_fields({"a": x}),
        lambda x: kernels.copy(np.ones(x.shape), out=x),
        lambda x: kernels.explain(x),
        lambda x: kernels.unpack([x, x]),
        lambda x: kernels.unpack(x, out=np.empty(x.shape)),
        lambda x: kernels.unpack(np.ones((2, 2)), mean=x[0, 0]),
        lambda x: kernels.unpack(np.ones((2, 2)), indices=x[0, 0].astype(int)),
        lambda x: kernels.unpack_to_files(x, "{index}.npy"),
        lambda x: kernels.unpack_flat(kernels.UnpackParams(2, 0), (2, 4), x.ravel(), (4,), []),
        lambda x: shapes.compare(x, x),
        lambda x: shapes.ArrayReader(x),
    ],
)
def test_anything_else_says_so(call):
    with pytest.raises(TypeError, match="Dask"):
        call(never_computed((2, 2, 2)))
