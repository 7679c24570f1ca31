"""python/binding/binding.h in ctypes, and the operators that it implements."""

import ctypes
import itertools
from ctypes import POINTER, c_bool, c_char, c_char_p, c_int, c_int64, c_uint64, c_void_p
from typing import Any

import torch

from .. import _c, _drivers, _system
from .._errors import BY_STATUS, Error, UnsupportedError
from . import _private

if _system.IS_WINDOWS:
    raise ImportError("nnpool.torch does not run on Windows; nnpool.forward() takes tensors there")

PASSES = ("forward", "backward", "double_backward", "unpool", "unpool_backward")
FORMATS = {None: 0, False: 1, True: 2}
"""By whether results have channels last; None is as the source has them."""
HOST = -1
MESSAGE_BYTES = 4096
HAS_CUDA = bool(torch.version.cuda)  # ROCm's devices are called "cuda" too


class Request(ctypes.Structure):
    _fields_ = (
        ("pool", _c.Desc),
        ("pass_", c_int),
        ("size", c_int64 * _c.MAX_DIMS),
        ("format", c_int),
        ("index_dtype", c_int),
        ("checks_indices", c_bool),
        ("may_decline", c_bool),
    )


class Failure(ctypes.Structure):
    _fields_ = (
        ("status", c_int),
        ("wanted_bytes", c_int64),
        ("bad_index", c_bool),
        ("message", c_char * MESSAGE_BYTES),
    )


_failure = _c.function("torch_failure", POINTER(Failure))


def failure() -> Failure:
    """This thread's latest."""
    found: Failure = _failure().contents
    return found


def take_error() -> Error | None:
    """Clears this thread's failure, and returns it as an exception."""
    latest = failure()
    status, latest.status = latest.status, 0
    return BY_STATUS[status](latest.message.decode(errors="replace")) if status else None


def _raise_on_failure(status: int, *_: Any) -> None:
    if status and (error := take_error()):
        raise error


def _checked(name: str, *arguments: Any) -> Any:
    function = _c.function(f"torch_{name}", c_int, *arguments)
    function.errcheck = _raise_on_failure
    return function


context = _checked("context", c_int, POINTER(c_void_p))
replace_kernels = _checked("replace_kernels", c_bool)
restore_kernels = _c.function("torch_restore_kernels", None)
served = _c.function("torch_served", c_uint64, c_int)
_replaceable = _c.function("torch_replaceable", c_char_p, c_int)
REPLACEABLE = [
    name.decode() for name in itertools.takewhile(bool, map(_replaceable, itertools.count()))
]
_is_composite = _c.function("torch_is_composite", c_bool, c_int)
COMPOSITES = [name for number, name in enumerate(REPLACEABLE) if _is_composite(number)]

library = torch.library.Library("nnpool", "DEF")


def _load() -> str | None:
    """Returns the first of LibTorch's functions that is missing."""
    try:
        _checked("load", c_void_p, c_bool)(_private.libtorch, HAS_CUDA)
    except UnsupportedError as error:
        _private.missing.append(str(error))
        return str(error)
    return None


_drivers.start()  # the binding opens devices as their tensors come
_missing_function = _load()


def require_libtorch() -> None:
    if _missing_function:
        raise UnsupportedError(
            f"PyTorch {torch.__version__} lacks {_missing_function}, which nnpool's kernels need"
        )


def _define(name: str) -> Any:
    """One for each pass, so that a profile tells them apart."""
    library.define(
        f"{name}(int request, Tensor source, Tensor? guide, Tensor? samples) -> Tensor[]"
    )
    library.impl(name, torch.library.fallthrough_kernel, "Autograd")
    if _missing_function:
        return lambda *_: require_libtorch()
    _checked("implement", c_char_p)(name.encode())
    return _private.without_wrapper(getattr(torch.ops.nnpool, name).default)


operators = {name: _define(f"run_{name}") for name in PASSES}
