"""The passes' derivatives, and the way that a call takes.

Plain tensors in eager mode go straight to the binding, since an operator written in Python costs
several times the launch. torch.compile, torch.func and stored programs call those in _ops.py, as
does a backward pass whose gradient is not plain.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad

from . import _private, _window
from ._binding import library
from ._launch import Request, launch, request_for, submit
from ._ops import LINEAR_PASSES, forward_op, linear_ops, no_indices
from ._private import count_dispatch_modes, has_storage, is_jit_tracing, is_transforming
from ._routing import PLAIN_TYPES, is_functionalizing
from ._window import CACHE_SIZE, Sizes, Window, window_from

_ADJOINTS = {
    "backward": "double_backward",
    "double_backward": "backward",
    "unpool": "unpool_backward",
}


def is_unwatched(source: Any) -> bool:
    """Whether it is a tensor with storage of its own, and no dispatch mode or tracer is at work."""
    return (
        type(source) in PLAIN_TYPES
        and not (count_dispatch_modes() or is_jit_tracing() or is_transforming())
        and has_storage(source)
    )


def is_plain(source: Tensor, other: Tensor | None = None) -> bool:
    """Whether the tensors are just their memory, and nothing is watching."""
    return (
        is_unwatched(source)
        and (other is None or (type(other) in PLAIN_TYPES and has_storage(other)))
        and not (source.is_meta or source.is_neg() or _private.is_zero_tensor(source))
    )


def _is_tracked(source: Tensor, dual_level: int | None = None) -> bool:
    """Whether a derivative is recorded, in either mode."""
    if source.requires_grad and torch.is_grad_enabled():
        return True
    level = _private.dual_level() if dual_level is None else dual_level
    return level >= 0 and forward_ad.unpack_dual(source, level=level).tangent is not None


def _may_be_tracked(source: Tensor) -> bool:
    """Under torch.func, a tensor shows only what the innermost transform does with it."""
    if any(each.key() != _private.VMAP for each in _private.transforms() or ()):
        return True
    return _is_tracked(torch.func.debug_unwrap(source), dual_level=0)


def _remember(
    ctx: Any,
    window: Window,
    plain: bool,
    source: Tensor,
    indices: Tensor | None,
    samples: Tensor | None,
    channels_last: bool | None = None,
) -> None:
    """Of the source only the size and the memory format are kept."""
    dims, shape = window.dims, source.shape
    if channels_last is None and plain:
        channels_last = _window.is_channels_last(shape, source.stride(), dims)
    elif channels_last is None:
        channels_last = _window.traced_is_channels_last(source, dims)
    ctx.window, ctx.size, ctx.channels_last = window, shape[-dims:], channels_last
    ctx.save_for_backward(indices, samples)
    ctx.set_materialize_grads(False)
    ctx.save_for_forward(indices, samples)


def _apply_remembered(ctx: Any, name: str, source: Tensor | None, size: Sizes) -> Tensor | None:
    if source is None:
        return None
    indices, samples = ctx.saved_tensors
    return linear(name, ctx.window, source, indices, samples, size, ctx.channels_last)


def sum_by_index(values: Tensor, indices: Tensor, size: Sizes) -> Tensor:
    """The gather's adjoint, which is unpool only while no index repeats. Bad ones are dropped."""
    leading, plane = values.shape[: -len(size)], prod(size)
    indices = indices.flatten(len(leading))
    indices = indices.where((indices >= 0) & (indices < plane), plane)
    # In a 16-bit type, scatter_add would round every addition.
    terms = values.reshape(indices.shape).to(torch.promote_types(values.dtype, torch.float32))
    sums = terms.new_zeros(*leading, plane + 1).scatter_add(-1, indices, terms)
    return sums.narrow(-1, 0, plane).reshape(*leading, *size).to(values.dtype)


def _fold(count: int, axes: Any, tensors: Any, dims: int) -> tuple[Sizes, list[Any]]:
    """Makes vmap's axis part of the batch. Returns the shape that unfolds it, and the tensors."""
    stacked: list[Any] = [
        each
        if each is None
        else each.expand(count, *each.shape)
        if axis is None
        else each.movedim(axis, 0)
        for each, axis in zip(tensors, axes, strict=False)
    ]
    batch = stacked[0].shape[: -dims - 1]
    return batch, [each if each is None else each.flatten(0, len(batch) - 1) for each in stacked]


