"""The arrays of one call: views of those given, and new ones from the same library."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c, _dlpack, _libraries
from ._errors import InvalidError, UnsupportedError
from ._footprint import Footprint


def _is_foreign(array: Any) -> bool:
    return hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)


def gpu_of(name: str, array: Any) -> int | None:
    """The number of the CUDA device that holds the array; None for the host."""
    if type(array) is np.ndarray:
        return None
    _libraries.refuse_unless_plain(name, array)  # before any of its methods is called
    kind, number = array.__dlpack_device__() if _is_foreign(array) else (_dlpack.HOST_DEVICES[0], 0)
    if kind not in _dlpack.HOST_DEVICES + _dlpack.CUDA_DEVICES:
        raise UnsupportedError(f"{name} is on DLPack device type {kind}, neither host nor CUDA")
    return int(number) if kind in _dlpack.CUDA_DEVICES else None


def _place(gpu: int | None) -> str:
    return "the host" if gpu is None else f"cuda:{gpu}"


def _has_view(array: NDArray[Any]) -> bool:
    """Whether an nnpool_tensor can describe it."""
    steps = (step for size, step in zip(array.shape, array.strides, strict=True) if size > 1)
    return array.dtype.isnative and array.flags.aligned and all(step >= 0 for step in steps)


class Arrays:
    """Holds a call's tensors by role. The first array decides the device and the library."""

    def __init__(self, role: str, first: Any, stream: int) -> None:
        self.tensors: dict[str, _c.Tensor] = {}
        self.results: dict[str, Any] = {}
        self.viewed: dict[str, Any] = {}
        self.gpu = gpu_of(role, first)
        self._role = role
        self._first = first if _is_foreign(first) else _libraries.as_numpy(role, first)
        self._stream = None if self.gpu is None else stream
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
        gpu = gpu_of(role, array)
        if gpu != self.gpu:
            raise InvalidError(
                f"{role} is on {_place(gpu)}, but {self._role} on {_place(self.gpu)}"
            )
        self.viewed[role] = array
        if written:
            self._written[role] = array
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
        return _dlpack.borrow(role, self._owners[-1], written, is_new)

    def _view_numpy(self, role: str, array: Any, written: bool) -> _c.Tensor:
        if written and not isinstance(array, np.ndarray):
            raise TypeError(
                f"{role} is written, so it must be an array, not {type(array).__name__}"
            )
        host = _libraries.as_numpy(role, array)
        if written and not host.flags.writeable:
            raise InvalidError(f"{role} is written, but its array is read-only")
        _c.constant(f"{role}.dtype", host.dtype.name, _c.DTYPES)
        self._owners.append(host)
        if not _has_view(host):
            self._originals[role] = Footprint.of_array(host)
            host = host.astype(host.dtype.newbyteorder("="))
            self._owners.append(host)
            if written:
                self._stand_ins.append((array, host))
        strides = [max(step, 0) // host.itemsize for step in host.strides]
        return _c.tensor(role, host.shape, host.dtype.name, strides, host.ctypes.data)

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

    def empty(self, shape: Sequence[int], dims: int, dtype: str | None = None) -> Any:
        """An array of the first one's library, device and layout, and by default of its type."""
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
            element = np.dtype(element).newbyteorder("=")

        channel = len(shape) - dims - 1
        moved = channel >= 0 and self._is_channels_last(dims)
        sizes = (*shape[:channel], *shape[channel + 1 :], shape[channel]) if moved else tuple(shape)
        if library is np:
            array = np.empty(sizes, element)
        elif library.__name__ == "cupy":
            with _libraries.device_made_current(like, self.gpu):
                array = library.empty(sizes, dtype=element)
        else:
            array = library.empty(sizes, dtype=element, device=like.device)
        return library.moveaxis(array, -1, channel) if moved else array

    def _is_channels_last(self, dims: int) -> bool:
        """As the first array is, unless it is both and x is there to tell."""
        for tensor in (self.tensors[self._role], self.tensors.get("x")):
            if tensor and tensor.memory and tensor.rank > dims:
                channel = tensor.rank - dims - 1
                if tensor.shape[channel] > 1 and prod(tensor.sizes[-dims:]) > 1:
                    return bool(tensor.strides[channel] == 1)
        return False
