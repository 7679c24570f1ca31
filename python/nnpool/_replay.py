"""Repeats a pass on NumPy arrays without working it out again.

All that Python decides about a call follows from its signature: its arguments, with each array
replaced by its shape, strides, type and flags. So once a call has succeeded, another of that
signature needs only new addresses. What a signature leaves out is looked at every time: the
device, the values of the indices, and overlaps, which the library finds.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._address import address_of
from ._arrays import Arrays
from ._call import Call
from ._context import Context, host_selector, resolve
from ._pool import Pool

MOST_SIGNATURES = 256

# Immutable, and matched exactly: 2.0 equals 2 but is no size, and a subclass may do anything.
_PLAIN = frozenset({Pool, type(None), bool, int, str, type})

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Finished(NamedTuple):
    """A call that has run on cpu."""

    call: Call
    arrays: Arrays
    check_indices: Callable[[], None] | None


_finished: ContextVar[list[Finished] | None] = ContextVar("finished", default=None)


def offer(finished: Finished) -> None:
    if (wanted := _finished.get()) is not None:
        wanted.append(finished)


def _signature(values: Iterable[Any], arrays: list[NDArray[Any]]) -> list[object]:
    """Appends the arrays that it meets. Raises TypeError for a value that has no signature."""
    parts: list[object] = []
    for value in values:
        kind = type(value)
        if kind is np.ndarray:
            arrays.append(value)
            # `num` holds `aligned` and `writeable`. Reading the latter makes some arrays warn.
            parts.append((value.shape, value.strides, value.dtype, value.flags.num))
        elif kind in _PLAIN or isinstance(value, np.dtype):
            parts.append(value)
        elif kind in (tuple, list) and len(value) <= _c.MAX_RANK:
            parts.append((kind, *_signature(value, arrays)))
        else:
            raise TypeError
    return parts


class _Replay:
    """A call's structs, for one thread at a time. It keeps no array or context of the caller's."""

    def __init__(self, finished: Finished, given: list[str]) -> None:
        """`given` has the role of each array among the arguments."""
        call, results = finished.call, finished.arrays.results
        new = {role: array for role, array in results.items() if role not in given}
        roles = [*given, *new]
        self.function, self.desc, self.args = _c.passes[call.name], call.desc, call.args
        self.args.report = None
        self.check_indices = finished.check_indices
        self.tensors = [call.tensors[role] for role in roles]
        self.new = [(array.shape, array.dtype, array.strides) for array in new.values()]
        self.results = [roles.index(role) for role in results]

    @classmethod
    def of(cls, finished: Finished, arguments: list[NDArray[Any]]) -> _Replay | None:
        """None unless the call's tensors were just those arrays, in place, and new results."""
        arrays = finished.arrays
        role_of = {id(array): role for role, array in arrays.viewed.items()}
        given = [role_of.get(id(array), "") for array in arguments]
        in_place = not arrays.has_copies and len(role_of) == len(arrays.viewed)
        accounted_for = {*given, *arrays.results} == arrays.viewed.keys() <= arrays.tensors.keys()
        distinct = len(set(given)) == len(given)
        return cls(finished, given) if in_place and accounted_for and distinct else None

    def run(self, context: Context, arrays: list[NDArray[Any]]) -> Any:
        for shape, dtype, strides in self.new:
            arrays.append(np.ndarray(shape, dtype, None, 0, strides))
        for place, tensor in enumerate(self.tensors):
            tensor.memory = address_of(arrays[place])
        if self.check_indices:
            self.check_indices()
        self.function(context, self.desc, self.args)
        if len(self.results) == 1:
            return arrays[self.results[0]]
        return tuple(arrays[place] for place in self.results)


@functools.lru_cache(MOST_SIGNATURES)
def _idle_replays(*_signature: object) -> list[_Replay]:
    """A call takes one out while it runs, so that no lock is needed, and none is held at a fork."""
    return []


def _run_and_record(run: Callable[[], Any], arrays: list[NDArray[Any]], idle: list[_Replay]) -> Any:
    finished: list[Finished] = []
    token = _finished.set(finished)
    try:
        result = run()
    finally:
        _finished.reset(token)
    if len(finished) == 1 and (replay := _Replay.of(finished[0], arrays)):
        idle.append(replay)
    return result


def replayed(function: _Function) -> _Function:
    """Decorates a pass, which must `offer` its call and return its results in the order written."""

    @functools.wraps(function)
    def wrapper(*args: Any, device: Any = None, **kwargs: Any) -> Any:
        arrays: list[NDArray[Any]] = []
        try:
            parts = _signature((*args, *kwargs.values()), arrays)
            idle = _idle_replays(function, tuple(kwargs), *parts)
        except TypeError:
            idle = None
        if idle is None:
            return function(*args, device=device, **kwargs)
        try:
            replay = idle.pop()
        except IndexError:
            replay = None
        if replay is None:
            run = functools.partial(function, *args, device=device, **kwargs)
            return _run_and_record(run, arrays, idle)
        try:
            context = resolve(host_selector() if device is None else device)
            if context.device.backend == "cpu":
                return replay.run(context, arrays)
        finally:
            idle.append(replay)
        return function(*args, device=device, **kwargs)

    return cast(_Function, wrapper)
