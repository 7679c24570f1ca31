"""SciPy's maximum and uniform filters, whose cost does not grow with the window."""

import scipy
from scipy import ndimage

from ..box_filter import ndimage_filter
from ..cells import Cell, Window
from .filters import Filter, FilterPeer


class Scipy(FilterPeer):
    description = f"{scipy.__version__}, ndimage, preallocated outputs"

    def filter_for(self, cell: Cell, window: Window) -> Filter:
        return ndimage_filter(ndimage, cell, window, order=range(len(cell.workload.shape)))
