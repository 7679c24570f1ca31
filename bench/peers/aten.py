"""Each cell as ATen operators, and random tensors to run it on."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from . import lp
from .cells import Axes, Cell, Unsupported, Window, Workload
from .form import Form, Inputs

TORCH_DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "int8": torch.int8,
    "uint8": torch.uint8,
}


def memory_format(cell: Cell) -> torch.memory_format:
    if cell.layout == "first":
        return torch.contiguous_format
    return torch.channels_last if len(cell.workload.sizes) == 2 else torch.channels_last_3d


def empty(cell: Cell, shape: Sequence[int], device: str) -> Tensor:
    dtype = TORCH_DTYPES[cell.dtype]
    return torch.empty(shape, dtype=dtype, device=device, memory_format=memory_format(cell))


def operator(workload: Workload, name: str) -> Any:
    """The ATen operator whose name has `{}` for the number of spatial axes."""
    return getattr(torch.ops.aten, name.format(len(workload.sizes))).default


def pooling_forms(workload: Workload) -> dict[str, Form]:
    """The pooling operator of each pass; for unpool, those of the max pool that it undoes."""
    window = workload.window
    settings: tuple[Axes | bool | None, ...]
    if window is None:
        if workload.is_max:
            forward_name, backward_name = "adaptive_max_pool{}d", "adaptive_max_pool{}d_backward"
        else:
            forward_name, backward_name = "_adaptive_avg_pool{}d", "_adaptive_avg_pool{}d_backward"
        settings = (workload.out,)
    elif workload.op == "avg":
        if window.dilated:
            raise Unsupported("PyTorch, the reference, has no dilated average")
        forward_name, backward_name = "avg_pool{}d", "avg_pool{}d_backward"
        settings = (window.kernel, window.stride, window.pad, window.ceil, True, None)
    else:
        forward_name = "max_pool{}d_with_indices"
        backward_name = "max_pool{}d_with_indices_backward"
        settings = (window.kernel, window.stride, window.pad, window.dilation, window.ceil)
    forward, backward = operator(workload, forward_name), operator(workload, backward_name)
    backward_settings = settings if window else ()

    if workload.op.endswith("avg"):
        return {
            "infer": lambda t: [forward(t.full, *settings)],
            "backward": lambda t: [backward(t.pooled, t.full, *backward_settings)],
        }
    return {
        "infer": lambda t: [forward(t.full, *settings)[0]],
        "train": lambda t: forward(t.full, *settings),
        "backward": lambda t: [backward(t.pooled, t.full, *backward_settings, t.indices)],
    }


def axis_by_axis(workload: Workload, window: Window) -> Form:
    """A forward pass as one pool along each axis."""

    def along(axis: int) -> Form:
        def only(values: Sequence[int], others: int) -> tuple[int, ...]:
            return tuple(value if i == axis else others for i, value in enumerate(values))

        w = window
        one = Window(only(w.kernel, 1), only(w.stride, 1), only(w.pad, 0), only(w.dilation, 1))
        return pooling_forms(replace(workload, window=replace(one, ceil=w.ceil)))["infer"]

    steps = [along(axis) for axis in reversed(range(len(window.kernel)))]

    def run(t: Inputs) -> Sequence[Tensor]:
        for step in steps:
            t = t._replace(full=step(t)[0])
        return [t.full]

    return run


def fractional_forms(workload: Workload) -> dict[str, Form]:
    forward = operator(workload, "fractional_max_pool{}d")
    backward = operator(workload, "fractional_max_pool{}d_backward")
    settings = workload.fractional_kernel, workload.out
    return {
        "infer": lambda t: [forward(t.full, *settings, t.samples)[0]],
        "train": lambda t: forward(t.full, *settings, t.samples),
        "backward": lambda t: [backward(t.pooled, t.full, *settings, t.indices)],
    }


def unpooling_forms(workload: Workload) -> dict[str, Form]:
    assert workload.window
    unpool = operator(workload, "max_unpool{}d")
    settings: tuple[Axes, ...] = (workload.sizes,)
    if len(workload.sizes) == 3:
        settings += (workload.window.stride, workload.window.pad)
    return {
        "infer": lambda t: [unpool(t.pooled, t.indices, *settings)],
        # What autograd runs for max_unpool.
        "backward": lambda t: [
            t.full.flatten(2).gather(2, t.indices.flatten(2)).view(t.indices.shape)
        ],
    }


def reduction_forms(cell: Cell) -> dict[str, Form]:
    """Global pooling as a reduction, and that reduction's gradient."""
    workload = cell.workload
    axes = tuple(range(2, len(workload.shape)))
    count, layout = math.prod(workload.sizes), memory_format(cell)
    if not workload.is_max:
        return {
            "infer": lambda t: [t.full.mean(axes, keepdim=True)],
            "backward": lambda t: [
                (t.pooled / count).expand_as(t.full).contiguous(memory_format=layout)
            ],
        }

    def scatter(t: Inputs) -> list[Tensor]:
        planes = torch.zeros_like(t.full.flatten(2))
        return [planes.scatter_(2, t.indices.flatten(2), t.pooled.flatten(2)).view(t.full.shape)]

    return {
        "infer": lambda t: [t.full.amax(axes, keepdim=True)],
        "train": lambda t: [part.view(t.pooled.shape) for part in t.full.flatten(2).max(2)],
        "backward": scatter,
    }


