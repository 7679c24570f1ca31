"""Every private name of PyTorch's that nnpool uses, since any release may drop one.

A missing name gets a cautious stand-in, which is enough for the operators in stored programs. All
other calls then go to PyTorch.
"""

import ctypes
import functools
import pkgutil
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

missing: list[str] = []


def _find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (AttributeError, ImportError):
        return None


def _need(name: str, stand_in: Any) -> Any:
    found = _find(name)
    if found is None:
        missing.append(name.replace(":", "."))
    return stand_in if found is None else found


has_storage = _need("torch._C:_has_storage", lambda _tensor: False)
is_zero_tensor = _need("torch:Tensor._is_zerotensor", lambda _tensor: True)
count_dispatch_modes = _need("torch._C:_len_torch_dispatch_stack", lambda: 1)
function_modes = _need("torch.overrides:_get_current_function_mode_stack", list)
DefaultDeviceMode = _need("torch.utils._device:DeviceContext", ())
is_transforming = _need("torch._C:_are_functorch_transforms_active", lambda: False)
transforms = _need("torch._C._functorch:get_interpreter_stack", list)
VMAP = _need("torch._C._functorch:TransformType.Vmap", None)
FUNCTIONALIZE = _need("torch._C._functorch:TransformType.Functionalize", None)
TRANSFORMS_KEY = _need("torch:DispatchKey.FuncTorchDynamicLayerFrontMode", None)
storage_at = _need("torch._C:_construct_storage_from_data_pointer", None)
suggest_memory_format = _need(
    "torch._prims_common:suggest_memory_format", lambda _tensor: torch.contiguous_format
)
destroy_library = _need("torch.library:Library._destroy", None)

# Looking in this finds what it links too, which is all of LibTorch.
libtorch = ctypes.CDLL(torch._C.__file__)._handle

# Those below have a slower or narrower substitute, or serve TorchScript alone.
is_jit_tracing = _find("torch._C:_is_tracing") or _find("torch.jit:is_tracing") or (lambda: False)
dual_level = functools.partial(getattr, forward_ad, "_current_level", 0)  # -1 outside forward mode
unpool2d = _find("torch._C._nn:max_unpool2d") or torch.ops.aten.max_unpool2d
unpool3d = _find("torch._C._nn:max_unpool3d") or torch.ops.aten.max_unpool3d
_script_overloads = _find("torch._jit_internal:boolean_dispatched")
_find_script_builtin = _find("torch.jit._builtins:_find_builtin")
_add_script_builtin = _find("torch.jit._builtins:_register_builtin")


def without_wrapper(operator: Any) -> Any:
    """What an operator's Python object calls."""
    return getattr(operator, "_op", operator)


def schema_of(operator: Any) -> Any:
    return operator._schema


# These two import Inductor, which only enable() should wait for.


def inductor_config() -> Any:
    config = _find("torch._inductor.config")
    return config if hasattr(config, "pre_grad_custom_pass") else None


def graph_pass_class() -> Any:
    return _find("torch._inductor.custom_graph_pass.CustomGraphPass")


def script_as(ours: Any, theirs: Callable[..., Any]) -> None:
    """Makes torch.jit.script compile a call of `ours` as one of `theirs`."""
    operator = _find_script_builtin and _find_script_builtin(theirs)
    if operator and _add_script_builtin:
        _add_script_builtin(ours, operator)
    elif _script_overloads is not None and theirs in _script_overloads:
        _script_overloads[ours] = _script_overloads[theirs]
    else:
        ours.__prepare_scriptable__ = lambda: theirs


def constant_when_compiled(function: Any) -> Any:
    """torch.compiler.assume_constant_result(), without the seconds that importing Dynamo takes."""
    function._dynamo_marked_constant = True
    return function
