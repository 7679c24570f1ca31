"""PyTorch's pooling functions, run by nnpool. What it does not serve goes to PyTorch's own.

>>> import nnpool.torch
>>> nnpool.torch.enable()  # for PyTorch's own modules and functions
>>> y = nnpool.torch.max_pool2d(x, 3, stride=2, padding=1)
>>> model = nnpool.torch.convert(model)
"""

from ._bad_indices import check_indices, checking_indices
from ._enabling import disable, enable, enabled, is_enabled
from ._functional import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    fractional_max_pool2d,
    fractional_max_pool3d,
    lp_pool1d,
    lp_pool2d,
    lp_pool3d,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    max_unpool1d,
    max_unpool2d,
    max_unpool3d,
)
from ._modules import convert, revert
from ._report import Calls, report
from ._routing import device_of

__all__ = [
    "Calls",
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "check_indices",
    "checking_indices",
    "convert",
    "device_of",
    "disable",
    "enable",
    "enabled",
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "is_enabled",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
    "report",
    "revert",
]
