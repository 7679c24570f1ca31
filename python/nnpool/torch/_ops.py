"""The passes as PyTorch operators, with the fake kernels that tracers use.

Stored programs name these operators, which therefore keep their names and schemas.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._binding import library
from ._launch import launch
from ._window import (
    WINDOW_SCHEMA,
    Sizes,
    dense_strides,
    traced_is_channels_last,
    traced_output_size,
    window_from,
)

LINEAR_PASSES = ("backward", "double_backward", "unpool", "unpool_backward")
"""Given the indices, each is a linear map of its source. They share one schema."""


def _forward(
    x: Tensor, samples: Tensor | None, index_dtype: torch.dtype | None, *fields: Any
) -> tuple[Tensor, Tensor]:
    y, *indices = launch("forward", window_from(fields), x, None, samples, index_dtype=index_dtype)
    return y, indices[0] if indices else no_indices(x)


def _linear(
    name: str,
    source: Tensor,
    indices: Tensor | None,
    samples: Tensor | None,
    size: list[int],
    channels_last: bool | None,
    *fields: Any,
) -> Tensor:
    window = window_from(fields)
    return launch(name, window, source, indices, samples, tuple(size), channels_last)[0]


def no_indices(x: Tensor) -> Tensor:
    return x.new_empty(0, dtype=torch.uint8)


def _fake_result(
    source: Tensor, size: Sizes, channels_last: bool | None, dtype: torch.dtype | None = None
) -> Tensor:
    dims = len(size)
    if channels_last is None:
        channels_last = traced_is_channels_last(source, dims)
    shape = (*source.shape[:-dims], *size)
    return source.new_empty_strided(shape, dense_strides(shape, dims, channels_last), dtype=dtype)


def _fake_forward(
    x: Tensor, _samples: Tensor | None, index_dtype: torch.dtype | None, *fields: Any
) -> tuple[Tensor, Tensor]:
    window = window_from(fields)
    size = traced_output_size(window, x.shape[-window.dims :])
    indices = no_indices(x) if index_dtype is None else _fake_result(x, size, None, index_dtype)
    return _fake_result(x, size, None), indices


def _fake_linear(
    source: Tensor,
    _indices: Tensor | None,
    _samples: Tensor | None,
    size: Sizes,
    channels_last: bool | None,
    *_fields: Any,
) -> Tensor:
    return _fake_result(source, size, channels_last)


def _define(name: str, arguments: str, returns: str, real: Any, fake: Any) -> Any:
    # The result's memory format follows from the source's strides.
    tags = (torch.Tag.needs_exact_strides, torch.Tag.pt2_compliant_tag)
    library.define(f"{name}({arguments}, {WINDOW_SCHEMA}) -> {returns}", tags=tags)
    torch.library.register_kernel(f"nnpool::{name}", None, real, lib=library)
    torch.library.register_fake(f"nnpool::{name}", fake, lib=library)
    return getattr(torch.ops.nnpool, name).default


forward_op = _define(
    "forward",
    "Tensor x, Tensor? samples, ScalarType? index_dtype",
    "(Tensor, Tensor)",
    _forward,
    _fake_forward,
)
linear_ops = {
    name: _define(
        name,
        "Tensor source, Tensor? indices, Tensor? samples, SymInt[] size, bool? channels_last",
        "Tensor",
        partial(_linear, name),
        _fake_linear,
    )
    for name in LINEAR_PASSES
}
