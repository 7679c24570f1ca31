"""The host's time for a pool that is too small to keep the GPU busy."""

import timeit
from collections.abc import Callable

import torch

import nnpool.torch

from .runner import ROUTES, taking
from .tables import print_heads, print_row

CALLS_PER_BATCH = 20
BATCHES_PER_ROUND = 5
ROUNDS = 40


def microseconds(call: Callable[[], object]) -> float:
    """The least of many short batches, since other work on the machine only adds to it."""
    timer = timeit.Timer(call, torch.cuda.synchronize)
    times = timer.repeat(BATCHES_PER_ROUND, CALLS_PER_BATCH)
    return 1e6 * min(times) / CALLS_PER_BATCH


def times_of(route: str | None) -> list[float]:
    pool = torch.nn.MaxPool2d(3, 2, 1)
    if route == "convert":
        nnpool.torch.convert(pool)
    x = torch.randn(1, 1, 4, 4, device="cuda")
    leaf, dy = x.clone().requires_grad_(), torch.ones(1, 1, 2, 2, device="cuda")
    calls = (lambda: pool(x), lambda: pool(leaf), lambda: torch.autograd.grad(pool(leaf), leaf, dy))
    with taking(route):
        with torch.inference_mode():
            inferring = microseconds(calls[0])
        return [inferring, *[microseconds(call) for call in calls]]


def print_host_times() -> None:
    calls = ("In inference mode", "Forward", "Needing a gradient", "With backward")
    print_heads("MaxPool2d(3, 2, 1) of 1x1x4x4, µs", *calls)
    routes = (None, *ROUTES)
    # They take turns, since the host's speed changes from second to second.
    rounds = [[times_of(route) for route in routes] for _ in range(ROUNDS)]
    for route, least in zip(routes, torch.tensor(rounds).amin(0).tolist(), strict=True):
        print_row(route or "PyTorch", *[f"{each:.1f}" for each in least])
