"""Reports a bad unpool index in a GPU tensor, without waiting for the GPU.

After each unpool the GPU looks at the indices, and for a bad one sets a word of pinned host memory,
which every later call reads. A CUDA graph can hold all of that, and unlike an assertion in a kernel
it leaves the CUDA context usable.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

import torch
from torch import Tensor

from .._errors import InvalidError
from . import _private

_checking = ContextVar("checking", default=False)


class BadIndexError(InvalidError):
    """An index of max_unpool names no element of its plane."""


class Alarm:
    """Two words that a device writes: the first for good indices, and the second for bad ones.

    Good ones thus never touch the second, which no other stream can then clear by accident.
    """

    def __init__(self, device: torch.device) -> None:
        self.device = device
        # An inference tensor could not be written outside inference mode.
        with torch.inference_mode(False):
            self._pinned = torch.zeros(
                2, dtype=torch.int64, device="cpu", pin_memory=device.type == "cuda"
            )
            # Pinned memory has the same address on the GPU.
            storage = _private.storage_at(self._pinned.data_ptr(), device, self._pinned.nbytes)
            self._on_device = torch.empty(0, dtype=torch.int64, device=device).set_(storage)
        self._on_host = memoryview(self._pinned.numpy())

    def watch(self, indices: Tensor, dims: int, plane: int) -> None:
        """Enqueues the check on the current stream."""
        if not indices.numel():
            return
        if not indices.is_contiguous():  # aminmax() would copy a channels-last tensor
            indices = indices.movedim(-dims - 1, -1)
        extremes = indices.new_empty(2)
        torch.aminmax(indices, out=extremes.unbind())
        words = extremes.clamp(0, plane - 1).ne_(extremes)
        self._on_device.scatter_(0, words, plane)

    def raise_if_set(self) -> None:
        plane = self._on_host[1]
        if plane:
            self._on_host[1] = 0
            raise BadIndexError(
                f"an earlier max_unpool on {self.device} had an index outside [0, {plane}), and "
                "dropped its value; under nnpool.torch.checking_indices() that call names the index"
            )


# Never freed, since CUDA graphs may hold their addresses.
alarms: dict[torch.device, Alarm] = {}
_adding = Lock()


def alarm_of(device: torch.device) -> Alarm:
    with _adding:
        if device not in alarms:
            alarms[device] = Alarm(device)
        return alarms[device]


def raise_if_any_was_found() -> None:
    for alarm in tuple(alarms.values()):
        alarm.raise_if_set()


def check_indices() -> None:
    """Waits for the GPUs, and raises if an earlier max_unpool there had a bad index."""
    for device in tuple(alarms):
        torch.get_device_module(device).synchronize(device)
    raise_if_any_was_found()


@contextmanager
def checking_indices(enabled: bool = True) -> Iterator[None]:
    """Makes max_unpool itself raise for a bad index in GPU tensors, which waits for the device."""
    token = _checking.set(enabled)
    try:
        yield
    finally:
        _checking.reset(token)


def is_checking() -> bool:
    return _checking.get() or _private.storage_at is None


# The last call has no following one. A forked child does not inherit pinned memory.
atexit.register(check_indices)
os.register_at_fork(after_in_child=lambda: atexit.unregister(check_indices))
