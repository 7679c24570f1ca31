"""As much of oneDNN 3's C API as pooling takes, in ctypes."""

import ctypes
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..cells import Unsupported
from .tensors import Array, aligned_bytes

SONAME = "libdnnl.so.3"
DATA_TYPES = {"f16": 1, "bf16": 2, "f32": 3, "int8": 5, "uint8": 6}
TRAINING, INFERENCE = 64, 96
POOLING_MAX, POOLING_AVG_WITH_PADDING, POOLING_AVG_WITHOUT_PADDING = 0x1FF, 0x2FF, 0x3FF
REDUCTION_MAX, REDUCTION_MEAN = 0x2FFF2, 0x2FFF6
SRC, DST, WORKSPACE, DIFF_SRC, DIFF_DST = 1, 17, 64, 129, 145

_CPU, _IN_ORDER, _UNIMPLEMENTED = 1, 1, 3
_QUERY_IMPLEMENTATION, _QUERY_WORKSPACE = 8, 135
_MOST_DIMS, _MOST_TAGS = 12, 2048


def _load() -> ctypes.CDLL:
    beside_python = Path(sys.prefix, "lib", SONAME)
    try:
        return ctypes.CDLL(str(beside_python) if beside_python.exists() else SONAME)
    except OSError as error:
        raise Unsupported(error) from None


_library = _load()
_library.dnnl_version.restype = POINTER(c_int * 3)
_library.dnnl_fmt_tag2str.restype = c_char_p
_library.dnnl_memory_desc_get_size.restype = c_size_t
_library.dnnl_primitive_desc_query_md.restype = c_void_p


class _Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


def _call(name: str, *arguments: Any) -> None:
    status = getattr(_library, f"dnnl_{name}")(*arguments)
    if status == _UNIMPLEMENTED:
        raise Unsupported("no implementation")
    if status:
        raise RuntimeError(f"dnnl_{name} returned {status}")


def _create(kind: str, function: str, *arguments: Any) -> c_void_p:
    """An object that is destroyed with its handle."""
    handle = c_void_p()
    _call(function, byref(handle), *arguments)
    destroy = weakref.finalize(handle, _call, f"{kind}_destroy", c_void_p(handle.value))
    destroy.atexit = False  # type: ignore[misc]
    return handle


ENGINE = _create("engine", "engine_create", _CPU, c_size_t(0))
_STREAM = _create("stream", "stream_create", ENGINE, _IN_ORDER)


def version() -> str:
    return ".".join(map(str, _library.dnnl_version().contents))


def dims(values: Sequence[int]) -> Any:
    return (c_int64 * _MOST_DIMS)(*values)


@cache
def _tag(name: str) -> int:
    """By its name, since the enumeration is long and grows."""
    return next(i for i in range(_MOST_TAGS) if _library.dnnl_fmt_tag2str(i) == name.encode())


def describe(shape: Sequence[int], dtype: str, tag: str) -> c_void_p:
    arguments = len(shape), dims(shape), DATA_TYPES[dtype], _tag(tag)
    return _create("memory_desc", "memory_desc_create_with_tag", *arguments)


def size_of(desc: c_void_p) -> int:
    return int(_library.dnnl_memory_desc_get_size(desc))


class Memory:
    """Over an array, or by default over new bytes."""

    def __init__(self, desc: c_void_p, array: Array | None = None) -> None:
        self.desc = desc
        self.array = aligned_bytes(size_of(desc)) if array is None else array
        address = c_void_p(self.array.ctypes.data)
        self.handle = _create("memory", "memory_create", desc, ENGINE, address)


class Primitive:
    def __init__(self, kind: str, *arguments: Any) -> None:
        """Takes the arguments of dnnl_KIND_primitive_desc_create(), less the attributes."""
        self.desc = _create("primitive_desc", f"{kind}_primitive_desc_create", *arguments, None)
        self.handle = _create("primitive", "primitive_create", self.desc)

    @property
    def implementation(self) -> str:
        name = c_char_p()
        _call("primitive_desc_query", self.desc, _QUERY_IMPLEMENTATION, 0, byref(name))
        return (name.value or b"").decode()

    @property
    def workspace(self) -> c_void_p:
        """Its description, which lives as long as the primitive."""
        return c_void_p(_library.dnnl_primitive_desc_query_md(self.desc, _QUERY_WORKSPACE, 0))

    def bind(self, memories: Mapping[int, Memory]) -> Callable[[], None]:
        each = [_Argument(role, memory.handle) for role, memory in memories.items()]
        arguments = (_Argument * len(each))(*each)
        return partial(self._execute, arguments, memories)

    def _execute(self, arguments: Any, _kept_alive: object) -> None:
        _call("primitive_execute", self.handle, _STREAM, len(arguments), arguments)
        _call("stream_wait", _STREAM)


def reorder(source: Memory, target: Memory) -> Memory:
    primitive = Primitive("reorder", source.desc, ENGINE, target.desc, ENGINE)
    primitive.bind({SRC: source, DST: target})()
    return target