@dataclass(frozen=True, slots=True)
class PlainForward:
    """A forward pass on plain tensors of one shape and layout, with what its derivatives need."""

    request: Request
    returns_indices: bool
    is_tracked: bool
    window: Window
    size: Sizes
    channels_last: bool


@lru_cache(CACHE_SIZE)
def _plain_forward(
    window: Window, shape: Sizes, strides: Sizes, index_dtype: torch.dtype | None, is_tracked: bool
) -> PlainForward:
    size, kept = shape[-window.dims :], index_dtype
    if is_tracked and kept is None and window.op == "max":
        kept = _window.index_dtype(window, size)
    # PyTorch would draw other samples, so a fractional pool is never left to it.
    may_decline = not (window.kernel and window.output)
    request = request_for("forward", window, None, None, kept, False, may_decline, None)
    channels_last = is_tracked and _window.is_channels_last(shape, strides, window.dims)
    return PlainForward(request, index_dtype is not None, is_tracked, window, size, channels_last)


class _Pooling(Function):
    """The derivatives of a forward pass."""

    @staticmethod
    def backward(ctx: Any, dy: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        return _apply_remembered(ctx, "backward", dy, ctx.size), None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        size = ctx.result_shape[-ctx.window.dims :]
        result = _apply_remembered(ctx, "double_backward", tangent, size)
        return (result, None) if ctx.returns_indices else (result,)


class _ForwardOfPlain(_Pooling):
    """Has none of the steps that torch.func needs, which take longer than a small pool."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, samples: Tensor | None, plain: PlainForward) -> Any:
        results = submit("forward", plain.request, x, None, samples)
        indices = results[1] if len(results) > 1 else None
        ctx.window, ctx.size, ctx.channels_last = plain.window, plain.size, plain.channels_last
        ctx.save_for_backward(indices, samples)
        ctx.set_materialize_grads(False)
        if _private.dual_level() >= 0:
            ctx.save_for_forward(indices, samples)
            ctx.result_shape, ctx.returns_indices = results[0].shape, plain.returns_indices
        return tuple(results) if plain.returns_indices else results[0]


def _forward_by_operator(
    x: Tensor, samples: Tensor | None, index_dtype: torch.dtype | None, window: Window
) -> tuple[Tensor, ...]:
    return tuple(forward_op(x, samples, index_dtype, *window)[: 2 if index_dtype else 1])


class _Forward(_Pooling):
    forward = staticmethod(_forward_by_operator)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        x, samples, index_dtype, window = inputs
        _remember(ctx, window, False, x, output[1] if index_dtype else None, samples)
        ctx.result_shape, ctx.returns_indices = output[0].shape, index_dtype is not None

    @staticmethod
    def vmap(info: Any, axes: Any, *inputs: Any) -> tuple[Any, int]:
        x, samples, index_dtype, window = inputs
        batch, (x, samples) = _fold(info.batch_size, axes, (x, samples), window.dims)
        results = _forward_with(index_dtype, window, x, samples)
        return tuple(each.unflatten(0, batch) for each in results), 0


class _Linear(Function):
    @staticmethod
    def forward(
        source: Tensor,
        indices: Tensor | None,
        samples: Tensor | None,
        size: Sizes,
        channels_last: bool | None,
        window: Window,
        plain: bool,
        name: str,
    ) -> Tensor:
        if plain:
            return launch(name, window, source, indices, samples, size, channels_last)[0]
        return linear_ops[name](source, indices, samples, size, channels_last, *window)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        source, indices, samples, size, channels_last, window, plain, name = inputs
        _remember(ctx, window, plain, source, indices, samples, channels_last)
        ctx.result_size, ctx.pass_name = size, name

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        if ctx.pass_name in _ADJOINTS:
            gradient = _apply_remembered(ctx, _ADJOINTS[ctx.pass_name], gradient, ctx.size)
        elif gradient is not None:
            gradient = sum_by_index(gradient, ctx.saved_tensors[0], ctx.size)
        return gradient, *(None,) * 7

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor | None, *_: Any) -> Tensor | None:
        return _apply_remembered(ctx, ctx.pass_name, tangent, ctx.result_size)

    @staticmethod
    def vmap(info: Any, axes: Any, *inputs: Any) -> tuple[Tensor, int]:
        *tensors, size, channels_last, window, _, name = inputs
        batch, (source, indices, samples) = _fold(info.batch_size, axes, tensors, window.dims)
        result = linear(name, window, source, indices, samples, size, channels_last)
        return result.unflatten(0, batch), 0


# Function.apply() first inspects the signature, for longer than the rest of the call takes.
_quick_forward = super(Function, _ForwardOfPlain).apply
_quick_linear = super(Function, _Linear).apply


Recording = list[tuple[PlainForward, Tensor, tuple[Tensor, ...]]]
_recording: ContextVar[Recording | None] = ContextVar("recording", default=None)


@contextmanager
def recording() -> Iterator[Recording]:
    """Lists the block's plain forward passes, each with its input and its results."""
    passes: Recording = []
    token = _recording.set(passes)
    try:
        yield passes
    finally:
        _recording.reset(token)


def run_forward(plain: PlainForward, x: Tensor, samples: Tensor | None) -> Any:
    """Returns y, or y and the indices, as PyTorch's functions do."""
    if plain.is_tracked:
        return _quick_forward(x, samples, plain)
    results = submit("forward", plain.request, x, None, samples)
    return tuple(results) if plain.returns_indices else results[0]


def _forward_with(
    index_dtype: torch.dtype | None, window: Window, x: Tensor, samples: Tensor | None
) -> tuple[Tensor, ...]:
    if not is_plain(x, samples):
        return _forward_by_operator(x, samples, index_dtype, window)
    plain = _plain_forward(window, x.shape, x.stride(), index_dtype, _is_tracked(x))
    result = run_forward(plain, x, samples)
    results = result if plain.returns_indices else (result,)
    if (passes := _recording.get()) is not None:
        passes.append((plain, x, results))
    return results


def forward(
    window: Window, x: Tensor, samples: Tensor | None, return_indices: bool
) -> tuple[Tensor, ...]:
    """Returns y, then the indices if they are asked for."""
    index_dtype = torch.int64 if return_indices else None
    if torch.compiler.is_dynamo_compiling():
        return _forward_by_operator(x, samples, index_dtype, window)
    return _forward_with(index_dtype, window, x, samples)


def linear(
    name: str,
    window: Window,
    source: Tensor,
    indices: Tensor | None,
    samples: Tensor | None,
    size: Sizes,
    channels_last: bool | None,
) -> Tensor:
    arguments = (source, indices, samples, size, channels_last)
    if torch.compiler.is_dynamo_compiling():
        return linear_ops[name](*arguments, *window)
    plain = is_plain(source, indices)
    entry = _quick_linear if plain and _is_tracked(source) else _Linear.forward
    return entry(*arguments, window, plain, name)


def _record_forward(
    x: Tensor, samples: Tensor | None, index_dtype: torch.dtype | None, *fields: Any
) -> tuple[Tensor, Tensor]:
    """Keeps indices for the derivatives even if the operator's caller wants none."""
    window, kept = window_from(fields), index_dtype
    if kept is None and window.op == "max" and _may_be_tracked(x):
        kept = _window.traced_index_dtype(window, x.shape[-window.dims :])
    y, *indices = _Forward.apply(x, samples, kept, window)
    return y, no_indices(x) if index_dtype is None else indices[0]


def _record_linear(name: str, *arguments: Any) -> Tensor:
    source, indices, samples, size, channels_last, *fields = arguments
    window = window_from(fields)
    return _Linear.apply(source, indices, samples, tuple(size), channels_last, window, False, name)


def _differentiate(op: Any, record: Callable[..., Any]) -> None:
    """Gives the operator every derivative. register_autograd() would drop a tangent in silence."""

    def under_autograd(keys: Any, source: Tensor, *others: Any) -> Any:
        # A compiled graph enters PyTorch's one dual level without telling forward_ad.
        if _is_tracked(source, dual_level=0):
            return record(source, *others)
        return op.redispatch(keys.remove(keys.highestPriorityTypeId()), source, *others)

    library.impl(op, under_autograd, "Autograd", with_keyset=True)
    if _private.TRANSFORMS_KEY is None:
        return
    by_default = torch.library.get_kernel(op, _private.TRANSFORMS_KEY)

    # A Function must be entered before torch.func has peeled off a transform.
    def under_transforms(keys: Any, *arguments: Any) -> Any:
        if is_functionalizing():  # which takes no Function
            return by_default.call_boxed(keys, *arguments)
        return record(*arguments)

    library.impl(op, under_transforms, _private.TRANSFORMS_KEY.name, with_keyset=True)


_differentiate(forward_op, _record_forward)
for _name in LINEAR_PASSES:
    _differentiate(linear_ops[_name], partial(_record_linear, _name))
