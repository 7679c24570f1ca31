"""What PyTorch has no function for, through the nnpool API, against formulas in plain tensors."""

import dataclasses
import math

import numpy as np
import pytest
import torch
from torch.nn import functional

import nnpool

from . import draw
from .calls import LONGEST_AXIS, per_axis, random_call
from .compare import assert_equal, assert_sum, sum_tolerance
from .draw import on_host
from .target import cases

PADDING, OVERHANG = -1, -2


def taps(pool, sizes):
    """The plane index of each window's taps, shaped (*windows, taps)."""
    table = torch.arange(math.prod(sizes)).view(sizes)
    ends = list(zip(pool.padding, pool.pad_end, strict=True))
    table = functional.pad(table, [pad for pair in ends[::-1] for pad in pair], value=PADDING)
    if pool.ceil_mode:
        spare = [pad for stride in pool.stride[::-1] for pad in (0, stride - 1)]
        table = functional.pad(table, spare, value=OVERHANG)
    for axis, (k, s, d) in enumerate(zip(pool.kernel, pool.stride, pool.dilation, strict=True)):
        table = table.unfold(axis, d * (k - 1) + 1, s)[..., ::d]
        if pool.ceil_mode and (table.shape[axis] - 1) * s >= sizes[axis] + pool.padding[axis]:
            table = table.narrow(axis, 0, table.shape[axis] - 1)
    return table.flatten(pool.dims)


def windows(pool, x, filler):
    table = taps(pool, x.shape[-pool.dims :])
    return torch.where(table >= 0, x.flatten(-pool.dims)[..., table.clamp(min=0)], filler)


def random_pool(rng, op, **fields):
    """With dilation, and padding that differs at the two ends. Also gives a shape for x."""
    dims = rng.randint(1, 3)
    kernel, stride = (per_axis(rng, dims, (1, 2, 3, 3)) for _ in range(2))
    dilation = per_axis(rng, dims, (1, 1, 2))
    begin, end = ([rng.randrange(k) for k in kernel] for _ in range(2))
    ceil_mode = rng.random() < 0.5
    pool = nnpool.Pool(
        op, kernel, stride, begin, dilation, pad_end=end, ceil_mode=ceil_mode, **fields
    )
    sizes = [
        d * k + rng.randrange(LONGEST_AXIS[dims]) for k, d in zip(kernel, dilation, strict=True)
    ]
    print(pool, sizes)
    return pool, [*draw.outer_shape(rng), *sizes]


def gradient(formula, x, dy):
    x = on_host(x).requires_grad_()
    return torch.autograd.grad(formula(x), x, on_host(dy))[0]


@pytest.mark.parametrize(("p", "number"), cases([0.5, 1, 2, 3, 7.5, math.inf], 120, 2))
def test_lp(p, number):
    rng = draw.generator("lp", p, number)
    pool, shape = random_pool(rng, "lp", p=p)
    dtype, place = rng.choice(draw.FLOATS), draw.Placer(rng, pool.dims)
    x = place(draw.values(shape, dtype, rng.choice(("normal", "ties"))))
    dy = place(draw.values(pool.output_shape(shape), dtype))

    def norm(x):
        terms = windows(pool, x, 0.0)
        if p == math.inf:
            return terms.abs().max(-1).values  # the first of equal ones gets the gradient
        return torch.linalg.vector_norm(terms, p, -1)

    tolerance = sum_tolerance(dtype) * max(1, 1 / p)
    want = norm(on_host(x))
    assert_sum("y", nnpool.forward(pool, x), want, want, tolerance)

    # dx sums terms dy * (|x| / y)^(p - 1), in which y's error counts |p - 1| times.
    tolerance = sum_tolerance(dtype) + (0 if p == math.inf else abs(p - 1) * tolerance)
    want, magnitude = gradient(norm, x, dy), gradient(norm, x, dy.abs())
    assert_sum("dx", nnpool.backward(pool, dy, x=x), want, magnitude, tolerance)


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_lp_powers_neither_overflow_nor_underflow(scale):
    x = draw.place(torch.tensor([[3.0, -4.0]]) * scale, 1)
    want = torch.tensor([[5 * scale]])
    assert_sum("y", nnpool.forward(nnpool.Pool("lp", (2,), p=2), x), want, want)


