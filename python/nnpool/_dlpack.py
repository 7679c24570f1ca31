"""Reads another library's array through DLPack."""

import ctypes
from ctypes import (
    POINTER,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from math import prod
from typing import Any

from . import _c
from ._errors import InvalidError, UnsupportedError
from ._types import Types

HOST_DEVICES = (1, 3)  # kDLCPU, kDLCUDAHost
CUDA_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged

_LEGACY_DEFAULT_STREAM = 1
_VERSION = (1, 0)
_READ_ONLY = 1
_COPIED = 2
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("dl_tensor", _DLTensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def export(array: Any, cuda_stream: int | None) -> object:
    """A capsule of the array, whose library makes `cuda_stream` wait for the work pending on it."""
    stream = _LEGACY_DEFAULT_STREAM if cuda_stream == 0 else cuda_stream
    try:
        return array.__dlpack__(stream=stream, max_version=_VERSION)
    except TypeError:  # how a producer from before DLPack 1.0 declines
        return array.__dlpack__(stream=stream)


def borrow(name: str, capsule: object, written: bool, is_new: bool, types: Types) -> _c.Tensor:
    """The capsule's tensor, valid while it lives. It stays unconsumed, and so cleans up itself."""
    kind = _capsule_name(capsule)
    address = _capsule_pointer(capsule, kind)
    if kind == b"dltensor_versioned":
        managed = _DLManagedTensorVersioned.from_address(address)
        major, minor = managed.version
        if major != _VERSION[0]:  # every other field may then lie elsewhere
            raise UnsupportedError(
                f"{name} comes as DLPack {major}.{minor}, and nnpool reads version {_VERSION[0]}"
            )
        if written and managed.flags & _COPIED:
            raise InvalidError(f"{name} is written, but its library exports only a copy of it")
        if written and managed.flags & _READ_ONLY and not is_new:
            raise InvalidError(f"{name} is written, but its array is read-only")
        found = managed.dl_tensor
    elif kind == b"dltensor":
        found = _DLTensor.from_address(address)
    else:
        raise InvalidError(f"{name}.__dlpack__() gave a capsule named {kind!r}, not an unused one")
    shape = found.shape[: found.ndim]
    if found.strides:
        strides = [
            step if size > 1 else 0 for size, step in zip(shape, found.strides, strict=False)
        ]
    else:
        strides = [prod(shape[axis + 1 :]) for axis in range(found.ndim)]
    dtype = f"{_KINDS.get(found.code, f'DLPack type {found.code} of ')}{found.bits}"
    if found.lanes != 1:
        dtype += f"x{found.lanes}"
    dtype = types.in_library(name, "bool" if dtype == "bool8" else dtype)
    return _c.tensor(name, shape, dtype, strides, (found.data or 0) + found.byte_offset)
