"""PyTorch, eager and compiled, replayed from CUDA graphs so that dispatch costs it nothing."""

import time
from collections.abc import Sequence
from functools import cache, partial

import torch

from . import aten
from .cells import Cell
from .form import Call, Form, Inputs, bind
from .peer import Builder, Peer, Round


@cache
def capture_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def graph_round(calls: Sequence[Call]) -> Round:
    calls[0]()  # compiling, autotuning and loading cannot be captured
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=capture_stream()):
        outputs = [call() for call in calls]  # all kept, so that the outputs rotate too

    def repeat(rounds: int) -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(rounds):
            graph.replay()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) / 1e3

    return Round(repeat, lambda: outputs[-1], held=calls)


def host_round(calls: Sequence[Call]) -> Round:
    outputs = [call() for call in calls]

    def repeat(rounds: int) -> float:
        start = time.perf_counter()
        for _ in range(rounds):
            for i, call in enumerate(calls):
                outputs[i] = call()
        return time.perf_counter() - start

    return Round(repeat, lambda: outputs[-1])


def form_round(form: Form, sets: Sequence[Inputs]) -> Round:
    if not sets[0].full.is_cuda:
        return host_round([bind(form, inputs) for inputs in sets])
    # Autograd runs a backward pass on the stream of its forward pass.
    torch.cuda.synchronize()
    with torch.cuda.stream(capture_stream()):
        return graph_round([bind(form, inputs) for inputs in sets])


class Eager(Peer):
    version = f"PyTorch {torch.__version__}"

    def builders(self, cell: Cell) -> list[Builder]:
        workload, forms = cell.workload, aten.forms(cell)
        if cell.pass_ == "infer" and workload.window and workload.is_worth_separating:
            forms.append(aten.axis_by_axis(workload, workload.window))
        return [partial(form_round, form) for form in forms]


class Compiled(Peer):
    version = f"PyTorch {torch.__version__}, default mode, static shapes"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.compiled: dict[Cell, Form] = {}
        # Cells share a few functions, so to Dynamo each new cell is a recompilation.
        torch._dynamo.config.recompile_limit = 1 << 20
        torch._dynamo.config.accumulated_recompile_limit = 1 << 20

    def builders(self, cell: Cell) -> list[Builder]:
        if cell not in self.compiled:
            # Of global pooling's forms, the reduction is the one that Inductor compiles well.
            form = aten.forms(cell)[-1]
            self.compiled[cell] = torch.compile(form, fullgraph=True, dynamic=False)
        return [partial(form_round, self.compiled[cell])]
