"""ONNX Runtime's ways: an optimised session that is made beforehand, and reads and writes NumPy's memory in place."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from perf.cases import MEAN_BY_PLANE, STD_BY_PLANE, Case
from perf.contenders import Way
from unweave import shapes


class Node(NamedTuple):
    """It takes what the node before it gives, and then its constants."""

    op: str
    constants: Sequence[object] = ()
    attributes: dict[str, object] | None = None


def ways(case: Case, threads: int) -> Iterator[Way]:
    if case.op == "fields":
        case = case.as_split()
    for inputs, nodes, targets in _graphs(case):
        yield _way(inputs, nodes, targets, threads)


def _graphs(case: Case) -> Iterator[tuple[list[np.ndarray], list[Node], list[np.ndarray]]]:
    x, out, axis = case.stored, case.out, case.axis % len(case.shape)
    if case.op == "unpack":
        to_front = _transpose([axis, *(other for other in range(x.ndim) if other != axis)])
        if case.flip in (axis, axis - x.ndim):
            yield [x], [to_front, _gather(range(len(out))[::-1], 0)], [out]
        else:
            yield [x], [*_view(case), to_front], [out]
        if len(out) <= 64:
            split = Node("Split", attributes={"axis": axis, "num_outputs": len(out)})
            yield [x], [*_view(case), split], [np.expand_dims(piece, axis) for piece in out]
    elif case.op == "pack":
        outer_size, num_split, copy_size = shapes.unpack_sizes(case.shape, axis)
        into = out.reshape(outer_size, num_split, copy_size)
        yield [piece.reshape(outer_size, 1, copy_size) for piece in case.pieces], [_concat(1)], [into]
        stacked = [piece.reshape(1, outer_size, copy_size) for piece in case.pieces]
        yield stacked, [_concat(0), _transpose([1, 0, 2])], [into]
    elif case.op == "split":
        yield [x], [Node("Split", [case.sizes], {"axis": axis})], out
    elif case.op == "concat":
        yield case.pieces, [_concat(axis)], [out]
    elif case.op == "transpose":
        yield [x], [_transpose(case.axes)], [out]
    elif case.op == "copy":
        yield [x], _view(case), [out]
        if case.flip is not None and (case.keep is None or case.flip == -1):
            yield [x], [_gather(range(out.shape[case.flip])[::-1], case.flip)], [out]
    elif case.op == "normalize":
        swap = [] if case.flip is None else [_gather([2, 1, 0], 1)]
        cast = Node("Cast", attributes={"to": _type(out)})
        arithmetic = [Node("Sub", [MEAN_BY_PLANE]), Node("Div", [STD_BY_PLANE])]
        yield [x], [_transpose([0, 3, 1, 2]), *swap, cast, *arithmetic], [out]
    elif case.op == "denormalize":
        to_integers = Node("QuantizeLinear", [np.float32(1), out.dtype.type(0)])  # rounds and clips
        arithmetic = [Node("Mul", [STD_BY_PLANE]), Node("Add", [MEAN_BY_PLANE])]
        yield [x], [*arithmetic, to_integers, _transpose([0, 2, 3, 1])], [out]


def _view(case: Case) -> list[Node]:
    kept = [] if case.keep is None else [Node("Slice", [[0], [case.keep], [-1]])]
    flipped = [] if case.flip is None else [Node("Slice", [[-1], [-(2**62)], [case.flip], [-1]])]
    return kept + flipped


def _transpose(axes: list[int]) -> Node:
    return Node("Transpose", attributes={"perm": axes})


def _gather(indices: Sequence[int], axis: int) -> Node:
    return Node("Gather", [indices], {"axis": axis})


def _concat(axis: int) -> Node:
    return Node("Concat", attributes={"axis": axis})


def _type(array: np.ndarray) -> int:
    return helper.np_dtype_to_tensor_dtype(array.dtype)


def _way(inputs: list[np.ndarray], nodes: list[Node], targets: list[np.ndarray], threads: int) -> Way:
    feeds = {f"x{index}": array for index, array in enumerate(inputs)}
    results = {f"y{index}": array for index, array in enumerate(targets)}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(_model(feeds, nodes, results), options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, array in feeds.items():
        binding.bind_cpu_input(name, array)
    for name, array in results.items():
        binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def allocating() -> object:
        arrays = session.run(None, feeds)
        return arrays if len(arrays) > 1 else arrays[0]

    return Way(allocating, lambda: session.run_with_iobinding(binding))


def _model(feeds: dict[str, np.ndarray], nodes: list[Node], results: dict[str, np.ndarray]) -> bytes:
    chain, constants, given = [], [], list(feeds)
    for place, node in enumerate(nodes):
        names = [f"constant{place}.{index}" for index in range(len(node.constants))]
        constants += map(numpy_helper.from_array, map(np.asarray, node.constants), names)
        made = list(results) if node is nodes[-1] else [f"step{place}"]
        chain.append(helper.make_node(node.op, given + names, made, **node.attributes or {}))
        given = made
    inputs, outputs = (
        [helper.make_tensor_value_info(name, _type(array), array.shape) for name, array in side.items()]
        for side in (feeds, results)
    )
    graph = helper.make_graph(chain, "case", inputs, outputs, constants)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()
