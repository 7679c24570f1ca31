"""Pooling by a box filter, which computes a window at every pixel, as SciPy and CuPy spell it."""

import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from .cells import Cell, Unsupported, Window, Workload

LEAST_VALUES = {"int8": -128, "uint8": 0}


def check_windows(workload: Workload, w: Window) -> None:
    """Raises Unsupported unless each of the pool's windows is one of the filter's."""
    counts = zip(workload.pooled_sizes, w.stride, workload.sizes, strict=True)
    if w.dilated or any(w.overhang(workload.sizes)) or any((o - 1) * s >= n for o, s, n in counts):
        raise Unsupported("windows that are not among a box filter's")


def pooled_part(workload: Workload, window: Window) -> tuple[Any, ...]:
    """The index of the pool's results among the filter's, with axes in N, C, spatial order."""
    axes = zip(workload.pooled_sizes, window.stride, strict=True)
    return (..., *(slice(0, count * step, step) for count, step in axes))


def ndimage_filter(
    ndimage: ModuleType, cell: Cell, window: Window, order: Sequence[int]
) -> Callable[[Any, Any], object]:
    """Filters one array into another, whose axes are N, C and the spatial ones in that `order`.

    Pixel i gets the window that begins at i minus the padding.
    """
    size = (1, 1, *window.kernel)
    origin = (0, 0, *(p - k // 2 for p, k in zip(window.pad, window.kernel, strict=True)))
    function, padding = ndimage.uniform_filter, 0.0
    if cell.workload.is_max:
        function, padding = ndimage.maximum_filter, LEAST_VALUES.get(cell.dtype, -math.inf)
    size, origin = (tuple(values[axis] for axis in order) for values in (size, origin))
    return lambda x, y: function(x, size, output=y, mode="constant", cval=padding, origin=origin)
