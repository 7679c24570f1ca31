"""CuPy: ndimage's maximum and uniform filters, on arrays whose axes are in memory order."""

import time
from collections.abc import Sequence
from functools import partial

import cupy
import torch
from cupyx.scipy import ndimage

from . import box_filter
from .cells import BYTE_DTYPES, Cell, Unsupported, Window
from .form import Inputs
from .peer import Builder, Peer, Round


def build(cell: Cell, window: Window, sets: Sequence[Inputs]) -> Round:
    order = cell.memory_order
    apply = box_filter.ndimage_filter(ndimage, cell, window, order)
    filtered = [torch.full_like(t.full, torch.nan) for t in sets]
    arrays = [
        [cupy.from_dlpack(tensor.permute(order)) for tensor in (t.full, target)]
        for t, target in zip(sets, filtered, strict=True)
    ]

    # The filters allocate as they go, which a CUDA graph cannot capture.
    def repeat(rounds: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(rounds):
            for source, target in arrays:
                apply(source, target)  # asynchronous: the device's queue stays full
        torch.cuda.synchronize()
        return time.perf_counter() - start

    repeat(1)  # compiles the kernels
    # Picking the pool's windows out of the filter's is a view, and is not timed.
    return Round(repeat, lambda: [filtered[-1][box_filter.pooled_part(cell.workload, window)]])


class Cupy(Peer):
    version = f"CuPy {cupy.__version__}, ndimage, preallocated outputs"
    batch_seconds = 0.01  # the clock is the host's, and sees one dispatch and one wait per batch

    def __init__(self, device: str) -> None:
        super().__init__(device)
        if device != "cuda":
            raise Unsupported("CuPy needs a CUDA device")

    def builders(self, cell: Cell) -> list[Builder]:
        workload, window = cell.workload, cell.workload.window
        if not window or workload.op not in ("max", "avg") or max(window.stride) > 1:
            raise Unsupported("a filter is a sliding max or average of stride 1")
        if cell.pass_ != "infer":
            raise Unsupported("no indices and no gradients")
        if cell.dtype in BYTE_DTYPES:
            raise Unsupported("timed in floating point only")
        box_filter.check_windows(workload, window)
        return [partial(build, cell, window)]
