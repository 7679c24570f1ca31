"""Runs a pass on real tensors, with PyTorch's allocator and on its current stream.

All that follows from shapes and strides is worked out once, so that a warm call only allocates,
sets addresses and enters the library.
"""

from __future__ import annotations

import functools
from math import prod
from threading import get_ident
from typing import NamedTuple

import torch
from torch import Tensor

from .. import _c
from .._call import Call
from .._context import Context, host_selector, shared_context
from .._errors import InvalidError, UnsupportedError
from .._pool import describe
from . import _bad_indices, _private
from ._window import (
    CACHE_SIZE,
    WINDOW_INDEX_DTYPES,
    Sizes,
    Window,
    dense_strides,
    is_channels_last,
    pool_of,
)

_SOURCE_AND_RESULT = {
    "forward": ("x", "y"),
    "backward": ("dy", "dx"),
    "double_backward": ("ddx", "ddy"),
    "unpool": ("x", "y"),
    "unpool_backward": ("dy", "dx"),
}


def context_of(device: torch.device, on_gpu: bool) -> Context:
    if on_gpu:
        return shared_context(f"cuda:{device.index}")
    if device.type != "cpu":
        raise UnsupportedError(f"nnpool takes CPU and CUDA tensors, not one on {device}")
    selector = host_selector()
    return shared_context(selector, torch.get_num_threads() if selector == "cpu" else 0)


class _Layout(NamedTuple):
    shape: Sizes
    strides: Sizes
    dtype: torch.dtype
    device: torch.device
    misalignment: int = 0


def _layout_of(tensor: Tensor | None) -> tuple[object, ...] | None:
    """A _Layout's fields, in a plain tuple for speed."""
    if tensor is None:
        return None
    return tensor.shape, tensor.stride(), tensor.dtype, tensor.device, tensor.data_ptr() & 15


class _Plan:
    """One thread's call for tensors of given layouts."""

    def __init__(
        self,
        context: Context,
        name: str,
        window: Window,
        size: Sizes | None,
        channels_last: bool | None,
        index_dtype: torch.dtype | None,
        given: dict[str, _Layout],
    ) -> None:
        source_role, result_role = _SOURCE_AND_RESULT[name]
        source, dims = given[source_role], window.dims
        if channels_last is None:
            channels_last = is_channels_last(source.shape, source.strides, dims)
        shape = (
            (*source.shape[:-dims], *size) if size else pool_of(window).output_shape(source.shape)
        )

        def dense(shape: Sizes, dtype: torch.dtype) -> _Layout:
            return _Layout(shape, dense_strides(shape, dims, channels_last), dtype, source.device)

        for role, layout in given.items():
            if layout.device != source.device:
                raise InvalidError(
                    f"{role} is on {layout.device}, but the input on {source.device}"
                )
        self.results = {result_role: dense(shape, source.dtype)}
        if index_dtype is not None:
            self.results["indices"] = dense(shape, index_dtype)
        layouts = given | self.results

        narrow = "indices" in layouts and layouts["indices"].dtype in WINDOW_INDEX_DTYPES
        tensors = {
            role: _c.tensor(role, each.shape, str(each.dtype).removeprefix("torch."), each.strides)
            for role, each in layouts.items()
        }
        self.call = Call(context, name, describe(pool_of(window, narrow)), tensors)
        self.views = list(tensors.values())
        self.device = source.device
        self.workspace_size: int | None = None
        self.dims, self.plane = dims, prod(shape[-dims:])

    def run(self, inputs: list[Tensor], on_gpu: bool) -> tuple[Tensor, ...]:
        call = self.call
        results = [_empty(layout) for layout in self.results.values()]
        for view, tensor in zip(self.views, inputs + results, strict=True):
            view.memory = tensor.data_ptr()
        if on_gpu:
            self._enqueue(inputs)
        elif call.context.device.backend == "cpu":
            call.run(check=call.name == "unpool")
        else:
            with call.staged(self.results):
                call.run(check=call.name == "unpool")
        return tuple(results)

    def _enqueue(self, inputs: list[Tensor]) -> None:
        _bad_indices.raise_if_any_was_found()
        call, args = self.call, self.call.args
        args.stream = _private.current_stream(self.device.index)
        if self.workspace_size is None:
            self.workspace_size = args.workspace_size = call.workspace_size()
        if self.workspace_size:
            workspace = torch.empty(self.workspace_size, dtype=torch.uint8, device=self.device)
            args.workspace = workspace.data_ptr()
        if call.name != "unpool":
            call.run()
        elif _bad_indices.is_checking():
            try:
                call.run(check=True)
            except InvalidError as error:  # all else passed when the workspace was sized
                raise _bad_indices.BadIndexError(*error.args) from None
        else:
            call.run()
            _bad_indices.alarm_of(self.device).watch(inputs[1], self.dims, self.plane)


def _empty(layout: _Layout) -> Tensor:
    return torch.empty_strided(
        layout.shape, layout.strides, dtype=layout.dtype, device=layout.device
    )


@functools.lru_cache(CACHE_SIZE)
def _plan(
    _thread: int,
    context: Context,
    name: str,
    window: Window,
    size: Sizes | None,
    channels_last: bool | None,
    index_dtype: torch.dtype | None,
    *layouts: tuple[object, ...] | None,
) -> _Plan:
    roles = (_SOURCE_AND_RESULT[name][0], "indices", "samples")
    given = {role: _Layout._make(each) for role, each in zip(roles, layouts, strict=True) if each}
    return _Plan(context, name, window, size, channels_last, index_dtype, given)


def launch(
    name: str,
    window: Window,
    source: Tensor,
    indices: Tensor | None,
    samples: Tensor | None,
    size: Sizes | None = None,
    channels_last: bool | None = None,
    index_dtype: torch.dtype | None = None,
) -> tuple[Tensor, ...]:
    """Returns the pass's result and, given `index_dtype`, its indices.

    By default the result's spatial size is the pooled one, and its memory format the source's.
    """
    on_gpu = source.is_cuda
    plan = _plan(
        get_ident(),
        context_of(source.device, on_gpu),
        name,
        window,
        size,
        channels_last,
        index_dtype,
        _layout_of(source),
        _layout_of(indices),
        _layout_of(samples),
    )
    return plan.run([each for each in (source, indices, samples) if each is not None], on_gpu)
