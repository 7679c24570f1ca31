"""Lets torch.jit.trace record PyTorch's unpool, whose function in 2.13 trips over traced sizes."""

from typing import Any

from torch import Tensor

from . import _private


def trace_unpool(
    dims: int,
    input: Tensor,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Tensor:
    """For arguments that torch.nn.functional has checked."""
    kernel, steps, pads = (
        list(each) if isinstance(each, (tuple, list)) else [each] * dims
        for each in (kernel_size, kernel_size if stride is None else stride, padding)
    )
    if output_size is None:
        axes = zip(input.shape[-dims:], steps, kernel, pads, strict=False)
        output_size = [(count - 1) * step + taps - 2 * pad for count, step, taps, pad in axes]
    size = list(output_size[-dims:])
    if dims == 3:
        return _private.unpool3d(input, indices, size, steps, pads)
    if dims == 2:
        return _private.unpool2d(input, indices, size)
    return _private.unpool2d(input.unsqueeze(-1), indices.unsqueeze(-1), [*size, 1]).squeeze(-1)
