"""lp_pool. PyTorch's takes no absolute value and rescales clipped windows, unlike the library's Lp.
The two agree for an even power and whole windows."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad

from ._autograd import is_plain
from ._launch import launch
from ._window import Window, is_channels_last


class _Norm(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, window: Window, p: float, formula: Callable[[Tensor], Tensor]
    ) -> Tensor:
        ctx.window, ctx.p, ctx.formula = window, p, formula
        ctx.save_for_backward(x)
        return launch("forward", window, x, None, None, may_decline=True, p=p)[0]

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        (x,), dims = ctx.saved_tensors, ctx.window.dims
        if torch.is_grad_enabled() or not _is_simple(dy):  # the library has no second derivative
            with torch.enable_grad():
                x = x.view_as(x)  # or the caller's hooks on x would run here too
                y = ctx.formula(x)
            (dx,) = torch.autograd.grad(y, x, dy, create_graph=torch.is_grad_enabled())
        else:
            size, last = x.shape[-dims:], is_channels_last(x.shape, x.stride(), dims)
            dx = launch("backward", ctx.window, dy, x, None, size, last, p=ctx.p)[0]
        return dx, None, None, None


def _is_simple(tensor: Tensor) -> bool:
    return is_plain(tensor) and forward_ad.unpack_dual(tensor).tangent is None


def serves(x: Tensor, window: Window, p: Any) -> bool:
    if torch.compiler.is_dynamo_compiling() or not isinstance(p, int | float):
        return False
    sizes = zip(x.shape[-window.dims :], window.kernel, window.stride, strict=True)
    clipped = window.ceil_mode and any((size - taps) % step for size, taps, step in sizes)
    widened = torch.is_autocast_enabled(x.device.type) and x.element_size() < 4
    return p > 0 and p % 2 == 0 and not (clipped or widened) and _is_simple(x)


def norm(x: Tensor, window: Window, p: float, formula: Callable[[Tensor], Tensor]) -> Tensor:
    """`formula` gives the same from PyTorch's own elementwise operators."""
    result: Tensor = _Norm.apply(x, window, float(p), formula)
    return result
