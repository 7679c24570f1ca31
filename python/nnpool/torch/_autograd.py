"""The passes' derivatives, and the way that a call takes.

Plain tensors in eager mode go straight to the library, since an operator written in Python costs
several times the launch. Tracers, modes and tensor subclasses are shown the operators.
"""

from __future__ import annotations

from math import prod
from typing import Any

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _has_storage,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import Function, forward_ad

from . import _window
from ._launch import launch
from ._ops import LINEAR_PASSES, forward_op, library, linear_ops
from ._window import Sizes, Window, window_from

_ADJOINTS = {
    "backward": "double_backward",
    "double_backward": "backward",
    "unpool": "unpool_backward",
}
_PLAIN_TYPES = (Tensor, torch.nn.Parameter)


def _is_plain(source: Tensor, other: Tensor | None = None) -> bool:
    """Whether the tensors are just their memory, and nothing is watching."""
    return (
        type(source) in _PLAIN_TYPES
        and (other is None or (type(other) in _PLAIN_TYPES and _has_storage(other)))
        and not (_len_torch_dispatch_stack() or _is_tracing() or _are_functorch_transforms_active())
        and _has_storage(source)
        and not (source.is_meta or source.is_neg() or source._is_zerotensor())
    )


def _has_tangents() -> bool:
    return forward_ad._current_level >= 0


def _is_transformed() -> bool:
    """The operators have only a backward: they would drop a tangent in silence."""
    return _has_tangents() or _are_functorch_transforms_active()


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
    if not plain or _has_tangents():
        ctx.save_for_forward(indices, samples)


def _apply_remembered(ctx: Any, name: str, source: Tensor | None, size: Sizes) -> Tensor | None:
    if source is None:
        return None
    indices, samples = ctx.saved_tensors
    return linear(name, ctx.window, source, indices, samples, size, ctx.channels_last)


def _sum_by_index(values: Tensor, indices: Tensor, size: Sizes) -> Tensor:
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


class _Forward(Function):
    @staticmethod
    def forward(
        x: Tensor,
        samples: Tensor | None,
        index_dtype: torch.dtype | None,
        window: Window,
        plain: bool,
    ) -> tuple[Tensor, ...]:
        if plain:
            return launch("forward", window, x, None, samples, None, None, index_dtype)
        return tuple(forward_op(x, samples, index_dtype, *window)[: 2 if index_dtype else 1])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        x, samples, index_dtype, window, plain = inputs
        _remember(ctx, window, plain, x, output[1] if index_dtype else None, samples)
        ctx.result_shape = output[0].shape

    @staticmethod
    def backward(ctx: Any, dy: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        return _apply_remembered(ctx, "backward", dy, ctx.size), None, None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        size = ctx.result_shape[-ctx.window.dims :]
        result = _apply_remembered(ctx, "double_backward", tangent, size)
        return (result, None) if ctx.window.op == "max" else (result,)

    @staticmethod
    def vmap(info: Any, axes: Any, *inputs: Any) -> tuple[Any, int]:
        x, samples, index_dtype, window, _ = inputs
        batch, (x, samples) = _fold(info.batch_size, axes, (x, samples), window.dims)
        plain = _is_plain(x, samples)
        results = _entry(_Forward, plain, _is_tracked(x))(x, samples, index_dtype, window, plain)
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
            gradient = _sum_by_index(gradient, ctx.saved_tensors[0], ctx.size)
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


def _register(op: Any, function: Any, *constants: str) -> None:
    """Gives an operator the derivative of the function, which takes the window in one piece."""
    fields = len(Window._fields)

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        packed = (*inputs[:-fields], window_from(inputs[-fields:]), False, *constants)
        function.setup_context(ctx, packed, output)

    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        others = len(op._schema.arguments) - 1
        return function.backward(ctx, *gradients)[0], *(None,) * others

    torch.library.register_autograd(op, backward, setup_context=setup_context, lib=library)


_register(forward_op, _Forward)
for _name in LINEAR_PASSES:
    _register(linear_ops[_name], _Linear, _name)

# Function.apply() first inspects the signature, for longer than the rest of the call takes.
_QUICK_APPLY = {
    _Forward: super(Function, _Forward).apply,
    _Linear: super(Function, _Linear).apply,
}


def _entry(function: Any, plain: bool, tracked: bool) -> Any:
    """The cheapest way into the function that still records what must be."""
    if plain:
        return _QUICK_APPLY[function] if tracked else function.forward
    return function.apply if _is_transformed() else function.forward


def _is_tracked(source: Tensor) -> bool:
    return (source.requires_grad and torch.is_grad_enabled()) or _has_tangents()


def forward(
    window: Window, x: Tensor, samples: Tensor | None, return_indices: bool
) -> tuple[Tensor, ...]:
    """Returns y, then the indices if they are asked for or backward needs them."""
    compiling = torch.compiler.is_dynamo_compiling()
    if compiling and _is_transformed():
        return _forward_outside_graphs(window, x, samples, return_indices)
    plain = not compiling and _is_plain(x, samples)
    tracked = _is_tracked(x)
    index_dtype = None
    if return_indices:
        index_dtype = torch.int64
    elif window.op == "max" and (tracked or (not plain and _may_be_tracked_later(compiling))):
        narrowest = _window.index_dtype if plain else _window.traced_index_dtype
        index_dtype = narrowest(window, x.shape[-window.dims :])
    if compiling:
        return forward_op(x, samples, index_dtype, *window)
    return _entry(_Forward, plain, tracked)(x, samples, index_dtype, window, plain)


def _may_be_tracked_later(compiling: bool) -> bool:
    """A saved program can be trained whatever it was traced on, and vmap hides requires_grad."""
    if torch.compiler.is_exporting() or _are_functorch_transforms_active():
        return torch.is_grad_enabled()
    return not compiling and _is_tracing()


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
        if _is_transformed():
            return _linear_outside_graphs(name, window, *arguments)
        return linear_ops[name](*arguments, *window)
    plain = _is_plain(source, indices)
    return _entry(_Linear, plain, _is_tracked(source))(*arguments, window, plain, name)


# Unlike torch.compiler.disable(), this does not import Dynamo, which takes seconds.
_forward_outside_graphs: Any = torch._disable_dynamo(forward)
_linear_outside_graphs: Any = torch._disable_dynamo(linear)
