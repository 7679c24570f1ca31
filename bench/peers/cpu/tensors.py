"""A cell's arrays, and the copies of them that calls take turns on."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..cells import Axes, Cell
from . import host

Array: TypeAlias = NDArray[Any]

NUMPY_NAMES = {
    "f32": "float32",
    "bf16": "bfloat16",
    "f16": "float16",
    "uint8": "uint8",
    "int8": "int8",
}
ALIGNMENT = 64  # what the frameworks' allocators give
MOST_SETS = 256


class Tensors(NamedTuple):
    """Axes are in N, C, spatial order, whatever the layout."""

    full: Array  # the input that has the large shape
    pooled: Array  # and the one that has the small
    indices: Array  # an input, or for `train` an output
    samples: Array
    result: Array


class Form(NamedTuple):
    shape: Axes
    dtype: np.dtype[Any]
    channels_last: bool

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def view(self, memory: Array) -> Array:
        flat = memory[: self.bytes].view(self.dtype)
        if not self.channels_last:
            return flat.reshape(self.shape)
        return np.moveaxis(flat.reshape(self.shape[0], *self.shape[2:], self.shape[1]), -1, 1)

    def empty(self) -> Array:
        return self.view(aligned_bytes(self.bytes))


def numpy_type(dtype: str) -> np.dtype[Any]:
    if dtype == "bf16":
        import ml_dtypes  # only bf16 needs it

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(NUMPY_NAMES[dtype])


def aligned_bytes(count: int) -> Array:
    memory = np.empty(count + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + count]


def in_memory_order(cell: Cell, array: Array) -> Array:
    return np.moveaxis(array, 1, -1) if cell.layout == "last" else array


def _shrinks(cell: Cell) -> bool:
    return (cell.pass_ == "backward") == (cell.workload.op == "unpool")


def forms(cell: Cell) -> dict[str, Form]:
    """In the order of Tensors."""
    workload, dtype, last = cell.workload, numpy_type(cell.dtype), cell.layout == "last"
    full = Form(workload.shape, dtype, last)
    pooled = Form((*workload.shape[:2], *workload.pooled_sizes), dtype, last)
    return {
        "full": full,
        "pooled": pooled,
        "indices": pooled._replace(dtype=np.dtype(np.int64)),
        "samples": Form((*workload.shape[:2], len(workload.sizes)), np.dtype(np.float32), False),
        "result": pooled if _shrinks(cell) else full,
    }


def reads(cell: Cell) -> list[str]:
    workload, backward = cell.workload, cell.pass_ == "backward"
    roles = ["full" if _shrinks(cell) else "pooled"]
    if workload.op == "unpool" or (backward and workload.is_max):
        roles.append("indices")
    if backward and workload.is_lp:
        roles.append("full")
    if workload.fractional_kernel:
        roles.append("samples")
    return roles


def writes(cell: Cell) -> list[str]:
    return ["result", "indices"] if cell.pass_ == "train" else ["result"]


def index_bytes(cell: Cell, kind: str) -> int:
    """Window indices are for sliding windows of up to 65,536 taps. All others keep int64."""
    taps = math.prod(cell.workload.window.kernel) if cell.workload.window else math.inf
    if kind != "window" or taps > 1 << 16 or "indices" not in reads(cell) + writes(cell):
        return 8
    return 1 if taps <= 1 << 8 else 2


def moved_bytes(cell: Cell, index_size: int) -> int:
    """Those of every tensor that the pass reads or writes, once each."""
    each = forms(cell)
    each["indices"] = each["indices"]._replace(dtype=np.dtype(f"i{index_size}"))
    return sum(each[role].bytes for role in reads(cell) + writes(cell))


def room_for(cell: Cell) -> int:
    return sum(form.bytes + ALIGNMENT for form in forms(cell).values())


def lay_out(cell: Cell, memory: Array) -> Tensors:
    """Views of those bytes. Only `result` differs between the passes of one type and layout."""
    views, start = [], 0
    for form in forms(cell).values():
        start += -(memory.ctypes.data + start) % ALIGNMENT
        views.append(form.view(memory[start:]))
        start += form.bytes
    return Tensors._make(views)


def set_count(set_bytes: int) -> int:
    return min(math.ceil(host.rotation_bytes() / set_bytes), MOST_SETS)


def rotation(cell: Cell, given: Tensors) -> list[Tensors]:
    """Sets with copies of what the pass reads, and room for what it writes."""
    each, sets = forms(cell), []
    each["indices"] = each["indices"]._replace(dtype=given.indices.dtype)
    for _ in range(set_count(moved_bytes(cell, given.indices.itemsize))):
        own = {role: each[role].empty() for role in reads(cell) + writes(cell)}
        for role in reads(cell):
            np.copyto(own[role], getattr(given, role))
        sets.append(given._replace(**own))
    return sets
