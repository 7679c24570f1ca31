"""A pool in the terms of an operator's schema, and the sizes that follow from it.

The library answers for concrete sizes. A tracer's are symbolic, and have formulas here.
"""

import functools
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import torch

from .._errors import InvalidError
from .._pool import Pool
from ._private import suggest_memory_format

Sizes = tuple[int, ...]

CACHE_SIZE = 4096
_MOST_WINDOW_TAPS = 2**16


class Window(NamedTuple):
    """Sliding with a kernel, adaptive with an output, and fractional with both."""

    op: str
    kernel: Sizes = ()
    stride: Sizes = ()
    padding: Sizes = ()
    dilation: Sizes = ()
    output: Sizes = ()
    ceil_mode: bool = False
    count_include_pad: bool = True
    divisor_override: int | None = None

    @property
    def dims(self) -> int:
        return len(self.kernel or self.output)


WINDOW_SCHEMA = (
    "str op, SymInt[] kernel, SymInt[] stride, SymInt[] padding, SymInt[] dilation, "
    "SymInt[] output, bool ceil_mode, bool count_include_pad, SymInt? divisor_override"
)


def window_from(fields: Sequence[Any]) -> Window:
    """From an operator's last arguments."""
    return Window._make(tuple(field) if isinstance(field, list) else field for field in fields)


@functools.lru_cache(CACHE_SIZE)
def pool_of(window: Window, window_indices: bool = False, p: float | None = None) -> Pool:
    op: Any = window.op
    return Pool(
        op,
        window.kernel or None,
        window.stride or None,
        window.padding or 0,
        window.dilation or None,
        ceil_mode=window.ceil_mode,
        output=window.output or None,
        count_padding=window.count_include_pad,
        divisor_override=window.divisor_override,
        index_layout="window" if window_indices else "plane",
        p=p,
    )


def traced_output_size(window: Window, size: Sizes) -> Sizes:
    if window.output:
        return window.output
    counts = []
    for axis, length in enumerate(size):
        stride, pad = window.stride[axis], window.padding[axis]
        extent = (window.kernel[axis] - 1) * (window.dilation[axis] if window.dilation else 1) + 1
        room = length + 2 * pad - extent + (stride - 1 if window.ceil_mode else 0)
        if room < 0:
            raise InvalidError(
                f"kernel[{axis}] spans {extent} elements, more than the padded input"
            )
        count = room // stride + 1
        if window.ceil_mode and (stride > extent - pad):  # else none can start past the input
            count = torch.sym_min(count, (length + pad + stride - 1) // stride)
        counts.append(count)
    return tuple(counts)


def traced_index_dtype(window: Window, size: Sizes) -> torch.dtype:
    """A narrow type for indices that only backward reads. It bounds an adaptive window's taps."""
    taps = 1
    for axis, length in enumerate(size):
        count = window.output[axis] if window.output else 0
        taps *= window.kernel[axis] if window.kernel else (length + 2 * count - 2) // count
    if taps <= _MOST_WINDOW_TAPS:
        return torch.uint8 if taps <= 256 else torch.uint16
    return torch.int32 if prod(size) <= 2**31 else torch.int64


@functools.lru_cache(CACHE_SIZE)
def index_dtype(window: Window, size: Sizes) -> torch.dtype:
    """The narrowest type for indices that only backward reads."""
    try:
        dtype = pool_of(window, window_indices=True).index_dtype((1, *size))
    except InvalidError:  # too many taps for window indices; any other fault comes up again
        dtype = pool_of(window).index_dtype((1, *size))
    return getattr(torch, dtype.name)


def traced_is_channels_last(tensor: torch.Tensor, dims: int) -> bool:
    """As PyTorch's pools judge it."""
    if tensor.dim() == dims + 1:
        return not tensor.is_contiguous() and tensor.movedim(0, -1).is_contiguous()
    batch = tensor.unsqueeze(-2) if dims == 1 else tensor
    return bool(suggest_memory_format(batch) != torch.contiguous_format)


@functools.lru_cache(CACHE_SIZE)
def is_channels_last(shape: Sizes, strides: Sizes, dims: int) -> bool:
    return traced_is_channels_last(torch.empty_strided(shape, strides, device="meta"), dims)


def dense_strides(shape: Sequence[int], dims: int, channels_last: bool) -> Sizes:
    order = list(range(len(shape)))
    if channels_last:
        order.append(order.pop(-dims - 1))
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step
        step = step * torch.sym_max(shape[axis], 1)
    return tuple(strides)
