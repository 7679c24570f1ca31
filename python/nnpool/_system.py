"""Where Windows differs."""

import os
import sys
from collections.abc import Callable

IS_WINDOWS = sys.platform == "win32"

NVRTC_FILES = (
    ("nvidia/*/bin/**/nvrtc-builtins64_*.dll", "nvidia/*/bin/**/nvrtc64_*_0.dll")
    if IS_WINDOWS
    else ("nvidia/*/lib/libnvrtc-builtins.so.*", "nvidia/*/lib/libnvrtc.so.*")
)
"""In NVIDIA's wheels, in the order in which to load them."""


def encode_path(path: str | os.PathLike[str]) -> bytes:
    """As C's fopen() takes it."""
    return os.fspath(path).encode("mbcs") if IS_WINDOWS else os.fsencode(path)


def decode_path(path: bytes) -> str:
    return path.decode("mbcs") if IS_WINDOWS else os.fsdecode(path)


def call_in_forked_children(function: Callable[[], object]) -> None:
    if not IS_WINDOWS:
        os.register_at_fork(after_in_child=function)
