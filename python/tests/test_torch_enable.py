"""enable(): nnpool under PyTorch's own operators. The conformance suite compares their results."""

import threading

import pytest

torch = pytest.importorskip("torch")
import torch.nn.functional as F
from enabling import left, new_input, ran
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import nnpool.torch as P

pytestmark = pytest.mark.usefixtures("on_cpu", "disabled_afterwards")

MAX, MAX_BACKWARD = "aten::max_pool2d_with_indices", "aten::max_pool2d_with_indices_backward"


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def step(x):
    y = F.adaptive_avg_pool2d(F.avg_pool2d(F.max_pool2d(x, 3, 2, 1), 3, 1, 1), 3)
    return y.detach(), *torch.autograd.grad(y.square().sum(), x)


def test_enabling_and_disabling(device):
    x = new_input(device)
    expected = step(x)
    assert not P.is_enabled() and not ran()
    for _ in range(2):
        P.enable()
        P.enable()
        with P.enabled():
            pass
        assert P.is_enabled()
        assert_close(step(x), expected)
        assert len(counts := ran()) == 6 and set(counts.values()) == {1}
        P.disable()
        step(x)
        F.fractional_max_pool2d(x, 2, 3)
        assert not P.is_enabled() and P.report() == []


def test_a_block_that_fails_disables_too():
    with pytest.raises(KeyError), P.enabled():
        raise KeyError
    assert not P.is_enabled()


def test_it_prints_nothing(run_python, device):
    program = f"""
        import os, sys, warnings, torch, nnpool.torch
        os.dup2(1, 2)
        warnings.simplefilter("error", UserWarning)
        nnpool.torch.enable()
        x = torch.ones(1, 1, 4, 4, device="{device}")
        torch.nn.MaxPool2d(2)(x)
        try:
            torch.nn.MaxPool2d(5)(x)
        except RuntimeError:
            print(*nnpool.torch.report()[:1])
    """
    assert run_python(program).startswith(f"{MAX}: 1 on ")


BAD_CALLS = {
    "padding": lambda x: F.max_pool2d(x, 3, 1, 2),
    "kernel": lambda x: F.avg_pool2d(x, 21),
    "stride": lambda x: F.max_pool2d(x, 2, 0),
    "dilation": lambda x: F.max_pool2d(x, 2, dilation=0),
    "divisor": lambda x: F.avg_pool2d(x, 2, divisor_override=0),
    "three sizes": lambda x: F.max_pool2d(x, (2, 2, 2)),
    "rank": lambda x: F.avg_pool2d(x[None], 2),
    "no channels": lambda x: F.max_pool2d(x[:, :0], 2),
    "type": lambda x: F.avg_pool2d(x.to(torch.complex64), 2),
    "small volume": lambda x: F.avg_pool3d(x, 5, padding=2),
    "gradient": lambda x: torch.ops.aten.avg_pool2d_backward(x, x, 2, 2, 0, False, True, None),
    "fractional": lambda x: F.fractional_max_pool2d(x, 3, 19),
    "unpool": lambda x: F.max_unpool2d(x, x.int(), 2),
}


@pytest.mark.parametrize("infers", [False, True])
@pytest.mark.parametrize("name", BAD_CALLS)
def test_errors_are_pytorchs(device, name, infers):
    x = new_input(device).detach()
    with pytest.raises(RuntimeError) as theirs, torch.inference_mode(infers):
        BAD_CALLS[name](x)
    P.enable()
    with pytest.raises(RuntimeError) as ours, torch.inference_mode(infers):
        BAD_CALLS[name](x)
    assert str(ours.value) == str(theirs.value)
    assert not ran()
    F.max_pool2d(x, 2)
    assert ran() == {MAX: 1}


