"""What libraries attach to an array beside its memory, which DLPack and np.asarray() drop.

Nothing here imports a library: if an array is one's, that library is loaded.
"""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError, UnsupportedError
from ._footprint import Footprint

# Not every version of these marks its capsules as read-only.
_IMMUTABLE = {"jax", "jaxlib", "pyarrow", "tensorflow"}
_DEVICE_INTERFACES = ("__cuda_array_interface__", "__sycl_usm_array_interface__")
_DEVICE_PACKAGES = {"cv2", "dpctl", "pycuda", "pyopencl"}


def packages_of(array: Any) -> list[str]:
    """Those that define its class and the bases of that, nearest first."""
    return [base.__module__.partition(".")[0] for base in type(array).__mro__]


def _torch_of(array: Any) -> Any:
    """The module if this is a tensor of PyTorch's, else None."""
    torch = sys.modules.get("torch")
    return torch if isinstance(array, getattr(torch, "Tensor", ())) else None


def _has_mask(array: Any) -> bool:
    if isinstance(array, list | tuple):
        return not {*map(type, array)} <= {float, int} and any(map(_has_mask, array))
    # As in numpy.ma and Astropy, and as in torch.masked. The mask of pandas is a method.
    if isinstance(getattr(type(array), "mask", None), property):
        return array.mask is not None
    return hasattr(type(array), "get_mask")


def refuse_unless_plain(role: str, array: Any) -> None:
    """Raises for an array that is more than the numbers in its memory."""
    if _has_mask(array):
        raise InvalidError(
            f"{role} has a mask, which nnpool would ignore: pass a plain array, as filled() gives"
        )
    torch = _torch_of(array)
    if torch and type(array).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise UnsupportedError(
            f"{role} is a {type(array).__name__}, which computes its own values: "
            "pass a plain tensor, or use nnpool.torch"
        )
    if torch and torch.autograd.forward_ad.unpack_dual(array).tangent is not None:
        raise UnsupportedError(f"{role} has a tangent, which only nnpool.torch carries along")


def _is_on_a_device(array: Any) -> bool:
    """NumPy would fetch such an array element by element, and then not know their type."""
    if any(hasattr(array, name) for name in ("__array__", "__array_interface__")):
        return False
    announces = any(hasattr(type(array), name) for name in _DEVICE_INTERFACES)
    return announces or not _DEVICE_PACKAGES.isdisjoint(packages_of(array))


def as_numpy(role: str, array: Any) -> NDArray[Any]:
    if _is_on_a_device(array):
        kind = f"{type(array).__module__}.{type(array).__qualname__}"
        raise UnsupportedError(
            f"{role} is a {kind}: of a device's arrays, nnpool takes PyOpenCL's "
            "and CUDA arrays with __dlpack__"
        )
    converted = np.asanyarray(array)
    if converted is not array:
        refuse_unless_plain(role, converted)
    return np.asarray(converted)


def refuse_immutable(role: str, array: Any) -> None:
    if not _IMMUTABLE.isdisjoint(packages_of(array)):
        raise InvalidError(f"{role} is written, but its library's arrays are immutable")


def is_lazy(array: Any) -> bool:
    """Whether it is a tensor whose values have yet to be put in memory."""
    if not _torch_of(array):
        return False
    # Autograd makes zeros that have no memory, and PyTorch has no public test for them.
    return bool(array.is_neg() or array.is_conj() or getattr(array, "_is_zerotensor", bool)())


def footprint_of(tensor: Any) -> Footprint:
    """A lazy tensor's, which DLPack may not export."""
    size = tensor.element_size()
    strides = tuple(step * size for step in tensor.stride())
    return Footprint(tensor.data_ptr(), size, tuple(tensor.shape), strides)


def resolved(tensor: Any, cuda_stream: int | None) -> Any:
    """A copy of a lazy tensor, which the allocator keeps for as long as that stream needs it."""
    torch = _torch_of(tensor)
    copy = torch.empty_like(tensor).copy_(tensor)
    if cuda_stream == 0:
        copy.record_stream(torch.cuda.default_stream(copy.device))
    elif cuda_stream is not None:
        copy.record_stream(torch.cuda.ExternalStream(cuda_stream, copy.device))
    return copy


def device_made_current(array: Any, gpu: int | None) -> AbstractContextManager[Any]:
    """PyTorch and CuPy look for an array's pending work, and CuPy allocates, on that device."""
    if gpu is None:
        return nullcontext()
    if torch := _torch_of(array):
        scope: AbstractContextManager[Any] = torch.cuda.device(gpu)
    else:
        scope = array.device if "cupy" in packages_of(array) else nullcontext()
    return scope


def note_written(array: Any) -> None:
    """Autograd then refuses to use what it had saved of the tensor."""
    if torch := _torch_of(array):
        torch.autograd.graph.increment_version(array)
