"""Reads arguments as torch.nn.functional does, for any number of spatial axes, and pools.

What is refused here goes to PyTorch. Under torch.compile the library sees a call too late for that,
so whatever it refuses and PyTorch takes is refused here first.

Stored torch.fx graphs name this file and its public functions, which therefore keep their names and
parameters.
"""

import functools
from collections.abc import Sequence
from math import inf, prod
from typing import Any

import torch
from torch import Tensor

from .._errors import InvalidError, UnsupportedError
from . import _autograd, _lp
from ._routing import serves_tensor
from ._window import CACHE_SIZE, Sizes, Window

PerAxis = int | Sequence[int]
OutputSize = int | Sequence[int | None]
Ratio = float | Sequence[float]

_FLOATS = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
_FLOATS_AND_BYTES = (*_FLOATS, torch.uint8, torch.int8)
_LIMIT = 2**31


def _integer(name: str, value: Any) -> Any:
    if isinstance(value, (int, torch.SymInt)):
        return value
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int or a tuple of ints, not {type(value).__name__}")
    return value.__index__()


def _per_axis(name: str, value: Any, dims: int, least: int) -> Sizes:
    if type(value) is int and least <= value < _LIMIT:
        return (value,) * dims
    if isinstance(value, (tuple, list)):
        if len(value) not in (1, dims):
            raise InvalidError(f"{name} must be one int or a tuple of {dims}")
        values = tuple([_integer(name, entry) for entry in value])
    else:
        values = (_integer(name, value),)
    for entry in values:
        if entry < least or entry >= _LIMIT:
            raise InvalidError(f"{name} must be at least {least} and below 2^31")
    return values if len(values) == dims else values * dims


def check_input(input: Tensor, dims: int, op: str, may_lack_channels: bool = False) -> None:
    shape = input.shape
    if len(shape) not in (dims + 1, dims + 2):
        raise InvalidError(f"input must have {dims + 1} or {dims + 2} axes, not {len(shape)}")
    for size in shape[-dims:] if may_lack_channels else shape[-dims - 1 :]:
        if size == 0:
            raise InvalidError(f"input has shape {tuple(shape)}, but only the batch may be empty")
        if size >= _LIMIT:
            raise UnsupportedError("an axis must be shorter than 2^31")
    if input.dtype not in (_FLOATS_AND_BYTES if op == "max" else _FLOATS):
        raise UnsupportedError(f"{op} pooling is not implemented for {input.dtype}")


def _check_served(name: str, tensor: Tensor) -> None:
    if not serves_tensor(tensor):
        raise UnsupportedError(f"{name} is not an ordinary tensor on one of nnpool's devices")


def _widened_under_cpu_autocast(input: Tensor) -> Tensor:
    narrow = input.dtype in (torch.float16, torch.bfloat16)
    return input.float() if narrow and input.is_cpu and torch.is_autocast_enabled("cpu") else input


def _row_major(tensor: Tensor) -> Tensor:
    """Unlike contiguous(), this also resets the strides of axes of size 1 that say otherwise."""
    return tensor.contiguous().to(memory_format=torch.contiguous_format)


def _keeps_format(input: Tensor, dims: int) -> bool:
    """Whether most of PyTorch's pools would give a channels-last input a channels-last result."""
    return dims < 3 and input.dim() == dims + 2


def _pool(
    input: Tensor,
    window: Window,
    keeps_format: bool,
    return_indices: bool = False,
    samples: Tensor | None = None,
) -> Any:
    wanted = window.output
    empty = any([size == 0 for size in wanted])
    if empty:  # the library has no empty spatial axes
        window = window._replace(output=tuple([max(size, 1) for size in wanted]))
    results = _autograd.forward(window, input, samples, return_indices)
    if empty:
        corner: Any = (..., *[slice(size) for size in wanted])
        results = tuple([each[corner] for each in results])
    if not keeps_format:
        results = tuple([_row_major(each) for each in results])
    return results if return_indices else results[0]


def _sliding(
    dims: int, kernel_size: PerAxis, stride: PerAxis | None, padding: PerAxis
) -> tuple[Sizes, Sizes, Sizes]:
    kernel = _per_axis("kernel_size", kernel_size, dims, 1)
    unset = stride is None or (isinstance(stride, (tuple, list)) and not stride)
    steps = kernel if unset else _per_axis("stride", stride, dims, 1)
    return kernel, steps, _per_axis("padding", padding, dims, 0)


def _check_padding(kernel: Sizes, padding: Sizes) -> None:
    for axis in range(len(kernel)):
        if 2 * padding[axis] > kernel[axis]:
            raise InvalidError(
                f"padding = {padding} must be at most half of kernel_size = {kernel}"
            )


