"""Inductor writes pooling kernels of its own, and never calls ATen's. So under enable(), a pass
over its graph gives nnpool the pools on which that gains, and leaves the rest to be fused."""

import inspect
import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import functional

from .. import _c
from .._errors import Error, UnsupportedError
from . import _arguments, _functional, _private
from ._ops import forward_op
from ._report import tally
from ._routing import serves_accelerator
from ._window import Window, traced_is_channels_last

_POOLS: dict[Any, tuple[str, int]] = {
    getattr(module, f"{op}_pool{dims}d"): (op, dims)
    for module in (functional, torch)
    for op in ("max", "avg")
    for dims in (1, 2, 3)
    if hasattr(module, f"{op}_pool{dims}d")
}
_MANY_WINDOWS = 4  # to an input: from there on, sharing taps gains more than fusing does
_LEAST_GPU_BYTES = 128 << 20  # of an input: for less, a GPU would wait for the operator's Python


def _window_of(op: str, dims: int, given: dict[str, Any]) -> Window:
    if given.get("return_indices"):
        raise UnsupportedError("the indices are wanted")
    return _arguments.sliding_window(
        op,
        dims,
        *[
            given.get(name)
            for name in ("kernel_size", "stride", "padding", "dilation", "ceil_mode")
        ],
        given.get("count_include_pad", True),
        given.get("divisor_override"),
    )


def _likely_bytes(x: Tensor) -> int:
    """Goes by the example, since comparing a dynamic size would tie the graph to it."""
    count: Any = x.numel()
    return int(count if isinstance(count, int) else count.node.hint or 0) * x.element_size()


def _check_gain(window: Window, x: Tensor, among_convolutions: bool) -> None:
    if not (os.environ.get("NNPOOL_DEVICE") if x.is_cpu else serves_accelerator(x.device)):
        raise UnsupportedError("Inductor keeps the pools of this device")
    if hasattr(x, "__tensor_flatten__"):
        raise UnsupportedError("the input is of a tensor subclass")
    if not x.is_floating_point() or x.element_size() < 2 or x.dim() != window.dims + 2:
        raise UnsupportedError("the input is not a batch of floats")
    overlap = prod(taps / step for taps, step in zip(window.kernel, window.stride, strict=True))
    if overlap <= 1 or (overlap < _MANY_WINDOWS and not x.requires_grad):
        raise UnsupportedError("the windows overlap so little that fusing gains more")
    if not x.is_cpu and _likely_bytes(x) < _LEAST_GPU_BYTES:
        raise UnsupportedError("the input is too small to repay the call of a custom operator")
    channels_last = traced_is_channels_last(x, window.dims)
    if window.dims == 2 and among_convolutions and not channels_last:
        raise UnsupportedError("Inductor may give the convolutions around it another layout")
    if window.dims == 3 and (x.is_cpu or window.op == "avg") and channels_last:
        raise UnsupportedError("PyTorch's result has another layout than its input")


def _steer(node: fx.Node, among_convolutions: bool) -> None:
    op, dims = _POOLS[node.target]
    function = getattr(_functional, f"{op}_pool{dims}d")
    bound = inspect.signature(function).bind(*node.args, **node.kwargs)
    bound.apply_defaults()
    input = bound.arguments.pop("input")
    if node.all_input_nodes != [input]:
        raise UnsupportedError("the window is not constant")
    if "example_value" not in input.meta:
        raise UnsupportedError("an earlier pass made the input, and did not record its shape")
    window, x = _window_of(op, dims, bound.arguments), input.meta["example_value"]
    _check_gain(window, x, among_convolutions)
    _arguments.check_windows_hold_inputs(x, window)
    if node.meta["example_value"].dtype != x.dtype:
        raise UnsupportedError("autocast widens the input")
    with node.graph.inserting_before(node):
        pair = node.graph.call_function(forward_op, (input, None, None, *window))
    node.target, node.args, node.kwargs = operator.getitem, (pair, 0), {}


def steer(graph: fx.Graph) -> None:
    """Exported graphs hold ATen's operators, not these functions, and so are left as they are."""
    calls = [node for node in graph.nodes if node.op == "call_function"]
    among_convolutions = any(node.target is torch.conv2d for node in calls)
    for node in calls:
        if node.target in _POOLS and "example_value" in node.meta:
            name = "compiled {}_pool{}d".format(*_POOLS[node.target])
            try:
                _steer(node, among_convolutions)
                tally[name, None] += 1
            except (Error, TypeError) as refusal:
                tally[name, str(refusal)] += 1


class _Steering:
    """Runs after the passes that were there, and takes part in the keys of Inductor's caches."""

    def __init__(self, earlier: Any) -> None:
        self.passes = earlier if isinstance(earlier, list | tuple) else [earlier] if earlier else []
        # Inductor's settings may be a thread's own, and so outlast another thread's disable().
        self.is_on = True

    def __call__(self, graph: fx.Graph) -> None:
        for each in self.passes:
            each(graph)
        if self.is_on:
            steer(graph)

    def uuid(self) -> str | None:
        others = [each.uuid() if hasattr(each, "uuid") else None for each in self.passes]
        return None if None in others else repr((self._key(), others))

    def _key(self) -> tuple[object, ...]:
        has_device = bool(os.environ.get("NNPOOL_DEVICE"))
        return "nnpool", _c.version(), self.is_on, has_device, _LEAST_GPU_BYTES

    def __reduce__(self) -> tuple[Any, ...]:
        """PyTorch 2.11 pickles the pass itself into those keys, and cannot find its class."""
        return _new_steering, (self.passes,), {"is_on": self.is_on, "pickled_key": self._key()}


def _new_steering(earlier: Any) -> Any:
    """The class is made late, since importing its base takes seconds."""
    return type("Steering", (_Steering, _private.graph_pass_class()), {})(earlier)


@contextmanager
def in_inductor() -> Iterator[None]:
    config = _private.inductor_config()
    if config is None or _private.graph_pass_class() is None:
        yield
        return
    earlier = config.pre_grad_custom_pass
    ours = config.pre_grad_custom_pass = _new_steering(earlier)
    try:
        yield
    finally:
        ours.is_on = False
        if config.pre_grad_custom_pass is ours:
            config.pre_grad_custom_pass = earlier
