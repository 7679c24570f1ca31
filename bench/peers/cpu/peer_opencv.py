"""OpenCV's dilation and box filter, one image at a time."""

from functools import partial

import cv2
import numpy as np

from ..cells import Cell, Unsupported, Window
from .filters import Filter, FilterPeer
from .tensors import Array

MOST_CHANNELS = 128


class Opencv(FilterPeer):
    description = f"{cv2.__version__}, preallocated outputs"

    def filter_for(self, cell: Cell, window: Window) -> Filter:
        workload = cell.workload
        if len(workload.sizes) == 3 or cell.dtype == "int8":
            raise Unsupported("no volumes, and no int8")
        if cell.layout == "last" and workload.shape[1] > MOST_CHANNELS:
            raise Unsupported(f"over {MOST_CHANNELS} channels")
        # A lone image is left to OpenCV's own threads.
        images = workload.shape[0] * (workload.shape[1] if cell.layout == "first" else 1)
        cv2.setNumThreads(self.settings.threads if images == 1 else 1)
        anchor = window.pad[::-1]
        if workload.is_max:  # its default border never wins
            one = partial(cv2.dilate, kernel=np.ones(window.kernel, np.uint8), anchor=anchor)
        else:
            size = window.kernel[::-1]
            one = partial(cv2.blur, ksize=size, anchor=anchor, borderType=cv2.BORDER_CONSTANT)
        rows_are_apart = window.kernel[0] == 1

        def images_of(array: Array) -> Array:
            pixels = np.moveaxis(array, 1, -1)
            if array.shape[1] == 1:  # OpenCV refuses the strides that such an axis may have
                pixels = pixels[..., 0]
            return pixels.reshape(1, -1, *pixels.shape[2:]) if rows_are_apart else pixels

        def apply(x: Array, y: Array) -> None:
            for source, target in zip(images_of(x), images_of(y), strict=True):
                one(source, dst=target)

        return apply
