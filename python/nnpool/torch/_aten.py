"""The Python kernels behind enable().

The binding replaces ATen's sliding and adaptive pools, and hands the calls that it does not serve
to `NAME_by_pytorch`. Unpool and fractional pools need PyTorch's own operators around their pass,
and so are replaced here.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._errors import Error, InvalidError, UnsupportedError
from . import _arguments, _binding, _private
from ._autograd import sum_by_index
from ._bad_indices import BadIndexError
from ._launch import launch
from ._report import tally
from ._window import Window

KEYS = ("CPU", "CUDA") if _binding.HAS_CUDA else ("CPU",)
_FAILED = 1  # any status but that of success


def _check_floats(input: Tensor, dims: int) -> None:
    _arguments.check_input(input, dims, "avg")
    if not input.numel():
        raise UnsupportedError("the input is empty")


def _fractional(
    dims: int, input: Tensor, kernel: Sequence[int], output: Sequence[int], samples: Tensor
) -> tuple[Tensor, ...]:
    _check_floats(input, dims)
    if len(kernel) != dims or len(output) != dims:
        raise InvalidError("a list of sizes has the wrong length")
    window = Window("max", tuple(kernel), output=tuple(output))
    ordered = _arguments.read_samples(dims, input, samples)
    return tuple(launch("forward", window, input, None, ordered, None, False, torch.int64))


def _fractional_backward(
    dims: int, dy: Tensor, x: Tensor, _kernel: Any, output: Sequence[int], indices: Tensor
) -> Tensor:
    if not torch.are_deterministic_algorithms_enabled():
        raise UnsupportedError("ATen does not pass on the samples that placed the windows")
    if not dy.shape == indices.shape == (*x.shape[:-dims], *output) or dy.dtype != x.dtype:
        raise InvalidError("the gradient does not match the input")
    return sum_by_index(dy, indices, tuple(x.shape[-dims:])).contiguous()


def _likely_window(pooled: Sequence[int], size: Sequence[int]) -> Window:
    """ATen does not say which pool made the indices. This one's windows hold those of the usual
    pools between the two sizes. Other indices are unpooled right, but slowly."""
    strides = tuple(round(full / count) for count, full in zip(pooled, size, strict=True))
    pads = tuple(-(-step // 2) if full > 1 else 0 for step, full in zip(strides, size, strict=True))
    kernel = tuple(
        full + 2 * pad - (count - 1) * step
        for count, full, step, pad in zip(pooled, size, strides, pads, strict=True)
    )
    fits = all(0 < step <= taps <= 3 * step for taps, step in zip(kernel, strides, strict=True))
    if not fits or max(strides) < 2:
        raise UnsupportedError("the sizes do not show which windows made the indices")
    return Window("max", kernel, strides, pads)


def _unpool(
    dims: int,
    input: Tensor,
    indices: Tensor,
    size: Sequence[int],
    stride: Sequence[int] = (1, 1),
    padding: Sequence[int] = (0, 0),
) -> Tensor:
    if indices.dtype != torch.int64 or indices.shape != input.shape:
        raise InvalidError("the indices do not match the input")
    if not len(size) == len(stride) == len(padding) == dims or min(stride) < 1:
        raise InvalidError("a list of sizes has the wrong length, or a stride is not positive")
    is_empty_batch = input.dim() == dims + 2 and not len(input)
    if is_empty_batch and torch.are_deterministic_algorithms_enabled():  # PyTorch would refuse it
        return input.new_zeros(*input.shape[:2], *size)
    _check_floats(input, dims)
    try:
        window = _likely_window(input.shape[-dims:], size)
    except UnsupportedError:
        if not torch.are_deterministic_algorithms_enabled():
            raise
        window = Window("max", (1,) * dims, (1,) * dims)  # slow, but PyTorch would refuse
    keeps_format = dims == 2 and input.is_cpu and input.dim() == 4
    format = None if keeps_format else False
    return launch("unpool", window, input, indices, None, tuple(size), format, may_decline=True)[0]


_BY_RANK: dict[str, Callable[..., Any]] = {
    "fractional_max_pool{}d": _fractional,
    "fractional_max_pool{}d_backward": _fractional_backward,
    "max_unpool{}d": _unpool,
}
_IN_PYTHON = {
    name.format(dims): functools.partial(kernel, dims)
    for name, kernel in _BY_RANK.items()
    for dims in (2, 3)
}


def _operator(name: str) -> Any:
    return getattr(torch.ops.aten, name).default


def _served_or_original(name: str, original: Any, keys: Any, *arguments: Any) -> Any:
    try:
        result = _IN_PYTHON[name](*arguments)
    except BadIndexError:
        raise
    except Error as refusal:
        tally[f"aten::{name}", str(refusal)] += 1
    else:
        tally[f"aten::{name}", None] += 1
        return result
    return original.call_boxed(keys, *arguments)


def _is_idle_backward(name: str, dy: Tensor) -> bool:
    """Deterministic mode has PyTorch refuse some backward passes even if there is no gradient."""
    is_deterministic = torch.are_deterministic_algorithms_enabled()
    return is_deterministic and name.endswith("_backward") and not dy.numel()


def _without_raising(kernel: Callable[..., Any], result_count: int, keys: Any, *given: Any) -> Any:
    """The binding raises the error, and drops the results."""
    try:
        return kernel(keys, *given)
    except Exception as error:
        failure = _binding.failure()
        failure.status, failure.message = _FAILED, str(error).encode()[: _binding.MESSAGE_BYTES - 1]
        return given[0] if result_count == 1 else (given[0],) * result_count


def _by_original(name: str, original: Any, keys: Any, *arguments: Any) -> Any:
    tally[f"aten::{name}", str(_binding.take_error())] += 1
    if _is_idle_backward(name, arguments[0]):
        return torch.zeros_like(arguments[1])
    return original.call_boxed(keys, *arguments)


def _by_composite(name: str, keys: Any, *arguments: Any) -> Any:
    """Not counted: the operator that this one comes down to is, if nnpool replaces it."""
    _binding.take_error()
    return _operator(name).redispatch(keys.remove(torch.DispatchKey.BackendSelect), *arguments)


def _pytorchs_kernels(name: str) -> dict[str, Callable[..., Any]]:
    if name in _binding.COMPOSITES:
        return {"BackendSelect": functools.partial(_by_composite, name)}
    return {
        key: functools.partial(_by_original, name, torch.library.get_kernel(_operator(name), key))
        for key in KEYS
    }


@functools.cache
def _python_kernels() -> dict[tuple[str, str], Callable[..., Any]]:
    """Also defines what the binding hands over to. Both need ATen's kernels while it has them."""
    for name in _binding.REPLACEABLE:
        schema = _private.schema_of(_operator(name))
        signature = str(schema).removeprefix(f"aten::{name}")
        _binding.library.define(f"{name}_by_pytorch{signature}")
        for key, theirs in _pytorchs_kernels(name).items():
            kernel = functools.partial(_without_raising, theirs, len(schema.returns))
            _binding.library.impl(f"{name}_by_pytorch", kernel, key, with_keyset=True)
    return {
        (name, key): functools.partial(
            _served_or_original, name, torch.library.get_kernel(_operator(name), key)
        )
        for name in _IN_PYTHON
        for key in KEYS
    }


def _has_other_accelerator() -> bool:
    """Its max pools would pass through Python for nothing, if the composites were replaced."""
    accelerator = torch.accelerator.current_accelerator()
    return accelerator is not None and not (accelerator.type == "cuda" and _binding.HAS_CUDA)


def replace_kernels() -> torch.library.Library:
    """Returns what holds those that are in Python. Dropping it restores them."""
    library = torch.library.Library("aten", "IMPL")
    for (name, key), kernel in _python_kernels().items():
        library.impl(name, kernel, key, with_keyset=True)
    _binding.replace_kernels(not _has_other_accelerator())
    return library
