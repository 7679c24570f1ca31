"""A model trains on nnpool under DistributedDataParallel, its ranks sharing one kernel cache."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch

import nnpool

from . import draw
from .compare import assert_equal, distance, sum_tolerance
from .target import BACKEND, SELECTOR, TENSORS

TESTS = Path(__file__).parents[1]


def train(folder, cache, ranks):
    """Each rank's weights, after checking that converting the model did not change them."""
    environment = {**os.environ, "NNPOOL_CACHE_DIR": str(cache), "GLOO_SOCKET_IFNAME": "lo"}
    with ExitStack() as stack:
        processes = []
        for rank in range(ranks):
            command = [sys.executable, "-m", f"{__package__}.rank", folder, str(rank), str(ranks)]
            process = stack.enter_context(subprocess.Popen(command, cwd=TESTS, env=environment))
            stack.callback(process.kill)
            processes.append(process)
        assert [process.wait(timeout=300) for process in processes] == [0] * ranks

    results = [torch.load(folder / f"{rank}.pt") for rank in range(ranks)]
    for weights in results:
        assert distance(weights["converted"], weights["initial"]) > 1e-3
        for route in ("converted", "enabled"):
            assert distance(weights[route], weights["original"]) <= sum_tolerance(torch.float64)
    return [weights["converted"] for weights in results]


def use_cache(cache):
    """Runs the model's max pool in a new context, and gives the two passes' reports."""
    pool = nnpool.Pool("max", (3, 3), 2, 1, index_layout="window")
    x = draw.distinct((4, 8, 20, 20)).requires_grad_()
    want = torch.nn.functional.max_pool2d(x, 3, 2, 1)
    first, second = nnpool.Report(), nnpool.Report()
    with nnpool.Context(SELECTOR, cache_dir=cache) as context:
        placed = x.detach().to(TENSORS)
        y, indices = nnpool.forward(pool, placed, return_indices=True, device=context, report=first)
        ones = torch.ones_like(y)
        dx = nnpool.backward(pool, ones, x.shape, indices=indices, device=context, report=second)
    assert_equal("y", y, want)
    assert_equal("dx", dx, *torch.autograd.grad(want.sum(), x))
    return first, second


@pytest.mark.skipif(BACKEND == "cpu", reason="cpu compiles no kernels")
def test_two_ranks_share_a_cold_cache(tmp_path):
    cache = tmp_path / "cache"
    first, second = train(tmp_path, cache, ranks=2)
    assert distance(first, second) == 0
    assert {path.suffix for path in cache.iterdir()} == {".bin"}, "no draft is left behind"
    for report in use_cache(cache):
        assert report.kernels_loaded > 0 and report.kernels_compiled == 0
