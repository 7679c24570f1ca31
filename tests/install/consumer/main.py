"""Pools on every device with the installed wheel, which must have CUDA built in."""

import sys
from importlib.metadata import version

import numpy as np

import nnpool

assert nnpool.__file__.startswith(sys.prefix), nnpool.__file__
assert nnpool.__version__ == version("nnpool")
try:
    nnpool.devices("cuda")
except nnpool.NoDeviceError as error:
    assert "built without" not in str(error), error

image = np.array([[[1, 5, 2, 0], [3, 4, 8, 7]]], np.float32)
for device in nnpool.devices():
    maxima = nnpool.forward(nnpool.Pool("max", kernel=(2, 2)), image, device=device)
    assert maxima.tolist() == [[[5, 8]]], maxima
    print("pooled on", device.selector)
