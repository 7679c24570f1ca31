"""A traced, scripted or exported model holds PyTorch's own operators, and needs no nnpool."""

import os
import re
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
import torch.nn.functional as F
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import nnpool.torch as P

pytestmark = [
    pytest.mark.usefixtures("on_cpu"),
    pytest.mark.filterwarnings(
        "ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning", "ignore::FutureWarning"
    ),
]
slow = pytest.mark.skipif(
    not os.environ.get("NNPOOL_TEST_SLOW"), reason="slow: `./run conformance --all` runs it"
)


class Stem(nn.MaxPool2d):
    """A user's subclass, which convert() treats in a way of its own."""


class EveryPool(nn.Module):
    def __init__(self):
        super().__init__()
        samples = {dims: torch.rand(2, 3, dims) for dims in (2, 3)}
        for dims in (1, 2, 3):
            pools = [
                getattr(nn, f"MaxPool{dims}d")(3, 2, 1),
                getattr(nn, f"AvgPool{dims}d")(2),
                getattr(nn, f"LPPool{dims}d")(2, 2),
                getattr(nn, f"AdaptiveMaxPool{dims}d")(2),
                getattr(nn, f"AdaptiveAvgPool{dims}d")(3),
            ]
            if dims > 1:
                fractional = getattr(nn, f"FractionalMaxPool{dims}d")
                pools.append(fractional(2, 3, _random_samples=samples[dims]))
            setattr(self, f"pools{dims}", nn.ModuleList(pools))
        self.pools2.append(Stem(2))

    def forward(self, x):
        plane, row = x[:, :, 0], x[:, :, 0, 0]
        results = [pool(row) for pool in self.pools1]
        results += [pool(plane) for pool in self.pools2]
        results += [pool(x) for pool in self.pools3]
        return torch.cat([y.flatten() for y in results])


class EveryUnpool(nn.Module):
    def __init__(self):
        super().__init__()
        pools = (nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d)
        self.down = nn.ModuleList(pool(2, return_indices=True) for pool in pools)
        self.up = nn.ModuleList([nn.MaxUnpool1d(2), nn.MaxUnpool2d(2), nn.MaxUnpool3d(2)])

    def forward(self, x):
        results = []
        for level, part in enumerate((x[:, :, 0, 0], x[:, :, 0], x)):
            y, indices = self.down[level](part)
            results.append(self.up[level](y, indices).flatten())
        return torch.cat(results)


