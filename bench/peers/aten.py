"""Each cell as ATen operators, and random tensors to run it on."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .cells import Axes, Cell, Unsupported, Workload

TORCH_DTYPES = {"f32": torch.float32, "f16": torch.float16}


class Inputs(NamedTuple):
    """Whatever the pass, `full` is shaped as the large tensor and `pooled` as the small one."""

    full: Tensor
    pooled: Tensor
    indices: Any  # a Tensor where the pass reads indices, else None

    def clone(self) -> "Inputs":
        indices = None if self.indices is None else self.indices.clone()
        return Inputs(self.full.clone(), self.pooled.clone(), indices)


Form = Callable[[Inputs], Sequence[Tensor]]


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
    if window and any(2 * p > k for p, k in zip(window.pad, window.kernel, strict=True)):
        raise Unsupported("PyTorch, the reference, pads by at most half the kernel")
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


def forms(cell: Cell) -> list[Form]:
    """The usual ways to write the cell. The last is the reference for all peers."""
    workload = cell.workload
    tables = [unpooling_forms(workload) if workload.op == "unpool" else pooling_forms(workload)]
    if workload.is_global:
        tables.append(reduction_forms(cell))
    return [table[cell.pass_] for table in tables]


def random_inputs(cell: Cell, device: str) -> Inputs:
    workload = cell.workload
    full = empty(cell, workload.shape, device).normal_()
    pooling = pooling_forms(workload)
    y, *indices = pooling.get("train", pooling["infer"])(Inputs(full, full, None))
    reads_indices = workload.op == "unpool" or (workload.is_max and cell.pass_ == "backward")
    # Unpooling a max pool's own values leaves no doubt about which of two equal indices wins.
    pooled = empty(cell, y.shape, device)
    pooled = pooled.copy_(y) if workload.op == "unpool" else pooled.normal_()
    return Inputs(full, pooled, indices[0] if reads_indices else None)
