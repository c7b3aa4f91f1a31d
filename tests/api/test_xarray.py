"""An xarray object gives NumPy arrays. One that Dask or a file backs is read in blocks, and stays unloaded."""

import tracemalloc

import numpy as np
import pytest
from every_function import assert_read_as

from unweave import kernels, shapes

da = pytest.importorskip("dask.array")
xr = pytest.importorskip("xarray")

ENGINES = ["h5netcdf", "netcdf4", "zarr"]
pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


def saved(path, engine, x, chunks, **encoding):
    dataset = xr.Dataset({"x": (("a", "b", "c"), x)})
    if engine == "zarr":
        dataset.to_zarr(path, encoding={"x": {"chunks": chunks, **encoding}})
    else:
        dataset.to_netcdf(path, engine=engine, encoding={"x": {"chunksizes": chunks, **encoding}})
    return xr.open_dataset(path, engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_file_is_decoded_and_not_kept(tmp_path, engine):
    x = np.arange(12.0).reshape(2, 2, 3) / 4
    x[0, 0, 0] = np.nan
    with saved(tmp_path / "x", engine, x, (1, 2, 2), dtype="i2", scale_factor=0.25, _FillValue=-1) as dataset:
        assert_read_as(dataset.x, x)
        assert_read_as(dataset.x.transpose("b", "a", "c")[::-1], x.transpose(1, 0, 2)[::-1])
        assert_read_as(dataset.x.chunk(b=1).variable, x)
        assert shapes.compare(dataset.x, x).ok
        assert not dataset.x.variable._in_memory


@pytest.mark.parametrize("backing", ["h5netcdf", "dask"])
def test_one_channel_takes_the_memory_of_one_channel(tmp_path, backing):
    x = np.broadcast_to(np.arange(32.0), (256, 512, 32))
    with saved(tmp_path / "x", "h5netcdf", x, (64, 512, 2)) as dataset:
        array = dataset.x.chunk(a=64, c=2) if backing == "dask" else dataset.x
        kernels.unpack(array, -1, indices=[5])
        tracemalloc.start()
        (channel,) = kernels.unpack(array, -1, indices=[7])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert type(channel) is np.ndarray and (channel == 7).all() and peak < x.nbytes / 4


def test_each_dask_chunk_is_computed_once():
    computed = []

    def block(block_id=None):
        computed.append(block_id)
        return np.ones((300, 1000))

    array = xr.DataArray(da.map_blocks(block, chunks=((300,) * 3, (1000,) * 2), meta=np.empty((0, 0))))
    kernels.explain(array)
    assert not computed
    assert kernels.transpose(array).all()
    assert sorted(computed) == list(np.ndindex(3, 2))
