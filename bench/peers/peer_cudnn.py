"""cudnnPoolingForward and cudnnPoolingBackward, from the cuDNN that PyTorch has loaded."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_float, c_int, c_void_p
from functools import partial

import torch
from torch import Tensor

from .aten import empty
from .cells import Cell, Unsupported, Window
from .form import Inputs
from .peer import Builder, Peer, Round
from .peer_torch import graph_round

# From cudnn_graph.h and cudnn_ops.h.
DATA_TYPES = {"f32": 0, "f16": 2}
POOLING_MAX = 0
POOLING_AVERAGE_COUNT_INCLUDE_PADDING = 1
NOT_PROPAGATE_NAN = 0

# alpha and beta, which are floats for f16 tensors too.
ONE, ZERO = c_float(1), c_float(0)


def ints(values: Sequence[int]) -> ctypes.Array[c_int]:
    return (c_int * len(values))(*values)


def address(tensor: Tensor) -> c_void_p:
    return c_void_p(tensor.data_ptr())


class Cudnn(Peer):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        if device != "cuda":
            raise Unsupported("cuDNN needs a CUDA device")
        number = torch.backends.cudnn.version()
        if not number or number < 90000:
            raise Unsupported("this PyTorch has no cuDNN 9 or later")
        self.version = f"cuDNN {number // 10000}.{number // 100 % 100}.{number % 100}"
        # By its soname, the loader finds the copy that is already in the process.
        self.library = ctypes.CDLL(f"libcudnn.so.{number // 10000}")
        self.library.cudnnGetErrorString.restype = ctypes.c_char_p
        self.handle = self.create("cudnnCreate")
        self.pooling = self.create("cudnnCreatePoolingDescriptor")
        self.full = self.create("cudnnCreateTensorDescriptor")
        self.pooled = self.create("cudnnCreateTensorDescriptor")

    def call(self, name: str, *args: object) -> None:
        """A bare int is passed as a C int, so pointers must come as ctypes objects."""
        if status := getattr(self.library, name)(*args):
            raise RuntimeError(f"{name}: {self.library.cudnnGetErrorString(status).decode()}")

    def create(self, name: str) -> c_void_p:
        handle = c_void_p()
        self.call(name, byref(handle))
        return handle

    def builders(self, cell: Cell) -> list[Builder]:
        window = cell.workload.as_sliding()
        if cell.pass_ in ("train", "convert", "check-indices"):
            raise Unsupported("indices")
        if cell.dtype not in DATA_TYPES:
            raise Unsupported("timed in floating point only")
        if window.dilated:
            raise Unsupported("dilation")
        if any(window.overhang(cell.workload.sizes)):
            raise Unsupported("ceil mode")
        return [partial(self.build, cell, window)]

    def build(self, cell: Cell, window: Window, sets: Sequence[Inputs]) -> Round:
        self.describe(cell, window, sets[0])
        if cell.pass_ == "infer":
            return graph_round([partial(self.forward, cell, t) for t in sets])
        # cuDNN has no indices: its backward pass finds the maxima again from x and y.
        return graph_round([partial(self.backward, cell, t, *self.forward(cell, t)) for t in sets])

    def describe(self, cell: Cell, window: Window, t: Inputs) -> None:
        mode = POOLING_MAX if cell.workload.is_max else POOLING_AVERAGE_COUNT_INCLUDE_PADDING
        axes = len(window.kernel), ints(window.kernel), ints(window.pad), ints(window.stride)
        self.call("cudnnSetPoolingNdDescriptor", self.pooling, mode, NOT_PROPAGATE_NAN, *axes)
        for descriptor, tensor in ((self.full, t.full), (self.pooled, t.pooled)):
            view = tensor.dim(), ints(tensor.shape), ints(tensor.stride())
            self.call("cudnnSetTensorNdDescriptor", descriptor, DATA_TYPES[cell.dtype], *view)

    def launch(self, name: str, inputs: Sequence[c_void_p], output: Sequence[c_void_p]) -> None:
        """Each tensor is a descriptor followed by an address."""
        self.call("cudnnSetStream", self.handle, c_void_p(torch.cuda.current_stream().cuda_stream))
        self.call(name, self.handle, self.pooling, byref(ONE), *inputs, byref(ZERO), *output)

    def forward(self, cell: Cell, t: Inputs) -> list[Tensor]:
        y = empty(cell, t.pooled.shape, self.device)
        self.launch("cudnnPoolingForward", (self.full, address(t.full)), (self.pooled, address(y)))
        return [y]

    def backward(self, cell: Cell, t: Inputs, y: Tensor) -> list[Tensor]:
        dx = empty(cell, t.full.shape, self.device)
        inputs = self.pooled, address(y), self.pooled, address(t.pooled), self.full, address(t.full)
        self.launch("cudnnPoolingBackward", inputs, (self.full, address(dx)))
        return [dx]
