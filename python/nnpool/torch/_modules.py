"""convert(), and the pooling modules that it swaps in.

Pickled models name this file, its classes and _forward(), which therefore keep their names.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from torch import Tensor, fx, nn

from ._arguments import adaptive_pool, avg_pool, fractional_max_pool, lp_pool, max_pool, max_unpool

# torch.fx records each as one node, as it does PyTorch's own.
fx.wrap("adaptive_pool")
fx.wrap("avg_pool")
fx.wrap("fractional_max_pool")
fx.wrap("lp_pool")
fx.wrap("max_pool")
fx.wrap("max_unpool")

_Model = TypeVar("_Model", bound=nn.Module)


def _max(dims: int, pool: Any, input: Tensor) -> Any:
    window = (pool.kernel_size, pool.stride, pool.padding, pool.dilation, pool.ceil_mode)
    return max_pool(dims, input, *window, pool.return_indices)


def _avg(dims: int, pool: Any, input: Tensor) -> Tensor:
    window = (pool.kernel_size, pool.stride, pool.padding, pool.ceil_mode)
    divisor = pool.divisor_override if dims > 1 else None
    return avg_pool(dims, input, *window, pool.count_include_pad, divisor)


def _lp(dims: int, pool: Any, input: Tensor) -> Tensor:
    return lp_pool(
        dims, input, float(pool.norm_type), pool.kernel_size, pool.stride, pool.ceil_mode
    )


def _adaptive_max(dims: int, pool: Any, input: Tensor) -> Any:
    return adaptive_pool("max", dims, input, pool.output_size, pool.return_indices)


def _adaptive_avg(dims: int, pool: Any, input: Tensor) -> Tensor:
    return adaptive_pool("avg", dims, input, pool.output_size)


def _fractional(dims: int, pool: Any, input: Tensor) -> Any:
    window = (pool.kernel_size, pool.output_size, pool.output_ratio)
    return fractional_max_pool(dims, input, *window, pool.return_indices, pool._random_samples)


def _unpool(
    dims: int, pool: Any, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
) -> Tensor:
    return max_unpool(
        dims, input, indices, pool.kernel_size, pool.stride, pool.padding, output_size
    )


_FAMILIES: dict[str, Callable[..., Any]] = {
    "MaxPool": _max,
    "AvgPool": _avg,
    "LPPool": _lp,
    "AdaptiveMaxPool": _adaptive_max,
    "AdaptiveAvgPool": _adaptive_avg,
    "FractionalMaxPool": _fractional,
    "MaxUnpool": _unpool,
}
_RUNS = {
    getattr(nn, f"{family}{dims}d"): run
    for family, run in _FAMILIES.items()
    for dims in ((2, 3) if run is _fractional else (1, 2, 3))
}


def _forward(base: type[nn.Module], pool: nn.Module, *args: Any, **kwargs: Any) -> Any:
    dims = int(base.__name__[-2])  # torch.compile would make a number that is kept symbolic
    return _RUNS[base](dims, pool, *args, **kwargs)


def _subclass(base: type[nn.Module]) -> type[nn.Module]:
    """Its forward has the base's parameters, by which torch.export and torch.fx know inputs."""

    def pool(self: nn.Module, input: Tensor) -> Any:
        return _forward(base, self, input)

    def unpool(
        self: nn.Module, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Any:
        return _forward(base, self, input, indices, output_size)

    forward = unpool if _RUNS[base] is _unpool else pool
    return type(base.__name__, (base,), {"forward": forward, "__module__": __name__})


_SUBCLASSES = {base: _subclass(base) for base in _RUNS}
globals().update({subclass.__name__: subclass for subclass in _SUBCLASSES.values()})


def convert(model: _Model) -> _Model:
    """Makes the model's pooling modules run on nnpool, in place, and returns it.

    Each stays the same object, with its hooks and attributes, and an instance of its class. Those
    with a `forward` of their own are left alone, as are calls of torch.nn.functional.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    for module in model.modules():
        kind: Any = type(module)
        base: Any = next((each for each in kind.__mro__ if each in _RUNS), None)
        if base is None or kind.forward is not base.forward or "forward" in vars(module):
            continue
        if kind is base:
            module.__class__ = _SUBCLASSES[base]
        else:  # a class made here for the user's would not unpickle
            module.forward = partial(_forward, base, module)
    return model
