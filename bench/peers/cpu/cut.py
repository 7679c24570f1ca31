"""Cuts layers down to a size that a CPU pools in milliseconds."""

import math
from dataclasses import replace

from ..cells import Workload

F32_BYTES = 4
CHANNEL_BLOCK = 16  # the widest that a blocked layout has


def cut(workload: Workload, wanted_bytes: int) -> Workload:
    """Drops batch items, and then channels, until x and y in f32 are about so large.

    Planes stay whole. Every type and pass gets the one shape, so that their times compare.
    """
    batch, channels = workload.shape[:2]
    plane_bytes = F32_BYTES * (math.prod(workload.sizes) + math.prod(workload.pooled_sizes))
    planes = wanted_bytes / plane_bytes
    batch = min(batch, max(round(planes / channels), 1))
    if batch == 1:
        # No library should get a ragged block of channels that the layer did not have.
        step = math.gcd(channels, CHANNEL_BLOCK)
        while step > max(1.5 * planes, 1):
            step //= 2
        channels = min(channels, max(round(planes / step), 1) * step)
    return replace(workload, shape=(batch, channels, *workload.sizes))
