"""Repeats a call of a pooling function without reading its arguments again.

Most calls come to one forward pass on the input as it is. Which pass follows from the call's
signature, so another call of that signature goes straight to it.
"""

import marshal
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.overrides import has_torch_function_unary

from .._errors import UnsupportedError
from . import _autograd, _private
from ._autograd import PlainForward, is_unwatched, run_forward
from ._report import tally
from ._routing import are_modes_harmless, has_names, in_place_of
from ._window import CACHE_SIZE

_Function = TypeVar("_Function", bound=Callable[..., Any])

_UNSHARED = 2  # the last of marshal's formats in which equal values always give equal bytes


def _signature(input: Any, arguments: Any) -> tuple[Any, ...] | None:
    """All that a function's way depends on, or None if something watches or wraps the input."""
    if (
        not is_unwatched(input)
        or (has_torch_function_unary(input) and not are_modes_harmless())
        or _private.dual_level() >= 0
        or input.is_nested
        or has_names(input)
    ):
        return None
    try:
        # As a key, the values themselves would take 2.0 for 2, and could not hold a list.
        values = marshal.dumps(arguments, _UNSHARED)
    except ValueError:
        return None
    dtype = input.dtype
    tracked = input.requires_grad and torch.is_grad_enabled()
    may_widen = dtype.itemsize == 2 and torch.is_autocast_enabled("cpu")
    return values, input.shape, input.stride(), dtype, input.device, tracked, may_widen


def _is_told_apart(arguments: Any) -> bool:
    """marshal keeps only the bytes of some objects, such as NumPy's numbers, and not their type."""
    return repr(marshal.loads(marshal.dumps(arguments))) == repr(arguments)


def _sole_pass(passes: _autograd.Recording, input: Tensor, result: Any) -> PlainForward | None:
    """The pass that made the result from the input, if there was no other step."""
    if len(passes) != 1:
        return None
    forward, source, made = passes[0]
    returned = result if forward.returns_indices else (result,)
    is_all = source is input and list(map(id, returned)) == list(map(id, made))
    return forward if is_all else None


def replayed(function: _Function) -> _Function:
    """For a function that or_pytorch() made, and whose only tensor is its input."""
    known: dict[Any, PlainForward | None] = {}
    on_nnpool = (function.__name__, None)

    def learn(signature: Any, input: Tensor, args: Any, kwargs: Any) -> Any:
        with _autograd.recording() as passes:
            result = function(input, *args, **kwargs)
        if len(known) >= CACHE_SIZE:
            known.clear()
        forward = _sole_pass(passes, input, result)
        known[signature] = forward if forward and _is_told_apart((args, kwargs)) else None
        return result

    def replay(input: Any, *args: Any, **kwargs: Any) -> Any:
        signature = None if is_dynamo_compiling() else _signature(input, (args, kwargs))
        forward = signature and known.get(signature)
        if forward:
            try:
                result = run_forward(forward, input, None)
            except UnsupportedError:  # $NNPOOL_DEVICE has changed, and the function hands it over
                pass
            else:
                tally[on_nnpool] += 1
                return result
        elif signature and signature not in known:
            return learn(signature, input, args, kwargs)
        return function(input, *args, **kwargs)

    return in_place_of(function, replay)
