"""nnpool.torch under torch.compile, which calls its operators."""

import itertools

import pytest

torch = pytest.importorskip("torch")
import torch.nn.functional as F
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad
from torch.testing import assert_close

import nnpool
import nnpool.torch as P
from nnpool.torch._window import (
    Window,
    index_dtype,
    pool_of,
    traced_index_dtype,
    traced_output_size,
)

pytestmark = pytest.mark.usefixtures("on_cpu", "never_hands_over")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def network(M, x, samples):
    y, indices = M.max_pool2d(x, 2, return_indices=True)
    return (
        M.max_pool2d(x, 3, 2, 1, ceil_mode=True),
        M.avg_pool2d(x, 2),
        M.lp_pool2d(x, 2, 2),
        M.max_unpool2d(y, indices, 2, output_size=x.shape),
        M.adaptive_max_pool2d(x, (3, None)),
        M.adaptive_avg_pool2d(x, 1),
        M.fractional_max_pool2d(x, 2, output_ratio=(0.5, 0.5), _random_samples=samples),
    )


def results(function, *inputs):
    outputs = function(*inputs)
    return outputs, torch.autograd.grad(sum(y.square().sum() for y in outputs), inputs[0])


def assert_agrees(compiled, x):
    samples = torch.rand(*x.shape[:2], 2, device=x.device)
    ours = results(compiled, x.requires_grad_(), samples)
    assert_close(ours, results(lambda *inputs: network(F, *inputs), x, samples))
    assert [y.stride() for y in ours[0]] == [y.stride() for y in network(P, x, samples)]


def test_dynamic_shapes_compile_once(device):
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(
        lambda x, samples: network(P, x, samples), backend=counter, fullgraph=True, dynamic=True
    )
    for shape in [(3, 4, 12, 14), (5, 6, 16, 10)]:
        assert_agrees(compiled, torch.randn(shape, device=device))
    assert counter.frame_count == 1


def test_channels_last(device):
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(lambda x, u: network(P, x, u), backend=backend, fullgraph=True)
    x = torch.randn(2, 4, 9, 12, device=device)
    assert_agrees(compiled, x.to(memory_format=torch.channels_last))


def test_inductor_runs_a_converted_model(device):
    """Pools alone, so that Inductor has no C++ of its own to compile."""
    model = torch.nn.Sequential(torch.nn.MaxPool2d(3, 2, 1), torch.nn.AvgPool2d(2))
    x = torch.randn(2, 4, 8, 8, device=device, requires_grad=True)
    expected = results(lambda x: [model(x)], x)
    compiled = torch.compile(P.convert(model), fullgraph=True)
    assert_close(results(lambda x: [compiled(x)], x), expected)


def test_forward_mode_in_a_compiled_function():
    def derivative(M, x, tangent):
        with forward_ad.dual_level():
            dual = M.max_pool2d(forward_ad.make_dual(x, tangent), 3, 1, 1)
            dual = M.max_unpool2d(*M.max_pool2d(dual, 2, return_indices=True), 2)
            return forward_ad.unpack_dual(dual).tangent

    x, tangent = torch.randn(2, 3, 8, 8), torch.randn(2, 3, 8, 8)
    compiled = torch.compile(derivative, backend="aot_eager", fullgraph=True)
    assert_close(compiled(P, x, tangent), derivative(F, x, tangent))


def test_functions_do_not_share_a_limit_on_recompiling():
    x = torch.randn(2, 3, 8)
    with torch._dynamo.config.patch(recompile_limit=1):
        for name in ("max_pool1d", "avg_pool1d", "adaptive_avg_pool2d"):
            compiled = torch.compile(getattr(P, name), backend="eager", fullgraph=True)
            assert_close(compiled(x, 2), getattr(F, name)(x, 2))


def test_compiled_graph_saves_narrow_indices_alone(device):
    compiled = torch.compile(lambda x: P.max_pool2d(x, 3, 2, 1), backend="aot_eager")
    y = compiled(torch.randn(2, 3, 8, 8, device=device, requires_grad=True))
    assert [tensor.dtype for tensor in y.grad_fn.saved_tensors] == [torch.uint8]


@pytest.mark.parametrize(
    "name", ["forward", "backward", "double_backward", "unpool", "unpool_backward"]
)
def test_opcheck(device, name):
    x = torch.randn(2, 4, 8, 8, device=device).to(memory_format=torch.channels_last)
    y, indices = F.max_pool2d(x, 2, return_indices=True)
    arguments = {
        "forward": (x, None, torch.uint8),
        "backward": (y, indices, None, [8, 8], True),
        "double_backward": (x, indices, None, [4, 4], True),
        "unpool": (y, indices, None, [8, 8], None),
        "unpool_backward": (x, indices, None, [4, 4], None),
    }[name]
    arguments[0].requires_grad_()
    window = Window("max", (2, 2), (2, 2), (0, 0), (1, 1))
    fields = [list(field) if isinstance(field, tuple) else field for field in window]
    torch.library.opcheck(getattr(torch.ops.nnpool, name).default, (*arguments, *fields))


def test_traced_sizes_are_the_librarys():
    compared = 0
    for n, k, s, d, ceil in itertools.product(range(1, 9), *[range(1, 5)] * 3, (False, True)):
        for pad in range(k // 2 + 1):
            window = Window("max", (k,), (s,), (pad,), (d,), (), ceil)
            try:
                expected = pool_of(window).output_shape((1, n))[1:]
            except nnpool.InvalidError:
                continue
            assert traced_output_size(window, (n,)) == expected, (n, window)
            compared += 1
    assert compared > 1000


def test_traced_index_types_are_wide_enough():
    for n, count in itertools.product(
        [*range(250, 260), *range(506, 520), 65536, 65537], (1, 2, 3)
    ):
        window = Window("max", output=(count,))
        assert traced_index_dtype(window, (n,)).itemsize >= index_dtype(window, (n,)).itemsize
