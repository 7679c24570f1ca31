"""The passes, on NumPy arrays and on those of any library that speaks DLPack."""

from __future__ import annotations

import ctypes
import dataclasses
import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from . import _c, _opencl
from ._arrays import Arrays
from ._axes import Axes
from ._call import Call
from ._context import Context, Device, host_selector, reject_unknown, resolve, stream_address
from ._errors import InvalidError
from ._index_check import host_index_check
from ._pool import IndexLayout, Pool, describe
from ._replay import Finished, offer, replayed
from ._types import INDEX_TYPES, Types

if TYPE_CHECKING:
    from typing_extensions import Unpack

Array = Any
"""A NumPy array or what converts to one, a PyOpenCL array, or an array with `__dlpack__`."""


@dataclasses.dataclass
class Report:
    """How a call ran. Pass one as `report=` to have it filled in."""

    device: Device | None = None
    family: str = ""
    fixed_shape: bool = False
    fallback: bool = False
    kernels_compiled: int = 0
    kernels_loaded: int = 0
    kernels_tested: int = 0
    miscompiled: bool = False


class CallOptions(TypedDict, total=False):
    """The keywords that every pass takes."""

    channel_axis: int | None
    """Where the arrays have their channels, if not just before the spatial axes."""
    device: str | Device | Context | None
    """By default a CUDA or PyOpenCL array's own, and for host arrays $NNPOOL_DEVICE or else cpu."""
    stream: Any
    """With CUDA arrays, enqueue on it and return. With PyOpenCL's, a queue in place of theirs."""
    samples: Array
    """Fractional windows' numbers in [0, 1), shaped N x C x dims or C x dims."""
    check: bool | None
    """Raise for a bad index, which waits for the device. By default, with host arrays."""
    workspace: Array
    """A flat array of at least `workspace_size()` bytes, on the device that runs the call."""
    report: Report | None


# What prepare() or workspace_size() wants done with the call, in place of running it.
_instead: ContextVar[Callable[[Call, bool], None] | None] = ContextVar("instead", default=None)


