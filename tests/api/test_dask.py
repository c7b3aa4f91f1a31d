import numpy as np
import pytest
from oracle import assert_same, converted, pieces_of, random_array

from unweave import kernels, shapes

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


def never_computed(shape):
    return da.zeros(shape, chunks=2).map_blocks(lambda block: 1 / 0, meta=np.empty((0,) * len(shape)))


def check_every_function(x, chunks):
    lazy, mean = da.from_array(x, chunks), [1, 2, 3]
    for axis in (0, -1):
        assert_same(da.compute(*kernels.unpack(lazy, axis)), pieces_of(x, axis))
    picked = kernels.unpack(lazy, -1, indices=[2, 0, 2], mean=mean, std=7)
    assert_same(da.compute(*picked), pieces_of(converted(x[..., [2, 0, 2]], "f4", mean, 7), -1))
    assert_same(kernels.transpose(lazy, (2, 0, 3, 1)).compute(), x.transpose(2, 0, 3, 1))
    assert_same(kernels.nchw_to_nhwc(lazy).compute(), x.transpose(0, 2, 3, 1))
    halves = kernels.nhwc_to_nchw(lazy, dtype="f2", mean=mean), kernels.nhwc_to_nchw(lazy, dtype="f2", mean=0)
    assert_same(da.compute(*halves), [converted(x, "f2", scale).transpose(0, 3, 1, 2) for scale in (mean, 0)])


@pytest.mark.parametrize("chunks", [-1, (1, 17, 30, 2), ((3, 1), (40,), (10, 0, 20), (1, 1, 1))])
def test_any_chunking(rng, chunks):
    check_every_function(random_array(rng, (4, 40, 30, 3), "u1"), chunks)


def test_on_a_cluster_of_two_processes(rng):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        check_every_function(random_array(rng, (4, 40, 30, 3), "u1"), (1, 20, 30, 2))
        compiled = client.run(lambda: len(kernels._engine.codegen.movers._compiled))
        assert len(compiled) == 2 and all(compiled.values())


def test_results_are_lazy():
    x = never_computed((4, 6, 3))
    results = [*kernels.unpack(x, -1, std=2), kernels.transpose(x), kernels.nhwc_to_nchw(x), kernels.nchw_to_nhwc(x)]
    assert all(isinstance(result, da.Array) for result in results)
    assert [result.shape for result in results[2:]] == [(4, 6), (3, 6, 4), (3, 4, 6), (6, 3, 4)]


def test_unknown_lengths():
    x = da.arange(12, chunks=6).reshape(4, 3)
    x = x[x[:, 0] > 0]
    assert kernels.unpack(x, 1)[2].compute().tolist() == [5, 8, 11]
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        kernels.unpack(x, 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: kernels.pack([x, x]),
        lambda x: kernels.concat(x),
        lambda x: kernels.split(x, 2),
        lambda x: kernels.explain(x),
        lambda x: kernels.unpack([x, x]),
        lambda x: kernels.nhwc_to_nchw([x, x]),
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