def backward_from_x(table: dict[str, Form]) -> Form:
    return lambda t: table["backward"](t._replace(indices=table["train"](t)[1]))


def pooling_tables(workload: Workload) -> list[dict[str, Form]]:
    window = workload.window
    if window and any(2 * p > k for p, k in zip(window.pad, window.kernel, strict=True)):
        raise Unsupported("PyTorch, the reference, pads by at most half the kernel")
    if workload.is_lp:
        return lp.tables(workload)
    return [fractional_forms(workload) if workload.fractional_kernel else pooling_forms(workload)]


def forms(cell: Cell) -> list[Form]:
    """The usual ways to write the cell. The last is the reference for all peers."""
    workload = cell.workload
    if cell.pass_ in ("convert", "check-indices"):
        raise Unsupported("PyTorch, the reference, has no such call")
    tables = [unpooling_forms(workload)] if workload.op == "unpool" else pooling_tables(workload)
    if workload.is_global and not workload.is_lp:
        tables.append(reduction_forms(cell))
    if cell.pass_ == "backward-from-x":
        return [backward_from_x(table) for table in tables]
    return [table[cell.pass_] for table in tables]


def random_values(cell: Cell, shape: Sequence[int], device: str) -> Tensor:
    tensor = empty(cell, shape, device)
    if not tensor.is_floating_point():
        return tensor.random_()
    # lp_pool takes no absolute value, and in f16 its gradient is NaN where powers underflow.
    return tensor.uniform_(0.25, 1) if cell.workload.is_lp else tensor.normal_()


def random_inputs(cell: Cell, device: str) -> Inputs:
    workload = cell.workload
    full = random_values(cell, workload.shape, device)
    x = full if full.is_floating_point() else full.float()
    samples = None
    if workload.fractional_kernel:
        if x is not full:
            raise Unsupported("PyTorch, the reference, has no fractional pooling of integers")
        samples = x.new_empty(*x.shape[:2], len(workload.sizes)).uniform_(0, 0.99)
    pooling = pooling_tables(workload)[-1]
    y, *indices = pooling.get("train", pooling["infer"])(Inputs(x, x, None, samples))
    reads_indices = workload.op == "unpool" or (workload.is_max and cell.pass_ == "backward")
    pooled = random_values(cell, y.shape, device)
    if workload.op == "unpool":
        # A max pool's own values leave no doubt about which of two equal indices wins.
        pooled.copy_(y)
    return Inputs(full, pooled, indices[0] if reads_indices else None, samples)