class TestInInferenceMode:
    @pytest.mark.parametrize("dims", [2, 3])
    @pytest.mark.parametrize("form", ["first", "last", "unbatched"])
    def test_a_max_pool_makes_no_indices(self, device, dims, form):
        x = torch.randn(2, *[9] * dims, 4, device=device).movedim(-1, 1)
        x = {"first": x.contiguous(), "last": x, "unbatched": x[0]}[form]
        x[..., 0, 0] = torch.nan
        pool = getattr(nn, f"MaxPool{dims}d")(3, 2, 1)
        expected = pool(x)
        with P.enabled(), torch.inference_mode():
            found = pool(x)
        assert_close(found, expected, rtol=0, atol=0, equal_nan=True, check_stride=True)
        assert ran() == {f"aten::max_pool{dims}d": 1}
        with torch.inference_mode():
            pool(x)
        assert not P.report()

    @pytest.mark.filterwarnings("ignore:.*deprecated")
    @pytest.mark.parametrize("kind", ["integers", "quantised", "mkldnn", "meta", "negated"])
    def test_other_tensors_are_pooled_as_before(self, kind, capfd):
        x = torch.randn(2, 4, 8, 8)
        x, plain = {
            "integers": lambda: (x.long(), torch.clone),
            "quantised": lambda: (
                torch.quantize_per_tensor(x, 0.1, 3, torch.quint8),
                torch.dequantize,
            ),
            "mkldnn": lambda: (x.to_mkldnn(), torch.Tensor.to_dense),
            "meta": lambda: (x.to("meta"), torch.Tensor.size),
            "negated": lambda: (torch.complex(x, x).conj().imag, torch.clone),
        }[kind]()
        expected = plain(F.max_pool2d(x, 2))
        capfd.readouterr()
        with P.enabled(), torch.inference_mode():
            assert_close(plain(F.max_pool2d(x, 2)), expected)
        assert sum(each.calls for each in P.report()) <= 1
        assert not capfd.readouterr().err

    def test_beside_another_accelerator_it_makes_them(self, monkeypatch):
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("xpu"))
        with P.enabled(), torch.inference_mode():
            F.max_pool2d(torch.ones(1, 1, 4, 4), 2)
        assert ran() == {MAX: 1}

    def test_a_call_that_is_left_is_counted_once(self):
        with P.enabled(), torch.inference_mode():
            F.max_pool2d(torch.ones(1, 1, 4, 4).long(), 2)
        assert P.report() == [(MAX, 1, "the values are integers")]

    def test_tracers_and_transforms_see_pytorchs_operators(self, device):
        x, pool = new_input(device).detach(), nn.MaxPool2d(3, 2)
        expected = pool(x)
        torch.compiler.reset()
        with P.enabled(), torch.inference_mode():
            assert "nnpool" not in torch.export.export(pool, (x,)).graph_module.code
            assert_close(torch.compile(pool, backend="aot_eager", dynamic=True)(x), expected)
            assert_close(torch.vmap(pool)(x[None])[0], expected)
            assert_close(torch.func.functionalize(pool)(x), expected)
            with FlopCounterMode(display=False):
                assert_close(pool(x), expected)


def test_what_is_left_says_why():
    x = torch.arange(16).view(1, 1, 4, 4)
    P.enable()
    assert F.max_pool2d(x, 2).flatten().tolist() == [5, 7, 13, 15]
    assert F.avg_pool2d(x[:0].float(), 2).shape == (0, 1, 2, 2)
    assert left() == {MAX: "the values are integers", "aten::avg_pool2d": "the input is empty"}


@pytest.mark.parametrize("name", ["max_pool2d", "avg_pool2d"])
@pytest.mark.parametrize("library", [P, F], ids=["function", "enabled"])
def test_cpu_tensors_stay_with_pytorch_where_it_is_faster(monkeypatch, library, name):
    """The tensor needs a gradient, so that a max makes indices."""
    function = getattr(library, name)
    wide = torch.randn(2, 32, 40, 40).to(memory_format=torch.channels_last).requires_grad_()
    expected = getattr(F, name)(wide.bfloat16(), 2)
    P.enable()
    function(wide.bfloat16(), 2)
    assert not left()
    monkeypatch.delenv("NNPOOL_DEVICE")
    function(wide, 2)
    assert not left()
    assert torch.equal(function(wide.bfloat16(), 2), expected)
    assert set(left().values()) == {"on a CPU, PyTorch is faster for this type and layout"}
    with torch.inference_mode():
        library.max_pool2d(wide.bfloat16(), 2)
    assert not left()


