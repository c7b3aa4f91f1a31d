"""What the tuned conversions and `unpack_fields` cost, with `out=` on one thread, in copies of the larger side."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from perf import cases, costs
from perf.timing import progress, race, table, warm_up
from unweave import kernels

INTEGERS = ["uint8", "int8", "uint16", "int16", ">i2"]
PAIRS = [
    *((integer, "float32") for integer in INTEGERS),
    *(("float32", integer) for integer in INTEGERS),
    *itertools.product(["uint8", "float32"], ["float16", "bfloat16"]),
    *((source, "float32") for source in ("float16", "bfloat16", "float64", ">f8")),
    (">f4", "float16"),
]
OPS = "copy", "unpack", "pack"
CHANNELS = 3
LARGER_SIDE = 24_000_000

Costs = dict[tuple[str, str], float]  # by pair and op


def measure(pairs: Sequence[tuple[str, str]] = PAIRS, nbytes: int = LARGER_SIDE) -> Costs:
    import ml_dtypes  # noqa: F401 (it teaches NumPy the name bfloat16)

    return {
        (f"{source} to {result}", op): _cost(op, np.dtype(source), np.dtype(result), nbytes)
        for (source, result), op in progress(itertools.product(pairs, OPS))
    }


def measure_fields() -> dict[str, float]:
    return costs.measure([case for case in cases.listed() if case["op"] == "fields"], rounds=5)


def _cost(op: str, source: np.dtype, result: np.dtype, nbytes: int) -> float:
    rows = nbytes // (CHANNELS * max(source.itemsize, result.itemsize))
    woven = cases.noise(rows * CHANNELS, source).reshape(rows, CHANNELS)
    # Integers are scaled and shifted on their way in and out, as pixels and samples are. Floats only change width.
    values = {"scale": 0.25, "offset": (1, 2, 3)} if {source.kind, result.kind} & set("iu") else {}
    out = np.ones((CHANNELS, rows) if op == "unpack" else woven.shape, result)
    arguments = {"copy": (woven,), "unpack": (woven, 1), "pack": (list(woven.T.copy()), 1)}[op]
    ours = functools.partial(getattr(kernels, op), *arguments, out=out, dtype=result, parallel=False, **values)
    warm_up(ours, min(woven.nbytes, out.nbytes))

    expected = woven[-9999:].astype(np.float32) * values.get("scale", 1) + values.get("offset", 0)
    expected = (np.rint(expected) if result.kind in "iu" else expected).astype(result)
    obtained = (out.T if op == "unpack" else out)[-9999:]
    assert np.array_equal(expected, obtained), f"{op} is wrong from {source} to {result}"

    larger = np.ones(max(woven.nbytes, out.nbytes), np.uint8)
    seconds = race({"unweave": ours, "copy": functools.partial(np.copyto, larger.copy(), larger)}, rounds=5)
    return seconds["unweave"] / seconds["copy"]


def show(measured: Costs) -> str:
    pairs = dict.fromkeys(pair for pair, _ in measured)
    return table(["cost", *OPS], [[pair, *(measured[pair, op] for op in OPS)] for pair in pairs])


def summary(measured: Costs, fields: dict[str, float]) -> str:
    by_name = {f"`{op}`, {pair}": cost for (pair, op), cost in measured.items()}
    return f"- Conversions: {costs.summary(by_name)}\n- `unpack_fields`: {costs.summary(fields)}"
