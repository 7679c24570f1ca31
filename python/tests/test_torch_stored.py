"""What earlier releases stored still opens, and is right. stored/README.md lists the files."""

import pickle
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
import numpy as np
from stored_models import Hourglass
from torch.autograd import forward_ad
from torch.testing import assert_close

import nnpool
import nnpool.torch as P

V1 = Path(__file__).parent / "stored/v1"

pytestmark = [
    pytest.mark.usefixtures("on_cpu"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:There is a performance drop"),
]


def load(name):
    if name.endswith(".pt2"):
        return torch.export.load(V1 / name).module()
    if "traced" in name:
        return torch.jit.load(V1 / name)
    return torch.load(V1 / name, weights_only=False)


@pytest.fixture
def arrays():
    with np.load(V1 / "arrays.npz") as file:
        return dict(file)


@pytest.mark.parametrize("name", ["converted-model.pt", "exported-program.pt2"])
def test_models_give_the_stored_result(arrays, calls, name):
    assert_close(load(name)(torch.from_numpy(arrays["x"])), torch.from_numpy(arrays["model_y"]))
    assert len(calls) == 5


@pytest.mark.parametrize("layout", ["plane", "window"])
def test_indices_give_the_stored_gradient(arrays, layout):
    pool = nnpool.Pool("max", (3, 3), 2, 1, index_layout=layout)
    x, indices = arrays["x"], arrays[f"{layout}_indices"]
    dx = nnpool.backward(pool, np.ones(indices.shape, x.dtype), x.shape, indices=indices)
    assert np.array_equal(dx, arrays["dx"])
    assert np.array_equal(nnpool.forward(pool, x, return_indices=True)[1], indices)


def test_derivative_of_an_exported_average():
    x = torch.tensor([[[1.0, 2.0, 3.0, 4.0]]])
    assert torch.func.jvp(load("avg-pool1d.pt2"), (x,), (x,))[1].tolist() == [[[1.5, 3.5]]]


def dual(model, x, tangent):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(model(forward_ad.make_dual(x, tangent))).tangent


def backward(model, x, weights):
    x = x.detach().requires_grad_()
    return torch.autograd.grad(model(x), x, weights)


def hessian_times(model, x, vector):
    return torch.func.jvp(torch.func.grad(lambda x: model(x).square().sum()), (x,), (vector,))


USES = {
    "value": lambda model, x, _: model(x),
    "backward": backward,
    "dual": dual,
    "jvp": lambda model, x, tangent: torch.func.jvp(model, (x,), (tangent,)),
    "hessian": hessian_times,
    "vmap": lambda model, *inputs: torch.vmap(model)(torch.stack(inputs)),
    "functionalize": lambda model, x, _: torch.func.functionalize(model)(x),
}


@pytest.mark.parametrize(
    "name", ["hourglass.pt2", "hourglass-model.pt", "hourglass-fx.pt", "hourglass-traced.pt"]
)
@pytest.mark.parametrize("use", USES)
def test_every_derivative_is_the_original_models(request, name, use):
    if "traced" in name:
        request.getfixturevalue("torchscript")
    inputs = torch.randn(2, 2, 3, 8, 8).unbind()
    assert_close(USES[use](load(name), *inputs), USES[use](Hourglass(), *inputs))


@pytest.mark.parametrize("use", ["dual", "jvp"])
def test_forward_mode_of_a_compiled_program(use):
    torch.compiler.reset()
    inputs = torch.randn(2, 2, 3, 8, 8).unbind()
    compiled = torch.compile(USES[use], backend="aot_eager")
    assert_close(compiled(load("hourglass.pt2"), *inputs), USES[use](Hourglass(), *inputs))


@pytest.mark.parametrize("name", ["converted-model.pt", "hourglass-model.pt"])
def test_stored_models_revert(name):
    assert b"nnpool" not in pickle.dumps(P.revert(load(name)))