class EveryFunction(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("samples2", torch.rand(2, 3, 2))
        self.register_buffer("samples3", torch.rand(2, 3, 3))

    def forward(self, x):
        plane, row = x[:, :, 0], x[:, :, 0, 0]
        y1, indices1 = P.max_pool1d(row, 2, return_indices=True)
        y2, indices2 = P.max_pool2d(plane, 2, return_indices=True)
        y3, indices3 = P.max_pool3d(x, 2, return_indices=True)
        results = [
            P.max_pool2d(plane, 3, stride=2, padding=1),
            P.max_unpool1d(y1, indices1, 2),
            P.max_unpool2d(y2, indices2, 2),
            P.max_unpool3d(y3, indices3, 2),
            P.avg_pool1d(row, 2),
            P.avg_pool2d(plane, 2),
            P.avg_pool3d(x, 2),
            P.lp_pool1d(row, 2.0, 2),
            P.lp_pool2d(plane, 2.0, 2),
            P.lp_pool3d(x, 2.0, 2),
            P.adaptive_max_pool1d(row, 2),
            P.adaptive_max_pool2d(plane, 2),
            P.adaptive_max_pool3d(x, 2),
            P.adaptive_avg_pool1d(row, 3),
            P.adaptive_avg_pool2d(plane, 3),
            P.adaptive_avg_pool3d(x, 3),
            P.fractional_max_pool2d(plane, 2, 3, _random_samples=self.samples2),
            P.fractional_max_pool3d(x, 2, 3, _random_samples=self.samples3),
        ]
        return torch.cat([y.flatten() for y in results])


TRACERS = {
    "export": lambda model, x: torch.export.export(model, (x,)).module(),
    "strict export": lambda model, x: torch.export.export(model, (x,), strict=True).module(),
    "fx": lambda model, x: torch.fx.symbolic_trace(model),
    "make_fx": lambda model, x: make_fx(model)(x),
    "make_fx before dispatch": lambda model, x: make_fx(model, pre_dispatch=True)(x),
    "jit.trace": lambda model, x: torch.jit.trace(model, x),
    "jit.script": lambda model, x: torch.jit.script(model),
}


def value_and_gradient(model, x):
    y = model(x)
    return y, torch.autograd.grad(y.square().sum(), x)


@pytest.mark.parametrize("build", [EveryPool, EveryUnpool, EveryFunction])
@pytest.mark.parametrize("tracer", TRACERS)
def test_traced_model_runs_and_trains_without_nnpool(request, calls, tracer, build):
    if tracer.startswith("jit"):
        request.getfixturevalue("torchscript")
    if (tracer, build) == ("jit.script", EveryUnpool):
        pytest.skip("PyTorch cannot script its own MaxUnpool modules")
    model, x = P.convert(build()), torch.rand(2, 3, 6, 6, 6, requires_grad=True)
    with torch.no_grad():
        traced = TRACERS[tracer](model, torch.rand_like(x))
    calls.clear()
    found = value_and_gradient(traced, x)
    assert not calls
    assert_close(found, value_and_gradient(model, x))
    assert calls, "the model itself is still converted"


def test_derivative_of_an_exported_average():
    x = torch.tensor([[[1.0, 2.0, 3.0, 4.0]]])
    exported = torch.export.export(P.convert(nn.AvgPool1d(2)), (x,)).module()
    assert torch.func.jvp(exported, (x,), (x,))[1].tolist() == [[[1.5, 3.5]]]


@pytest.mark.usefixtures("torchscript")
def test_traced_kernel_follows_the_inputs_size():
    traced = torch.jit.trace(lambda x: P.avg_pool2d(x, x.size()[2:]), torch.ones(1, 1, 2, 2))
    assert traced(torch.arange(16.0).view(1, 1, 4, 4)).tolist() == [[[[7.5]]]]


@pytest.mark.usefixtures("torchscript")
@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("sized", [False, True])
def test_traced_unpool_follows_the_inputs_size(calls, sized, dims):
    def hourglass(M, x):
        y, indices = getattr(M, f"max_pool{dims}d")(x, 3, 2, 1, return_indices=True)
        return getattr(M, f"max_unpool{dims}d")(y, indices, 3, 2, 1, x.size() if sized else None)

    traced = torch.jit.trace(lambda x: hourglass(P, x), torch.randn(1, 2, *[5] * dims))
    calls.clear()  # jit.trace checks its result against a plain call
    x = torch.randn(2, 3, *[8 if sized else 9] * dims)
    assert torch.equal(traced(x), hourglass(F, x)) and not calls


def test_bare_module_exports_with_dynamic_shapes(calls):
    sizes = {"input": dict.fromkeys(range(4), torch.export.Dim.DYNAMIC)}
    module, x = P.convert(nn.MaxPool2d(3, 2, 1)), torch.randn(3, 5, 12, 15)
    exported = torch.export.export(module, (torch.randn(2, 3, 8, 9),), dynamic_shapes=sizes)
    assert torch.equal(exported.module()(x), F.max_pool2d(x, 3, 2, 1)) and not calls


def test_saved_programs_load_where_nnpool_is_absent(run_python, tmp_path):
    model, x = P.convert(nn.Sequential(nn.MaxPool2d(2))), torch.arange(16.0).view(1, 1, 4, 4)
    torch.export.save(torch.export.export(model, (x,)), tmp_path / "exported.pt2")
    torch.save(torch.fx.symbolic_trace(model), tmp_path / "fx.pt")
    if hasattr(torch.jit, "script"):
        torch.jit.script(model).save(tmp_path / "scripted.jit")
        torch.jit.trace(model, x).save(tmp_path / "traced.jit")
    torch.save(P.revert(model), tmp_path / "reverted.pt")
    program = f"""
        import pathlib, sys, torch
        sys.modules["nnpool"] = None
        for file in pathlib.Path({str(tmp_path)!r}).iterdir():
            if file.suffix == ".pt2":
                model = torch.export.load(file).module()
            elif file.suffix == ".jit":
                model = torch.jit.load(file)
            else:
                model = torch.load(file, weights_only=False)
            print(model(torch.arange(16.0).view(1, 1, 4, 4)).flatten().tolist())
    """
    files = len(list(tmp_path.iterdir()))
    assert run_python(program).splitlines() == ["[5.0, 7.0, 13.0, 15.0]"] * files


@pytest.mark.parametrize("dynamo", [pytest.param(True, marks=slow), False])
def test_onnx_export(request, tmp_path, dynamo):
    onnx = pytest.importorskip("onnx")
    from onnx.reference import ReferenceEvaluator

    if not dynamo:
        request.getfixturevalue("torchscript")
    x, file = torch.randn(2, 3, 8, 8), str(tmp_path / "model.onnx")
    torch.onnx.export(P.convert(nn.MaxPool2d(2)).eval(), (x,), file, dynamo=dynamo)
    model = onnx.load(file)
    assert [node.op_type for node in model.graph.node] == ["MaxPool"]
    (y,) = ReferenceEvaluator(model).run(None, {model.graph.input[0].name: x.numpy()})
    assert torch.equal(torch.from_numpy(y), F.max_pool2d(x, 2))


@slow
def test_aot_inductor(calls, tmp_path):
    from torch._inductor import aoti_compile_and_package, aoti_load_package

    x = torch.randn(2, 3, 8, 8)
    exported = torch.export.export(P.convert(nn.MaxPool2d(2)), (x,))
    package = aoti_compile_and_package(exported, package_path=str(tmp_path / "model.pt2"))
    assert torch.equal(aoti_load_package(package)(x), F.max_pool2d(x, 2)) and not calls


def test_example_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/pytorch.md").read_text()
    names = {}
    try:
        exec("".join(re.findall("```python\n(.*?)```", manual, re.DOTALL)), names)
    finally:
        P.disable()
    assert "aten.max_pool2d" in str(names["program"].graph)
    assert type(names["model"][1]) is nn.MaxPool2d
