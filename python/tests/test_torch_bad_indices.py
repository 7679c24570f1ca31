"""A bad unpool index is an error. Here the cpu stands in for a GPU; test_torch_cuda.py has one."""

import textwrap

import pytest

torch = pytest.importorskip("torch")

import nnpool
import nnpool.torch as P

pytestmark = pytest.mark.usefixtures("on_cpu")

AS_ON_A_GPU = """
    from nnpool.torch import _launch
    replace(_launch, "is_on_gpu", lambda _tensor: True)
"""


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Sends CPU tensors down the GPU's path."""
    exec(textwrap.dedent(AS_ON_A_GPU), {"replace": monkeypatch.setattr})
    monkeypatch.setattr("nnpool.torch._bad_indices.alarms", {})


def unpool(*indices):
    return P.max_unpool1d(torch.ones(1, 1, len(indices)), torch.tensor([[indices]]), 2)


@pytest.mark.parametrize("bad", [-1, 4, 2**32 + 3])
def test_cpu_tensors_raise_at_once(bad):
    with pytest.raises(nnpool.InvalidError, match=str(bad)):
        unpool(1, bad)


@pytest.mark.usefixtures("as_on_a_gpu", "never_hands_over")
class TestTheGpusPath:
    @pytest.mark.parametrize("bad", [-1, 4, 2**32 + 3, -(2**63), 2**63 - 1])
    def test_the_following_call_raises_once(self, bad):
        assert unpool(1, bad).tolist() == [[[0, 1, 0, 0]]]
        with pytest.raises(nnpool.InvalidError, match=r"earlier max_unpool .* outside \[0, 4\)"):
            P.avg_pool1d(torch.ones(1, 1, 2), 2)
        assert unpool(0, 3).tolist() == [[[1, 0, 0, 1]]]
        P.check_indices()

    def test_backward_is_a_following_call(self):
        x = torch.ones(1, 1, 2, requires_grad=True)
        y = P.max_unpool1d(x, torch.tensor([[[1, 4]]]), 2)
        with pytest.raises(nnpool.InvalidError, match="earlier max_unpool"):
            y.sum().backward()

    @pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
    def test_first_use_in_another_mode(self, mode):
        with mode():
            unpool(0, 3)
        unpool(0, 4)
        with pytest.raises(nnpool.InvalidError, match="earlier max_unpool"):
            P.check_indices()

    def test_channels_last_indices_and_an_empty_batch(self):
        x = torch.ones(2, 3, 2, 2).to(memory_format=torch.channels_last)
        indices = torch.full_like(x, 15, dtype=torch.int64)
        P.max_unpool2d(x[:0], indices[:0], 2)
        P.max_unpool2d(x, indices, 2)
        P.check_indices()
        indices[1, 2, 0, 1] = 16
        P.max_unpool2d(x, indices, 2)
        with pytest.raises(nnpool.InvalidError, match=r"outside \[0, 16\)"):
            P.check_indices()

    def test_good_indices_that_follow_do_not_hide_it(self):
        """As when a GPU runs behind the host, or replays a graph."""
        alarm = nnpool.torch._bad_indices.alarm_of(torch.device("cpu"))
        for index in (4, 3):
            alarm.watch(torch.tensor([[index]]), 1, 4)
        with pytest.raises(nnpool.InvalidError, match="earlier max_unpool"):
            P.check_indices()

    def test_checking_names_the_index_at_once(self):
        with P.checking_indices(), pytest.raises(nnpool.InvalidError, match=str(2**32 + 3)):
            unpool(1, 2**32 + 3)
        P.check_indices()


@pytest.mark.usefixtures("as_on_a_gpu")
def test_the_error_is_not_taken_for_a_refusal():
    """PyTorch would pool the following call, and the error would be lost."""
    unpool(1, 4)
    with pytest.raises(nnpool.InvalidError, match="earlier max_unpool"):
        unpool(1, 2)


def test_the_last_calls_bad_index_is_reported_at_exit(run_python):
    program = f"""
    import sys, torch, nnpool.torch
    sys.stderr, replace = sys.stdout, setattr
    {AS_ON_A_GPU}
    nnpool.torch.max_unpool1d(torch.ones(1, 1, 1), torch.tensor([[[2]]]), 2)
    """
    assert "an earlier max_unpool on cpu had an index outside [0, 2)" in run_python(program)
