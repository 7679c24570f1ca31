"""Decides who pools: nnpool where it serves the call, and otherwise PyTorch's own function."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.nn import functional

from .._context import Device
from .._errors import InvalidError, NoDeviceError, UnsupportedError
from . import _private
from ._bad_indices import BadIndexError
from ._binding import HAS_CUDA
from ._jit_unpool import trace_unpool
from ._launch import device_for
from ._report import tally

_Function = TypeVar("_Function", bound=Callable[..., Any])

PLAIN_TYPES = (Tensor, torch.nn.Parameter)
has_names = getattr(Tensor, "has_names", lambda _tensor: False)

if _private.missing:
    warnings.warn(
        f"PyTorch {torch.__version__} lacks {', '.join(_private.missing)}, so nnpool.torch leaves "
        "all pooling to PyTorch",
        RuntimeWarning,
        stacklevel=2,
    )


@functools.cache
def _can_open(device: torch.device) -> bool:
    if device.type != "cuda" or not HAS_CUDA:
        return False
    try:
        device_for(device)
    except NoDeviceError as error:
        message = f"nnpool leaves the pooling on {device} to PyTorch: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return False
    return True


@_private.constant_when_compiled
def serves_accelerator(device: torch.device) -> bool:
    """Dynamo would look through the cache, and so must not trace this."""
    return _can_open(device)


def serves_tensor(tensor: Any) -> bool:
    """Whether it is an ordinary dense tensor on one of nnpool's devices, of whichever dtype."""
    if type(tensor) not in PLAIN_TYPES or _private.missing:
        return False
    if not torch.compiler.is_dynamo_compiling():
        if _private.is_transforming():
            tensor = torch.func.debug_unwrap(tensor)
        if type(tensor) not in PLAIN_TYPES or has_names(tensor):
            return False
    if tensor.layout != torch.strided or tensor.is_nested:
        return False
    return bool(tensor.is_cpu or serves_accelerator(tensor.device))


def is_functionalizing() -> bool:
    return any(each.key() == _private.FUNCTIONALIZE for each in _private.transforms() or ())


@_private.constant_when_compiled
def _is_exporting() -> bool:
    """Run rather than traced, since Dynamo in 2.11 takes is_exporting() to be always true."""
    return bool(torch.compiler.is_exporting())


def are_modes_harmless() -> bool:
    """Whether the only TorchFunctionMode, if there is one, is that of the default device."""
    return all(isinstance(mode, _private.DefaultDeviceMode) for mode in _private.function_modes())


def _is_recorded(input: Tensor) -> bool:
    """Whether a tracer or a mode is watching, which should see PyTorch's own operators."""
    if torch.compiler.is_dynamo_compiling():
        return bool(_is_exporting() or _private.is_transforming())
    if _private.count_dispatch_modes() or _private.is_jit_tracing():
        return True
    if torch.overrides.has_torch_function_unary(input) and not are_modes_harmless():
        return True
    return bool(_private.is_transforming() and is_functionalizing())


def hand_over(theirs: Callable[..., Any], args: Any, kwargs: Any, why: Exception | str) -> Any:
    """Where PyTorch refuses too, nnpool's error is raised if it is also of PyTorch's class."""
    if torch.compiler.is_dynamo_compiling():
        return theirs(*args, **kwargs)
    tally[theirs.__name__, str(why)] += 1
    try:
        return theirs(*args, **kwargs)
    except TypeError:
        if _private.is_jit_tracing() and theirs.__name__.startswith("max_unpool"):
            return trace_unpool(int(theirs.__name__[-2]), *args, **kwargs)
        raise
    except (RuntimeError, ValueError) as error:
        if isinstance(why, InvalidError) and isinstance(why, type(error)):
            raise why from error
        raise


def in_place_of(ours: _Function, wrapper: Any) -> _Function:
    """Makes the wrapper pass for the function, with people, torch.compile and TorchScript."""
    functools.update_wrapper(wrapper, ours)
    # torch.compile limits the recompilations of a code object, so the functions must not share one.
    wrapper.__code__ = wrapper.__code__.replace(co_name=ours.__name__)
    _private.script_as(wrapper, getattr(functional, ours.__name__))
    return cast(_Function, wrapper)


def or_pytorch(ours: _Function) -> _Function:
    """Gives each call that the function does not serve to its namesake in torch.nn.functional."""
    theirs, on_nnpool = getattr(functional, ours.__name__), (ours.__name__, None)

    def routed(*args: Any, **kwargs: Any) -> Any:
        input: Any = args[0] if args else kwargs.get("input")
        if _is_recorded(input):
            return hand_over(theirs, args, kwargs, "a tracer or a mode is watching")
        if not serves_tensor(input):
            return hand_over(theirs, args, kwargs, "it is no ordinary tensor of nnpool's devices")
        try:
            result = ours(*args, **kwargs)
        except BadIndexError:  # PyTorch would answer it with an assertion that ends CUDA
            raise
        except (InvalidError, TypeError, UnsupportedError) as refusal:
            why = refusal
        else:
            if not torch.compiler.is_dynamo_compiling():
                tally[on_nnpool] += 1
            return result
        return hand_over(theirs, args, kwargs, why)

    return in_place_of(ours, routed)


def device_of(tensor: Tensor) -> Device:
    """The device that pools the tensor: its GPU, or for a CPU tensor $NNPOOL_DEVICE or cpu."""
    if not serves_tensor(tensor):
        raise UnsupportedError(
            f"nnpool leaves this {type(tensor).__name__} on {tensor.device} to PyTorch"
        )
    return device_for(tensor.device)
