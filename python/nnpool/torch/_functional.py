"""The pooling functions of torch.nn.functional, under its names, arguments and defaults.

Those that take `return_indices` return a tensor or, with it, a pair.
"""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from . import _arguments
from ._arguments import OutputSize, PerAxis, Ratio
from ._replay import replayed
from ._routing import or_pytorch


@replayed
@or_pytorch
def max_pool1d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As torch.nn.functional.max_pool1d."""
    return _arguments.max_pool(
        1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@replayed
@or_pytorch
def max_pool2d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As torch.nn.functional.max_pool2d."""
    return _arguments.max_pool(
        2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@replayed
@or_pytorch
def max_pool3d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As torch.nn.functional.max_pool3d."""
    return _arguments.max_pool(
        3, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@replayed
@or_pytorch
def avg_pool1d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """As torch.nn.functional.avg_pool1d."""
    return _arguments.avg_pool(
        1, input, kernel_size, stride, padding, ceil_mode, count_include_pad, None
    )


@replayed
@or_pytorch
def avg_pool2d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """As torch.nn.functional.avg_pool2d."""
    return _arguments.avg_pool(
        2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


@replayed
@or_pytorch
def avg_pool3d(
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """As torch.nn.functional.avg_pool3d."""
    return _arguments.avg_pool(
        3, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


@or_pytorch
def lp_pool1d(
    input: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """As torch.nn.functional.lp_pool1d."""
    return _arguments.lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


@or_pytorch
def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """As torch.nn.functional.lp_pool2d."""
    return _arguments.lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


@or_pytorch
def lp_pool3d(
    input: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """As torch.nn.functional.lp_pool3d."""
    return _arguments.lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


@replayed
@or_pytorch
def adaptive_max_pool1d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """As torch.nn.functional.adaptive_max_pool1d."""
    return _arguments.adaptive_pool("max", 1, input, output_size, return_indices)


@replayed
@or_pytorch
def adaptive_max_pool2d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """As torch.nn.functional.adaptive_max_pool2d."""
    return _arguments.adaptive_pool("max", 2, input, output_size, return_indices)


@replayed
@or_pytorch
def adaptive_max_pool3d(
    input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """As torch.nn.functional.adaptive_max_pool3d."""
    return _arguments.adaptive_pool("max", 3, input, output_size, return_indices)


@replayed
@or_pytorch
def adaptive_avg_pool1d(input: Tensor, output_size: OutputSize) -> Tensor:
    """As torch.nn.functional.adaptive_avg_pool1d."""
    return _arguments.adaptive_pool("avg", 1, input, output_size)


@replayed
@or_pytorch
def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """As torch.nn.functional.adaptive_avg_pool2d."""
    return _arguments.adaptive_pool("avg", 2, input, output_size)


@replayed
@or_pytorch
def adaptive_avg_pool3d(input: Tensor, output_size: OutputSize) -> Tensor:
    """As torch.nn.functional.adaptive_avg_pool3d."""
    return _arguments.adaptive_pool("avg", 3, input, output_size)


@or_pytorch
def fractional_max_pool2d(
    input: Tensor,
    kernel_size: PerAxis,
    output_size: PerAxis | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """As torch.nn.functional.fractional_max_pool2d."""
    return _arguments.fractional_max_pool(
        2, input, kernel_size, output_size, output_ratio, return_indices, _random_samples
    )


@or_pytorch
def fractional_max_pool3d(
    input: Tensor,
    kernel_size: PerAxis,
    output_size: PerAxis | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """As torch.nn.functional.fractional_max_pool3d."""
    return _arguments.fractional_max_pool(
        3, input, kernel_size, output_size, output_ratio, return_indices, _random_samples
    )


@or_pytorch
def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """As torch.nn.functional.max_unpool1d."""
    return _arguments.max_unpool(1, input, indices, kernel_size, stride, padding, output_size)


@or_pytorch
def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """As torch.nn.functional.max_unpool2d."""
    return _arguments.max_unpool(2, input, indices, kernel_size, stride, padding, output_size)


@or_pytorch
def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """As torch.nn.functional.max_unpool3d."""
    return _arguments.max_unpool(3, input, indices, kernel_size, stride, padding, output_size)
