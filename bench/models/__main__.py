"""Reports the training step time and peak memory of networks on a CUDA GPU, as a Markdown table,
with PyTorch's pooling and with nnpool's."""

import argparse
import copy
import statistics
import sys
import time
import traceback

import torch
from torch import Tensor, nn

import nnpool.torch

from .networks import NETWORKS, Network, loss, scores

MODES = {"f32, channels first": False, "bf16 autocast, channels last": True}
WARM_UP_STEPS = 3
ROUNDS = 9
STEPS_PER_ROUND = 3


class Trainer:
    def __init__(self, model: nn.Module, batch: Tensor, autocast: bool) -> None:
        self.model, self.batch, self.autocast = model, batch, autocast
        self.optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)

    def step(self) -> None:
        with torch.autocast("cuda", torch.bfloat16, enabled=self.autocast):
            value = loss(scores(self.model, self.batch))
        value.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()

    def milliseconds_per_step(self, steps: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(steps):
            self.step()
        torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start) / steps

    def peak_mebibytes(self) -> float:
        """The batch, weights, momenta and what a step adds, but not the other trainer's memory."""
        own = self.batch.nbytes + 2 * sum(weight.nbytes for weight in self.model.parameters())
        others = torch.cuda.memory_allocated() - own
        torch.cuda.reset_peak_memory_stats()
        self.step()
        return float(torch.cuda.max_memory_allocated() - others) / 2**20


def spread(values: list[float], digits: int) -> str:
    middle, low, high = (f"{pick(values):.{digits}f}" for pick in (statistics.median, min, max))
    return f"{middle} ({low} to {high})"


def measure(network: Network, mixed: bool) -> list[str]:
    torch.manual_seed(0)
    layout = network.layout(channels_last=mixed)
    model = network.build().to("cuda", memory_format=layout)
    batch = torch.randn(network.batch, device="cuda").to(memory_format=layout)
    models = model, nnpool.torch.convert(copy.deepcopy(model))
    trainers = [Trainer(each, batch, autocast=mixed) for each in models]
    for trainer in trainers:
        trainer.milliseconds_per_step(WARM_UP_STEPS)

    # The two take turns, and turns at going first, so that a drifting clock favours neither.
    times: list[list[float]] = [[], []]
    for round_ in range(ROUNDS):
        for which in (round_ % 2, 1 - round_ % 2):
            times[which].append(trainers[which].milliseconds_per_step(STEPS_PER_ROUND))
    speed_ups = [before / after for before, after in zip(*times, strict=True)]
    peaks = [f"{trainer.peak_mebibytes():.0f}" for trainer in trainers]
    return [spread(times[0], 2), spread(times[1], 2), spread(speed_ups, 3), *peaks]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.models", description=__doc__)
    parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA GPU")

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__} eager, SGD with momentum.")
    print(f"Median (least to most) of {ROUNDS} alternating rounds of {STEPS_PER_ROUND} steps.\n")
    heads = ["Network", "Batch", "Mode", "PyTorch, ms", "nnpool, ms", "Speed-up"]
    heads += ["PyTorch, MiB", "nnpool, MiB"]
    print_row(*heads)
    print_row(*["---"] * len(heads))
    status = 0
    for name, network in NETWORKS.items():
        for mode, mixed in MODES.items():
            try:
                print_row(name, "x".join(map(str, network.batch)), mode, *measure(network, mixed))
            except RuntimeError:
                print(f"{name}, {mode} failed:\n{traceback.format_exc()}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
