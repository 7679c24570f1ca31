"""nnpool.torch's functions and modules as stand-ins for PyTorch's."""

import copy
import inspect
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

torch = pytest.importorskip("torch")
import numpy as np
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

import nnpool
import nnpool.torch as P

pytestmark = pytest.mark.usefixtures("on_cpu", "never_hands_over")

MODULES = {
    f"{family}{dims}d": (dims, arguments)
    for family, arguments in {
        "MaxPool": (2,),
        "AvgPool": (2,),
        "LPPool": (2, 2),
        "AdaptiveMaxPool": (3,),
        "AdaptiveAvgPool": (3,),
        "FractionalMaxPool": (2, 3),
        "MaxUnpool": (2,),
    }.items()
    for dims in (1, 2, 3)
    if hasattr(nn, f"{family}{dims}d")
}


def run_both(name, x):
    """PyTorch's module, then the same converted."""
    dims, arguments = MODULES[name]
    module, inputs = getattr(nn, name)(*arguments), (x,)
    if "Unpool" in name:
        inputs += (torch.arange(6**dims, device=x.device).view(x.shape[-dims:]).expand(x.shape),)
    found = []
    for _ in range(2):
        torch.manual_seed(1)
        found.append((module(*inputs), torch.rand(1, device=x.device)))
        P.convert(module)
    assert type(module) is not getattr(nn, name) and isinstance(module, getattr(nn, name))
    assert type(pickle.loads(pickle.dumps(module))) is type(module)
    assert_close(found[1][1], found[0][1], msg="they draw different amounts of random numbers")
    return found[0][0], found[1][0]


def channels_last(name, device):
    return torch.rand(2, *[6] * MODULES[name][0], 4, device=device).movedim(-1, 1)


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("name", MODULES)
def test_modules_give_pytorchs_values_and_formats(device, name, batched):
    x = channels_last(name, device)
    theirs, ours = run_both(name, x if batched else x[0])
    assert_close(ours, theirs, check_stride=True)


@pytest.mark.parametrize("name", MODULES)
def test_autocast_gives_pytorchs_types(device, name):
    with torch.autocast(device, torch.bfloat16):
        theirs, ours = run_both(name, channels_last(name, device).bfloat16())
    assert ours.dtype == theirs.dtype


def test_every_function_has_pytorchs_arguments():
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    names = [name for name in P.__all__ if "pool" in name]
    assert len(names) == len(MODULES) == 20
    for name in names:
        theirs = getattr(F, f"{name}_with_indices", getattr(F, name))
        if inspect.isfunction(theirs):
            assert parameters(getattr(P, name)) == parameters(theirs), name


@pytest.mark.parametrize(
    "call",
    [
        lambda M, x: M.max_pool2d(x, (2,), [], [1]),
        lambda M, x: M.max_pool2d(kernel_size=2, input=x),
        lambda M, x: M.max_pool2d(x, np.int64(2), torch.tensor(2)),
        lambda M, x: M.max_pool2d(x[:0], 2, return_indices=True),
        lambda M, x: M.max_pool2d(x.mul(50).to(torch.int8), 2),
        lambda M, x: M.max_pool2d(x[..., ::2].mT, 2),
        lambda M, x: M.avg_pool2d(x, x.shape[2:]),
        lambda M, x: M.avg_pool2d(x, 2, divisor_override=-3),
        lambda M, x: M.adaptive_avg_pool2d(x, (None, 2)),
        lambda M, x: M.adaptive_avg_pool2d(x, (0, 2)),
        lambda M, x: M.adaptive_avg_pool2d(x[None], 1),
        lambda M, x: M.adaptive_avg_pool2d(x[:, :0], 2),
        lambda M, x: M.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2, None, 0, x.shape),
        lambda M, x: M.max_unpool2d(*F.max_pool2d(x, 2, 2, 0, 1, True, True), 2, 2, 0, [7, 9]),
    ],
)
def test_forms_of_argument(call):
    x = torch.rand(2, 3, 7, 9)
    assert_close(call(P, x), call(F, x))


def test_cpu_tensors_follow_nnpool_device(monkeypatch, opencl):
    x = torch.randn(2, 3, 8, 8, requires_grad=True)
    for selector in (opencl, "cpu"):
        monkeypatch.setenv("NNPOOL_DEVICE", selector)
        assert P.device_of(x).selector == selector
        ours, theirs = P.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 3, 2, 1)
        assert_close(ours, theirs)
        assert_close(torch.autograd.grad(ours.sum(), x), torch.autograd.grad(theirs.sum(), x))
    monkeypatch.setenv("NNPOOL_DEVICE", "opencl:no such device")
    with pytest.raises(nnpool.NoDeviceError, match="no such device"):
        P.max_pool2d(x, 3, 2, 1)


