"""What to pool."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from . import _c
from ._axes import Axes
from ._errors import InvalidError

PerAxis = int | Sequence[int]
Shape = tuple[int, ...]
IndexLayout = Literal[
    "plane", "window", "tensor", "tensor_column_major", "interleaved", "interleaved_batch"
]

_PER_AXIS = ("kernel", "stride", "padding", "pad_end", "dilation", "output")


@dataclass(frozen=True)
class Pool:
    """An operator and its windows, with PyTorch's defaults.

    A per-axis field is a sequence, outermost axis first, or one number for all axes. `dims` is
    needed only if none is a sequence. The library checks the values when the pool is used.
    """

    op: Literal["max", "min", "avg", "lp"]
    kernel: PerAxis | None = None
    stride: PerAxis | None = None
    """By default the kernel's size."""
    padding: PerAxis | Literal["same_upper", "same_lower"] = 0
    """At both ends, or with `pad_end` at the beginning."""
    dilation: PerAxis | None = None
    _: KW_ONLY
    pad_end: PerAxis | None = None
    ceil_mode: bool = False
    windows: Literal["sliding", "adaptive", "global", "fractional"] | None = None
    """By default sliding; with `output` adaptive, and with `kernel` too fractional."""
    output: PerAxis | None = None
    """Adaptive and fractional windows per axis."""
    dims: int = 0
    count_padding: bool = True
    divisor_override: int | None = None
    p: float | None = None
    index_layout: IndexLayout = "plane"
    x_scale: float | None = None
    """This field and the next four quantise an average of integers."""
    x_zero_point: int = 0
    y_scale: float | None = None
    y_zero_point: int = 0
    clamp: tuple[int, int] | None = None
    """The least and the greatest result; by default the type's."""

    def __post_init__(self) -> None:
        given = {name: getattr(self, name) for name in _PER_AXIS}
        lengths = [len(value) for value in given.values() if np.ndim(value)]
        dims = _c.integer("dims", self.dims or (lengths[0] if lengths else 0))
        if not 1 <= dims <= _c.MAX_DIMS:
            raise InvalidError(
                f"dims = {dims} must be 1, 2 or 3: give it, or kernel or output as a sequence"
            )
        object.__setattr__(self, "dims", dims)
        for name, value in given.items():
            if value is None or (name == "padding" and isinstance(value, str)):
                continue
            values = tuple(value) if np.ndim(value) else (value,) * dims
            if len(values) != dims:
                raise InvalidError(f"{name} = {values} must have {dims} entries: dims is {dims}")
            object.__setattr__(self, name, tuple(_c.integer(name, entry) for entry in values))
        if self.clamp is not None:
            if np.shape(self.clamp) != (2,):
                raise InvalidError(f"clamp = {self.clamp} must be a pair: the least and the most")
            object.__setattr__(self, "clamp", tuple(self.clamp))
        if self.windows is None:
            kind = "sliding" if not self.output else "fractional" if self.kernel else "adaptive"
            object.__setattr__(self, "windows", kind)
        describe(self)

    def output_shape(self, shape: Sequence[int], channel_axis: int | None = None) -> Shape:
        """The shape of an array of `shape`, pooled."""
        return self._shape_by(_c.output_shape, shape, channel_axis)

    def unpool_shape(self, shape: Sequence[int], channel_axis: int | None = None) -> Shape:
        """The shape of an array of `shape`, unpooled: what sliding windows cover exactly."""
        return self._shape_by(_c.unpool_shape, shape, channel_axis)

    def index_dtype(
        self, shape: Sequence[int], channel_axis: int | None = None
    ) -> np.dtype[np.integer]:
        """The narrowest type that holds the indices of pooling an array of `shape`."""
        axes, dtype = Axes(len(shape), self.dims, channel_axis), ctypes.c_int()
        _c.index_dtype(describe(self), _c.tensor("x", axes.to_library("x", shape)), dtype)
        return np.dtype(_c.name_of(dtype.value, _c.DTYPES))

    def _shape_by(
        self, function: Callable[..., None], shape: Sequence[int], channel_axis: int | None
    ) -> Shape:
        axes, result = Axes(len(shape), self.dims, channel_axis), _c.Tensor()
        function(describe(self), _c.tensor("x", axes.to_library("x", shape)), result)
        return axes.to_caller(result.sizes)


def describe(pool: Pool) -> _c.Desc:
    # The library would take a zero for the default, which here is None.
    for name in ("stride", "dilation"):
        if 0 in (getattr(pool, name) or ()):
            raise InvalidError(f"{name} = {getattr(pool, name)} must be at least 1, or None")
    for name, zero in (("divisor_override", 0), ("x_scale", 0), ("y_scale", 0), ("clamp", (0, 0))):
        if getattr(pool, name) == zero:
            raise InvalidError(f"{name} must not be {zero}")
    if not pool.count_padding and pool.op != "avg":
        raise InvalidError(f"count_padding is for an average, and op is {pool.op!r}")
    same = pool.padding if isinstance(pool.padding, str) else None
    pad_begin = () if same else pool.padding
    y_min, y_max = (_c.integer("clamp", bound, 32) for bound in pool.clamp or (0, 0))
    return _c.Desc(
        op=_c.constant("op", pool.op, _c.OPS),
        dims=pool.dims,
        windows=_c.constant("windows", str(pool.windows), _c.WINDOWS),
        index_layout=_c.constant("index_layout", pool.index_layout, _c.INDEX_LAYOUTS),
        kernel=pool.kernel or (),
        stride=pool.stride or (),
        dilation=pool.dilation or (),
        pad_begin=pad_begin,
        pad_end=pool.pad_end or pad_begin,
        padding=0 if same is None else _c.constant("padding", same, _c.SAME_PADDINGS),
        ceil_mode=bool(pool.ceil_mode),
        output=pool.output or (),
        divisor=not pool.count_padding,
        divisor_override=_c.integer("divisor_override", pool.divisor_override or 0),
        p=pool.p or 0.0,
        x_scale=pool.x_scale or 0.0,
        y_scale=pool.y_scale or 0.0,
        x_zero_point=_c.integer("x_zero_point", pool.x_zero_point, 32),
        y_zero_point=_c.integer("y_zero_point", pool.y_zero_point, 32),
        y_min=y_min,
        y_max=y_max,
    )