class _Pass:
    """A call in the making."""

    def __init__(self, name: str, pool: Pool, role: str, first: Array, options: CallOptions):
        if not isinstance(pool, Pool):
            raise TypeError(f"pool must be an nnpool.Pool, not {type(pool).__name__}")
        reject_unknown(options, CallOptions)
        self.name, self.pool, self.options = name, pool, options
        self.stream = stream_address(options.get("stream"))
        self.arrays = Arrays(role, first, self.stream, Types(name, pool.op))
        self.shape = self.arrays.tensors[role].sizes
        self.channel_axis = options.get("channel_axis")
        self.axes = Axes(len(self.shape), pool.dims, self.channel_axis)
        self.arrays.read("samples", options.get("samples"))

    def full_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """Completes a shape of the spatial axes alone with the first array's batch and channels."""
        dims = self.pool.dims
        leading = self.axes.to_library("shape", self.shape)[:-dims]
        full = self.axes.to_caller((*leading, *shape)) if len(shape) == dims else shape
        if min(full, default=0) < 0:
            raise InvalidError(f"shape = {tuple(shape)} must not be negative")
        return _c.tensor("shape", full).sizes

    def result(
        self, role: str, out: Array, shape: Sequence[int] | None, dtype: str | None = None
    ) -> Array:
        if out is None and shape is None:
            raise InvalidError(f"{role}'s shape is not known: give shape, x or out")
        is_new = out is None
        if is_new and shape is not None:
            out = self.arrays.empty(self.full_shape(shape), self.axes, dtype)
        self.arrays.write(role, out, is_new)
        found = self.arrays.tensors[role].sizes
        if shape is not None and found != self.full_shape(shape):
            raise InvalidError(f"out's shape {found} must be {self.full_shape(shape)}")
        return out

    def _context(self) -> Context:
        gpu, device = self.arrays.gpu, self.options.get("device")
        if self.arrays.queue is not None:
            return resolve(_opencl.context_for(self.arrays.queue, device))
        if device is None:
            return resolve(host_selector() if gpu is None else f"cuda:{gpu}")
        context = resolve(device)
        if gpu is not None and context.device.selector != f"cuda:{gpu}":
            raise InvalidError(f"the arrays are on cuda:{gpu}, not on {context.device.selector}")
        return context

    def _workspace(self, staged: bool) -> _c.Tensor | None:
        if self.options.get("workspace") is None:
            return None
        if staged:
            raise InvalidError("workspace must be None: host arrays are copied to this device")
        found = self.arrays.view("workspace", self.options["workspace"], written=True)
        if found.rank != 1 or (found.shape[0] > 1 and found.strides[0] != 1):
            raise InvalidError("workspace must have one axis and no gaps")
        return found

    def _used_tensors(self, workspace: _c.Tensor | None) -> dict[str, _c.Tensor]:
        """Backward may be given x for its shape alone, and can then write over it."""
        used = self.arrays.tensors | ({"workspace": workspace} if workspace else {})
        if self.name == "backward" and (self.pool.op == "avg" or "indices" in used):
            used.pop("x", None)
        return used

    def _checks(self) -> bool:
        """Only indices that the pass reads can be bad."""
        check = self.options.get("check")
        wanted = self.arrays.on_host if check is None else bool(check)
        return wanted and "indices" in self.arrays.tensors and self.name != "forward"

    def run(self, **args: int) -> None:
        arrays, context, outcome = self.arrays, self._context(), _c.Report()
        on_host = arrays.on_host
        staged = on_host and context.device.backend != "cpu"
        workspace = self._workspace(staged)
        arrays.refuse_hidden_overlaps(self._used_tensors(workspace))
        tensors = {role: self.axes.arranged(role, each) for role, each in arrays.tensors.items()}
        call = Call(context, self.name, describe(self.pool), tensors, **args)
        call.args.stream = self.stream if arrays.queue is None else arrays.queue.int_ptr
        call.args.report = ctypes.pointer(outcome)
        if workspace:
            call.args.workspace = workspace.memory
            call.args.workspace_offset = workspace.byte_offset
            call.args.workspace_size = workspace.shape[0] * _c.dtype_size(workspace.dtype)
        instead, checks = _instead.get(), self._checks()
        check_indices = host_index_check(call) if checks and on_host and not instead else None
        if check_indices:
            check_indices = self.axes.explained()(check_indices)
            check_indices()
        around: AbstractContextManager[None] = nullcontext()
        if staged:
            around = call.staged(arrays.results, copy=not instead)
        elif arrays.queue is not None and not instead:
            around = _opencl.in_order(call.args, arrays.viewed.values())
        with self.axes.explained(), around:
            (instead or Call.run)(call, checks and not on_host)
        if arrays.gpu is not None and self.options.get("stream") is None:
            context.wait()
        if not instead:
            arrays.finish_writing()
            if on_host and not staged:
                offer(Finished(call, arrays, check_indices))
        report = self.options.get("report")
        if report is not None and outcome.family:
            report.device, report.family = context.device, outcome.family.decode()
            report.fixed_shape, report.fallback = bool(outcome.fixed_shape), bool(outcome.fallback)
            report.kernels_compiled = outcome.kernels_compiled
            report.kernels_loaded = outcome.kernels_loaded
            report.kernels_tested = outcome.kernels_tested
            report.miscompiled = bool(outcome.miscompiled)


def _index_type(
    pool: Pool, shape: Sequence[int], channel_axis: int | None, dtype: DTypeLike | None, out: Array
) -> str:
    if dtype is None:
        narrow = pool.index_layout == "window"
        return pool.index_dtype(shape, channel_axis).name if narrow else "int64"
    if out is not None:
        raise InvalidError("index_dtype is for new indices: those in out have a type already")
    if np.dtype(dtype).name not in INDEX_TYPES:
        raise InvalidError(
            f"index_dtype = {np.dtype(dtype).name!r} must be one of {', '.join(INDEX_TYPES)}"
        )
    return np.dtype(dtype).name


def _accumulation(accumulate: bool, out: Array) -> bool:
    if accumulate and out is None:
        raise InvalidError("accumulate adds to out, which is None")
    return bool(accumulate)


@replayed
def forward(
    pool: Pool,
    x: Array,
    *,
    return_indices: bool = False,
    index_dtype: DTypeLike | None = None,
    out: Array = None,
    **options: Unpack[CallOptions],
) -> Any:
    """Pools x, shaped (N, C, *spatial), (C, *spatial) or spatial. Returns y, or (y, indices).

    Plane indices are int64 by default, and window indices the narrowest that fit. With
    `return_indices`, `out` is a pair, of which either may be None.
    """
    call = _Pass("forward", pool, "x", x, options)
    shape = pool.output_shape(call.shape, call.channel_axis)
    if not return_indices:
        if index_dtype is not None:
            raise InvalidError("index_dtype is given, but return_indices is False")
        y = call.result("y", out, shape)
        call.run()
        return y
    if out is not None and not (isinstance(out, tuple) and len(out) == 2):
        raise TypeError("with return_indices, out must be a tuple (y, indices)")
    y, indices = out or (None, None)
    y = call.result("y", y, shape)
    dtype = _index_type(pool, call.shape, call.channel_axis, index_dtype, indices)
    indices = call.result("indices", indices, shape, dtype)
    call.run()
    return y, indices


