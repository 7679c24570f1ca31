"""SciPy's maximum and uniform filters, whose cost does not grow with the window."""

import numpy as np
import scipy
from scipy import ndimage

from ..cells import Cell, Window
from .filters import Filter, FilterPeer


class Scipy(FilterPeer):
    description = f"{scipy.__version__}, ndimage, preallocated outputs"

    def filter_for(self, cell: Cell, window: Window) -> Filter:
        size = (1, 1, *window.kernel)
        origin = (0, 0, *(p - k // 2 for p, k in zip(window.pad, window.kernel, strict=True)))
        function, padding = ndimage.uniform_filter, 0.0
        if cell.workload.is_max:
            function = ndimage.maximum_filter
            padding = -np.inf if cell.dtype == "f32" else np.iinfo(cell.dtype).min
        return lambda x, y: function(
            x, size, output=y, mode="constant", cval=padding, origin=origin
        )
