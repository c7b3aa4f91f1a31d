"""The benchmarks that take no options. Each has a `run` that returns one table."""

from perf import files, overhead, threads

TABLES = {"threads": threads, "overhead": overhead, "files": files}
