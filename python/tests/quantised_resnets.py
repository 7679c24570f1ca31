"""ResNet-18 and its D variant with random weights, quantised by ONNX Runtime."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

SIDE = 200  # its planes come to odd sizes, so that ceil mode matters


class Network:
    def __init__(self):
        self.nodes, self.weights = [], []
        self.widths = {"image": 3}
        self.random = np.random.default_rng(0)

    def add(self, op, *inputs, width=None, **attributes):
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        self.widths[name] = width or self.widths[inputs[0]]
        return name

    def conv(self, x, width, size, stride=1):
        shape, name = (width, self.widths[x], size, size), f"weights{len(self.weights)}"
        weights = self.random.standard_normal(shape) * np.sqrt(2 / np.prod(shape[1:]))
        self.weights.append(numpy_helper.from_array(weights.astype(np.float32), name))
        return self.add("Conv", x, name, width=width, strides=[stride] * 2, pads=[size // 2] * 4)

    def block(self, x, width, is_d):
        stride = 1 if width == self.widths[x] else 2
        y = self.conv(self.add("Relu", self.conv(x, width, 3, stride)), width, 3)
        if stride == 2 and is_d:
            x = self.add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
        if stride == 2:
            x = self.conv(x, width, 1, 1 if is_d else 2)
        return self.add("Relu", self.add("Add", x, y))


def resnet18(is_d):
    net, x = Network(), "image"
    for layer in [(32, 3, 2), (32, 3), (64, 3)] if is_d else [(64, 7, 2)]:
        x = net.add("Relu", net.conv(x, *layer))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        x = net.block(x, width, is_d)
    x = net.conv(net.add("GlobalAveragePool", x), 1000, 1)
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("image", [1, 3, SIDE, SIDE]), (x, [1, 1000, 1, 1]))
    ]
    graph = helper.make_graph(net.nodes, "resnet18", *ends, net.weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def image(seed):
    pixels = np.random.default_rng(seed).standard_normal((1, 3, SIDE, SIDE), dtype=np.float32)
    return {"image": pixels}


class Images(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = map(image, range(2))

    def get_next(self):
        return next(self.left, None)


def quantised_resnet18(is_d, signed, folder):
    onnx.save(resnet18(is_d), folder / "float.onnx")
    quantization.quantize_static(
        folder / "float.onnx",
        folder / "quantised.onnx",
        Images(),
        quant_format=quantization.QuantFormat.QOperator,
        activation_type=quantization.QuantType.QInt8 if signed else quantization.QuantType.QUInt8,
    )
    return onnx.load(folder / "quantised.onnx")
