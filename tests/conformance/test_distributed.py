"""A converted model trains under DistributedDataParallel, its ranks sharing one kernel cache."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch

from .compare import distance, sum_tolerance
from .target import BACKEND

TESTS = Path(__file__).parents[1]


def train(folder, cache, ranks):
    """Each rank's weights, after checking that converting the model did not change them."""
    folder.mkdir()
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
        assert distance(weights["converted"], weights["original"]) <= sum_tolerance(torch.float64)
    return [weights["converted"] for weights in results]


def files(cache):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in cache.iterdir()}


@pytest.mark.skipif(BACKEND == "cpu", reason="cpu compiles no kernels")
def test_two_ranks_share_a_cold_cache(tmp_path):
    cache = tmp_path / "cache"
    first, second = train(tmp_path / "cold", cache, ranks=2)
    assert distance(first, second) == 0
    filled = files(cache)
    assert filled

    # A kernel whose file was missing or damaged would be compiled and written again.
    train(tmp_path / "warm", cache, ranks=1)
    assert files(cache) == filled
