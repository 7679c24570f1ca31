"""nnpool.torch on CUDA's streams and in its graphs."""

import pytest

torch = pytest.importorskip("torch")
import torch.nn.functional as F
from torch.testing import assert_close

import nnpool.torch as P

pytestmark = pytest.mark.usefixtures("cuda")


def step(M, x):
    """The unpool, and the global average of few large planes, take a workspace."""
    y, indices = M.max_pool2d(x, 2, return_indices=True)
    z = M.max_unpool2d(y, indices, 2) + M.max_pool2d(x, 3, 1, 1)
    mean = M.adaptive_avg_pool2d(z, 1)
    return z.detach(), mean.detach(), *torch.autograd.grad(z.sum() + mean.sum(), x)


def new_input():
    return torch.randn(1, 2, 512, 512, device="cuda", requires_grad=True)


def test_runs_on_the_tensors_gpu_whatever_nnpool_device_says(monkeypatch):
    monkeypatch.setenv("NNPOOL_DEVICE", "cpu")
    for number in range(torch.cuda.device_count()):
        x = torch.randn(2, 3, 8, 8, device=f"cuda:{number}")
        assert P.device_of(x).selector == f"cuda:{number}"
        assert_close(P.max_pool2d(x, 2), F.max_pool2d(x, 2))
    assert torch.cuda.current_device() == 0


def test_follows_the_current_stream_and_does_not_wait():
    x, values = new_input(), new_input().detach()
    side = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        step(P, x)
        torch.cuda._sleep(2_000_000_000)  # a kernel on any other stream would read the old values
        x.detach().copy_(values)
        found = step(P, x)
        assert not side.query()
    side.synchronize()
    assert_close(found, step(F, x))


def test_forward_and_backward_in_a_graph():
    x = new_input()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step(P, x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        found = step(P, x)
    for _ in range(2):
        x.detach().normal_()
        graph.replay()
        assert_close(found, step(F, x.detach().requires_grad_()))


def test_compiled_into_graphs():
    compiled = torch.compile(
        lambda x: P.avg_pool2d(P.max_pool2d(x, 3, 1, 1), 2), mode="reduce-overhead", fullgraph=True
    )
    for _ in range(4):
        x = new_input()
        ours, theirs = compiled(x), F.avg_pool2d(F.max_pool2d(x, 3, 1, 1), 2)
        assert_close(ours, theirs)
        assert_close(torch.autograd.grad(ours.sum(), x), torch.autograd.grad(theirs.sum(), x))


def test_indices_on_another_device_are_refused():
    with pytest.raises(RuntimeError, match="indices is on cpu"):
        P.max_unpool1d(torch.ones(1, 1, 2, device="cuda"), torch.tensor([[[0, 2]]]), 2)
