"""What a process must see to before the library starts the vendors' drivers."""

import ctypes
import functools
import os
import sys
from pathlib import Path

from . import _system


@functools.cache
def _load_nvrtc_from_wheels() -> None:
    """NVIDIA's wheels lie outside the loader's path, but a loaded library is found by its name."""
    for pattern in _system.NVRTC_FILES:
        found: dict[str, Path] = {}
        for folder in sys.path:
            for file in Path(folder).glob(pattern):
                found.setdefault(file.name, file)
        for file in found.values():
            ctypes.CDLL(str(file))


def start() -> None:
    """Call before anything that may reach CUDA or OpenCL."""
    if not os.environ.get("NNPOOL_NVRTC"):
        _load_nvrtc_from_wheels()
