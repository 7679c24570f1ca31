"""Runs ONNX's pooling nodes on nnpool."""

import dataclasses

import numpy as np
import onnx
import torch

import nnpool

from .target import TENSORS

OPERATORS = {"AveragePool": "avg", "LpPool": "lp", "MaxPool": "max", "MaxUnpool": "max"}


def describe(node, dims):
    """The node's Pool, with ONNX's defaults, and the layout of its indices."""
    given = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    op = OPERATORS[node.op_type.removeprefix("Global")]
    fields = {"p": given.pop("p", 2)} if op == "lp" else {}
    if node.op_type.startswith("Global"):
        fields["windows"] = "global"
    else:
        fields["kernel"], fields["stride"] = given.pop("kernel_shape"), given.pop("strides", 1)
        fields["dilation"] = given.pop("dilations", 1)
        fields["ceil_mode"] = given.pop("ceil_mode", False)
        pads, automatic = given.pop("pads", [0] * 2 * dims), given.pop("auto_pad", b"").decode()
        if automatic.startswith("SAME"):
            fields["padding"] = automatic.lower()
        else:
            fields["padding"], fields["pad_end"] = pads[:dims], pads[dims:]
        if op == "avg":
            fields["count_padding"] = given.pop("count_include_pad", False)
    layout = "tensor_column_major" if given.pop("storage_order", 0) else "tensor"
    assert not given, "every attribute must be understood"
    return nnpool.Pool(op, dims=dims, **fields), layout


def run_node(node, x, indices=None, output_shape=None):
    """Takes the node's inputs and gives its outputs, as NumPy arrays."""
    pool, layout = describe(node, x.ndim - 2)
    x = torch.tensor(x, device=TENSORS)
    if node.op_type == "MaxUnpool":
        shape = pool.unpool_shape(x.shape) if output_shape is None else output_shape.tolist()
        theirs = dataclasses.replace(pool, index_layout=layout)
        plane = nnpool.convert_indices(
            theirs, torch.tensor(indices, device=TENSORS), shape, "plane"
        )
        outputs = [nnpool.unpool(pool, x, plane, shape)]
    elif len(node.output) == 2:
        y, plane = nnpool.forward(pool, x, return_indices=True)
        outputs = [y, nnpool.convert_indices(pool, plane, x.shape, layout)]
    else:
        outputs = [nnpool.forward(pool, x)]
    return [np.asarray(output.cpu()) for output in outputs]
