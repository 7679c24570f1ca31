"""PyTorch, eager and compiled, replayed from CUDA graphs so that dispatch costs it nothing."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from . import aten
from .cells import Cell
from .peer import Builder, Peer, Round

Call = Callable[[], Sequence[Tensor]]


def graph_round(calls: Sequence[Call]) -> Round:
    calls[0]()  # compiling, autotuning and loading cannot be captured
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = [call() for call in calls]  # all kept, so that the outputs rotate too

    def repeat(rounds: int) -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(rounds):
            graph.replay()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) / 1e3

    return Round(repeat, lambda: outputs[-1])


def host_round(calls: Sequence[Call]) -> Round:
    outputs = [call() for call in calls]

    def repeat(rounds: int) -> float:
        start = time.perf_counter()
        for _ in range(rounds):
            for i, call in enumerate(calls):
                outputs[i] = call()
        return time.perf_counter() - start

    return Round(repeat, lambda: outputs[-1])


def form_round(form: aten.Form, sets: Sequence[aten.Inputs]) -> Round:
    calls = [partial(form, inputs) for inputs in sets]
    return graph_round(calls) if sets[0].full.is_cuda else host_round(calls)


class Eager(Peer):
    version = f"PyTorch {torch.__version__}"

    def builders(self, cell: Cell) -> list[Builder]:
        return [partial(form_round, form) for form in aten.forms(cell)]


class Compiled(Peer):
    version = f"PyTorch {torch.__version__}, default mode, static shapes"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.compiled: dict[Cell, aten.Form] = {}
        # Cells share a few functions, so to Dynamo each new cell is a recompilation.
        torch._dynamo.config.recompile_limit = 1 << 20
        torch._dynamo.config.accumulated_recompile_limit = 1 << 20

    def builders(self, cell: Cell) -> list[Builder]:
        if cell not in self.compiled:
            # Of global pooling's two forms, the reduction is the one that Inductor compiles well.
            form = aten.forms(cell)[-1]
            self.compiled[cell] = torch.compile(form, fullgraph=True, dynamic=False)
        return [partial(form_round, self.compiled[cell])]
