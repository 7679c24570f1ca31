"""One way to write a cell in PyTorch, and the tensors that it runs on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Inputs(NamedTuple):
    """Whatever the pass, `full` is shaped as the large tensor and `pooled` as the small one."""

    full: Tensor
    pooled: Tensor
    indices: Any = None  # a Tensor where the pass reads indices
    samples: Any = None  # a Tensor for fractional windows

    def clone(self) -> "Inputs":
        return Inputs._make(None if tensor is None else tensor.clone() for tensor in self)

    def row_major(self) -> "Inputs":
        return Inputs._make(None if tensor is None else tensor.contiguous() for tensor in self)


Form = Callable[[Inputs], Sequence[Tensor]]
Call = Callable[[], Sequence[Tensor]]


@dataclass(frozen=True)
class Gradient:
    """The form that autograd derives from a forward pass."""

    forward: Callable[[Tensor], Tensor]

    def __call__(self, t: Inputs) -> Sequence[Tensor]:
        """Both passes, for a compiler to trace. This imports Dynamo, so eager goes by bind()."""
        return torch.func.vjp(self.forward, t.full)[1](t.pooled)


def bind(form: Form, t: Inputs) -> Call:
    """A gradient's forward pass runs here, once, so that what it saves is not timed."""
    if not isinstance(form, Gradient):
        return partial(form, t)
    x = t.full.detach().requires_grad_()
    # torch.autograd.grad(y, x, dy, retain_graph=True), less its first call's import of SymPy,
    # which can take longer than all the timing.
    return partial(
        torch.autograd.Variable._execution_engine.run_backward,
        tensors=(form.forward(x),),
        grad_tensors=(t.pooled,),
        keep_graph=True,
        create_graph=False,
        inputs=(x,),
        allow_unreachable=False,
        accumulate_grad=False,
    )
