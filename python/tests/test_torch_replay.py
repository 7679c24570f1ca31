"""A call that repeats an earlier one's signature is replayed, and nothing else about it differs."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

torch = pytest.importorskip("torch")
import numpy as np
import torch.nn.functional as F
from torch import nn
from torch.autograd import forward_ad
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

import nnpool.torch as P
from nnpool.torch import _arguments, _replay

pytestmark = pytest.mark.usefixtures("on_cpu")

CALLS = [
    ("max_pool", (3, 2, 1), {}),
    ("max_pool", ([2],), {"return_indices": True, "ceil_mode": True}),
    ("avg_pool", (3,), {"stride": 1, "padding": 1, "count_include_pad": False}),
    ("adaptive_max_pool", (2,), {}),
    ("adaptive_max_pool", (3, True), {}),
    ("adaptive_avg_pool", (1,), {}),
    ("adaptive_avg_pool", (), {"output_size": 3}),
]


@pytest.fixture
def readings(monkeypatch):
    """The shape of each input for which a function read its arguments."""
    shapes, check = [], _arguments.check_input

    def counted(input, *args, **kwargs):
        shapes.append(input.shape)
        check(input, *args, **kwargs)

    monkeypatch.setattr(_arguments, "check_input", counted)
    return shapes


@pytest.fixture
def warm(readings):
    """An input for which max_pool2d(x, 2) is replayed."""
    x = torch.randn(2, 3, 6, 6)
    P.max_pool2d(x, 2)
    readings.clear()
    P.max_pool2d(x, 2)
    assert not readings
    return x


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def assert_as_pytorch(name, x, *args, **kwargs):
    outcomes = []
    for module in (P, F):
        result = getattr(module, name)(x, *args, **kwargs)
        results = list(result) if type(result) is tuple else [result]
        y = results[0]
        dy = torch.arange(y.numel(), dtype=y.dtype).view(y.shape)
        outcomes.append((results, torch.autograd.grad(y, x, dy) if y.requires_grad else None))
    (ours, our_gradient), (theirs, their_gradient) = outcomes
    assert_close(ours, theirs)
    assert_close(our_gradient, their_gradient)
    assert [each.is_contiguous() for each in ours] == [each.is_contiguous() for each in theirs]


@pytest.mark.usefixtures("never_hands_over")
@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize(("family", "args", "kwargs"), CALLS)
def test_calls_that_differ_only_in_their_input_are_told_apart(family, args, kwargs, dims, readings):
    name = f"{family}{dims}d"
    for _ in range(2):
        for size, dtype in [(5, torch.float32), (6, torch.float32), (6, torch.float64)]:
            for arrange in (channels_last, torch.clone):
                for needs_gradient, records in [(False, True), (True, False), (True, True)]:
                    x = arrange(torch.randn(2, 3, *[size] * dims, dtype=dtype))
                    readings.clear()
                    with torch.set_grad_enabled(records):
                        assert_as_pytorch(name, x.requires_grad_(needs_gradient), *args, **kwargs)
    assert not readings


def test_inputs_with_the_same_strides_are_told_apart(readings):
    whole = torch.randn(1, 2, 21, 21, requires_grad=True)
    P.avg_pool2d(whole.detach().to("meta"), 2)
    for x in (whole, whole[..., :9], whole.detach(), whole.detach()):
        readings.clear()
        assert_as_pytorch("avg_pool2d", x, 2)
    assert not readings
    with pytest.raises(RuntimeError, match="Byte"):
        P.avg_pool2d(whole.to(torch.uint8), 2)


def test_a_replay_on_a_gpu(cuda, readings):
    pool, stream = P.convert(nn.MaxPool2d(3, 2, 1)), torch.cuda.Stream()
    for device in ("cpu", "cuda", "cuda"):
        readings.clear()
        with torch.cuda.stream(stream):
            x = torch.randn(2, 8, 9, 9, device=device, requires_grad=True)
            ours, theirs = pool(x), F.max_pool2d(x, 3, 2, 1)
            assert_close(ours, theirs)
            assert_close(*[torch.autograd.grad(y.sum(), x) for y in (ours, theirs)])
    assert not readings


def test_replays_are_reported(warm):
    P.report(clear=True)
    for _ in range(3):
        P.max_pool2d(input=warm, kernel_size=2)
    assert P.report() == [("max_pool2d", 3, None)]


def test_the_default_device_does_not_stop_a_replay(warm, readings):
    with torch.device("meta"):
        y = P.max_pool2d(warm, 2)
    assert_close(y, F.max_pool2d(warm, 2))
    assert not readings


def test_a_module_follows_changes_to_its_attributes():
    x, pool = torch.randn(1, 2, 8, 8), P.convert(nn.AvgPool2d([2, 2], 1))
    for taps in (2, 3, 2):
        pool.kernel_size[0] = taps
        for divisor in (None, None, 7):
            pool.divisor_override = divisor
            assert_close(pool(x), F.avg_pool2d(x, (taps, 2), 1, divisor_override=divisor))


@pytest.mark.parametrize(
    ("valid", "alike"),
    [(2, 2.0), ((2, 2), (2.0, 2)), (np.int64(2), np.int64(2).view(np.float64))],
)
def test_values_that_resemble_valid_ones(valid, alike, warm):
    for _ in range(2):
        assert_close(P.max_pool2d(warm, valid), F.max_pool2d(warm, 2))
    with pytest.raises(TypeError):
        P.max_pool2d(warm, alike)


def test_steps_around_the_pass_are_never_left_out():
    half = torch.randn(1, 2, 4, 4, 4, dtype=torch.bfloat16)
    for widens in (False, False, True, True, False):
        assert_as_pytorch("adaptive_max_pool2d", half[0], (0, 2))
        assert_as_pytorch("adaptive_avg_pool2d", half.float(), 1)
        with torch.autocast("cpu", enabled=widens):
            assert_as_pytorch("max_pool3d", half, 2)


def test_tensors_that_are_not_just_their_memory(warm):
    assert_close(P.max_pool2d(torch._neg_view(warm), 2), F.max_pool2d(-warm, 2))
    assert_close(P.max_pool2d(torch._efficientzerotensor(warm.shape), 2), torch.zeros(2, 3, 3, 3))
    assert P.max_pool2d(warm.to("meta"), 2).is_meta
    assert P.max_pool2d(warm.to_mkldnn(), 2).is_mkldnn


def test_a_subclass_goes_to_pytorch(warm, calls):
    kind = type("Labelled", (torch.Tensor,), {})
    assert type(P.max_pool2d(warm.as_subclass(kind), 2)) is kind and not calls


def test_under_torch_func_a_tensor_from_outside_is_pooled_too(warm):
    leaf, scales = warm.requires_grad_(), torch.tensor([2.0, 3.0])
    P.max_pool2d(leaf, 2)
    scaled = torch.vmap(lambda scale: scale * P.max_pool2d(leaf, 2))(scales)
    assert_close(scaled[1], 3 * F.max_pool2d(leaf, 2))


def test_a_tangent_is_not_dropped(warm):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(warm, torch.randn_like(warm))
        assert_close(*[forward_ad.unpack_dual(each.max_pool2d(dual, 2)) for each in (P, F)])


def test_modes_still_see_pytorchs_operators(warm):
    seen = []

    def note(_mode, function, _types, args=(), kwargs=None):
        seen.append(function.__name__)
        return function(*args, **kwargs or {})

    for base, hook in [(TorchFunctionMode, "function"), (TorchDispatchMode, "dispatch")]:
        seen.clear()
        with type("Watching", (base,), {f"__torch_{hook}__": note})():
            P.max_pool2d(warm, 2)
        assert any(name.startswith("max_pool2d") for name in seen)


def test_a_checkpoint_recomputes_a_first_call_by_a_replay():
    x = torch.randn(1, 2, 11, 13, requires_grad=True)
    y = checkpoint(lambda x: P.max_pool2d(x.sin(), 3).cos(), x, use_reentrant=False)
    wanted = F.max_pool2d(x.sin(), 3).cos()
    assert_close(*[torch.autograd.grad(each.sum(), x) for each in (y, wanted)])


def test_the_device_is_looked_up_each_time(monkeypatch):
    x = channels_last(torch.randn(2, 64, 32, 32, dtype=torch.bfloat16))
    P.report(clear=True)
    P.avg_pool2d(x, 2)
    monkeypatch.delenv("NNPOOL_DEVICE")
    assert_close(P.avg_pool2d(x, 2), F.avg_pool2d(x, 2))
    assert sorted(each.left_because is None for each in P.report()) == [False, True]


def test_nothing_of_the_callers_is_kept_alive():
    x = torch.randn(1, 1, 7, 17, requires_grad=True)
    references = [weakref.ref(each) for each in (x, P.max_pool2d(x, 2), P.max_pool2d(x, 2))]
    del x
    gc.collect()
    assert [each() for each in references] == [None] * 3


def test_old_signatures_are_forgotten(warm, readings, monkeypatch):
    monkeypatch.setattr(_replay, "CACHE_SIZE", 1)
    P.max_pool2d(torch.randn(1, 1, 19, 23), 2)
    assert_as_pytorch("max_pool2d", warm, 2)
    assert readings == [(1, 1, 19, 23), warm.shape]


def test_threads_learn_and_replay_at_once():
    def pool_many(thread):
        for length in 2 * [*range(30, 50)]:
            x = torch.randn(1, 2, length, requires_grad=True)
            assert_as_pytorch("avg_pool1d", x, 2 + thread % 3)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(pool_many, range(6)))
