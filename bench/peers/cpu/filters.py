"""Pooling by an image filter, which computes a window at every pixel."""

from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from .. import box_filter
from ..cells import Cell, Unsupported, Window
from .peer import Builder, Inputs, Peer, Settings, Way, poison
from .tensors import Array, forms

# Reads the first array and writes the second, both with axes in N, C, spatial order.
Filter = Callable[[Array, Array], object]


class FilterPeer(Peer):
    """These filters use one thread, so the threads here share out the batch or the channels."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.pool = ThreadPoolExecutor(settings.threads)

    @abstractmethod
    def filter_for(self, cell: Cell, window: Window) -> Filter:
        """Pixel i gets the window that begins at i minus the padding."""

    def builders(self, cell: Cell) -> list[Builder]:
        workload, w = cell.workload, cell.workload.window
        if not w or cell.pass_ != "infer" or not workload.has_long_windows:
            raise Unsupported("timed on long windows, forward, only")
        if cell.dtype in ("f16", "bf16"):
            raise Unsupported("no 16-bit floats")
        box_filter.check_windows(workload, w)
        return [partial(self.build, w, self.filter_for(cell, w))]

    def shares(self, cell: Cell, array: Array) -> list[Array]:
        batch, channels = cell.workload.shape[:2]
        threads = self.settings.threads
        if cell.layout == "last":
            return np.array_split(array, min(batch, threads))
        planes = array.reshape(batch * channels, 1, *cell.workload.sizes)
        return np.array_split(planes, min(len(planes), threads))

    def build(self, window: Window, apply: Filter, inputs: Inputs) -> Way:
        cell, sets = inputs.cell, inputs.sets()
        filtered = [forms(cell)["full"].empty() for _ in sets]
        poison(filtered[0])

        def call(sources: list[Array], targets: list[Array]) -> object:
            if len(sources) == 1:
                return apply(sources[0], targets[0])
            return list(self.pool.map(apply, sources, targets))

        calls = [
            partial(call, self.shares(cell, t.full), self.shares(cell, target))
            for t, target in zip(sets, filtered, strict=True)
        ]
        # Picking the pool's windows out of the filter's is a view, and is not timed.
        picked = box_filter.pooled_part(cell.workload, window)
        return Way("filter", calls, lambda: [filtered[0][picked]])
