"""nnpool.torch on CUDA's streams and in its graphs."""

import pytest

torch = pytest.importorskip("torch")
import torch.nn.functional as F
from torch.testing import assert_close

import nnpool
import nnpool.torch as P

pytestmark = pytest.mark.usefixtures("cuda", "never_hands_over")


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
    with pytest.raises(RuntimeError, match="not on the input's device"):
        P.max_unpool1d(torch.ones(1, 1, 2, device="cuda"), torch.tensor([[[0, 2]]]), 2)


EARLIER_BAD_INDEX = r"earlier max_unpool on cuda:0 had an index outside \[0, 64\)"


@pytest.fixture
def pooled(monkeypatch):
    """Values and good indices to unpool into planes of 8x8, in a process that has yet to unpool."""
    monkeypatch.setattr("nnpool.torch._bad_indices.alarms", {})
    yield F.max_pool2d(torch.randn(2, 4, 8, 8, device="cuda"), 2, return_indices=True)
    torch.cuda.synchronize()


@pytest.mark.parametrize("format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("bad", [-1, 64, 2**32 + 3])
def test_a_bad_unpool_index_is_raised_by_a_following_call(pooled, bad, format):
    y, good = (each.to(memory_format=format) for each in pooled)
    indices = good.clone()
    indices[1, 2, 3, 0] = bad
    P.max_unpool2d(y, indices, 2)
    torch.cuda.synchronize()
    with pytest.raises(nnpool.InvalidError, match=EARLIER_BAD_INDEX):
        P.avg_pool2d(y, 2)
    # It is raised once, and CUDA still works.
    assert torch.equal(P.max_unpool2d(y, good, 2), F.max_unpool2d(y, good, 2))
    P.check_indices()


@pytest.mark.parametrize("deterministic", [False, True])
def test_watching_for_bad_indices_does_not_wait(pooled, deterministic):
    y, good = pooled
    bad, stream = good + 64, torch.cuda.Stream()
    torch.cuda.synchronize()
    torch.use_deterministic_algorithms(deterministic)
    try:
        with torch.cuda.stream(stream):
            P.max_unpool2d(y, good, 2)  # loading a kernel may wait
            P.check_indices()
            torch.cuda._sleep(2_000_000_000)
            for indices in (good, bad, good):
                P.max_unpool2d(y, indices, 2)
            assert not stream.query()
    finally:
        torch.use_deterministic_algorithms(False)
    with pytest.raises(nnpool.InvalidError, match=EARLIER_BAD_INDEX):
        P.check_indices()


def test_a_bad_unpool_index_in_a_replayed_graph(pooled):
    y, good = pooled
    indices, graph = good.clone(), torch.cuda.CUDAGraph()
    P.max_unpool2d(y, indices, 2)
    with torch.cuda.graph(graph):
        found = P.max_unpool2d(y, indices, 2)
    for _ in range(2):
        graph.replay()
        P.check_indices()
        for replayed in (good + 64, good):
            indices.copy_(replayed)
            graph.replay()
        assert torch.equal(found, F.max_unpool2d(y, good, 2))
        with pytest.raises(nnpool.InvalidError, match=EARLIER_BAD_INDEX):
            P.avg_pool2d(y, 2)


def test_a_bad_unpool_index_in_compiled_graphs(pooled):
    y, good = pooled
    compiled = torch.compile(
        lambda y, indices: P.max_unpool2d(y, indices, 2), mode="reduce-overhead", fullgraph=True
    )
    for _ in range(4):
        torch.compiler.cudagraph_mark_step_begin()
        assert torch.equal(compiled(y, good), F.max_unpool2d(y, good, 2))
    P.check_indices()
    torch.compiler.cudagraph_mark_step_begin()
    compiled(y, good + 64)
    with pytest.raises(nnpool.InvalidError, match=EARLIER_BAD_INDEX):
        P.check_indices()


def test_checking_names_a_bad_unpool_index_at_once(pooled):
    y, indices = pooled
    indices[0, 0, 0, 0] = 2**32 + 3
    with P.checking_indices(), pytest.raises(nnpool.InvalidError, match=str(2**32 + 3)):
        P.max_unpool2d(y, indices, 2)
    P.check_indices()


@pytest.mark.parametrize("used_before", [True, False])
def test_results_are_fresh_in_a_green_context(run_python, used_before):
    """In a process of its own, since a context that stayed current would spoil the other tests."""
    if not getattr(pytest.importorskip("torch.cuda.green_contexts"), "SUPPORTED", True):
        pytest.skip("this PyTorch has no green contexts")
    program = f"""
        import torch, nnpool.torch as P
        from torch.cuda.green_contexts import GreenContext

        def step(x):
            y, indices = P.max_pool2d(x, 2, return_indices=True)
            return y, P.avg_pool2d(P.max_unpool2d(y, indices, 2), 2)

        x = torch.zeros(2, 4, 64, 64, device="cuda")
        if {used_before}:
            step(x)
        torch.cuda.synchronize()
        context = GreenContext.create(num_sms=16, device_id=0)
        context.set_context()
        for value in (4, 8, 12, 16, 20):
            torch.cuda._sleep(200_000_000)  # a kernel that did not wait would read the last value
            x.fill_(value)
            print(*[sorted(set(y.flatten().tolist())) for y in step(x)])
        P.check_indices()
        context.pop_context()
        print(P.device_of(x).selector)
    """
    *found, device = run_python(program).splitlines()
    assert device == "cuda:0"
    assert found == [f"[{4.0 * turn}] [{1.0 * turn}]" for turn in range(1, 6)]
