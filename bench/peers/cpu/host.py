"""What the benchmark needs to know of the machine."""

import os
import platform
import re
from functools import cache
from pathlib import Path

MIB = 1 << 20
# As in nnpool-bench. Virtual machines report the caches of cores that they lack.
CACHE_MULTIPLE, LEAST_CACHE, MOST_CACHE = 4, 64 * MIB, 256 * MIB


def cores() -> int:
    return len(os.sched_getaffinity(0))


def name() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


@cache
def rotation_bytes() -> int:
    """How much memory the calls must take turns on, for none to find its tensors in a cache."""
    files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    sizes = [int(file.read_text().strip().removesuffix("K")) << 10 for file in files]
    return CACHE_MULTIPLE * min(max([LEAST_CACHE, *sizes]), MOST_CACHE)
