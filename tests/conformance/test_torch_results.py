"""nnpool.torch against PyTorch's CPU kernels in f64: values, indices and two derivatives."""

import math
from contextlib import nullcontext

import pytest
import torch
from torch.nn import functional

import nnpool.torch

from . import draw
from .calls import FUNCTIONS, random_call
from .compare import assert_equal, assert_sum, sum_tolerance
from .draw import on_host
from .target import BACKEND, cases

LP = [name for name, (kind, _) in FUNCTIONS.items() if kind == "lp"]
FRACTIONAL = [name for name, (kind, _) in FUNCTIONS.items() if kind == "fractional_max"]
PIECEWISE_LINEAR = [name for name in FUNCTIONS if name not in LP]


def derivatives(y, x, dy, ddx):
    dy = dy.detach().requires_grad_()
    (dx,) = torch.autograd.grad(y, x, dy, create_graph=True)
    (ddy,) = torch.autograd.grad(dx, dy, ddx)
    return dx, ddy


def run(rng, call, dtype, contents, route=None, may_mix=True):
    """(y, dx, ddy) three times: ours, PyTorch's, and the magnitudes of their terms."""
    place = draw.Placer(rng, call.dims)
    place.mixed &= may_mix
    x = place(draw.values(call.shape, dtype, contents)).detach().requires_grad_()
    if "indices" in call.options:
        call.options["indices"] = place(call.options["indices"])
    more = {"return_indices": True} if call.has_indices and rng.random() < 0.5 else {}
    print(call, more, dtype, contents, "strides", x.stride())

    with route or nullcontext(nnpool.torch) as library:
        y, indices = call(library, x, **more)
        gradients = "sparse specials" if contents.endswith("specials") else "normal"
        dy, ddx = (place(draw.values(t.shape, dtype, gradients)) for t in (y, x))
        got = (y, *derivatives(y, x, dy, ddx))
    assert all((t.dtype, t.device) == (dtype, x.device) for t in got)

    x, dy, ddx = on_host(x).requires_grad_(), on_host(dy), on_host(ddx)
    if "indices" in call.options:
        call.options["indices"] = on_host(call.options["indices"], torch.int64)
    y, want_indices = call.in_f64(x, dtype)
    want = (y, *derivatives(y, x, dy, ddx))
    if more:
        assert indices.dtype == torch.int64
        assert_equal("indices", indices, want_indices)

    if not call.has_indices:
        x = x.detach().abs().requires_grad_()
    y = call.in_f64(x, dtype)[0]
    return got, want, (y, *derivatives(y, x, dy.abs(), ddx.abs()))


@pytest.mark.parametrize(("name", "number"), cases(PIECEWISE_LINEAR, 1360, 8))
def test_values_indices_and_derivatives(name, number):
    rng = draw.generator(name, number)
    call = random_call(rng, name)
    results = run(rng, call, rng.choice(draw.FLOATS), rng.choice(draw.CONTENTS))
    selections = ("y", "ddy") if call.has_indices else ("y", "dx") if call.kind == "max_un" else ()
    for what, got, want, magnitude in zip(("y", "dx", "ddy"), *results, strict=True):
        if what in selections:
            assert_equal(what, got, want)
        else:
            assert_sum(what, got, want, magnitude)


@pytest.mark.parametrize(("name", "number"), cases(LP, 120, 1))
def test_lp_values_and_derivatives(name, number):
    rng = draw.generator(name, number)
    dtype = rng.choice(draw.FLOATS)
    results = run(rng, random_call(rng, name), dtype, "near one")
    # PyTorch defines it by elementwise steps around an average, each rounded to x's type. y takes
    # one sum and up to 8 roundings, counting the exponent's; a derivative takes that twice.
    tolerance = sum_tolerance(dtype) + 8 * torch.finfo(dtype).eps / 2
    for what, got, want, magnitude in zip(("y", "dx", "ddy"), *results, strict=True):
        assert_sum(what, got, want, magnitude, tolerance * (1 if what == "y" else 2))


@pytest.mark.parametrize("p", [1, 2, 3, 0.5])
def test_lp_of_signs_and_special_values(p):
    pairs = torch.cartesian_prod(*[torch.tensor([-2, 1, *draw.SPECIALS]).double()] * 2)
    x, host = draw.place(pairs, 1).requires_grad_(), pairs.requires_grad_()
    y, want = nnpool.torch.lp_pool1d(x, p, 2), functional.lp_pool1d(host, p, 2)
    assert_sum("y", y, want, want)
    (dx,), (want,) = torch.autograd.grad(y.sum(), x), torch.autograd.grad(want.sum(), host)
    if p % 2 == 0:  # a deliberate difference: beside a NaN too, the gradient of a zero is zero
        want = want.where(host != 0, 0)
    assert_sum("dx", dx, want, want)


@pytest.mark.parametrize(("name", "number"), cases(["max_pool2d", "max_pool3d"], 40, 1))
def test_integer_maxima(name, number):
    rng = draw.generator(name, number, "integer")
    dtype = rng.choice((torch.int8, torch.uint8))
    call = random_call(rng, name)
    x = draw.Placer(rng, call.dims)(draw.values(call.shape, dtype))
    print(call, "strides", x.stride())
    y, indices = call(nnpool.torch, x, return_indices=True)
    want, want_indices = call(functional, on_host(x), return_indices=True)
    assert y.dtype == dtype
    assert_equal("y", y, want)
    assert_equal("indices", indices, want_indices)


@pytest.mark.parametrize(("name", "number"), cases(FRACTIONAL, 4, 1))
def test_fractional_windows_follow_the_seed(name, number):
    x = draw.place(torch.randn(2, 3, *[11] * FUNCTIONS[name][1]), FUNCTIONS[name][1])
    results = []
    for library in (nnpool.torch, functional):
        draw.generator(name, number)
        results.append(getattr(library, name)(x, 2, output_ratio=(0.6,) * (x.ndim - 2)))
    assert_equal("y", *results)


@pytest.mark.parametrize(("name", "number"), cases(FUNCTIONS, 60, 3))
def test_gradcheck_and_gradgradcheck(name, number):
    rng = draw.generator(name, number, "gradcheck")
    call = random_call(rng, name, tiny=True)
    x = draw.place(draw.distinct(call.shape), call.dims, channels_last=rng.random() < 0.5)
    print(call, "strides", x.stride())
    # A whole Jacobian takes a call per element; the fast mode checks a random projection of it.
    fast = BACKEND != "cpu" or math.prod(call.shape) > 100
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda x: call(nnpool.torch, x)[0], x.requires_grad_(), fast_mode=fast)
