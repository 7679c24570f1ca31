"""The other tests do run on the device that NNPOOL_DEVICE names."""

import torch

import nnpool
import nnpool.torch

from .target import BACKEND, SELECTOR, TENSORS


def test_calls_run_on_the_named_device():
    x, report = torch.ones(1, 4, device=TENSORS), nnpool.Report()
    nnpool.forward(nnpool.Pool("max", (2,)), x, report=report)
    assert (report.family == "cpu") == (BACKEND == "cpu")
    for device in (report.device, nnpool.torch.device_of(x)):
        assert device.backend == BACKEND
        assert device.is_gpu or not SELECTOR.endswith(":gpu")
