"""Vectors from the test suites of TensorFlow Lite, TFLite Micro and Samsung ONE, which stay outside this repository."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same

from unweave import kernels

if not os.environ.get("UNWEAVE_VECTORS"):
    pytest.skip("set UNWEAVE_VECTORS to the path of published_vectors.json", allow_module_level=True)
CASES = json.loads(Path(os.environ["UNWEAVE_VECTORS"]).read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['op']}-{case['name']}")
def test_published_vector(case):
    inputs, outputs = (
        [np.array(tensor["data"], case["dtype"]).reshape(tensor["shape"]) for tensor in case[side]]
        for side in ("inputs", "outputs")
    )
    x, axis = inputs[0], case.get("axis")
    results = {
        "unpack": lambda: kernels.unpack(x, axis, num=case["num"]),
        "split": lambda: kernels.split(x, case.get("num"), axis, sizes=case.get("sizes")),
        "pack": lambda: [kernels.pack(inputs, axis)],
        "concat": lambda: [kernels.concat(inputs, axis)],
        "transpose": lambda: [kernels.transpose(x, case["axes"])],
    }[case["op"]]()
    assert_same(results, outputs)
    if case["op"] == "unpack":
        flat = [np.empty(output.size, x.dtype) for output in outputs]
        kernels.unpack_flat(kernels.UnpackParams(case["num"], axis), x.shape, x.ravel(), outputs[0].shape, flat)
        assert_same(flat, [output.ravel() for output in outputs])
