"""The arrays of one call: views of those given, and new ones from the same library."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c, _dlpack, _libraries, _opencl
from ._axes import Axes
from ._errors import InvalidError, UnsupportedError
from ._footprint import Footprint
from ._types import Types


def _is_foreign(array: Any) -> bool:
    return hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)


def gpu_of(name: str, array: Any) -> int | None:
    """The number of the CUDA device that holds the array, if one does."""
    if type(array) is np.ndarray or _opencl.is_array(array):
        return None
    _libraries.refuse_unless_plain(name, array)  # before any of its methods is called
    kind, number = array.__dlpack_device__() if _is_foreign(array) else (_dlpack.HOST_DEVICES[0], 0)
    if kind not in _dlpack.HOST_DEVICES + _dlpack.CUDA_DEVICES:
        raise UnsupportedError(f"{name} is on DLPack device type {kind}, neither host nor CUDA")
    return int(number) if kind in _dlpack.CUDA_DEVICES else None


def _place(array: Any, gpu: int | None) -> str:
    if _opencl.is_array(array):
        return f"the OpenCL context at {array.context.int_ptr:#x}"
    return "the host" if gpu is None else f"cuda:{gpu}"


def _has_view(array: NDArray[Any]) -> bool:
    """Whether an nnpool_tensor can describe it."""
    steps = (step for size, step in zip(array.shape, array.strides, strict=True) if size > 1)
    return array.dtype.isnative and array.flags.aligned and all(step >= 0 for step in steps)


class Arrays:
    """Holds a call's tensors by role. The first array decides the device and the library."""

    def __init__(self, role: str, first: Any, stream: int, types: Types) -> None:
        self.tensors: dict[str, _c.Tensor] = {}
        self.results: dict[str, Any] = {}
        self.viewed: dict[str, Any] = {}
        self.gpu = gpu_of(role, first)
        self.queue = _opencl.queue_for(role, first, stream) if _opencl.is_array(first) else None
        self.on_host = self.gpu is None and self.queue is None
        self._role, self._place = role, _place(first, self.gpu)
        converts = self.queue is None and not _is_foreign(first)
        self._first = _libraries.as_numpy(role, first) if converts else first
        self._stream = None if self.gpu is None else stream
        self._types = types
        self._owners: list[object] = []
        self._written: dict[str, Any] = {}
        self._originals: dict[str, Footprint] = {}  # of the arrays that a copy stands in for
        self._stand_ins: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self.read(role, self._first)

    @property
    def has_copies(self) -> bool:
        return bool(self._originals)

    def read(self, role: str, array: Any) -> None:
        if array is not None:
            self.tensors[role] = self.view(role, array, written=False)

    def write(self, role: str, array: Any, is_new: bool) -> None:
        self.tensors[role] = self.view(role, array, written=True, is_new=is_new)
        self.results[role] = array

    def view(self, role: str, array: Any, written: bool, is_new: bool = False) -> _c.Tensor:
        """`is_new` is for one from empty(): nobody has seen it, so even JAX's may be written."""
        if (place := _place(array, gpu_of(role, array))) != self._place:
            raise InvalidError(f"{role} is on {place}, but {self._role} on {self._place}")
        self.viewed[role] = array
        if written:
            self._written[role] = array
        if self.queue is not None:
            return _opencl.view(role, array, self._types.in_library(role, array.dtype.name))
        if _is_foreign(array):
            return self._view_foreign(role, array, written, is_new)
        return self._view_numpy(role, array, written)

    def _view_foreign(self, role: str, array: Any, written: bool, is_new: bool) -> _c.Tensor:
        if written and not is_new:
            _libraries.refuse_immutable(role, array)
        with _libraries.device_made_current(array, self.gpu):
            if _libraries.is_lazy(array):
                if written:
                    raise InvalidError(
                        f"{role} is written, but its memory does not hold its values, "
                        "as in a lazily negated view: pass its clone()"
                    )
                self._originals[role] = _libraries.footprint_of(array)
                array = _libraries.resolved(array, self._stream)
            self._owners.append(_dlpack.export(array, self._stream))
        return _dlpack.borrow(role, self._owners[-1], written, is_new, self._types)

    def _view_numpy(self, role: str, array: Any, written: bool) -> _c.Tensor:
        if written and not isinstance(array, np.ndarray):
            raise TypeError(
                f"{role} is written, so it must be an array, not {type(array).__name__}"
            )
        host = _libraries.as_numpy(role, array)
        if written and not host.flags.writeable:
            raise InvalidError(f"{role} is written, but its array is read-only")
        dtype = self._types.in_library(role, host.dtype.name)
        self._owners.append(host)
        if not _has_view(host):
            self._originals[role] = Footprint.of_array(host)
            host = host.astype(host.dtype.newbyteorder("="))
            self._owners.append(host)
            if written:
                self._stand_ins.append((array, host))
        strides = [max(step, 0) // host.itemsize for step in host.strides]
        return _c.tensor(role, host.shape, dtype, strides, host.ctypes.data)

    def refuse_hidden_overlaps(self, used: Mapping[str, _c.Tensor]) -> None:
        """The library refuses an output that overlaps anything, but sees only our copies."""
        if not self.has_copies:
            return
        places = {
            role: self._originals.get(role) or Footprint.of_tensor(used[role]) for role in used
        }
        for role in self._written:
            if places[role].overlaps_itself():
                raise InvalidError(
                    f"{role} overlaps itself: its strides give two elements one address"
                )
            for other, place in places.items():
                if other != role and places[role].overlaps(place):
                    raise InvalidError(f"{role} overlaps {other}")

    def finish_writing(self) -> None:
        for array, stand_in in self._stand_ins:
            array[...] = stand_in
        for array in self._written.values():
            _libraries.note_written(array)

    def empty(self, shape: Sequence[int], axes: Axes, dtype: str | None = None) -> Any:
        """An array of the first one's library, device and layout, and by default of its type."""
        order = axes.memory_order(self._is_channels_last(axes))
        if self.queue is not None and self._first.flags.forc:  # no other array can be downloaded
            order = sorted(order, reverse=not self._first.flags.c_contiguous)
        if len(shape) != len(order):  # the library says what is wrong with it
            order = list(range(len(shape)))
        sizes = tuple(shape[axis] for axis in order)
        if self.queue is not None:
            array = _opencl.empty(self._first, self.queue, sizes, dtype or self._first.dtype)
            return array.transpose([order.index(axis) for axis in range(len(order))])
        library, array = self._dense(sizes, dtype)
        if axes.channel is None or order == sorted(order):
            return array
        return library.moveaxis(array, order.index(axes.channel), axes.channel)

    def _dense(self, shape: tuple[int, ...], dtype: str | None) -> tuple[Any, Any]:
        """The first array's library, and a new row-major array from it."""
        like: Any = self._first
        if hasattr(like, "__array_namespace__"):
            library = like.__array_namespace__()
        else:
            modules = (sys.modules[name] for name in _libraries.packages_of(like))
            library = next((module for module in modules if hasattr(module, "empty")), None)
        if library is None:
            raise TypeError(f"cannot make an array like a {type(like).__name__}: pass out=")
        element = like.dtype if dtype is None else getattr(library, dtype)
        if library is np:
            return library, np.empty(shape, np.dtype(element).newbyteorder("="))
        if library.__name__ == "cupy":
            with _libraries.device_made_current(like, self.gpu):
                return library, library.empty(shape, dtype=element)
        return library, library.empty(shape, dtype=element, device=like.device)

    def _is_channels_last(self, axes: Axes) -> bool:
        """As the first array is, unless it is both and x is there to tell."""
        first = self.tensors[self._role]
        for tensor in (first, self.tensors.get("x")):
            if tensor and tensor.memory and tensor.rank == first.rank and axes.channel is not None:
                spatial = axes.to_library(self._role, tensor.sizes)[-axes.dims :]
                if tensor.shape[axes.channel] > 1 and prod(spatial) > 1:
                    return bool(tensor.strides[axes.channel] == 1)
        return axes.channel == first.rank - 1
