"""The binding checks a call once, and reuses that for later calls that differ only in memory."""

from concurrent.futures import ThreadPoolExecutor

import pytest

torch = pytest.importorskip("torch")
import torch.nn.functional as F
from enabling import left, ran
from torch.testing import assert_close

import nnpool.torch as P
from nnpool.torch._window import Window

pytestmark = pytest.mark.usefixtures("disabled_afterwards")

aten = torch.ops.aten
WINDOW = ([3, 3], [2, 2], [1, 1], [1, 1], False)


def assert_served_in_turns(calls):
    """Three rounds, so that each call is made again after all the others."""
    wanted = [call() for call in calls]
    with P.enabled():
        found = [[call() for call in calls] for _ in range(3)]
    assert_close(found, [wanted] * 3)
    assert sum(ran().values()) == 3 * len(calls)


def forward_of(x):
    return lambda: aten.max_pool2d_with_indices(x, *WINDOW)


def shifted(tensor, elements):
    """A copy whose memory begins so many elements after an aligned address."""
    memory = tensor.new_empty(tensor.numel() + elements)
    return memory.as_strided(tensor.shape, tensor.stride(), elements).copy_(tensor)


def misaligned(tensor):
    """A copy whose elements begin at odd addresses."""
    memory = torch.frombuffer(bytearray(tensor.nbytes + 1), dtype=tensor.dtype, offset=1)
    return memory.view_as(tensor).copy_(tensor)


def new_input(device):
    return torch.randn(2, 8, 16, 16, device=device).to(memory_format=torch.channels_last)


def test_inputs_that_differ_in_memory_or_alignment(device):
    inputs = [shifted(new_input(device), elements) for elements in (0, 4, 1, 5)]
    assert_served_in_turns([forward_of(x) for x in inputs])


def test_inputs_that_differ_in_type_or_strides(device):
    x = new_input(device)
    assert_served_in_turns([forward_of(each) for each in (x, x.half(), x.contiguous())])


def test_backward_passes_that_differ_only_in_their_indices(device):
    x = new_input(device)
    dy, indices = forward_of(x)()
    assert_served_in_turns(
        [
            lambda each=each: aten.max_pool2d_with_indices_backward(dy, x, *WINDOW, each)
            for each in (indices, shifted(indices, 1), indices.contiguous())
        ]
    )


@pytest.mark.usefixtures("on_cpu")
def test_more_calls_than_are_remembered():
    line = torch.randn(1, 1, 1, 1500)
    by_shape = [lambda n=n: F.avg_pool2d(line[..., :n], (1, 2)) for n in range(2, 1500)]
    by_window = [lambda n=n: F.avg_pool2d(line, (1, 2), divisor_override=n) for n in range(1, 1500)]
    assert_served_in_turns(by_shape + by_window)


def test_threads_make_one_call_at_once(device):
    inputs = [new_input(device) for _ in range(4)] * 50
    wanted = [forward_of(x)() for x in inputs]
    with P.enabled(), ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda x: forward_of(x)(), inputs))
    assert_close(found, wanted)
    assert sum(ran().values()) == len(inputs)


@pytest.mark.parametrize("offset", [0, 256])
def test_an_input_whose_memory_was_freed_is_refused(device, offset):
    """As a sharded model leaves its parameters between their uses."""
    x = shifted(new_input(device), offset)
    arguments = (x, None, None, *Window("max", (2, 2), (2, 2)))
    assert_close(torch.ops.nnpool.forward(*arguments)[0], F.max_pool2d(x, 2))
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="is NULL"):
        torch.ops.nnpool.forward(*arguments)


def test_a_staged_input_is_aligned_on_its_device(opencl, monkeypatch, never_hands_over):
    monkeypatch.setenv("NNPOOL_DEVICE", opencl)
    values = torch.randn(2, 8, 64, 64)
    assert torch.equal(*[P.adaptive_avg_pool2d(x, 1) for x in (values, misaligned(values))])


@pytest.mark.usefixtures("on_cpu")
def test_elements_that_are_not_aligned_go_to_pytorch():
    values = torch.randn(1, 1, 4, 4)
    with P.enabled():
        assert_close(*[F.avg_pool2d(each, 2) for each in (values, misaligned(values))])
    assert "not aligned" in left()["aten::avg_pool2d"]
