"""The bounds of docs/semantics.md, as assertions."""

import torch

from .draw import on_host


def sum_tolerance(dtype):
    """A sum's error over the sum of its terms' magnitudes, before a 16-bit result is rounded."""
    return 1.4e-13 if dtype == torch.float64 else 2e-6


def assert_within(what, got, want, bound):
    """Infinities and NaNs must match whatever the bound. Zeros of either sign are equal."""
    assert got.shape == want.shape, f"{what}: shape {got.shape}, not {want.shape}"
    got, want = on_host(got), on_host(want)
    near = want.isfinite() & ((got - want).abs() <= bound)
    wrong = ~(near | (got == want) | (got.isnan() & want.isnan()))
    if wrong.any():
        first = tuple(wrong.nonzero()[0].tolist())
        raise AssertionError(
            f"{what}: {int(wrong.sum())} of {wrong.numel()} are wrong; "
            f"at {first} it is {got[first].item()!r}, not {want[first].item()!r}"
        )


def assert_equal(what, got, want):
    assert_within(what, got, want, 0)


def assert_sum(what, got, want, magnitude, tolerance=None):
    """`want` is the sum in f64, and `magnitude` that of its terms' absolute values."""
    bound = (tolerance or sum_tolerance(got.dtype)) * on_host(magnitude).abs()
    if got.element_size() == 2:
        limits = torch.finfo(got.dtype)
        bound += limits.eps / 2 * (on_host(want).abs() + bound).clamp(min=limits.smallest_normal)
    assert_within(what, got, want, bound)


def distance(got, want):
    """The norm of the difference of two lists of tensors, over the second's."""
    got, want = (torch.cat([on_host(x).flatten() for x in xs]) for xs in (got, want))
    return float((got - want).norm() / want.norm())
