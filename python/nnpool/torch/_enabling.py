"""enable() and disable(): nnpool under ATen's own pooling operators."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from .._errors import UnsupportedError
from . import _aten, _binding, _private, _steering

_changing = threading.Lock()
_undo: list[ExitStack] = []


def enable() -> None:
    """Makes PyTorch's own pooling modules and functions run on nnpool, in the whole process.

    Call it while no other thread is pooling. A second call does nothing.
    """
    if _private.missing:
        raise UnsupportedError(
            f"PyTorch {torch.__version__} lacks {', '.join(_private.missing)}, which nnpool needs"
        )
    with _changing, ExitStack() as undo, warnings.catch_warnings():
        if _undo:
            return
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        undo.callback(_private.destroy_library, _aten.replace_kernels())
        undo.callback(_binding.restore_kernels)
        undo.enter_context(_steering.in_inductor())
        _undo.append(undo.pop_all())


def disable() -> None:
    """Gives PyTorch its own kernels back."""
    with _changing:
        if _undo:
            _undo.pop().close()


def is_enabled() -> bool:
    return bool(_undo)


@contextmanager
def enabled() -> Iterator[None]:
    """enable() for a block, which should hold the backward pass too. It applies to all threads."""
    was_enabled = is_enabled()
    enable()
    try:
        yield
    finally:
        if not was_enabled:
            disable()
