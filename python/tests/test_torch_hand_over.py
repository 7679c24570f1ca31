"""Whatever PyTorch pools, nnpool.torch pools too: what it does not serve goes to PyTorch."""

import pytest

torch = pytest.importorskip("torch")
import numpy as np
import torch.nn.functional as F
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode

import nnpool
import nnpool.torch as P

pytestmark = [
    pytest.mark.usefixtures("on_cpu"),
    pytest.mark.filterwarnings("ignore::UserWarning"),  # about PyTorch's prototypes
]


class Labelled(torch.Tensor):
    pass


def lazy(x):
    """A device of PyTorch's that, like XPU and MPS, is none of nnpool's."""
    backend = pytest.importorskip("torch._lazy.ts_backend")
    try:
        backend.init()
    except RuntimeError as error:
        if "multiple backend fallbacks" not in str(error):  # which a second init() says
            pytest.skip(f"this PyTorch has no lazy device: {error}")
    return x.to("lazy")


def named(x):
    if not hasattr(x, "refine_names"):
        pytest.skip("this PyTorch has no named tensors")
    return x.refine_names("N", "C", ...)


def mkldnn(x):
    if not torch.backends.mkldnn.is_available():
        pytest.skip("this PyTorch has no mkldnn")
    return x.to_mkldnn()


TENSORS = {
    "quint8": lambda x: torch.quantize_per_tensor(x, 0.5, 3, torch.quint8),
    "qint8": lambda x: torch.quantize_per_tensor(x, 0.5, 3, torch.qint8),
    "mkldnn": mkldnn,
    "int16": lambda x: x.short(),
    "int32": lambda x: x.int(),
    "int64": lambda x: x.long(),
    "subclass": lambda x: x.as_subclass(Labelled),
    "wrapper subclass": lambda x: TwoTensor(x, x.flip(-1)),
    "named": named,
    "meta": lambda x: x.to("meta"),
    "lazy": lazy,
}
MODULES = [
    lambda: nn.MaxPool1d(2),
    lambda: nn.MaxPool2d(3, 2, 1, ceil_mode=True),
    lambda: nn.MaxPool3d(2, return_indices=True),
    lambda: nn.AvgPool1d(2, ceil_mode=True),
    lambda: nn.AvgPool2d(3, 2, 1, count_include_pad=False),
    lambda: nn.AvgPool3d(2),
    lambda: nn.LPPool2d(2, 2),
    lambda: nn.AdaptiveMaxPool2d(2),
    lambda: nn.AdaptiveAvgPool2d((3, 2)),
    lambda: nn.AdaptiveAvgPool3d(1),
    lambda: nn.FractionalMaxPool2d(2, 3),
]


def description(y):
    """All that tells two results apart."""
    if isinstance(y, tuple):
        return [description(each) for each in y]
    kind = (type(y), y.dtype, y.layout, y.device, y.shape, getattr(y, "names", None))
    if isinstance(y, TwoTensor):
        return kind, y.a.tolist(), y.b.tolist()
    values = y.to_dense() if y.is_mkldnn else y.dequantize() if y.is_quantized else y
    return kind, None if y.is_meta else values.cpu().tolist()


@pytest.mark.parametrize("kind", TENSORS)
def test_tensors_that_nnpool_does_not_serve(calls, kind):
    pooled = 0
    for build in MODULES:
        module = build()
        dims = int(type(module).__name__[-2])
        x = TENSORS[kind](torch.randint(40, (2, 3, *[6] * dims)).float())
        try:
            torch.manual_seed(1)
            expected = description(module(x))
        except RuntimeError as error:
            with pytest.raises(type(error)):
                description(P.convert(module)(x))
        else:
            torch.manual_seed(1)
            assert description(P.convert(module)(x)) == expected, module
            pooled += 1
    assert pooled >= 2 and not calls


def test_quantised_average_in_ceil_mode():
    x = torch.quantize_per_tensor(torch.tensor([[[1.0, 3.0, 8.0]]]), 1.0, 0, torch.quint8)
    assert P.convert(nn.AvgPool1d(2, ceil_mode=True))(x).int_repr().tolist() == [[[2, 8]]]


def test_subclasses_among_the_other_arguments(calls):
    x, samples = torch.randn(2, 3, 6, 6), torch.rand(2, 3, 2).as_subclass(Labelled)
    y, indices = F.max_pool2d(x, 2, return_indices=True)
    for call in (
        lambda M: M.max_unpool2d(y, indices.as_subclass(Labelled), 2),
        lambda M: M.fractional_max_pool2d(x, 2, 3, _random_samples=samples),
    ):
        assert description(call(P)) == description(call(F))
    assert not calls


def test_a_subclass_behind_a_transform(calls):
    x = TwoTensor(torch.randn(2, 3, 4, 4), torch.randn(2, 3, 4, 4))
    ours, theirs = (torch.vmap(M.avg_pool2d, (0, None))(x, 2) for M in (P, F))
    assert description(ours) == description(theirs) and not calls


@pytest.fixture
def serves():
    from nnpool.torch import _routing

    _routing._can_open.cache_clear()
    yield _routing.serves_accelerator
    _routing._can_open.cache_clear()


@pytest.mark.parametrize("name", ["xpu", "mps", "xla", "cuda:0"])
def test_other_vendors_gpus_are_not_served(monkeypatch, recwarn, serves, name):
    monkeypatch.setattr("nnpool.torch._routing.HAS_CUDA", False)  # as under ROCm
    assert not serves(torch.device(name)) and not recwarn