def test_cpu_calls_that_pytorch_cannot_repeat_are_not_left_to_it(monkeypatch):
    monkeypatch.delenv("NNPOOL_DEVICE")
    volume = torch.ones(2, 32, 12, 12, 12).to(memory_format=torch.channels_last_3d)
    image = volume.flatten(-2).to(memory_format=torch.channels_last)
    assert P.avg_pool3d(volume.bfloat16(), 2).eq(1).all()
    assert P.adaptive_max_pool2d(image.byte(), 3).eq(1).all()
    assert P.fractional_max_pool2d(image.bfloat16(), 2, 5).eq(1).all()
    assert not left()


def test_a_missing_device_leaves_the_call_to_pytorch(monkeypatch):
    monkeypatch.setenv("NNPOOL_DEVICE", "opencl:no such device")
    P.enable()
    for _ in range(2):
        assert F.avg_pool1d(torch.tensor([[1.0, 2.0]]), 2).item() == 1.5
        assert "no such device" in left()["aten::avg_pool2d"]


def test_nnpool_device_sends_cpu_tensors_there(monkeypatch, opencl):
    x = torch.randn(2, 8, 9, 18, dtype=torch.float32)[:, 2:5, :, ::2]
    expected = F.max_pool2d(x, 2, return_indices=True)
    monkeypatch.setenv("NNPOOL_DEVICE", opencl)
    P.enable()
    assert_close(F.max_pool2d(x, 2, return_indices=True), expected)
    assert ran() == {MAX: 1} and P.device_of(x).backend == "opencl"


def test_no_tensor_is_kept(device):
    """Also where the call is handed over, and where that fails."""
    x = new_input(device).detach()
    P.enable()
    before = x._use_count()
    for _ in range(3):
        F.avg_pool2d(x, 2, divisor_override=3)
        P.max_unpool2d(*P.max_pool2d(x, 2, return_indices=True), 2)
        F.max_pool2d(x[:0], 2)
        for function in (F.max_pool2d, P.max_pool2d):
            with pytest.raises(RuntimeError):
                function(x, 21)
    assert x._use_count() == before


def test_autograd_stays_pytorchs(device):
    x = torch.randn(1, 2, 5, 5, device=device, dtype=torch.float64)

    def loss(x):
        return F.avg_pool2d(F.max_pool2d(x, 3, 1, 1), 2).pow(3).sum()

    def derivatives():
        leaf = x.clone().requires_grad_()
        return (
            torch.func.hessian(loss)(x),
            torch.func.jvp(loss, (x,), (x,)),
            torch.vmap(loss)(torch.stack([x, -x])),
            torch.autograd.grad(checkpoint(loss, leaf, use_reentrant=False), leaf),
        )

    expected = derivatives()
    P.enable()
    assert_close(derivatives(), expected)
    assert ran()[MAX_BACKWARD] >= 2


def test_exported_programs_hold_pytorchs_operators():
    P.enable()
    program = torch.export.export(nn.MaxPool2d(3, 1), (new_input("cpu"),))
    assert "nnpool" not in program.graph_module.code


def test_profiles_name_the_operators(device):
    x = new_input(device)
    P.enable()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        step(x)
        P.max_pool2d(x, 2).sum().backward()
    names = {event.name for event in profile.events()}
    assert {MAX, MAX_BACKWARD, "nnpool::run_forward", "nnpool::run_backward"} <= names


