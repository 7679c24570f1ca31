"""Times the steps of one network by each route to nnpool, and without it."""

import copy
import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

import nnpool.torch

from .networks import NETWORKS, loss, scores

ROUTES = ("enable", "convert")
MODES: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "train": torch.enable_grad,
    "infer": torch.inference_mode,
    "no_grad": torch.no_grad,
}
LEAST_ROUND_MILLISECONDS = 8


class Case(NamedTuple):
    network: str
    batch: int
    channels: str
    step: str


def taking(route: str | None) -> AbstractContextManager[None]:
    return nnpool.torch.enabled() if route == "enable" else nullcontext()


@dataclass
class Runner:
    model: nn.Module
    batch: Tensor
    mode: str
    route: str | None
    compiles: bool
    milliseconds: list[float] = field(default_factory=list)  # of a step, in each round
    peak_mebibytes: float = 0

    def __post_init__(self) -> None:
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=1e-4, momentum=0.9)
        if self.route == "convert":
            nnpool.torch.convert(self.model)

        def forward(x: Tensor) -> list[Tensor]:
            return scores(self.model, x)

        # Dynamo keeps its graphs with the code, and would reuse another route's.
        forward.__code__ = forward.__code__.replace(co_name=f"forward_{self.route}")
        self.forward: Any = torch.compile(forward) if self.compiles else forward

    def step(self) -> None:
        with torch.autocast("cuda", torch.bfloat16), MODES[self.mode]():
            outputs = self.forward(self.batch)
        if self.model.training:
            loss(outputs).backward()
            self.optimizer.step()
            self.optimizer.zero_grad()

    def milliseconds_per_step(self, steps: int) -> float:
        with taking(self.route):
            self.step()  # a change of route leaves the host's caches cold
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(steps):
                self.step()
            torch.cuda.synchronize()
            return 1e3 * (time.perf_counter() - start) / steps

    def gain_over(self, other: "Runner") -> float:
        """Round by round, since the host's speed changes from second to second."""
        pairs = zip(other.milliseconds, self.milliseconds, strict=True)
        return statistics.median(theirs / ours for theirs, ours in pairs)

    def warm_up(self) -> float:
        """The peak counts the batch, weights, momenta and what a step adds: no other runner's."""
        self.milliseconds_per_step(1)
        weights = sum(weight.nbytes for weight in self.model.parameters())
        own = self.batch.nbytes + weights * (2 if self.model.training else 1)
        others = torch.cuda.memory_allocated() - own
        torch.cuda.reset_peak_memory_stats()
        milliseconds = self.milliseconds_per_step(1)
        self.peak_mebibytes = (torch.cuda.max_memory_allocated() - others) / 2**20
        return milliseconds


def can_run(case: Case) -> bool:
    """Batch norm cannot train on one value, as Inception's auxiliary head has at batch 1."""
    return case.step != "train" or case.batch >= NETWORKS[case.network].least_training_batch


def measure(case: Case, routes: list[str], rounds: int, compiles: bool) -> list[Runner]:
    """PyTorch's own comes first."""
    torch.manual_seed(0)
    torch.compiler.reset()
    network = NETWORKS[case.network]
    layout = network.layout(channels_last=case.channels == "last")
    with torch.device("cuda"):
        model = network.build().to(memory_format=layout).train(case.step == "train")
        batch = torch.randn(network.batch_shape(case.batch)).to(memory_format=layout)
    runners = [
        Runner(copy.deepcopy(model), batch, case.step, route, compiles) for route in (None, *routes)
    ]
    steps = 1 + int(LEAST_ROUND_MILLISECONDS / min([runner.warm_up() for runner in runners]))
    # They take turns, and turns at going first, so that a drifting clock favours none.
    for turn in range(rounds):
        for runner in runners[:: -1 if turn % 2 else 1]:
            runner.milliseconds.append(runner.milliseconds_per_step(steps))
    return runners
