"""Lp pooling, which PyTorch composes from other operators. Its inputs here are positive."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from .cells import Unsupported, Window, Workload
from .form import Form, Gradient

Forward = Callable[[Tensor], Tensor]


def function(workload: Workload, name: str) -> Callable[..., Tensor]:
    return getattr(functional, f"{name}{len(workload.sizes)}d")


def between_powers(p: float, total: Forward) -> Forward:
    return total if p == 1 else lambda x: total(x.pow(p)).pow(1 / p)


def sliding_ways(workload: Workload, window: Window) -> list[Forward]:
    if window.dilated:
        raise Unsupported("PyTorch, the reference, has no dilated Lp")
    average, stock = function(workload, "avg_pool"), function(workload, "lp_pool")
    settings = window.kernel, window.stride, window.pad, window.ceil
    ways = [between_powers(workload.p, lambda x: average(x, *settings, divisor_override=1))]
    # lp_pool does not pad, and rescales a window that overhangs.
    if not any(window.pad) and not any(window.overhang(workload.sizes)):
        ways.append(lambda x: stock(x, workload.p, window.kernel, window.stride))
    return ways


def global_ways(workload: Workload) -> list[Forward]:
    axes = tuple(range(2, len(workload.shape)))
    return [
        between_powers(workload.p, lambda x: x.sum(axes, keepdim=True)),
        lambda x: torch.linalg.vector_norm(x, workload.p, axes, keepdim=True),
    ]


def tables(workload: Workload) -> list[dict[str, Form]]:
    """Each way's form for each pass."""
    if math.isinf(workload.p):
        raise Unsupported("peers are timed with finite p only")
    ways = sliding_ways(workload, workload.window or workload.even_window())
    if workload.is_global:
        ways += global_ways(workload)

    def table(forward: Forward) -> dict[str, Form]:
        return {"infer": lambda t: [forward(t.full)], "backward": Gradient(forward)}

    return [table(forward) for forward in ways]
