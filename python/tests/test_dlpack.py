"""Other libraries' arrays: read in place, with results of their own kind."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nnpool

pytest.importorskip("numpy", "2.1", reason="the stand-in producers need NumPy's DLPack 1.0")
pytestmark = pytest.mark.usefixtures("on_cpu")

MAX = nnpool.Pool("max", (2, 2))
X = np.random.default_rng(0).standard_normal((2, 4, 6, 8), np.float32)
Y, INDICES = nnpool.forward(MAX, X, return_indices=True, device="cpu")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


@pytest.fixture(params=["torch-cpu", "torch-cuda", "jax-cpu", "jax-cuda", "cupy-cuda"])
def library(request):
    """A function that makes a library's array of a NumPy one, and its inverse."""
    name, place = request.param.split("-")
    if place == "cuda":
        request.getfixturevalue("cuda")
    module = pytest.importorskip(name)
    if name == "torch":
        return lambda a: module.tensor(a, device=place), lambda a: a.cpu().numpy()
    if name == "cupy":
        return module.asarray, module.asnumpy
    try:
        device = module.devices(place)[0]
    except RuntimeError as error:
        pytest.skip(str(error))
    return lambda a: module.device_put(a, device), np.asarray


def test_results_belong_to_the_callers_library(library):
    there, back = library
    x = there(X) * 1
    y, indices = nnpool.forward(MAX, x, return_indices=True, index_dtype="int32")
    dx = nnpool.backward(MAX, y, x.shape, indices=indices)
    unpooled = nnpool.unpool(MAX, y, indices)
    assert {(type(a), str(a.device)) for a in (y, indices, dx)} == {(type(x), str(x.device))}
    del x
    gc.collect()
    assert_array_equal(back(y + 0), Y)
    assert_array_equal(back(indices), INDICES)
    assert_array_equal(back(dx), nnpool.unpool(MAX, Y, INDICES, device="cpu"))
    assert_array_equal(back(unpooled), back(dx))


def test_views_are_used_in_place(torch, device):
    x = torch.tensor(X, device=device).to(memory_format=torch.channels_last)
    assert nnpool.forward(MAX, x).is_contiguous(memory_format=torch.channels_last)
    whole = torch.zeros(2, 6, 3, 4, device=device)
    out = whole[:, 1:4]
    assert nnpool.forward(MAX, x[:, 1:], out=out) is out
    assert_array_equal(whole.cpu(), np.pad(Y[:, 1:], [(0, 0), (1, 2), (0, 0), (0, 0)]))


def test_input_of_one_repeated_element(torch, device):
    x = torch.tensor(5.0, device=device).expand(X.shape)
    assert_array_equal(nnpool.forward(MAX, x).cpu(), np.full_like(Y, 5))


def test_host_arrays_reach_another_device(torch, opencl):
    assert_array_equal(nnpool.forward(MAX, torch.tensor(X), device=opencl), Y)


def test_bfloat16(torch, device):
    y = nnpool.forward(MAX, torch.tensor(X, device=device).bfloat16())
    assert torch.equal(y.cpu(), torch.tensor(Y).bfloat16())


def test_arrays_are_let_go(torch, device):
    x = torch.tensor(X, device=device)
    storage = weakref.ref(x.untyped_storage())
    nnpool.forward(MAX, x)
    del x
    assert storage() is None


class Wrapped:
    """An array of a library that has nothing but DLPack."""

    def __init__(self, array, device=(1, 0)):
        self.array, self.place, self.streams = array, device, []

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, *, stream, **newer):
        self.streams.append(stream)
        return self.array.__dlpack__(**newer)


class OldWrapped(Wrapped):
    def __dlpack__(self, stream):
        return self.array.__dlpack__()


