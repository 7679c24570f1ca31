"""The address of a NumPy array's first element, faster than `ctypes.data` gives it."""

from __future__ import annotations

import sys
from ctypes import c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy's C ABI puts the data pointer right after the object's header.
_DATA_OFFSET = object.__basicsize__
_pointer_at = c_void_p.from_address


def _read_from_object(array: NDArray[Any]) -> int | None:
    return _pointer_at(id(array) + _DATA_OFFSET).value


def _ask_numpy(array: NDArray[Any]) -> int | None:
    return int(array.ctypes.data)


def _can_read_objects() -> bool:
    view = np.empty(2)[1:]
    return sys.implementation.name == "cpython" and _read_from_object(view) == _ask_numpy(view)


address_of = _read_from_object if _can_read_objects() else _ask_numpy
