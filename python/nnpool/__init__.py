"""Neural-network pooling on CUDA, OpenCL and the CPU.

>>> import numpy, nnpool
>>> x = numpy.array([[[1, 5, 2, 0], [3, 4, 8, 7]]], numpy.float32)
>>> nnpool.forward(nnpool.Pool("max", kernel=(2, 2)), x)
array([[[5., 8.]]], dtype=float32)

`nnpool.torch` has the pooling functions of `torch.nn.functional`.
"""

from . import _c
from ._context import Context, Device, devices
from ._errors import (
    CompileError,
    DeviceError,
    Error,
    InvalidError,
    NoDeviceError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._passes import (
    Report,
    backward,
    convert_indices,
    double_backward,
    forward,
    prepare,
    unpool,
    unpool_backward,
    workspace_size,
)
from ._pool import Pool

__version__: str = _c.version().decode()

__all__ = [
    "CompileError",
    "Context",
    "Device",
    "DeviceError",
    "Error",
    "InvalidError",
    "NoDeviceError",
    "OutOfMemoryError",
    "Pool",
    "Report",
    "UnsupportedError",
    "backward",
    "convert_indices",
    "devices",
    "double_backward",
    "forward",
    "prepare",
    "unpool",
    "unpool_backward",
    "workspace_size",
]
