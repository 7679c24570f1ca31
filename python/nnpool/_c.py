"""nnpool.h in ctypes: its constants, structs and functions."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import (
    POINTER,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
)
from importlib.util import find_spec
from typing import Any

from ._errors import BY_STATUS, InvalidError

MAX_DIMS = 3
MAX_RANK = 5

BACKENDS = {"cpu": 0, "cuda": 1, "opencl": 2}
DTYPES = {
    "float32": 1,
    "float64": 2,
    "float16": 3,
    "bfloat16": 4,
    "int64": 5,
    "int32": 6,
    "uint16": 7,
    "uint8": 8,
    "int8": 9,
    "int16": 10,
}
OPS = {"max": 1, "avg": 2, "lp": 3, "min": 4}
WINDOWS = {"sliding": 0, "adaptive": 1, "global": 2, "fractional": 3}
SAME_PADDINGS = {"same_upper": 1, "same_lower": 2}
INDEX_LAYOUTS = {
    "plane": 0,
    "window": 1,
    "tensor": 2,
    "tensor_column_major": 3,
    "interleaved": 4,
    "interleaved_batch": 5,
}
PASSES = {
    "forward": 1,
    "backward": 2,
    "double_backward": 3,
    "unpool": 4,
    "unpool_backward": 5,
    "convert_indices": 6,
}
PREPARE_FIXED_SHAPE = 1
PREPARE_CHECK = 2
TENSOR_REPEATS = 1


def constant(argument: str, name: str, table: Mapping[str, int]) -> int:
    if name not in table:
        raise InvalidError(f"{argument} = {name!r} must be one of {', '.join(table)}")
    return table[name]


def name_of(value: int, table: Mapping[str, int]) -> str:
    return next(name for name in table if table[name] == value)


class Sized(ctypes.Structure):
    """A struct that begins with its size."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **fields)


class Device(ctypes.Structure):
    _fields_ = (
        ("backend", c_int),
        ("selector", c_char_p),
        ("name", c_char_p),
        ("vendor", c_char_p),
        ("driver", c_char_p),
        ("is_gpu", c_int),
        ("has_f64", c_int),
        ("compute_units", c_int),
        ("memory_bytes", c_uint64),
        ("cache_bytes", c_uint64),
    )


class Options(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("cache_dir", c_char_p),
        ("cpu_threads", c_int),
        ("generic_only", c_int),
        ("never_compile", c_int),
        ("max_group_size", c_int),
        ("max_local_bytes", c_int),
        ("no_inline_ptx", c_int),
        ("profile", c_char_p),
        ("cpu_parallel_for", c_void_p),
        ("cpu_parallel_for_user", c_void_p),
        ("bundle_path", c_char_p),
        ("bundle", c_char_p),
        ("bundle_size", c_size_t),
        ("for_bundle", c_int),
    )


class Tensor(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("dtype", c_int),
        ("rank", c_int),
        ("shape", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
        ("memory", c_void_p),
        ("byte_offset", c_size_t),
        ("flags", c_uint64),
    )

    def __init__(self, **fields: Any) -> None:
        # Strides come from an array, so zeros are a broadcast and never an oversight.
        super().__init__(flags=TENSOR_REPEATS, **fields)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.shape[: self.rank])


class Desc(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("op", c_int),
        ("dims", c_int),
        ("windows", c_int),
        ("index_layout", c_int),
        ("kernel", c_int64 * MAX_DIMS),
        ("stride", c_int64 * MAX_DIMS),
        ("dilation", c_int64 * MAX_DIMS),
        ("pad_begin", c_int64 * MAX_DIMS),
        ("pad_end", c_int64 * MAX_DIMS),
        ("padding", c_int),
        ("ceil_mode", c_int),
        ("output", c_int64 * MAX_DIMS),
        ("divisor", c_int),
        ("divisor_override", c_int64),
        ("p", c_double),
        ("x_scale", c_double),
        ("y_scale", c_double),
        ("x_zero_point", c_int32),
        ("y_zero_point", c_int32),
        ("y_min", c_int32),
        ("y_max", c_int32),
    )


class Report(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("family", c_char_p),
        ("fixed_shape", c_int),
        ("fallback", c_int),
        ("kernels_compiled", c_int),
        ("kernels_loaded", c_int),
        ("kernels_tested", c_int),
        ("miscompiled", c_int),
    )


