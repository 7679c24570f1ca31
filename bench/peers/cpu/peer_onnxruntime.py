"""ONNX Runtime: a model of one node, bound to preallocated inputs and outputs."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from ..cells import Cell, Unsupported
from .peer import Builder, Inputs, Peer, Way, refuse_many_taps
from .tensors import Array, Tensors, in_memory_order, reads, rotation, writes

OPSET, IR_VERSION = 22, 10
Nodes = list[Any]
LEVELS = {
    "optimised": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
    # Without the blocked layout, whose reorders can cost one node more than it gains.
    "plain": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
}


def constant(name: str, values: Sequence[int]) -> Any:
    return helper.make_node("Constant", [], [name], value_ints=values)


def channels_first(cell: Cell, op: str, extra: Sequence[str] = (), **attributes: Any) -> Nodes:
    """ONNX has no other layout. The runtime drops the transposes where it has a kernel for that."""
    if cell.layout == "first":
        return [helper.make_node(op, [*reads(cell), *extra], writes(cell), **attributes)]
    rank = len(cell.workload.shape)
    to_first, to_last = [0, rank - 1, *range(1, rank - 1)], [0, *range(2, rank), 1]
    ins, outs = ([f"{role}_first" for role in roles] for roles in (reads(cell), writes(cell)))
    return [
        *(helper.make_node("Transpose", [r], [f"{r}_first"], perm=to_first) for r in reads(cell)),
        helper.make_node(op, [*ins, *extra], outs, **attributes),
        *(helper.make_node("Transpose", [f"{r}_first"], [r], perm=to_last) for r in writes(cell)),
    ]


def graphs(cell: Cell) -> dict[str, Nodes]:
    workload = cell.workload
    if workload.op == "unpool" and (w := workload.window):
        node = channels_first(cell, "MaxUnpool", ["shape"], kernel_shape=w.kernel, strides=w.stride)
        return {"MaxUnpool": [constant("shape", workload.shape), *node]}
    w = workload.as_sliding()
    if any(p >= k for p, k in zip(w.pad, w.kernel, strict=True)):
        raise Unsupported("padding as large as the kernel")
    op = "MaxPool" if workload.is_max else "AveragePool"
    if workload.is_global and cell.pass_ == "infer":
        reduction = "ReduceMax" if workload.is_max else "ReduceMean"
        first = 2 if cell.layout == "first" else 1
        axes = constant("axes", range(first, first + len(workload.sizes)))
        return {
            reduction: [axes, helper.make_node(reduction, ["full", "axes"], ["result"])],
            f"Global{op}": channels_first(cell, f"Global{op}"),
        }
    attributes: dict[str, Any] = {} if workload.is_max else {"count_include_pad": 1}
    attributes |= {"kernel_shape": w.kernel, "strides": w.stride, "pads": w.pad * 2}
    attributes |= {"dilations": w.dilation, "ceil_mode": int(w.ceil)}
    return {op: channels_first(cell, op, **attributes)}


def element_type(array: Array) -> int:
    return int(helper.np_dtype_to_tensor_dtype(array.dtype))


def model(cell: Cell, nodes: Nodes, t: Tensors) -> bytes:
    def value(role: str) -> Any:
        array = in_memory_order(cell, getattr(t, role))
        return helper.make_tensor_value_info(role, element_type(array), array.shape)

    graph = helper.make_graph(
        nodes, "pool", [*map(value, reads(cell))], [*map(value, writes(cell))]
    )
    opsets = [helper.make_opsetid("", OPSET)]
    made = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    return bytes(made.SerializeToString())


def bind(cell: Cell, session: Any, t: Tensors) -> Callable[[], object]:
    binding = session.io_binding()
    for roles, attach in ((reads(cell), binding.bind_input), (writes(cell), binding.bind_output)):
        for role in roles:
            array = in_memory_order(cell, getattr(t, role))
            attach(role, "cpu", 0, element_type(array), array.shape, array.ctypes.data)
    return partial(session.run_with_iobinding, binding)


def plane_starts(cell: Cell) -> Array:
    """ONNX's indices count through the whole tensor."""
    shape, sizes = cell.workload.shape, cell.workload.sizes
    return np.arange(0, math.prod(shape), math.prod(sizes)).reshape(*shape[:2], *[1] * len(sizes))


class OnnxRuntime(Peer):
    description = f"{onnxruntime.__version__}, preallocated outputs"

    def builders(self, cell: Cell) -> list[Builder]:
        if cell.pass_ == "backward":
            raise Unsupported("no backward pass")
        refuse_many_taps(cell.workload)
        # Only a forward pass without indices has another layout to go to.
        rewritten = cell.pass_ == "infer" and cell.workload.op != "unpool"
        return [
            partial(self.build, f"{name} {level}", nodes, LEVELS[level])
            for name, nodes in graphs(cell).items()
            for level in (LEVELS if rewritten and "Reduce" not in name else ["optimised"])
        ]

    def build(self, name: str, nodes: Nodes, level: Any, inputs: Inputs) -> Way:
        cell, options = inputs.cell, onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.settings.threads
        options.graph_optimization_level = level
        options.log_severity_level = 4
        try:
            session = onnxruntime.InferenceSession(
                model(cell, nodes, inputs.given), options, ["CPUExecutionProvider"]
            )
        except (errors.NotImplemented, errors.InvalidGraph):
            raise Unsupported("no kernel for the type") from None
        if cell.workload.op == "unpool":
            indices = inputs.given.indices.copy("K")
            indices += plane_starts(cell)
            sets = rotation(cell, inputs.given._replace(indices=indices))
        else:
            sets = inputs.sets()

        def outputs() -> list[Array]:
            indices = [sets[0].indices - plane_starts(cell)] if cell.pass_ == "train" else []
            return [sets[0].result, *indices]

        return Way(name, [bind(cell, session, t) for t in sets], outputs)
