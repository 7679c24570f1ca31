"""Converted networks give the original's outputs and gradients."""

import copy

import pytest
import torch

import nnpool.torch
from bench.models.networks import NETWORKS, loss, scores

from . import draw
from .compare import distance, sum_tolerance
from .target import BACKEND, TENSORS

NAMES = ("resnet18", "googlenet", "encoder_decoder_3d")
# Odd sizes leave ceil mode an overhang, and unpooling a rim.
SHAPES = {3: (4, 3, 67, 70), 4: (2, 1, 9, 12, 14)}
# How much the layers around a pool may magnify its error.
GAIN = 50


def pools_of_pytorch(model):
    kinds = [type(module) for module in model.modules()]
    return [k for k in kinds if k.__module__ == torch.nn.modules.pooling.__name__]


def prepare(name, dtype, channels_last):
    """The original, its converted copy and a batch."""
    draw.generator(name)
    network = NETWORKS[name]
    where = {"dtype": dtype, "memory_format": network.layout(channels_last)}
    original = network.build().to(TENSORS, **where)
    converted = nnpool.torch.convert(copy.deepcopy(original))
    assert pools_of_pytorch(original) and not pools_of_pytorch(converted)
    return original, converted, torch.randn(SHAPES[len(network.item)]).to(TENSORS, **where)


def training_step(model, x, autocast=False):
    """The outputs, and the gradients of the input and of every weight."""
    x = x.detach().requires_grad_()
    draw.generator("dropout")
    # TF32 would turn a difference in the last bit into one in the tenth.
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        with torch.autocast(x.device.type, torch.bfloat16, enabled=autocast):
            outputs = scores(model, x)
        return outputs, torch.autograd.grad(loss(outputs), [x, *model.parameters()])


@pytest.mark.parametrize(
    ("dtype", "channels_last"),
    [(torch.float32, False), (torch.float32, True), (torch.float64, False)][
        : 1 if BACKEND == "opencl" else None
    ],
    ids=str,
)
@pytest.mark.parametrize("name", NAMES)
def test_outputs_and_gradients(name, dtype, channels_last):
    original, converted, x = prepare(name, dtype, channels_last)
    for got, want in zip(training_step(converted, x), training_step(original, x), strict=True):
        assert all(each.isfinite().all() for each in got)  # max() would pass over a NaN
        worst = max(distance([a], [b]) for a, b in zip(got, want, strict=True))
        assert worst <= GAIN * sum_tolerance(dtype)


@pytest.mark.skipif(BACKEND != "cuda", reason="16-bit convolutions are slow on the host")
@pytest.mark.parametrize("name", NAMES)
def test_autocast_adds_no_more_error_than_it_has(name):
    original, converted, x = prepare(name, torch.float32, channels_last=True)
    for model in (original, converted):
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.eval()  # its mask depends on the type
    steps = training_step(converted, x, True), training_step(original, x, True)
    for got, want, exact in zip(*steps, training_step(original, x), strict=True):
        assert [t.dtype for t in got] == [t.dtype for t in want]
        assert distance(got, want) <= distance(want, exact)