class Args(Sized):
    _fields_ = (
        ("struct_size", c_size_t),
        ("x", POINTER(Tensor)),
        ("y", POINTER(Tensor)),
        ("indices", POINTER(Tensor)),
        ("dy", POINTER(Tensor)),
        ("dx", POINTER(Tensor)),
        ("ddx", POINTER(Tensor)),
        ("ddy", POINTER(Tensor)),
        ("samples", POINTER(Tensor)),
        ("converted", POINTER(Tensor)),
        ("converted_layout", c_int),
        ("accumulate", c_int),
        ("stream", c_void_p),
        ("wait_list", c_void_p),
        ("wait_count", c_size_t),
        ("event", c_void_p),
        ("workspace", c_void_p),
        ("workspace_offset", c_size_t),
        ("workspace_size", c_size_t),
        ("report", POINTER(Report)),
    )


def integer(name: str, value: Any, bits: int = 64) -> int:
    """`value` as an int that fits its field: ctypes would drop the excess bits in silence."""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    number: int = value.__index__()
    if number.bit_length() >= bits:
        raise InvalidError(f"{name} = {number} does not fit {bits} bits")
    return number


def tensor(
    name: str,
    shape: Sequence[int],
    dtype: str = "float32",
    strides: Sequence[int] = (),
    memory: int = 0,
) -> Tensor:
    if len(shape) > MAX_RANK:
        raise InvalidError(f"{name} has {len(shape)} axes, and at most {MAX_RANK} are allowed")
    return Tensor(
        dtype=constant(f"{name}.dtype", dtype, DTYPES),
        rank=len(shape),
        shape=tuple(integer(f"{name}.shape", size) for size in shape),
        strides=tuple(strides),
        memory=memory,
    )


# The import system knows where the library is, also where an editable install keeps it apart.
_found = find_spec("nnpool.libnnpool")
if _found is None:
    raise ImportError(
        "this copy of nnpool is not built: it lacks its library; run `pip install .`"
    )
_library = ctypes.CDLL(_found.origin)


def function(name: str, result: Any, *arguments: Any) -> Any:
    found = _library[f"nnpool_{name}"]
    found.restype, found.argtypes = result, arguments
    return found


def _raise_on_failure(status: int, *_: Any) -> None:
    if status:
        raise BY_STATUS[status](last_error().decode(errors="replace"))


def _checked(name: str, *arguments: Any) -> Any:
    found = function(name, c_int, *arguments)
    found.errcheck = _raise_on_failure
    return found


_CALL = (POINTER(Desc), POINTER(Args))
_OPENING = (POINTER(Options), POINTER(c_void_p))

last_error = function("last_error", c_char_p)
version = function("version", c_char_p)
device_at = function("device_at", POINTER(Device), c_size_t)
probe = _checked("probe", c_int)
open_with = _checked("open_with", c_char_p, *_OPENING)
join_cuda = _checked("join_cuda", c_void_p, *_OPENING)
join_opencl = _checked("join_opencl", c_void_p, *_OPENING)
open_architecture = _checked("open_architecture", c_char_p, c_int, *_OPENING)
write_bundle = _checked("write_bundle", c_void_p, c_char_p)
close = function("close", None, c_void_p)
context_device = function("context_device", POINTER(Device), c_void_p)
context_profile = function("context_profile", c_char_p, c_void_p)
native_context = function("native_context", c_void_p, c_void_p)
native_stream = function("native_stream", c_void_p, c_void_p)
wait = _checked("wait", c_void_p, c_void_p)
dtype_size = function("dtype_size", c_size_t, c_int)
alloc = _checked("alloc", c_void_p, POINTER(Tensor), c_int)
free = function("free", None, c_void_p, POINTER(Tensor))
upload = _checked("upload", c_void_p, POINTER(Tensor), c_void_p)
download = _checked("download", c_void_p, POINTER(Tensor), c_void_p)
output_shape = _checked("output_shape", POINTER(Desc), POINTER(Tensor), POINTER(Tensor))
unpool_shape = _checked("unpool_shape", POINTER(Desc), POINTER(Tensor), POINTER(Tensor))
index_dtype = _checked("index_dtype", POINTER(Desc), POINTER(Tensor), POINTER(c_int))
passes = {name: _checked(name, c_void_p, *_CALL) for name in PASSES}
prepare = _checked("prepare", c_void_p, c_int, *_CALL, c_uint)
workspace_size = _checked("workspace_size", c_void_p, c_int, *_CALL, POINTER(c_size_t))
check_indices = _checked("check_indices", c_void_p, c_int, *_CALL)
