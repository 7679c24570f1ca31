"""The pooling nodes of quantised networks, through the C API and against ONNX Runtime."""

import ctypes
import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from quantised_resnets import image, quantised_resnet18

ROOT = Path(__file__).parents[2]

PROGRAM = """
#include "onnx_attributes.h"

const char *run(const char *device, const onnx_node *node, int is_signed, const int64_t shape[4],
                const void *input, void *output) {
    static nnpool_context *ctx;
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = is_signed ? NNPOOL_I8 : NNPOOL_U8, .rank = 4), y = x;
    memcpy(x.shape, shape, 4 * sizeof *shape);
    nnpool_desc pool;
    const char *refusal = onnx_describe(node, x.rank, &pool);
    if (refusal)
        return refusal;
    if ((!ctx && nnpool_open(device, &ctx)) || nnpool_output_shape(&pool, &x, &y) ||
        nnpool_alloc(ctx, &x, NNPOOL_CHANNELS_FIRST) ||
        nnpool_alloc(ctx, &y, NNPOOL_CHANNELS_FIRST) || nnpool_upload(ctx, &x, input) ||
        nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)) ||
        nnpool_download(ctx, &y, output))
        return nnpool_last_error();
    nnpool_free(ctx, &x);
    nnpool_free(ctx, &y);
    return NULL;
}
"""


class Node(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("op_type", "auto_pad")),
        *((name, ctypes.c_int64 * 3) for name in ("kernel_shape", "strides", "dilations")),
        ("pads", ctypes.c_int64 * 6),
        *((name, ctypes.c_int64) for name in ("ceil_mode", "count_include_pad", "order", "p")),
        *((name, ctypes.c_float) for name in ("x_scale", "y_scale")),
        *((name, ctypes.c_int32) for name in ("x_zero_point", "y_zero_point")),
    )


@pytest.fixture(scope="module")
def run_in_c(tmp_path_factory):
    library = tmp_path_factory.mktemp("program") / "run.so"
    ctypes.CDLL(find_spec("nnpool.libnnpool").origin, ctypes.RTLD_GLOBAL)
    folders = [f"-I{ROOT / folder}" for folder in ("include", "examples")]
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-xc", "-"]
    subprocess.run(["cc", *folders, *flags, "-o", library], input=PROGRAM, text=True, check=True)
    function = ctypes.CDLL(str(library)).run
    function.restype = ctypes.c_char_p

    def run(node, x, like):
        y, device = np.empty_like(like), os.environ.get("NNPOOL_DEVICE", "cpu").encode()
        arrays = (each.ctypes for each in (np.array(x.shape, np.int64), x, y))
        assert function(device, ctypes.byref(node), x.dtype == np.int8, *arrays) is None
        return y

    return run


def parse(node, constants):
    fields = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    assert not fields.pop("channels_last", 0)
    fields = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
    inputs = ("x_scale", "x_zero_point", "y_scale", "y_zero_point")
    fields |= {name: constants[v].item() for name, v in zip(inputs, node.input[1:], strict=False)}
    return Node(op_type=node.op_type.encode(), **fields)


@pytest.mark.parametrize("signed", [False, True], ids=["uint8", "int8"])
@pytest.mark.parametrize("is_d", [False, True], ids=["resnet18", "resnet18d"])
def test_every_pooling_node(run_in_c, tmp_path, is_d, signed):
    model = quantised_resnet18(is_d, signed, tmp_path)
    pools = [node for node in model.graph.node if node.op_type.endswith("Pool")]
    assert len(pools) == (5 if is_d else 2)
    names = [name for node in pools for name in (node.input[0], node.output[0])]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    tensors = dict(zip(names, session.run(names, image(2)), strict=True))
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    for node in pools:
        x, expected = tensors[node.input[0]], tensors[node.output[0]]
        assert x.dtype == (np.int8 if signed else np.uint8)
        assert len(np.unique(expected)) > 50
        steps = np.abs(run_in_c(parse(node, constants), x, expected).astype(int) - expected)
        assert steps.max() <= (node.op_type != "MaxPool"), node.name