def test_a_gpu_that_nnpool_cannot_open_is_left_to_pytorch_with_one_warning(serves, monkeypatch):
    monkeypatch.setattr("nnpool.torch._routing.HAS_CUDA", True)
    with pytest.warns(RuntimeWarning, match="leaves the pooling on cuda:99 to PyTorch") as said:
        assert not any(serves(torch.device("cuda:99")) for _ in range(2))
    assert len(said) == 1


def test_device_of_says_what_is_left_to_pytorch():
    with pytest.raises(nnpool.UnsupportedError, match="leaves this Labelled on cpu to PyTorch"):
        P.device_of(torch.ones(1).as_subclass(Labelled))


ARGUMENTS = {
    "an empty window": lambda M, x: M.max_pool1d(x[0, :, 0, :2], 2, 1, 1, 3),
    "no channels": lambda M, x: M.adaptive_max_pool2d(x[0, :0], 2),
    "a stride of 2^31": lambda M, x: M.max_pool1d(x[0, :, 0], 2, 2**31),
    "unpool's negative padding": lambda M, x: M.max_unpool1d(x[0], x[0].argsort(), 2, 2, -1),
    "int8 to an Lp pool": lambda M, x: M.lp_pool2d(x.mul(9).to(torch.int8), 2.0, 2),
    "an array of sizes": lambda M, x: M.adaptive_avg_pool2d(x, np.array([2, 3])),
    "a range of sizes": lambda M, x: M.adaptive_avg_pool2d(x, range(2, 4)),
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_arguments_that_nnpool_does_not_serve(calls, name):
    x = torch.rand(2, 3, 7, 9)
    assert torch.equal(ARGUMENTS[name](P, x), ARGUMENTS[name](F, x)) and not calls


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_functions_hand_over_in_one_graph(calls, dynamic):
    def pools(M, x):
        y = M.max_pool2d(x.mul(9).long(), 2), M.avg_pool2d(x.to("meta"), 2).shape
        return y, *[ARGUMENTS[name](M, x) for name in ("an empty window", "no channels")]

    torch.compiler.reset()
    x = torch.rand(2, 3, 7, 9)
    compiled = torch.compile(pools, backend="eager", fullgraph=True, dynamic=dynamic)
    assert_close(compiled(P, x), pools(F, x), rtol=0, atol=0)
    assert not calls


@pytest.mark.parametrize("transform", ["jvp", "grad", "functionalize"])
def test_transforms_that_go_to_pytorch(calls, transform):
    def transformed(M, x, tangent):
        def function(x):
            return M.max_unpool2d(*M.max_pool2d(x, 2, return_indices=True), 2)

        if transform == "functionalize":
            return torch.func.functionalize(function)(x)
        if transform == "jvp":
            return torch.func.jvp(function, (x,), (tangent,))
        return torch.func.grad(lambda x: (function(x) * tangent).sum())(x)

    torch.compiler.reset()
    x, tangent = torch.randn(2, 3, 8, 8), torch.randn(2, 3, 8, 8)
    compiled = torch.compile(transformed, backend="aot_eager", fullgraph=True)
    ours = transformed if transform == "functionalize" else compiled
    assert_close(ours(P, x, tangent), transformed(F, x, tangent))
    assert not calls


@pytest.mark.parametrize("base", [TorchFunctionMode, TorchDispatchMode])
def test_modes_see_pytorchs_operators(base):
    class Recording(base):
        def record(self, function, _types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **kwargs or {})

        __torch_function__ = __torch_dispatch__ = record

    x, seen = torch.randn(2, 3, 8, 8), []
    with Recording():
        P.avg_pool2d(x, 2)
        F.avg_pool2d(x, 2)
    assert len(seen) == 2 and seen[0] is seen[1]


@pytest.mark.parametrize(
    "call",
    [
        lambda M, x: M.max_pool2d(x, 2.0),
        lambda M, x: M.max_pool2d(x, (2, 2, 2)),
        lambda M, x: M.max_pool2d(x, 0),
        lambda M, x: M.max_pool2d(x, 2, 0),
        lambda M, x: M.max_pool2d(x, 2, dilation=0),
        lambda M, x: M.max_pool2d(x, 3, padding=2),
        lambda M, x: M.max_pool2d(x, 8),
        lambda M, x: M.max_pool2d(x[0, 0], 2),
        lambda M, x: M.max_pool2d(x[:, :0], 2),
        lambda M, x: M.max_pool2d(x.numpy(), 2),
        lambda M, x: M.avg_pool2d(x, 2, divisor_override=0),
        lambda M, x: M.avg_pool2d(x.to(torch.int8), 2),
        lambda M, x: M.adaptive_avg_pool2d(x, (2,)),
        lambda M, x: M.adaptive_avg_pool2d(x, -1),
        lambda M, x: M.fractional_max_pool2d(x, 2),
        lambda M, x: M.fractional_max_pool2d(x, 2, 7),
        lambda M, x: M.fractional_max_pool2d(x, 2, 3, _random_samples=torch.rand(2, 2, 2)),
        lambda M, x: M.max_unpool2d(x, x.int(), 2),
        lambda M, x: M.max_unpool2d(x, x[0].long(), 2),
        lambda M, x: M.max_unpool2d(x, x.long(), 2, output_size=(14, 20)),
        lambda M, x: M.max_unpool2d(x, x.long(), 2, output_size=(14,)),
    ],
)
def test_raises_pytorchs_exception(call):
    x = torch.rand(2, 3, 7, 9)
    with pytest.raises((RuntimeError, TypeError, ValueError)) as theirs:
        call(F, x)
    with pytest.raises(theirs.type):
        call(P, x)


def test_what_both_refuse_is_nnpools_error():
    with pytest.raises(nnpool.InvalidError, match="at most half of kernel_size") as raised:
        P.max_pool2d(torch.rand(2, 3, 7, 9), 3, padding=2)
    assert type(raised.value.__cause__) is RuntimeError
