"""nnpool.torch takes, lays out and refuses what torch.nn.functional does."""

import inspect

import numpy as np
import pytest
import torch
from torch.nn import functional

import nnpool.torch

from . import draw
from .calls import FUNCTIONS, Call, plain_call
from .compare import assert_equal, assert_sum
from .target import BACKEND, TENSORS

host_logic = pytest.mark.skipif(BACKEND == "opencl", reason="as on cpu, but for the compiling")


def pytorch_parameters(name):
    """(name, default) pairs. Built-in functions show theirs only in their operator's schema."""
    function = getattr(functional, f"{name}_with_indices", getattr(functional, name))
    if not inspect.isbuiltin(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]
    pairs = []
    for argument in getattr(torch.ops.aten, name).default._schema.arguments:
        default = (
            argument.default_value if argument.has_default_value() else inspect.Parameter.empty
        )
        if isinstance(default, list):
            default = default[0] if default else None
        pairs.append(("input" if argument.name == "self" else argument.name, default))
    return pairs


@pytest.mark.runs_no_pass
@pytest.mark.parametrize("name", FUNCTIONS)
def test_parameters_and_defaults(name):
    parameters = inspect.signature(getattr(nnpool.torch, name)).parameters.values()
    ours = [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]
    assert ours == pytorch_parameters(name)


def layout(x):
    """The strides of the axes where they matter."""
    return [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1]


def layouts_of_results(call, library, x):
    x = x.detach().requires_grad_()
    y, indices = call(library, x, **({"return_indices": True} if call.has_indices else {}))
    (dx,) = torch.autograd.grad(y, x, torch.ones_like(y))
    return {"y": layout(y), "indices": indices is not None and layout(indices), "dx": layout(dx)}


@host_logic
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("outer", [(2, 3), (3,)], ids=["batched", "unbatched"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_memory_formats(name, outer, channels_last):
    call = plain_call(name, outer)
    mismatches = []
    for view in ("dense", "channel slice", "stepped", "permuted"):
        x = draw.place(torch.rand(call.shape), call.dims, view, channels_last)
        got, want = (layouts_of_results(call, each, x) for each in (nnpool.torch, functional))
        # PyTorch's dx is at times row-major where x is not. Ours may keep x's layout.
        if got["dx"] == layout(torch.empty_like(x)):
            del got["dx"], want["dx"]
        if got != want:
            mismatches.append(f"a {view} x with strides {x.stride()}: {got}, not {want}")
    assert not mismatches, "\n".join(mismatches)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_empty_batch(name):
    call = plain_call(name, (0, 3))
    x = torch.empty(call.shape, device=TENSORS, requires_grad=True)
    y = call(nnpool.torch, x)[0]
    assert y.shape == call(functional, x.cpu())[0].shape
    assert torch.autograd.grad(y.sum(), x)[0].shape == x.shape


@host_logic
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_types_under_autocast(name, dtype):
    call = plain_call(name)
    x = torch.rand(call.shape, dtype=dtype, device=TENSORS)
    with torch.autocast(x.device.type, torch.bfloat16):
        assert call(nnpool.torch, x)[0].dtype == call(functional, x)[0].dtype


def variations(call, tried):
    """Calls that differ from `call` in one argument, and how to show each."""
    for name in ["shape", *dict(pytorch_parameters(call.name))]:
        for value in tried.get(name, ()):
            shown = f"{name} = {getattr(value, 'shape', value)!r}"
            if name == "shape":
                yield shown, Call(call.name, value, call.options)
            else:
                yield shown, Call(call.name, call.shape, {**call.options, name: value})


def outcome(call, library, x):
    try:
        return call(library, x)[0]
    except (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError) as error:
        return error


@pytest.mark.runs_no_pass
@pytest.mark.parametrize("name", FUNCTIONS)
def test_nonsense_is_left_to_pytorch(name):
    """PyTorch refuses most of it, but unpools with a negative padding, for one.

    The tensors are on the host, since on a GPU PyTorch may answer with a failed assertion.
    """
    call = plain_call(name)
    dims = call.dims
    sizes = (-1, 2.0, "2", (2,) * (dims + 1))
    tried = {
        "shape": ([4], [1, *call.shape], [*call.shape[:-1], 0]),
        "kernel_size": (*sizes, 0, (), None),
        "stride": (*sizes, 0) if call.kind == "max_un" else (*sizes, 0, 2**31),
        "dilation": (*sizes, 0, (), None),
        "padding": (*sizes, (), None),
        "output_size": (-1, (2.0,) * dims, "2", (), (2,) * (dims + 1)),
        "divisor_override": (0, 2.0),
        "_random_samples": [torch.rand(shape) for shape in ((2, 3, 4), (2, 2, dims), (3, dims))],
    }
    if call.kind == "max_un":
        indices = call.options["indices"]
        tried["indices"] = [indices.int(), indices.float(), indices[:1], indices[..., 1:]]
        tried["indices"] += [indices - 1000, indices + 10_000]
    for shown, each in variations(call, tried):
        x = torch.rand(each.shape)
        got, want = outcome(each, nnpool.torch, x), outcome(each, functional, x)
        assert isinstance(got, type(want)), f"{shown} gives {got!r}, not {want!r}"
        if isinstance(want, torch.Tensor):
            assert_equal(shown, got, want)


@host_logic
@pytest.mark.parametrize("name", FUNCTIONS)
def test_borderline_arguments_fare_as_in_pytorch(name):
    draw.generator(name)
    call = plain_call(name)
    dims = call.dims
    tried = {
        "shape": ([2, 0, *call.shape[2:]], call.shape[1:], [2, 3, *[1] * dims]),
        "kernel_size": (1, 4) if call.kind in ("fractional_max", "max_un") else (1, 4, 5, 50),
        "stride": (50, torch.Size([2] * dims), np.int64(2)),
        "padding": (1, 2),
        "dilation": (3, 4, 50),
        "output_size": [(size,) * dims for size in (0, 1, 9, 50)],
        "divisor_override": (-2,),
        "norm_type": (0, -1),
    }
    if call.kind in ("max", "avg"):
        tried["stride"] += ((), (2,))
    if call.kind == "max_un":
        tried["stride"] = (3, (2,) * dims)
    mismatches = []
    for shown, each in variations(call, tried):
        x = torch.rand(each.shape, dtype=torch.float64)
        with nnpool.torch.checking_indices():
            got, want = outcome(each, nnpool.torch, x.to(TENSORS)), outcome(each, functional, x)
        if isinstance(got, torch.Tensor) and isinstance(want, torch.Tensor):
            assert_sum(shown, got, want, want)
        elif not isinstance(got, type(want)):
            mismatches.append(f"{shown}: {got!r:.99}, not {want!r:.99}".replace("\n", ""))
    assert not mismatches, "\n".join(mismatches)
