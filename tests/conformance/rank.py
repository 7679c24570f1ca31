"""One process of a DistributedDataParallel job: python -m conformance.rank FOLDER RANK RANKS."""

import copy
import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed, nn

import nnpool.torch

from .target import SEED, TENSORS
from .watch import watching

STEPS = 3


def train(model, batches):
    parallel = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    distributed.barrier()  # so that all ranks want the same kernels at the same time
    for batch in batches:
        optimizer.zero_grad()
        parallel(batch).square().mean().backward()
        optimizer.step()
    return [weight.detach().cpu() for weight in model.parameters()]


def main(folder, rank, ranks):
    distributed.init_process_group(
        "gloo",
        init_method=(folder / "rendezvous").as_uri(),
        rank=rank,
        world_size=ranks,
        timeout=timedelta(minutes=2),
    )
    torch.manual_seed(SEED)
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3),
        nn.MaxPool2d(3, 2, 1),
        nn.Conv2d(8, 8, 3),
        nn.AvgPool2d(2),
        nn.Conv2d(8, 4, 1),
        nn.AdaptiveAvgPool2d(1),
    ).to(TENSORS, torch.float64)
    torch.manual_seed(SEED + 1 + rank)
    batches = torch.randn(STEPS, 4, 3, 22, 22, dtype=torch.float64).to(TENSORS)
    weights = {"initial": [weight.detach().cpu().clone() for weight in model.parameters()]}
    with watching() as seen:
        weights["converted"] = train(nnpool.torch.convert(copy.deepcopy(model)), batches)
    seen.assert_nnpool_alone_ran()
    with watching() as seen, nnpool.torch.enabled():
        weights["enabled"] = train(copy.deepcopy(model), batches)
    seen.assert_nnpool_alone_ran()
    weights["original"] = train(model, batches)
    torch.save(weights, folder / f"{rank}.pt")
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
