"""PyTorch's own functions under enable(): on random calls, and on PyTorch's own samples."""

from contextlib import contextmanager

import pytest
import torch
from torch.nn import functional

import nnpool.torch

from . import draw
from .calls import random_call
from .compare import assert_equal, assert_sum
from .draw import on_host
from .target import BACKEND, SCALE, TENSORS, cases
from .test_torch_results import PIECEWISE_LINEAR, run

# Only CUDA tensors can show that nnpool matches PyTorch's CUDA kernels, so they get many cases.
COMPILED = 4 * len(PIECEWISE_LINEAR) if BACKEND == "cuda" else 1
SAMPLES_EACH = {"cpu": 150, "cuda": 12}.get(BACKEND, 2)


@contextmanager
def enabled(may_leave=()):
    """In deterministic mode, where nnpool takes any unpool, and a fractional pool's backward."""
    nnpool.torch.report(clear=True)
    torch.use_deterministic_algorithms(True)
    try:
        with nnpool.torch.enabled():
            yield functional
    finally:
        torch.use_deterministic_algorithms(False)
    reasons = [each.left_because for each in nnpool.torch.report() if each.left_because]
    assert [why for why in reasons if not any(excuse in why for excuse in may_leave)] == []


def call_that_reaches_a_kernel(rng, name):
    """PyTorch takes a mean for an adaptive average of one window."""
    while True:
        call = random_call(rng, name)
        if call.kind != "adaptive_avg":
            return call
        y = call(functional, torch.zeros(call.shape))[0]
        if y.shape[-call.dims :].numel() > 1:
            return call


@pytest.mark.parametrize(("name", "number"), cases(PIECEWISE_LINEAR, 510, 2 * COMPILED))
def test_values_indices_and_gradients(name, number):
    rng = draw.generator("enabled", name, number)
    call = call_that_reaches_a_kernel(rng, name)
    dtype, contents = rng.choice(draw.FLOATS), rng.choice(draw.CONTENTS)
    # PyTorch's own formula for unpool's gradient fails on some views of the indices.
    results = run(rng, call, dtype, contents, enabled(), may_mix=call.kind != "max_un")
    y, dx, _ = zip(*results, strict=True)
    if call.has_indices or call.kind == "max_un":
        assert_equal("y", *y[:2])
    else:
        assert_sum("y", *y)
    assert_sum("dx", *dx)


def results_of(function, x, dy=None):
    """y, the indices if there are any, and dx."""
    x = x.detach().requires_grad_()
    results = function(x)
    y, *indices = results if isinstance(results, tuple) else (results,)
    dy = torch.ones_like(y) if dy is None else dy.to(y)
    return [y, *[each for each in indices if each is not None], *torch.autograd.grad(y, x, dy)]


def forms(tensors):
    return [(each.dtype, each.shape, each.stride()) for each in tensors]


@pytest.mark.parametrize(("name", "number"), cases(PIECEWISE_LINEAR, 680, 3 * COMPILED))
def test_strides(name, number):
    rng = draw.generator("strides", name, number)
    call = call_that_reaches_a_kernel(rng, name)
    x = draw.Placer(rng, call.dims)(torch.randn(call.shape))
    more = {"return_indices": True} if call.has_indices else {}
    print(call, "strides", x.stride())
    theirs = results_of(lambda x: call(functional, x, **more), x)
    with enabled():
        ours = results_of(lambda x: call(functional, x, **more), x)
    assert forms(ours) == forms(theirs)


@pytest.mark.parametrize(("name", "number"), cases(["max_pool2d", "max_pool3d"], 120, COMPILED))
def test_max_pools_in_inference_mode(name, number):
    rng = draw.generator("inference", name, number)
    call = random_call(rng, name)
    x = draw.Placer(rng, call.dims)(torch.randn(call.shape))
    print(call, "strides", x.stride())
    with torch.inference_mode():
        theirs = call(functional, x)[0]
        with enabled():
            ours = call(functional, x)[0]
    assert [each.name for each in nnpool.torch.report()] == [f"aten::{name}"]
    assert_equal("y", ours, theirs)
    assert ours.stride() == theirs.stride()


def on_device_of(x, value):
    return value.to(x.device) if isinstance(value, torch.Tensor) else value


def samples_of(name):
    from torch.testing._internal.common_methods_invocations import op_db

    for info in op_db:
        if info.name == f"nn.functional.{name}" and not info.variant_test_name:
            samples = list(info.sample_inputs(TENSORS, torch.float64, requires_grad=False))
            # Max pools have thousands, and each new window may be a compile.
            step = max(len(samples) // (SCALE * SAMPLES_EACH), 1) | 1
            return info, samples[::step]
    raise LookupError(name)


@pytest.mark.parametrize("name", PIECEWISE_LINEAR[: None if BACKEND in ("cpu", "cuda") else 1])
def test_pytorchs_own_samples(name):
    info, samples = samples_of(name)
    assert samples
    for sample in samples:
        print(sample.summary())

        def function(x, sample=sample):
            args = [on_device_of(x, value) for value in sample.args]
            kwargs = {key: on_device_of(x, value) for key, value in sample.kwargs.items()}
            if name.startswith("fractional") and "_random_samples" not in kwargs:
                shape = (*(1, *x.shape[: -int(name[-2])])[-2:], int(name[-2]))
                kwargs = {**kwargs, "_random_samples": torch.full(shape, 0.3).to(x)}
            return info.op(x, *args, **kwargs)

        theirs = results_of(function, sample.input)
        dy = torch.randn(theirs[0].shape, dtype=torch.float64)
        with enabled(may_leave=("empty", "no input element", "size is out of range")):
            ours = results_of(function, sample.input, dy)
        assert forms(ours[:-1]) == forms(theirs[:-1])
        torch.testing.assert_close(
            [each.cpu() for each in ours], results_of(function, on_host(sample.input), dy)
        )
