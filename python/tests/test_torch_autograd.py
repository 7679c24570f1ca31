"""What nnpool.torch saves, and its derivatives in every mode."""

import weakref
from functools import partial

import pytest

torch = pytest.importorskip("torch")
import torch.nn.functional as F
from torch.autograd import forward_ad
from torch.testing import assert_close

import nnpool.torch as P

pytestmark = pytest.mark.usefixtures("on_cpu", "never_hands_over")


def saved_by(function, x):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        function(x)
    return [tensor.dtype for tensor in saved]


@pytest.mark.parametrize(
    ("function", "dtypes"),
    [
        (lambda x: P.max_pool2d(x, 3, 2, 1), [torch.uint8]),
        (lambda x: P.max_pool2d(x, 16), [torch.uint8]),
        (lambda x: P.max_pool2d(x, (16, 17)), [torch.uint16]),
        (lambda x: P.adaptive_max_pool2d(x, 1), [torch.int32]),
        (lambda x: P.max_pool2d(x, 3, 2, 1, return_indices=True), [torch.int64]),
        (lambda x: P.avg_pool2d(x, 2), []),
    ],
)
def test_saves_the_narrowest_indices_and_nothing_else(device, function, dtypes):
    assert saved_by(function, torch.randn(1, 1, 257, 256, device=device).requires_grad_()) == dtypes


def test_input_is_not_kept_alive(device):
    x = torch.randn(2, 3, 8, 8, device=device, requires_grad=True) * 2
    storage = weakref.ref(x.untyped_storage())
    y = P.max_pool2d(x, 3, 2, 1)
    del x
    assert storage() is None
    y.relu_().sum().backward()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_no_indices_without_gradients(device, calls, mode):
    x = torch.randn(2, 3, 8, 8, device=device, requires_grad=True)
    with mode():
        assert_close(P.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 3, 2, 1))
        assert_close(torch.vmap(P.max_pool2d, (0, None))(x, 2), F.max_pool2d(x, 2))
    assert [len(call.results) for call in calls] == [1, 1]


@pytest.mark.parametrize("format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("kind", ["expanded", "one sample", "first", "last"])
def test_gradients_of_any_strides_are_not_copied(device, calls, format, kind):
    x = torch.randn(2, 4, 8, 8, device=device).to(memory_format=format).requires_grad_()
    y = P.max_pool2d(x, 3, 2, 1)
    dy = {
        "expanded": torch.ones((), device=device).expand(y.shape),
        "one sample": torch.randn_like(y)[:1].expand(y.shape),
        "first": torch.randn(y.shape, device=device),
        "last": torch.randn(y.shape, device=device).to(memory_format=torch.channels_last),
    }[kind]
    (dx,) = torch.autograd.grad(y, x, dy)
    assert_close(dx, torch.autograd.grad(F.max_pool2d(x, 3, 2, 1), x, dy)[0])
    assert dx.stride() == x.stride()
    assert calls[-1].source.data_ptr() == dy.data_ptr()


@pytest.mark.parametrize("format", [torch.contiguous_format, torch.channels_last])
def test_channel_slices_are_not_copied(device, calls, format):
    x = torch.randn(2, 12, 8, 8, device=device).to(memory_format=format)[:, 4:8]
    assert_close(P.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 3, 2, 1))
    assert calls[0].source.data_ptr() == x.data_ptr()


def test_global_average_gives_a_gradient_in_the_inputs_format(device):
    x = torch.randn(2, 4, 5, 5, device=device).to(memory_format=torch.channels_last)
    x.requires_grad_()
    (dx,) = torch.autograd.grad(P.adaptive_avg_pool2d(x, 1).flatten(1).sum(), x)
    assert dx.stride() == x.stride()
    assert_close(dx, torch.full_like(x, 1 / 25))


def pool_and_unpool(M, x):
    """Its windows overlap, so that indices repeat."""
    y, indices = M.max_pool2d(x, 3, 2, 1, return_indices=True)
    return M.max_unpool2d(y, indices, 3, 2, 1, x.shape[-2:])