@replayed
def backward(
    pool: Pool,
    dy: Array,
    shape: Sequence[int] | None = None,
    *,
    indices: Array = None,
    x: Array = None,
    out: Array = None,
    accumulate: bool = False,
    **options: Unpack[CallOptions],
) -> Array:
    """Returns dx, whose shape is `shape` (whole, or the spatial axes alone), x's or out's.

    Max and min take the forward pass's indices, or x to find them again. Lp takes x.
    """
    call = _Pass("backward", pool, "dy", dy, options)
    call.arrays.read("indices", indices)
    call.arrays.read("x", x)
    if shape is None and x is not None:
        shape = call.arrays.tensors["x"].sizes
    dx = call.result("dx", out, shape)
    call.run(accumulate=_accumulation(accumulate, out))
    return dx


@replayed
def double_backward(
    pool: Pool,
    ddx: Array,
    *,
    indices: Array = None,
    out: Array = None,
    **options: Unpack[CallOptions],
) -> Array:
    """Returns ddy: for max the elements of ddx that the indices name, for an average its pool."""
    call = _Pass("double_backward", pool, "ddx", ddx, options)
    call.arrays.read("indices", indices)
    ddy = call.result("ddy", out, pool.output_shape(call.shape, call.channel_axis))
    call.run()
    return ddy


@replayed
def unpool(
    pool: Pool,
    x: Array,
    indices: Array,
    shape: Sequence[int] | None = None,
    *,
    out: Array = None,
    **options: Unpack[CallOptions],
) -> Array:
    """Returns each value of x at its index, and zero elsewhere.

    `pool` made the indices. The result's shape is `shape`, out's, or else `pool.unpool_shape()`.
    """
    call = _Pass("unpool", pool, "x", x, options)
    call.arrays.read("indices", indices)
    if shape is None and out is None:
        shape = pool.unpool_shape(call.shape, call.channel_axis)
    y = call.result("y", out, shape)
    call.run()
    return y


@replayed
def unpool_backward(
    pool: Pool,
    dy: Array,
    indices: Array,
    *,
    out: Array = None,
    accumulate: bool = False,
    **options: Unpack[CallOptions],
) -> Array:
    """Returns the elements of dy that the indices name."""
    call = _Pass("unpool_backward", pool, "dy", dy, options)
    call.arrays.tensors["indices"] = call.arrays.view("indices", indices, written=False)
    dx = call.result("dx", out, call.arrays.tensors["indices"].sizes)
    call.run(accumulate=_accumulation(accumulate, out))
    return dx


@replayed
def convert_indices(
    pool: Pool,
    indices: Array,
    shape: Sequence[int],
    layout: IndexLayout,
    *,
    index_dtype: DTypeLike | None = None,
    out: Array = None,
    **options: Unpack[CallOptions],
) -> Array:
    """Converts the indices of pooling an array of `shape` from `pool.index_layout` to `layout`."""
    call = _Pass("convert_indices", pool, "indices", indices, options)
    converted_layout = _c.constant("layout", layout, _c.INDEX_LAYOUTS)
    shape = call.full_shape(shape)
    call.arrays.tensors["x"] = _c.tensor("x", shape)
    target = dataclasses.replace(pool, index_layout=layout)
    dtype = _index_type(target, shape, call.channel_axis, index_dtype, out)
    converted = call.result("converted", out, call.shape, dtype)
    call.run(converted_layout=converted_layout)
    return converted


def _rehearse(
    action: Callable[[Call, bool], None], function: Callable[..., Any], *args: Any, **kwargs: Any
) -> None:
    if function not in (globals()[name] for name in _c.PASSES):
        raise TypeError(f"the first argument must be a pass such as nnpool.forward: {function!r}")
    token = _instead.set(action)
    try:
        inspect.unwrap(function)(*args, **kwargs)  # a replay would run the pass
    finally:
        _instead.reset(token)


def prepare(
    function: Callable[..., Any], /, *args: Any, fixed_shape: bool = False, **kwargs: Any
) -> None:
    """Compiles and loads the kernels of `function(*args, **kwargs)`, a pass, and runs none.

    `fixed_shape` compiles the sizes in too, for later calls of that very problem.
    """

    def action(call: Call, check: bool) -> None:
        flags = _c.PREPARE_FIXED_SHAPE if fixed_shape else 0
        call.prepare(flags | (_c.PREPARE_CHECK if check else 0))

    _rehearse(action, function, *args, **kwargs)


def workspace_size(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> int:
    """The bytes of workspace that `function(*args, **kwargs)`, a pass, can use; mostly 0."""
    sizes = []
    _rehearse(lambda call, _: sizes.append(call.workspace_size()), function, *args, **kwargs)
    return sizes[0]
