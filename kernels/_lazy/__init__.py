"""Lazy results for Dask arrays."""
