"""A request on Dask arrays: `graphs` cuts it into a task per block, and `tasks` runs one on our kernels."""