@pytest.mark.parametrize("wrap", [Wrapped, OldWrapped])
def test_bare_dlpack_needs_out(wrap):
    with pytest.raises(TypeError, match="pass out="):
        nnpool.forward(MAX, wrap(X))
    out = np.empty_like(Y)
    nnpool.forward(MAX, wrap(X), out=wrap(out))
    assert_array_equal(out, Y)


@pytest.mark.parametrize(("stream", "told"), [(None, 1), (0, 1), (0x7F00, 0x7F00)])
def test_producer_is_told_the_stream(stream, told):
    x, out = Wrapped(X, (2, 0)), Wrapped(Y.copy(), (2, 0))
    with pytest.raises(nnpool.InvalidError, match="on cuda:0, not on cpu"):
        nnpool.forward(MAX, x, out=out, stream=stream, device="cpu")
    assert x.streams == out.streams == [told]


@pytest.mark.parametrize(
    ("x", "out", "message"),
    [
        (Wrapped(X), Wrapped(np.broadcast_to(Y, Y.shape)), "y is written, but .* read-only"),
        (Wrapped(X, (2, 1)), Y.copy(), "y is on the host, but x on cuda:1"),
        (Wrapped(X, (10, 0)), None, "DLPack device type 10"),
        (Wrapped(X.astype(np.complex64)), None, "x.dtype = 'complex64'"),
        (Wrapped(X[::-1]), Y.copy(), r"x.strides\[0\] = -192 must not be negative"),
    ],
)
def test_refused(x, out, message):
    with pytest.raises(nnpool.Error, match=message):
        nnpool.forward(MAX, x, out=out)


@pytest.mark.parametrize("given", ["none", "current", "another"])
def test_waits_for_the_producers_stream(torch, cuda, given):
    values = torch.tensor(X, device=cuda)
    x, current, another = torch.zeros_like(values), torch.cuda.Stream(), torch.cuda.Stream()
    nnpool.forward(MAX, x)
    stream = {"none": None, "current": current, "another": another}[given]
    with torch.cuda.stream(current):
        torch.empty_like(x)  # or the first allocation on this stream might wait
        torch.cuda._sleep(1_000_000_000)
        x.copy_(values)
        y = nnpool.forward(MAX, x, stream=stream)
        assert current.query() == (stream is None)
    if stream is not None:
        stream.synchronize()
    assert_array_equal(y.cpu(), Y)


def test_cupy_stream_and_workspace(cupy):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        y, indices = cupy.asarray(Y), cupy.asarray(INDICES)
        size = nnpool.workspace_size(nnpool.unpool, MAX, y, indices)
        workspace = cupy.empty(size, cupy.uint8)
        found = nnpool.unpool(MAX, y, indices, stream=stream, workspace=workspace)
        assert_array_equal(found.get(), nnpool.unpool(MAX, Y, INDICES, device="cpu"))
        with pytest.raises(nnpool.InvalidError, match="too small"):
            nnpool.unpool(MAX, y, indices, workspace=workspace[:-1])


def test_cupy_channels_last(cupy):
    x = cupy.asarray(X.transpose(0, 2, 3, 1).copy()).transpose(0, 3, 1, 2)
    y = nnpool.forward(MAX, x)
    assert y.transpose(0, 2, 3, 1).flags.c_contiguous
    assert_array_equal(y.get(), Y)


def test_cuda_indices_are_checked_on_request(torch, cuda):
    y, indices = torch.tensor(Y, device=cuda), torch.full(Y.shape, 48, device=cuda)
    assert not nnpool.unpool(MAX, y, indices).any()
    with pytest.raises(nnpool.InvalidError, match="48"):
        nnpool.unpool(MAX, y, indices, check=True)


def test_joined_cuda_context(torch, cuda):
    x = torch.tensor(X, device=cuda)
    with nnpool.Context.join_cuda() as context:
        assert_array_equal(nnpool.forward(MAX, x, device=context).cpu(), Y)
        assert_array_equal(nnpool.forward(MAX, X, device=context), Y)