def _read_window(
    op: str,
    dims: int,
    kernel_size: PerAxis,
    stride: PerAxis | None,
    padding: PerAxis,
    dilation: PerAxis | None,
    ceil_mode: bool,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Window:
    kernel, steps, pads = _sliding(dims, kernel_size, stride, padding)
    gaps = _per_axis("dilation", dilation, dims, 1) if op == "max" else ()
    _check_padding(kernel, pads)
    divisor = None if divisor_override is None else _integer("divisor_override", divisor_override)
    flags = (bool(ceil_mode), bool(count_include_pad))
    return Window(op, kernel, steps, pads, gaps, (), *flags, divisor)


_remembered_window = functools.lru_cache(CACHE_SIZE, typed=True)(_read_window)
_SCALARS = frozenset({str, int, bool, type(None)})


def _is_key(values: Sequence[Any]) -> bool:
    """Whether they are immutable, and equal only what means the same: (2.0, 2.0) is no size."""
    return _SCALARS.issuperset(map(type, values)) or all(
        type(value) in _SCALARS or (type(value) is tuple and _is_key(value)) for value in values
    )


def sliding_window(*arguments: Any) -> Window:
    """Takes those of _read_window(), which takes as long as a small pool."""
    if torch.compiler.is_dynamo_compiling() or not _is_key(arguments):
        return _read_window(*arguments)
    return _remembered_window(*arguments)


def check_windows_hold_inputs(input: Tensor, window: Window) -> None:
    for axis, gap in enumerate(window.dilation, -len(window.dilation)):
        if gap > 1 and window.padding[axis] > 0 and gap > input.shape[axis]:
            raise UnsupportedError("a padded window whose dilation exceeds the axis may be empty")


def max_pool(
    dims: int,
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None,
    padding: PerAxis,
    dilation: PerAxis,
    ceil_mode: bool,
    return_indices: bool,
) -> Any:
    window = sliding_window("max", dims, kernel_size, stride, padding, dilation, ceil_mode)
    check_input(input, dims, "max")
    check_windows_hold_inputs(input, window)
    keeps_format = dims == 3 or _keeps_format(input, dims)
    if dims == 1 and input.is_cpu and not return_indices:  # a kernel of its own in PyTorch
        keeps_format = keeps_format and input.requires_grad and torch.is_grad_enabled()
    if dims == 3 and not return_indices:
        input = _widened_under_cpu_autocast(input)
    return _pool(input, window, keeps_format, return_indices)


def avg_pool(
    dims: int,
    input: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None,
    padding: PerAxis,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Tensor:
    flags = (ceil_mode, count_include_pad, divisor_override)
    window = sliding_window("avg", dims, kernel_size, stride, padding, None, *flags)
    check_input(input, dims, "avg")
    if dims == 3:
        kernel = window.kernel
        if any([input.shape[axis] < kernel[axis] for axis in range(-3, 0)]):
            raise InvalidError(f"input {tuple(input.shape)} is smaller than kernel_size = {kernel}")
        input = _widened_under_cpu_autocast(input)
    return _pool(input, window, _keeps_format(input, dims))


def lp_pool(
    dims: int,
    input: Tensor,
    norm_type: float,
    kernel_size: PerAxis,
    stride: PerAxis | None,
    ceil_mode: bool,
) -> Tensor:
    check_input(input, dims, "avg")
    if norm_type == 0:
        raise InvalidError("norm_type must not be 0")
    if isinstance(norm_type, float) and norm_type in (inf, -inf):
        sign = 1 if norm_type > 0 else -1
        return sign * max_pool(
            dims, sign * input.abs(), kernel_size, stride, 0, 1, ceil_mode, False
        )
    window = sliding_window("lp", dims, kernel_size, stride, 0, None, ceil_mode)

    def formula(x: Tensor) -> Tensor:
        mean = avg_pool(dims, x.pow(norm_type), kernel_size, stride, 0, ceil_mode, True, None)
        # The same values as `mean`, but the root's infinite slope at 0 does not get through.
        guarded = mean.sign() * mean.abs().relu()
        return (guarded * prod(window.kernel)).pow(1.0 / norm_type)

    if not _lp.serves(input, window, norm_type):
        return formula(input)
    result = _lp.norm(input, window, norm_type, formula)
    return result if _keeps_format(input, dims) else _row_major(result)


def adaptive_pool(
    op: str, dims: int, input: Tensor, output_size: OutputSize, return_indices: bool = False
) -> Any:
    sizes: Any = output_size
    if isinstance(sizes, (tuple, list)):
        if len(sizes) != dims or input.dim() <= dims:
            raise InvalidError(f"output_size = {sizes} needs {dims} entries, and input more axes")
        sizes = [input.shape[i] if sizes[i] is None else sizes[i] for i in range(-dims, 0)]
    output = _per_axis("output_size", sizes, dims, 0)
    is_mean = op == "avg" and all([size == 1 for size in output])
    if is_mean and dims > 1 and input.dim() not in (dims + 1, dims + 2):  # any rank, in PyTorch
        means = adaptive_pool(op, dims, input.reshape(-1, *input.shape[-dims:]), 1)
        return means.view(*input.shape[:-dims], *output)
    check_input(input, dims, op, may_lack_channels=op == "avg" and (dims < 3 or is_mean))
    if dims == 3:
        input = _widened_under_cpu_autocast(input)
    keeps_format = input.dim() == dims + 2 and (dims < 3 or is_mean)
    return _pool(input, Window(op, output=output), keeps_format, return_indices)


def read_samples(dims: int, input: Tensor, samples: Tensor) -> Tensor:
    """PyTorch's `_random_samples` in the library's shape, type and order of axes."""
    _check_served("_random_samples", samples)
    batch = input.shape[0] if input.dim() == dims + 2 else 1
    shape = (batch, input.shape[-dims - 1], dims)
    if samples.dim() != 3 or samples.shape[0] < batch or samples.shape[1:] != shape[1:]:
        raise InvalidError(f"_random_samples has shape {tuple(samples.shape)}, not {shape}")
    if samples.dtype != input.dtype and input.is_floating_point():
        raise InvalidError(f"_random_samples is {samples.dtype}, but input is {input.dtype}")
    samples = samples.detach()[:batch] if input.dim() == dims + 2 else samples.detach()[0]
    samples = samples.double() if input.dtype == torch.float64 else samples.float()
    return samples.flip(-1) if dims == 2 else samples


def fractional_max_pool(
    dims: int,
    input: Tensor,
    kernel_size: PerAxis,
    output_size: PerAxis | None,
    output_ratio: Ratio | None,
    return_indices: bool,
    samples: Tensor | None,
) -> Any:
    check_input(input, dims, "max")
    if output_size is None:
        if output_ratio is None:
            raise InvalidError("either output_size or output_ratio must be given")
        ratios: Any = (
            output_ratio if isinstance(output_ratio, (tuple, list)) else [output_ratio] * dims
        )
        if len(ratios) != dims:
            raise InvalidError(f"output_ratio = {ratios} must be one number or a tuple of {dims}")
        output_size = [torch.sym_int(input.shape[i] * ratios[i]) for i in range(-dims, 0)]
    kernel = _per_axis("kernel_size", kernel_size, dims, 1)
    output = _per_axis("output_size", output_size, dims, 0)
    for axis in range(dims):  # before samples are drawn, or PyTorch would draw others
        if max(output[axis], 1) + kernel[axis] - 1 > input.shape[axis - dims]:
            raise InvalidError("output_size + kernel_size - 1 must not exceed the input's size")
    if samples is None:
        batch = input.shape[0] if input.dim() == dims + 2 else 1
        dtype = input.dtype if input.is_floating_point() else torch.float32
        samples = torch.rand(batch, input.shape[-dims - 1], dims, dtype=dtype, device=input.device)
    input = _widened_under_cpu_autocast(input)
    samples = read_samples(dims, input, _widened_under_cpu_autocast(samples))
    return _pool(input, Window("max", kernel, output=output), False, return_indices, samples)


def max_unpool(
    dims: int,
    input: Tensor,
    indices: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None,
    padding: PerAxis,
    output_size: Sequence[int] | None,
) -> Tensor:
    kernel, steps, pads = _sliding(dims, kernel_size, stride, padding)
    check_input(input, dims, "max")
    _check_served("indices", indices)
    if indices.dtype != torch.int64:
        raise InvalidError(f"indices must be torch.int64, not {indices.dtype}")
    if indices.shape != input.shape:
        raise InvalidError(f"indices has shape {tuple(indices.shape)}, not {tuple(input.shape)}")
    pooled = input.shape[-dims:]
    covered = [(pooled[i] - 1) * steps[i] + kernel[i] - 2 * pads[i] for i in range(dims)]
    if output_size is not None and len(output_size) not in (dims, dims + 2):
        raise InvalidError(f"output_size = {output_size} must have {dims} or {dims + 2} entries")
    size = _per_axis(
        "output_size", covered if output_size is None else output_size[-dims:], dims, 1
    )
    for axis in range(dims):
        low, high = covered[axis] - steps[axis], covered[axis] + steps[axis]
        if not low < size[axis] < high:
            raise InvalidError(
                f"output_size[{axis}] = {size[axis]} must lie between {low} and {high}"
            )
    # The window is a hint, and only ceil mode pools an input smaller than its windows cover.
    ceil_mode = any([size[axis] < covered[axis] for axis in range(dims)])
    window = Window("max", kernel, steps, pads, ceil_mode=ceil_mode)
    channels_last = None if dims == 2 and input.is_cpu and _keeps_format(input, dims) else False
    input = _widened_under_cpu_autocast(input)
    return _autograd.linear("unpool", window, input, indices, None, size, channels_last)
