"""convert() and revert(), and the pooling modules that they swap in and out.

Pickled models name this file, its classes, _blank() and _forward(), which therefore keep their
names.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch.nn.functional as F  # noqa: F401 (TorchScript looks it up here: see _converted_class)
from torch import Tensor, nn

from . import _functional

_Model = TypeVar("_Model", bound=nn.Module)
_Arguments = Callable[[Any], tuple[Any, ...]]

_UNPOOLS = (nn.MaxUnpool1d, nn.MaxUnpool2d, nn.MaxUnpool3d)


def _arguments_of_average(m: Any) -> tuple[Any, ...]:
    shared = (m.kernel_size, m.stride, m.padding, m.ceil_mode, m.count_include_pad)
    return shared if isinstance(m, nn.AvgPool1d) else (*shared, m.divisor_override)


# For each family of modules: its function, and that function's arguments from a module.
_FAMILIES: dict[str, tuple[str, _Arguments]] = {
    "MaxPool": (
        "max_pool",
        lambda m: (m.kernel_size, m.stride, m.padding, m.dilation, m.ceil_mode, m.return_indices),
    ),
    "AvgPool": ("avg_pool", _arguments_of_average),
    "LPPool": ("lp_pool", lambda m: (float(m.norm_type), m.kernel_size, m.stride, m.ceil_mode)),
    "AdaptiveMaxPool": ("adaptive_max_pool", lambda m: (m.output_size, m.return_indices)),
    "AdaptiveAvgPool": ("adaptive_avg_pool", lambda m: (m.output_size,)),
    "FractionalMaxPool": (
        "fractional_max_pool",
        lambda m: (
            m.kernel_size,
            m.output_size,
            m.output_ratio,
            m.return_indices,
            m._random_samples,
        ),
    ),
    "MaxUnpool": ("max_unpool", lambda m: (m.kernel_size, m.stride, m.padding)),
}
_CALLS: dict[type[nn.Module], tuple[Callable[..., Any], _Arguments]] = {
    getattr(nn, f"{family}{dims}d"): (getattr(_functional, f"{function}{dims}d"), arguments)
    for family, (function, arguments) in _FAMILIES.items()
    for dims in (1, 2, 3)
    if (family, dims) != ("FractionalMaxPool", 1)
}


def _forward(base: type[nn.Module], pool: nn.Module, *args: Any, **kwargs: Any) -> Any:
    """Models that the first release stored have this in the instances of a user's subclass."""
    return _converted_class(base).forward(pool, *args, **kwargs)


def _base_of(kind: type[nn.Module]) -> Any:
    return next((each for each in kind.__mro__ if each in _CALLS), None)


_converted_classes: dict[type[nn.Module], type[nn.Module]] = {}


def _converted_class(kind: type[nn.Module]) -> type[nn.Module]:
    """The subclass of one of PyTorch's pools, or of a user's subclass, that runs on nnpool."""
    if kind in _converted_classes:
        return _converted_classes[kind]
    base = _base_of(kind)
    function, arguments_of = _CALLS[base]

    def pool(self: nn.Module, input: Tensor) -> Any:
        return function(input, *arguments_of(self))

    def unpool(
        self: nn.Module, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Any:
        return function(input, indices, *arguments_of(self), output_size)

    def reduce(self: nn.Module, _protocol: int) -> Any:
        return _blank, (kind,), self.__getstate__()

    forward: Any = unpool if base in _UNPOOLS else pool
    # TorchScript compiles the source of the wrapped function, which is PyTorch's own forward.
    forward.__wrapped__ = base.forward
    members = {"forward": forward, "__reduce_ex__": reduce, "__module__": __name__}
    return _converted_classes.setdefault(kind, type(kind.__name__, (kind,), members))


def _blank(kind: type[nn.Module]) -> nn.Module:
    """What a converted module is unpickled into, since its class may have no name to import."""
    return object.__new__(_converted_class(kind))


globals().update({base.__name__: _converted_class(base) for base in _CALLS})


def revert(model: _Model) -> _Model:
    """Undoes convert(), in place, and returns the model, which then needs no nnpool."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    for module in model.modules():
        kind: Any = type(module)
        if _converted_classes.get(kind.__base__) is kind:
            module.__class__ = kind.__base__
        if getattr(vars(module).get("forward"), "func", None) is _forward:
            del module.forward
    return model


def convert(model: _Model) -> _Model:
    """Makes the model's pooling modules run on nnpool, in place, and returns it.

    Each stays the same object, with its hooks and attributes, and an instance of its class. Those
    with a `forward` of their own are left alone, as are calls of torch.nn.functional.
    """
    for module in revert(model).modules():
        kind = type(module)
        base = _base_of(kind)
        if base is not None and kind.forward is base.forward and "forward" not in vars(module):
            module.__class__ = _converted_class(kind)
    return model