FUNCTIONS = {
    "max": lambda M, x: M.max_pool2d(x, 3, 2, 1),
    "avg": lambda M, x: M.avg_pool2d(x, 2),
    "unpool": pool_and_unpool,
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=list(FUNCTIONS))


@each_function
def test_three_orders_of_derivative(device, function):
    x = torch.rand(2, 3, 8, 8, device=device, requires_grad=True)

    def derivatives(M):
        found = [function(M, x)]
        for _ in range(3):
            found += torch.autograd.grad(found[-1].sin().sum(), x, create_graph=True)
        return found

    # Each order feeds the last one's rounding through sin().
    assert_close(derivatives(P), derivatives(F), rtol=1e-3, atol=1e-3)


@each_function
def test_forward_mode(device, function):
    x, tangent = torch.randn(2, 2, 3, 8, 8, device=device)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, tangent)
        ours, theirs = (forward_ad.unpack_dual(function(M, dual)).tangent for M in (P, F))
    assert_close(ours, theirs)


@pytest.mark.filterwarnings("ignore:There is a performance drop")  # in PyTorch's own
@each_function
def test_function_transforms(device, function):
    x, tangent = torch.randn(2, 2, 3, 8, 8, device=device)

    def transformed(M):
        per_sample = torch.vmap(torch.func.grad(lambda x: function(M, x[None]).square().sum()))
        y, pull_back = torch.func.vjp(lambda x: function(M, x), x)
        return (
            per_sample(x),
            pull_back(y),
            torch.vmap(lambda x: function(M, x), in_dims=1)(x),
            torch.func.jvp(lambda x: function(M, x), (x,), (tangent,)),
            torch.func.hessian(lambda x: function(M, x).square().sum())(x[:1, :1]),
        )

    assert_close(transformed(P), transformed(F))


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@each_function
def test_batched_derivatives_in_both_modes(device, function):
    x = torch.randn(1, 2, 4, 4, dtype=torch.float64, device=device, requires_grad=True)
    jacobian = partial(torch.autograd.functional.jacobian, partial(function, P), x, vectorize=True)
    assert_close(jacobian(), torch.func.jacrev(partial(function, F))(x))
    assert_close(jacobian(strategy="forward-mode"), torch.func.jacfwd(partial(function, F))(x))


def test_derivative_that_only_an_outer_transform_takes(device):
    def outer(M, x):
        return torch.func.grad(lambda w: (M.max_pool2d(x, 2) * w).sum())(x.new_ones(()))

    def mapped(M, x):
        return torch.vmap(lambda w: M.max_pool2d(x, 2) * w)(x.new_ones(2)).sum()

    x = torch.randn(2, 3, 4, 4, device=device, requires_grad=True)
    for function in (outer, mapped):
        expected = torch.func.grad(partial(function, F))(x)
        assert_close(torch.func.grad(partial(function, P))(x), expected)
        assert_close(torch.autograd.grad(function(P, x), x)[0], expected)


def test_checkpointing(device):
    from torch.utils.checkpoint import checkpoint

    x = torch.randn(2, 3, 8, 8, device=device, requires_grad=True)
    y = checkpoint(P.max_pool2d, x, 3, 2, 1, use_reentrant=False)
    expected = torch.autograd.grad(F.max_pool2d(x, 3, 2, 1).sum(), x)
    assert_close(torch.autograd.grad(y.sum(), x), expected)


def test_lazily_negated_input(device):
    x = torch.randn(2, 3, 8, 8, dtype=torch.complex64, device=device).conj().imag
    assert x.is_neg()
    assert_close(P.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 3, 2, 1))


def test_second_derivative_of_repeated_indices_rounds_once(device):
    x = torch.ones(1, 1, 512, dtype=torch.bfloat16, device=device, requires_grad=True)
    y = P.max_unpool1d(x, torch.zeros_like(x, dtype=torch.int64), 2)
    dy = torch.ones_like(y, requires_grad=True)
    (dx,) = torch.autograd.grad(y, x, dy, create_graph=True)
    (ddy,) = torch.autograd.grad(dx, dy, torch.ones_like(dx))
    assert ddy[0, 0, 0] == 512
