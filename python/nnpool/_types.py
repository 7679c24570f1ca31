"""The types of elements that a call takes."""

from __future__ import annotations

from . import _c
from ._errors import InvalidError

_FLOATS = ("float32", "float64", "float16", "bfloat16")
_AVERAGED = (*_FLOATS, "uint8", "int8", "uint16", "int16")
_SELECTED = (*_AVERAGED, "int32", "int64", "bool")
INDEX_TYPES = ("int64", "int32", "uint16", "uint8")
_NOT_VALUES = {
    "indices": INDEX_TYPES,
    "converted": INDEX_TYPES,
    "samples": ("float32", "float64"),
    "workspace": tuple(_c.DTYPES),
}


class Types:
    """The library judges its own types. This refuses the others, and serves bool as uint8."""

    def __init__(self, pass_name: str, op: str) -> None:
        selects = pass_name == "unpool" or (pass_name == "forward" and op in ("max", "min"))
        averages = pass_name == "forward" and op == "avg"
        self._of_values = _SELECTED if selects else _AVERAGED if averages else _FLOATS
        self._first: tuple[str, str] | None = None

    def in_library(self, role: str, dtype: str) -> str:
        """The library's type for an array of the call."""
        wanted = _NOT_VALUES.get(role, self._of_values)
        if dtype not in wanted and dtype not in _c.DTYPES:
            raise InvalidError(f"{role}.dtype = {dtype!r} must be one of {', '.join(wanted)}")
        if role not in _NOT_VALUES:
            first_role, first = self._first = self._first or (role, dtype)
            if (dtype == "bool") != (first == "bool"):
                raise InvalidError(f"{role}.dtype = {dtype} must be {first}, as {first_role}'s is")
        return "uint8" if dtype == "bool" else dtype
