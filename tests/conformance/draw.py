"""Seeded random tensors and views."""

import math
import random

import torch

from .target import SEED, TENSORS

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
CONTENTS = ("normal", "normal", "ties", "sparse specials", "dense specials", "mostly -inf")
VIEWS = ("dense", "channel slice", "offset", "stepped", "permuted", "broadcast")
SPECIALS = (math.nan, math.inf, -math.inf, 0.0, -0.0)


def generator(*name):
    """Seeds PyTorch as well, so that a test's name is enough to replay it."""
    rng = random.Random(repr((SEED, *name)))
    torch.manual_seed(rng.getrandbits(63))
    return rng


def values(shape, dtype, contents="normal"):
    x = torch.randn(shape, dtype=torch.float64)
    if not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        return torch.randint(limits.min, limits.max + 1, shape, dtype=dtype)
    if contents == "ties":
        x = x.round()  # also gives zeros of both signs
    elif contents == "mostly -inf":
        x[torch.rand(shape) < 0.9] = -math.inf
    elif contents == "near one":
        x = 0.5 + 1.5 * torch.rand_like(x)
    elif contents != "normal":
        share = {"sparse specials": 0.02, "dense specials": 0.5}[contents]
        specials = torch.tensor(SPECIALS).double()[torch.randint(len(SPECIALS), shape)]
        x = torch.where(torch.rand(shape) < share, specials, x)
    return x.to(dtype)


def distinct(shape):
    """f64 values in [1, 2), too far apart for a finite difference to change a maximum."""
    count = math.prod(shape)
    return 1 + torch.randperm(count).double().reshape(shape) / count


def outer_shape(rng):
    """Batch and channels, or channels alone."""
    channels = rng.choice((1, 2, 3, 4, 8, 13, 16))
    return [rng.randint(1, 3), channels] if rng.random() < 0.8 else [channels]


def place(x, dims, view="dense", channels_last=False):
    """A copy of x on the device under test. A broadcast view repeats x's first item."""
    channel = x.ndim - dims - 1
    order = list(range(x.ndim))  # outermost in memory first
    if channels_last:
        order.append(order.pop(channel))
    if view == "permuted":
        order.reverse()

    shape, part = list(x.shape), [slice(None)] * x.ndim
    if view == "channel slice":
        shape[channel] += 3
        part[channel] = slice(1, -2)
    elif view == "stepped":
        shape[-1] *= 2
        part[-1] = slice(1, None, 2)

    # Whatever lies around the view would win a maximum or spoil a sum.
    offset = int(view == "offset")
    poison = math.nan if x.is_floating_point() else torch.iinfo(x.dtype).max
    memory = torch.full([offset + math.prod(shape)], poison, dtype=x.dtype, device=TENSORS)
    whole = memory[offset:].view([shape[axis] for axis in order])
    placed = whole.permute([order.index(axis) for axis in range(x.ndim)])[tuple(part)].copy_(x)
    return placed[:1].expand(x.shape) if view == "broadcast" else placed


class Placer:
    """Places a call's tensors: all in one dense layout, as tuned kernels need, or each anyhow."""

    def __init__(self, rng, dims):
        self.rng, self.dims = rng, dims
        self.channels_last = rng.random() < 0.5
        self.mixed = rng.random() < 0.4

    def __call__(self, x):
        if self.mixed:
            return place(x, self.dims, self.rng.choice(VIEWS), self.rng.random() < 0.5)
        return place(x, self.dims, channels_last=self.channels_last)


def on_host(x, dtype=torch.float64):
    """A row-major copy for the reference: PyTorch's other layouts have faults of their own."""
    return x.detach().to("cpu", dtype, copy=True, memory_format=torch.contiguous_format)
