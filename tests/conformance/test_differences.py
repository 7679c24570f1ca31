"""The rows of the table in docs/conformance.md.

Each test asserts nnpool's result. Where the peer is at fault the test then ends as an expected
failure that quotes the peer, and it passes once the peer is mended.
"""

from math import inf, nan

import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from torch.nn import functional

import nnpool
import nnpool.torch

from . import draw
from .compare import assert_equal, assert_sum
from .onnx_nodes import run_node
from .target import BACKEND, TENSORS


def row(*values, dtype=torch.float32):
    return torch.tensor([[values]], dtype=dtype, device=TENSORS)


def expect_of_peer(peer, got, right):
    got, right = (torch.as_tensor(x).cpu().double().flatten() for x in (got, right))
    if got.shape != right.shape or not got.allclose(right, equal_nan=True):
        pytest.xfail(f"{peer} gives {got.tolist()[:8]}, not {right.tolist()[:8]}")


def test_index_of_a_window_of_minus_infinity():
    x = draw.place(torch.full((1, 2, 4, 2, 2), -inf), 3, channels_last=True)
    first_elements = torch.tensor([0, 8, 0, 8]).view(1, 2, 2, 1, 1)
    assert_equal("indices", nnpool.torch.max_pool3d(x, 2, return_indices=True)[1], first_elements)
    expect_of_peer("PyTorch", functional.max_pool3d(x, 2, return_indices=True)[1], first_elements)


@pytest.mark.runs_no_pass
def test_window_without_an_input_element():
    with pytest.raises(nnpool.InvalidError, match="no input element"):
        nnpool.forward(nnpool.Pool("max", (2,), 1, 1, 3), row(1, 2))
    try:
        index = functional.max_pool1d(row(1, 2).cpu(), 2, 1, 1, 3, return_indices=True)[1].item()
    except RuntimeError:
        return
    pytest.xfail(f"PyTorch gives index {index} on an axis of 2")


def test_long_16_bit_gradient_sum():
    gradients = []
    for library in (nnpool.torch, functional):
        x = row(1, dtype=torch.bfloat16).requires_grad_()
        gradients += torch.autograd.grad(library.adaptive_max_pool1d(x, 512).sum(), x)
    assert gradients[0].item() == 512
    expect_of_peer("PyTorch", gradients[1], 512)


def test_fractional_windows_of_16_bit_tensors():
    def indices(library, x):
        samples = torch.full((1, 1, 2), 0.75).to(x)
        return library.fractional_max_pool2d(x, 1, (1, 200), None, True, samples)[1]

    x = torch.ones(1, 1, 1, 301, dtype=torch.bfloat16)
    in_f32 = indices(functional, x.float())
    assert_equal("indices", indices(nnpool.torch, x.to(TENSORS)), in_f32)
    expect_of_peer("PyTorch", indices(functional, x.to(TENSORS))[..., 64:], in_f32[..., 64:])


def test_3d_fractional_windows_that_just_fit():
    x = draw.place(torch.randn(1, 1, 4, 4, 4), 3)
    right = functional.max_pool3d(x, 2, 1)
    assert_equal("y", nnpool.torch.fractional_max_pool3d(x, 2, 3), right)
    try:
        functional.fractional_max_pool3d(x, 2, 3)
    except RuntimeError as error:
        pytest.xfail(f"PyTorch says: {error}")


def test_the_two_meanings_of_lp():
    x = row(3, -4, 5)
    assert_equal("y", nnpool.torch.lp_pool1d(x, 1, 2, ceil_mode=True), row(-1, 10))
    assert_equal("y", nnpool.forward(nnpool.Pool("lp", (2,), ceil_mode=True, p=1), x), row(7, 5))


def test_lp_of_an_even_p_does_not_overflow():
    x = row(300, -400, dtype=torch.float16).requires_grad_()
    y = nnpool.torch.lp_pool1d(x, 2, 2)
    assert_equal("y", y, row(500))
    assert_sum("dx", torch.autograd.grad(y.sum(), x)[0], row(0.6, -0.8), row(0.6, 0.8))
    expect_of_peer("PyTorch", functional.lp_pool1d(x.detach(), 2, 2), 500)


def test_lp_of_infinite_p():
    x = row(3, -4)
    assert_equal("y", nnpool.torch.lp_pool1d(x, inf, 2), row(4))
    expect_of_peer("PyTorch", functional.lp_pool1d(x, inf, 2), 4)


@pytest.mark.skipif(BACKEND != "cuda", reason="about PyTorch's CUDA kernel")
@pytest.mark.parametrize(
    ("kernel", "padding"), [((3, 3), (1, 1)), ((1, 25), (0, 12)), ((3, 3), (0, 0))], ids=str
)
def test_channels_last_gradient_of_a_padded_average(kernel, padding):
    draw.generator(kernel, padding)
    x = draw.place(torch.zeros(2, 32, 9, 40).double(), 2, channels_last=True).requires_grad_()
    ours, theirs = (each.avg_pool2d(x, kernel, 1, padding) for each in (nnpool.torch, functional))
    dy = torch.rand_like(theirs)
    # A convolution's gradient owes nothing to the pooling kernels of either library.
    weights = torch.ones(32, 1, *kernel).double() / np.prod(kernel)
    right = functional.conv_transpose2d(dy.cpu(), weights, padding=padding, groups=32)
    assert_sum("dx", torch.autograd.grad(ours, x, dy)[0], right, right)

    theirs = torch.autograd.grad(theirs, x, dy)[0].cpu()
    if not theirs.allclose(right):
        pytest.xfail(
            f"PyTorch is off by up to {(theirs - right).abs().max():.2f} in values below 1"
        )


@pytest.mark.parametrize(
    ("operator", "attributes", "x", "right"),
    [
        ("AveragePool", {"strides": [4], "ceil_mode": 1}, [1, 2, 3, 4, 5], [2, 5]),
        ("LpPool", {"strides": [3], "ceil_mode": 1}, [1, 2, 2, 3, 4], [3, 5]),
        ("MaxPool", {}, [1, nan, 5], [nan]),
        (
            "MaxPool",
            {"kernel_shape": [2], "strides": [2], "auto_pad": "SAME_LOWER"},
            [3, -7, 5, 1, -2],
            [3, 5, 1],
        ),
    ],
    ids=["overhang of two", "clipped Lp window", "NaN", "SAME_LOWER"],
)
def test_onnx_reference_evaluator(operator, attributes, x, right):
    node = onnx.helper.make_node(operator, ["x"], ["y"], **{"kernel_shape": [3], **attributes})
    x, right = np.float32([[x]]), row(*right)
    assert_sum("y", torch.tensor(run_node(node, x)[0]), right, right)
    expect_of_peer("ONNX's evaluator", ReferenceEvaluator(node).run(None, {"x": x})[0], right)


def test_where_caffe2_ignores_nan_and_gives_no_index():
    y, indices = nnpool.torch.max_pool1d(row(1, nan, -inf, -inf), 2, return_indices=True)
    assert_equal("y", y, row(nan, -inf))
    assert_equal("indices", indices, row(1, 2))


def test_where_torch7_keeps_an_empty_last_window():
    assert_equal("y", nnpool.torch.max_pool1d(row(1, 2, 3, 4, 5), 1, 3, ceil_mode=True), row(1, 4))