@pytest.mark.parametrize(("count_padding", "number"), cases([False, True], 60, 1))
def test_average_with_dilation_and_uneven_padding(count_padding, number):
    rng = draw.generator("average", count_padding, number)
    pool, shape = random_pool(rng, "avg", count_padding=count_padding)
    dtype, place = rng.choice(draw.FLOATS), draw.Placer(rng, pool.dims)
    x = place(draw.values(shape, dtype, rng.choice(draw.CONTENTS)))
    dy = place(draw.values(pool.output_shape(shape), dtype))
    divisor = (taps(pool, shape[-pool.dims :]) >= (PADDING if pool.count_padding else 0)).sum(-1)

    def mean(x):
        return windows(pool, x, 0.0).sum(-1) / divisor

    assert_sum("y", nnpool.forward(pool, x), mean(on_host(x)), mean(on_host(x).abs()))
    dx = nnpool.backward(pool, dy, shape)
    assert_sum("dx", dx, gradient(mean, x, dy), gradient(mean, x, dy.abs()))


def pool_of(call):
    """The Pool and samples that do what one of PyTorch's max pools does."""
    options, dims = call.options, call.dims
    if call.kind == "max":
        given = [options.get(name) for name in ("kernel_size", "stride", "padding", "dilation")]
        given[2] = given[2] or 0
        return nnpool.Pool("max", *given, ceil_mode="ceil_mode" in options, dims=dims), None
    output = call(functional, torch.zeros(call.shape))[0].shape[-dims:]
    if call.kind == "adaptive_max":
        return nnpool.Pool("max", windows="adaptive", output=output), None
    samples = options["_random_samples"].view(*call.shape[:-dims], dims)
    pool = nnpool.Pool("max", options["kernel_size"], windows="fractional", output=output)
    return pool, samples.flip(-1) if dims == 2 else samples


@pytest.mark.parametrize(
    ("kind", "number"), cases(["max", "adaptive_max", "fractional_max"], 60, 1)
)
def test_max_backward_from_x(kind, number):
    rng = draw.generator("from x", kind, number)
    call = random_call(rng, f"{kind}_pool{rng.randint(1 + (kind == 'fractional_max'), 3)}d")
    pool, samples = pool_of(call)
    dtype, place = rng.choice(draw.FLOATS), draw.Placer(rng, pool.dims)
    print(call, dtype)
    x = place(draw.values(call.shape, dtype, rng.choice(draw.CONTENTS)))
    dy = place(draw.values(pool.output_shape(call.shape), dtype))
    if samples is not None:
        samples = samples.to(x.device, torch.promote_types(dtype, torch.float32))

    def maximum(x):
        return call.in_f64(x, dtype)[0]

    dx = nnpool.backward(pool, dy, x=x, samples=samples)
    assert_sum("dx", dx, gradient(maximum, x, dy), gradient(maximum, x, dy.abs()))


def index_layouts(pool, x):
    """The indices of x's maxima in every layout, by NumPy's index arithmetic."""
    batch, channels, *sizes = x.shape
    tap = windows(pool, x, -math.inf).argmax(-1, keepdim=True)
    plane = taps(pool, sizes).expand(*tap.shape[:-1], -1).gather(-1, tap)[..., 0].numpy()
    n, c, *_ = np.indices(plane.shape)
    at = np.unravel_index(plane, sizes)
    return {
        "plane": plane,
        "window": tap[..., 0].numpy().astype(np.uint8),
        "tensor": np.ravel_multi_index((n, c, *at), x.shape),
        "tensor_column_major": np.ravel_multi_index(
            (*at, c, n), (*sizes, channels, batch), order="F"
        ),
        "interleaved": np.ravel_multi_index((*at, c), (*sizes, channels)),
        "interleaved_batch": np.ravel_multi_index((n, *at, c), (batch, *sizes, channels)),
    }


@pytest.mark.parametrize(("written", "number"), cases(["window", "plane"], 20, 1))
def test_index_conversion_between_all_layouts(written, number):
    rng = draw.generator("conversion", written, number)
    pool, shape = random_pool(rng, "max")
    shape = [1, *shape][-pool.dims - 2 :]
    x = draw.distinct(shape)
    layouts = {name: torch.from_numpy(found) for name, found in index_layouts(pool, x).items()}
    for source, indices in layouts.items():
        pool = dataclasses.replace(pool, index_layout=source)
        if source == written:
            got = nnpool.forward(pool, draw.place(x, pool.dims), return_indices=True)[1]
            assert_equal(f"forward's {source} indices", got, indices)
        for layout, want in layouts.items():
            got = nnpool.convert_indices(pool, draw.place(indices, pool.dims), shape, layout)
            assert_equal(f"{source} to {layout}", got, want)
