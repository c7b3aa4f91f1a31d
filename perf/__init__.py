"""Benchmarks: `python -m perf --help`, from the root of the checkout."""
