"""nnpool through its public Python API. It also makes every cell's inputs and right result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import nnpool

from ..cells import Cell, Workload
from .peer import Builder, Inputs, Peer, Settings, Way, poison
from .tensors import Array, Tensors, forms, in_memory_order, index_bytes, reads, rotation


def pool_of(workload: Workload) -> nnpool.Pool:
    op: Any = "max" if workload.op == "unpool" else workload.op.rpartition("_")[2]
    p = workload.p or None
    if w := workload.window:
        return nnpool.Pool(op, w.kernel, w.stride, w.pad, w.dilation, ceil_mode=w.ceil, p=p)
    return nnpool.Pool(op, workload.fractional_kernel or None, output=workload.out, p=p)


class Nnpool(Peer):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.context = nnpool.Context("cpu", cpu_threads=settings.threads)
        self.description = f"{nnpool.__version__}, {settings.indices} indices, preallocated outputs"
        self.random = np.random.default_rng(0)
        self.normals: Array = np.empty(0, np.float32)
        self.filled_for: object = None

    def options(self, cell: Cell, t: Tensors) -> dict[str, Any]:
        """No library is timed with a separate pass over its indices."""
        samples = {"samples": t.samples} if cell.workload.fractional_kernel else {}
        return {"device": self.context, "check": False, **samples}

    def bind(self, cell: Cell, pool: nnpool.Pool, t: Tensors) -> Callable[[], object]:
        workload, options = cell.workload, self.options(cell, t) | {"out": t.result}
        if workload.op == "unpool" and cell.pass_ == "infer":
            return partial(nnpool.unpool, pool, t.pooled, t.indices, **options)
        if workload.op == "unpool":
            return partial(nnpool.unpool_backward, pool, t.full, t.indices, **options)
        if cell.pass_ == "backward":
            options["indices"] = t.indices if workload.is_max else None
            options["x"] = t.full if workload.is_lp else None
            return partial(nnpool.backward, pool, t.pooled, **options)
        if cell.pass_ == "train":
            options |= {"return_indices": True, "out": (t.result, t.indices)}
        return partial(nnpool.forward, pool, t.full, **options)

    def fill(self, cell: Cell, array: Array) -> None:
        if self.normals.size < array.size:
            self.normals = self.random.standard_normal(array.size, np.float32)
        values = self.normals[: array.size]
        if cell.workload.is_lp:
            values = np.abs(values) + 0.25  # PyTorch takes no absolute value
        elif array.itemsize == 1:
            values = values.view(np.uint32) >> 8  # random bits of the mantissa
        dense = in_memory_order(cell, array)
        np.copyto(dense, values.reshape(dense.shape), casting="unsafe")

    def prepare(self, cell: Cell, t: Tensors) -> None:
        """Fills the arrays that all libraries are given."""
        pool, filled_for = pool_of(cell.workload), cell.key[:3]
        if self.filled_for != filled_for:
            self.filled_for = None
            self.fill(cell, t.full)
            t.samples[...] = self.random.uniform(0, 0.99, t.samples.shape)
            if pool.op == "max":
                out = (t.pooled, t.indices)
                nnpool.forward(pool, t.full, return_indices=True, out=out, **self.options(cell, t))
            # An unpool keeps the maxima, which leave no doubt about which of equal indices wins.
            if cell.workload.op != "unpool":
                self.fill(cell, t.pooled)
            self.filled_for = filled_for
        poison(t.result)
        self.bind(cell, pool, t)()

    def builders(self, cell: Cell) -> list[Builder]:
        narrow = index_bytes(cell, self.settings.indices) < 8
        return [self.with_window_indices if narrow else self.with_plane_indices]

    def with_plane_indices(self, inputs: Inputs) -> Way:
        pool, sets = pool_of(inputs.cell.workload), inputs.sets()
        calls = [self.bind(inputs.cell, pool, t) for t in sets]
        return Way("", calls, lambda: [sets[0].result, sets[0].indices])

    def with_window_indices(self, inputs: Inputs) -> Way:
        cell, shape = inputs.cell, inputs.cell.workload.shape
        plane = pool_of(cell.workload)
        pool = replace(plane, index_layout="window")
        narrow = forms(cell)["indices"]._replace(dtype=pool.index_dtype(shape)).empty()
        convert = partial(nnpool.convert_indices, shape=shape, device=self.context, check=False)
        if "indices" in reads(cell):
            convert(plane, inputs.given.indices, layout="window", out=narrow)
        sets = rotation(cell, inputs.given._replace(indices=narrow))

        def outputs() -> list[Array]:
            trains = cell.pass_ == "train"
            indices = [convert(pool, sets[0].indices, layout="plane")] if trains else []
            return [sets[0].result, *indices]

        return Way("", [self.bind(cell, pool, t) for t in sets], outputs)
