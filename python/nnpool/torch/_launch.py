"""Runs a pass on real tensors. The binding allocates its results, and takes the current stream."""

from __future__ import annotations

import ctypes
import functools
from math import prod

import torch
from torch import Tensor

from .. import _c
from .._context import Device, read_device
from .._errors import InvalidError, OutOfMemoryError
from .._pool import describe
from . import _bad_indices, _binding
from ._binding import operators
from ._window import CACHE_SIZE, Sizes, Window, pool_of

Request = tuple[int, _binding.Request]
"""Its address, which holds for as long as the pair is kept."""


def device_for(device: torch.device) -> Device:
    """Opens the device that pools the tensors of a CPU or a CUDA device."""
    _binding.require_libtorch()
    context = ctypes.c_void_p()
    _binding.context(device.index if device.type == "cuda" else _binding.HOST, context)
    return read_device(_c.context_device(context).contents)


@functools.lru_cache(CACHE_SIZE)
def request_for(
    name: str,
    window: Window,
    size: Sizes | None,
    channels_last: bool | None,
    index_dtype: torch.dtype | None,
    checks_indices: bool,
    may_decline: bool,
    p: float | None,
) -> Request:
    request = _binding.Request(
        pool=describe(pool_of(window, p=p)),
        pass_=_c.PASSES[name],
        size=size or (),
        format=_binding.FORMATS[channels_last],
        checks_indices=checks_indices,
        may_decline=may_decline,
    )
    if size and min(size) < 1:
        raise InvalidError(f"size = {size} must be at least 1")
    if index_dtype is not None:
        kind = str(index_dtype).removeprefix("torch.")
        request.index_dtype = _c.constant("index_dtype", kind, _c.DTYPES)
    return ctypes.addressof(request), request


def is_on_gpu(tensor: Tensor) -> bool:
    """A function of its own, so that tests without a GPU can take the GPU's way."""
    return tensor.is_cuda


def _explained(error: RuntimeError, source: Tensor) -> Exception:
    """LibTorch's interface passes every error on as a RuntimeError."""
    ours, failure = _binding.take_error(), _binding.failure()
    if isinstance(ours, OutOfMemoryError):
        source.new_empty(failure.wanted_bytes, dtype=torch.uint8)  # for the allocator's own error
    if ours and failure.bad_index and is_on_gpu(source):
        return _bad_indices.BadIndexError(*ours.args)
    return ours or error


def submit(
    name: str, request: Request, source: Tensor, guide: Tensor | None, samples: Tensor | None
) -> list[Tensor]:
    if _bad_indices.alarms and is_on_gpu(source):
        _bad_indices.raise_if_any_was_found()
    try:
        results: list[Tensor] = operators[name](request[0], source, guide, samples)
    except RuntimeError as error:
        raise _explained(error, source) from None
    return results


def launch(
    name: str,
    window: Window,
    source: Tensor,
    guide: Tensor | None,
    samples: Tensor | None,
    size: Sizes | None = None,
    channels_last: bool | None = None,
    index_dtype: torch.dtype | None = None,
    *,
    may_decline: bool = False,
    p: float | None = None,
) -> list[Tensor]:
    """Returns the pass's result and, given `index_dtype`, its indices.

    The guide is the indices that the pass reads, or x in an Lp's backward. By default the result's
    spatial size is the pooled one, and its memory format the source's.
    """
    unpools = name == "unpool"
    watches = unpools and is_on_gpu(source) and not _bad_indices.is_checking()
    checks = unpools and not watches
    request = request_for(name, window, size, channels_last, index_dtype, checks, may_decline, p)
    results = submit(name, request, source, guide, samples)
    if watches and guide is not None and size:
        _bad_indices.alarm_of(source.device).watch(guide, window.dims, prod(size))
    return results