def test_threads_pool_at_once(device):
    inputs = [new_input(device) for _ in range(4)]
    expected, found = [step(x) for x in inputs], {}
    P.enable()

    def work(number):
        found[number] = [step(inputs[number]) for _ in range(20)][-1]

    threads = [threading.Thread(target=work, args=(number,)) for number in range(len(inputs))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_close([found[number] for number in range(len(inputs))], expected)
    assert ran()[MAX] == 80


def test_a_data_loaders_workers_pool(run_python):
    program = """
        import torch, nnpool.torch
        nnpool.torch.enable()
        x = torch.ones(8, 16, 64, 64)
        pool = lambda items: torch.nn.functional.avg_pool2d(torch.stack(items), 3, 1).mean()
        pool(list(x))
        loader = torch.utils.data.DataLoader(
            x, 4, collate_fn=pool, num_workers=1, multiprocessing_context="fork"
        )
        print([each.item() for each in loader])
    """
    assert run_python(program, OMP_NUM_THREADS="2") == "[1.0, 1.0]"


REFUSED_BY_PYTORCH = {
    "adaptive_avg_pool2d": lambda x: F.adaptive_avg_pool2d(x[0], 7),
    "adaptive_avg_pool3d": lambda x: F.adaptive_avg_pool3d(x, 7),
    "adaptive_max_pool2d": lambda x: F.adaptive_max_pool2d(x[0], 7),
    "adaptive_max_pool3d": lambda x: F.adaptive_max_pool3d(x, 7),
    "avg_pool3d": lambda x: F.avg_pool3d(x, 3, 1),
    "max_pool3d": lambda x: F.max_pool3d(x, 3, 1),
    "fractional_max_pool2d": lambda x: F.fractional_max_pool2d(x[0], 3, 14),
    "fractional_max_pool3d": lambda x: F.fractional_max_pool3d(x, 3, 14),
    "max_unpool2d": lambda x: F.max_unpool2d(*F.max_pool2d(x[0], 3, 1, return_indices=True), 3, 1),
    "max_unpool3d": lambda x: F.max_unpool3d(*F.max_pool3d(x, 3, 2, return_indices=True), 3, 2),
}


@pytest.mark.parametrize("name", REFUSED_BY_PYTORCH)
@pytest.mark.usefixtures("deterministic")
def test_deterministic_mode_repeats_bit_for_bit(device, name):
    x = torch.randn(2, 3, 19, 19, 19, device=device, requires_grad=True)

    def gradient():
        torch.manual_seed(1)
        y = REFUSED_BY_PYTORCH[name](x)
        return torch.autograd.grad(y, x, torch.randn_like(y))[0]

    P.enable()
    first = gradient()
    assert first.any() and all(torch.equal(gradient(), first) for _ in range(3))
    assert not left()


@pytest.mark.parametrize("name", [name for name in REFUSED_BY_PYTORCH if name.endswith("3d")])
@pytest.mark.usefixtures("deterministic")
def test_deterministic_mode_takes_an_empty_batch(device, name):
    x = torch.randn(0, 3, 19, 19, 19, device=device, requires_grad=True)
    P.enable()
    y = REFUSED_BY_PYTORCH[name](x)
    assert y.shape[:2] == (0, 3) and torch.autograd.grad(y.sum(), x)[0].shape == x.shape


def test_a_bad_unpool_index_is_an_error(device):
    y, indices = F.max_pool2d(new_input(device), 2, return_indices=True)
    P.enable()
    with pytest.raises(RuntimeError, match=r"invalid max index|index outside \[0, 400\)"):
        F.max_unpool2d(y, indices + 400, 2)
        P.check_indices()


def test_a_pytorch_that_lacks_a_function(run_python):
    program = """
        import ctypes.util, warnings, torch
        torch._C.__file__ = ctypes.util.find_library("m")
        with warnings.catch_warnings(record=True):
            import nnpool.torch
        x = torch.tensor([[[1.0, 2.0]]])
        print(nnpool.torch.max_pool1d(x, 2).item())
        try:
            nnpool.torch.enable()
        except nnpool.UnsupportedError as error:
            print(error)
    """
    pooled, message = run_python(program).splitlines()
    assert pooled == "2.0" and "lacks aoti_torch_get_dim" in message


class TestOnCuda:
    def test_follows_the_current_stream_and_does_not_wait(self, cuda):
        x, values, side = new_input(cuda), new_input(cuda).detach(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with P.enabled(), torch.cuda.stream(side):
            step(x)
            torch.cuda._sleep(2_000_000_000)  # a kernel on another stream would read old values
            x.detach().copy_(values)
            found = step(x)
            assert not side.query()
        side.synchronize()
        assert_close(found, step(x))

    def test_forward_and_backward_in_a_graph(self, cuda):
        x, side, graph = new_input(cuda), torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with P.enabled():
            with torch.cuda.stream(side):
                step(x)
            with torch.cuda.graph(graph, stream=side):
                found = step(x)
        assert ran()[MAX_BACKWARD] == 2
        x.detach().normal_()
        graph.replay()
        assert_close(found, step(x.detach().requires_grad_()))

    def test_running_out_of_memory(self, cuda):
        x = torch.zeros(1, device=cuda).expand(4096, 4096, 256, 256)
        with pytest.raises(torch.OutOfMemoryError):
            P.max_pool2d(x, 2)
        with P.enabled(), pytest.raises(RuntimeError, match="CUDA out of memory"):
            F.max_pool2d(x, 2)
