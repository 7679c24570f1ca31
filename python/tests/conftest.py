"""Host arrays and CPU tensors run where NNPOOL_DEVICE says. CUDA cases skip without a GPU."""

import functools
import os
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import pytest

# JAX would take most of the GPU's memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(autouse=True)
def seeded():
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)


@pytest.fixture
def on_cpu(monkeypatch):
    """For what the Python side alone decides: it spares compiling a kernel for each case."""
    monkeypatch.setenv("NNPOOL_DEVICE", "cpu")


@pytest.fixture
def disabled_afterwards():
    """For tests of enable(), which also begin with an empty report."""
    import nnpool.torch

    nnpool.torch.report(clear=True)
    yield
    nnpool.torch.disable()


@pytest.fixture
def calls(monkeypatch):
    """The passes that nnpool.torch's functions and operators run, as they are made."""
    from nnpool.torch._binding import operators

    made = []

    def recorded(operator, request, source, *others):
        results = operator(request, source, *others)
        made.append(SimpleNamespace(source=source, results=results))
        return results

    for name, operator in operators.items():
        monkeypatch.setitem(operators, name, functools.partial(recorded, operator))
    return made


@pytest.fixture
def never_hands_over(monkeypatch):
    """A call that nnpool.torch left to PyTorch would compare PyTorch with itself."""

    def fail(theirs, _args, _kwargs, why):
        if isinstance(why, ValueError):
            raise why
        raise AssertionError(f"{theirs.__name__} was left to PyTorch: {why}")

    monkeypatch.setattr("nnpool.torch._routing.hand_over", fail)


@pytest.fixture
def torchscript():
    if not hasattr(pytest.importorskip("torch").jit, "script"):
        pytest.skip("this PyTorch has no TorchScript")


@pytest.fixture
def cuda():
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("PyTorch finds no CUDA GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """A PyTorch device."""
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture
def opencl():
    import nnpool

    try:
        return nnpool.devices("opencl")[0].selector
    except nnpool.NoDeviceError as error:
        if "opencl" in os.environ.get("NNPOOL_TEST_REQUIRE", ""):
            raise
        pytest.skip(str(error))


@pytest.fixture
def run_python():
    """Runs a program in a fresh interpreter, and returns what it printed."""

    def run(program, **environment):
        command = [sys.executable, "-c", textwrap.dedent(program)]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