def test_deterministic_mode(device):
    x = torch.randn(2, 3, 8, 8, device=device, requires_grad=True)

    def gradient(M):
        y, indices = M.max_pool2d(x, 2, return_indices=True)
        z = M.adaptive_avg_pool2d(M.max_unpool2d(y, indices, 2), 3)
        return torch.autograd.grad(z.square().sum(), x)[0]

    expected = gradient(F)
    torch.use_deterministic_algorithms(True)
    try:
        first, second = gradient(P), gradient(P)
    finally:
        torch.use_deterministic_algorithms(False)
    assert torch.equal(first, second)
    assert_close(first, expected)


def test_threads(device):
    def work(x):
        return [torch.autograd.grad(P.max_pool2d(x, 3, 2, 1).sum(), x)[0] for _ in range(20)]

    inputs = [torch.randn(2, 3, 8, 8, device=device, requires_grad=True) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        for x, found in zip(inputs, threads.map(work, inputs), strict=True):
            assert_close(found, [*torch.autograd.grad(F.max_pool2d(x, 3, 2, 1).sum(), x)] * 20)


class Named(nn.MaxPool2d):
    def __init__(self):
        super().__init__(3, 2, 1)


class Doubling(nn.AvgPool2d):
    def forward(self, input):
        return 2 * super().forward(input)


def small_model():
    return nn.Sequential(nn.Conv2d(3, 4, 1), nn.Sequential(Named()), nn.AvgPool2d(2), Doubling(1))


def runs_on_nnpool(module):
    y = module(torch.randn(1, 4, 8, 8, requires_grad=True))
    return "_Forward" in y.grad_fn.name()


def test_convert_keeps_the_model_but_for_its_pools():
    model, x = small_model(), torch.randn(2, 3, 8, 8)
    model[2].register_forward_hook(lambda _module, _inputs, y: y + 1)
    model[2].label = "kept"
    modules, keys, text, expected = (
        list(model.modules()),
        list(model.state_dict()),
        repr(model),
        model(x),
    )
    assert P.convert(P.convert(model)) is model
    assert (list(model.modules()), list(model.state_dict()), repr(model)) == (modules, keys, text)
    assert model[2].label == "kept"
    assert_close(model(x), expected)
    assert runs_on_nnpool(model[1]) and isinstance(model[1][0], Named)
    assert type(model[3]) is Doubling and "forward" not in vars(model[3])


def saved_and_loaded(model):
    file = io.BytesIO()
    torch.save(model, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_copies_stay_converted_and_apart(duplicate):
    model, x = P.convert(small_model()), torch.randn(2, 3, 8, 8)
    twin, expected = duplicate(model), model(x)
    model[1][0].stride = 1
    assert_close(twin(x), expected)
    assert runs_on_nnpool(twin[1]) and runs_on_nnpool(twin[2])
    small_model().load_state_dict(twin.state_dict())


def test_converted_model_compiles_with_dynamic_shapes():
    model = nn.Sequential(Named(), nn.LPPool1d(2, 2), nn.AdaptiveMaxPool2d(2))
    x = torch.randn(3, 8, 12)
    expected = model(x)
    compiled = torch.compile(P.convert(model), backend="eager", fullgraph=True, dynamic=True)
    assert_close(compiled(x), expected)


@pytest.mark.parametrize("duplicate", [lambda model: model, copy.deepcopy, saved_and_loaded])
def test_revert_undoes_convert(calls, duplicate):
    model, x = small_model(), torch.randn(2, 3, 8, 8)
    model[2].label = "kept"
    kinds, expected = [type(module) for module in model.modules()], model(x)
    model = duplicate(P.convert(model))
    modules = list(model.modules())
    assert P.revert(P.revert(model)) is model
    assert list(model.modules()) == modules and [type(module) for module in modules] == kinds
    assert model[2].label == "kept"
    assert torch.equal(model(x), expected) and not calls
    assert b"nnpool" not in pickle.dumps(model)
    assert runs_on_nnpool(P.convert(model)[1])


@pytest.mark.parametrize("name", MODULES)
def test_every_module_reverts(name):
    assert type(P.revert(P.convert(getattr(nn, name)(*MODULES[name][1])))) is getattr(nn, name)


def test_a_forward_set_on_an_instance_is_left_alone():
    module = nn.MaxPool2d(2)
    module.forward = F.relu
    assert P.revert(P.convert(module)).forward is F.relu and type(module) is nn.MaxPool2d


def test_a_default_device_changes_nothing(device):
    with torch.device(device):
        assert runs_on_nnpool(P.convert(nn.MaxPool2d(2)))


@pytest.mark.parametrize("name", ["convert", "revert"])
def test_only_modules_are_converted(name):
    with pytest.raises(TypeError, match="not function"):
        getattr(P, name)(F.relu)
