"""Where an array lies, for finding the overlaps that a copy of it would hide from the library."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _c

_SEARCH_BUDGET = 1 << 16


class Footprint(NamedTuple):
    address: int
    element_bytes: int
    shape: tuple[int, ...]
    byte_strides: tuple[int, ...]

    @classmethod
    def of_tensor(cls, tensor: _c.Tensor) -> Footprint:
        size = _c.dtype_size(tensor.dtype)
        strides = tuple(step * size for step in tensor.strides[: tensor.rank])
        return cls(tensor.memory or 0, size, tensor.sizes, strides)

    @classmethod
    def of_array(cls, array: NDArray[Any]) -> Footprint:
        return cls(array.ctypes.data, array.itemsize, array.shape, array.strides)

    def elements(self) -> NDArray[np.unsignedinteger]:
        """The memory, whichever library owns it. Only the host's may be touched."""
        interface = {
            "version": 3,
            "typestr": np.dtype(f"u{self.element_bytes}").str,
            "shape": self.shape,
            "strides": self.byte_strides,
            "data": (self.address or self.element_bytes, False),  # NumPy would not take NULL
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))

    def overlaps(self, other: Footprint) -> bool:
        return bool(self.address and other.address) and _meet(self.elements(), other.elements())

    def overlaps_itself(self) -> bool:
        """Two such elements first differ on some axis, and can move until one is at 0 there."""
        rest = self.elements()
        while rest.size and rest.ndim:
            if _meet(rest[:1], rest[1:]):
                return True
            rest = rest[0, ...]
        return False


def _meet(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """True only when proven, as in the library."""
    try:
        return bool(np.shares_memory(a, b, max_work=_SEARCH_BUDGET))
    except RuntimeError:  # TooHardError, whose place differs between NumPy's versions
        return False
