"""JAX: reduce_window and its vjp, on arrays whose axes are in the cell's memory order."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax import Array, lax

from .cells import BYTE_DTYPES, DEFAULT_PASSES, Cell, Unsupported
from .form import Inputs
from .peer import Builder, Peer, Round


def first_maximum(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
    """Reduces (value, index) pairs."""
    keep = (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
    return lax.select(keep, a[0], b[0]), lax.select(keep, a[1], b[1])


class Pooling:
    """One cell, compiled as one program that makes a call for each set of inputs."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.workload = workload = cell.workload
        window = workload.as_sliding()
        if cell.dtype in BYTE_DTYPES or cell.pass_ not in DEFAULT_PASSES:
            raise Unsupported("timed in the default types and passes only")
        overhang = window.overhang(workload.sizes)
        if any(overhang) and not workload.is_max:
            raise Unsupported("average in ceil mode")
        if window.dilated and cell.pass_ == "backward":
            raise Unsupported("gradient of a dilated window")

        spatial = range(2, len(workload.shape))
        self.order = cell.memory_order
        self.axes = tuple(self.order.index(axis) for axis in spatial)
        self.taps = math.prod(window.kernel)
        padding = [(p, p + extra) for p, extra in zip(window.pad, overhang, strict=True)]
        self.reduce_window = partial(
            lax.reduce_window,
            window_dimensions=self.arrange(window.kernel, 1),
            window_strides=self.arrange(window.stride, 1),
            padding=self.arrange(padding, (0, 0)),
            window_dilation=self.arrange(window.dilation, 1),
        )
        call = getattr(self, cell.pass_)
        self.program = jax.jit(lambda sets: [call(*arguments) for arguments in sets])
        self.pullback = jax.jit(lambda x: jax.vjp(self.infer, x)[1])

    def arrange(self, spatial: Sequence[Any], other: Any) -> tuple[Any, ...]:
        """A value for each axis in memory order, with `other` for the batch and the channels."""
        return tuple((other, other, *spatial)[axis] for axis in self.order)

    def infer(self, x: Array) -> list[Array]:
        if self.workload.is_global:
            return [(jnp.max if self.workload.is_max else jnp.mean)(x, self.axes, keepdims=True)]
        if self.workload.is_max:
            return [self.reduce_window(x, -math.inf, lax.max)]
        return [self.reduce_window(x, 0.0, lax.add) / self.taps]

    def train(self, x: Array) -> list[Array]:
        sizes = self.workload.sizes
        plane = jnp.arange(math.prod(sizes), dtype=np.int32).reshape(self.arrange(sizes, 1))
        pairs = (x, jnp.broadcast_to(plane, x.shape))
        start = (np.array(-math.inf, x.dtype), np.array(plane.size, np.int32))
        if self.workload.is_global:
            reduced = lax.reduce(pairs, start, first_maximum, self.axes)
            y, indices = (jnp.expand_dims(part, self.axes) for part in reduced)
        else:
            y, indices = self.reduce_window(pairs, start, first_maximum)
        return [y, indices.astype(np.int64)]

    def backward(self, pullback: Callable[[list[Array]], list[Array]], dy: Array) -> list[Array]:
        return pullback([dy])

    def arguments(self, t: Inputs) -> tuple[Any, ...]:
        x = jnp.from_dlpack(t.full.permute(self.order))
        if self.cell.pass_ != "backward":
            return (x,)
        # The pullback holds what the forward pass saved, so that pass is not timed again.
        return self.pullback(x), jnp.from_dlpack(t.pooled.permute(self.order))

    def build(self, sets: Sequence[Inputs]) -> Round:
        arguments = jax.block_until_ready([self.arguments(t) for t in sets])
        outputs = jax.block_until_ready(self.program(arguments))

        def repeat(rounds: int) -> float:
            nonlocal outputs
            start = time.perf_counter()
            for _ in range(rounds):
                outputs = self.program(arguments)  # asynchronous: the device's queue stays full
            jax.block_until_ready(outputs)
            return time.perf_counter() - start

        logical = np.argsort(self.order).tolist()
        return Round(repeat, lambda: [torch.from_dlpack(a).permute(logical) for a in outputs[-1]])


class Jax(Peer):
    version = f"JAX {jax.__version__}"
    batch_seconds = 0.01  # the clock is the host's, and sees one dispatch and one wait per batch

    def __init__(self, device: str) -> None:
        super().__init__(device)
        jax.config.update("jax_default_device", jax.devices(device)[0])
        jax.config.update("jax_enable_x64", True)  # for int64 indices
        self.poolings: dict[Cell, Pooling] = {}

    def builders(self, cell: Cell) -> list[Builder]:
        if cell not in self.poolings:
            self.poolings[cell] = Pooling(cell)
        return [self.poolings[cell].build]
