"""Other libraries' arrays: read in place, with results of their own kind."""

import ctypes
import gc
import weakref
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nnpool
from nnpool import _dlpack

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


@pytest.fixture(params=["cpu", "cuda"])
def to_jax(request):
    """A function that makes a JAX array of a NumPy one."""
    jax = pytest.importorskip("jax")
    try:
        device = jax.devices(request.param)[0]
    except RuntimeError as error:
        pytest.skip(str(error))
    return lambda array: jax.device_put(array, device) * 1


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


def negated(torch, values, device):
    """A tensor of these values, whose memory holds their negatives."""
    values = torch.tensor(values, device=device)
    return torch.complex(values, -values).conj().imag


def test_lazily_negated_inputs(torch, device):
    line, x = nnpool.Pool("max", [2]), negated(torch, [[-1.0, -2, -3, -4]], device)
    assert x.is_neg()
    assert nnpool.forward(line, x).tolist() == [[-1, -3]]
    assert nnpool.backward(line, x[:, :2], x=x).tolist() == [[-1, 0, -2, 0]]


def test_lazily_negated_input_on_another_stream(torch, cuda):
    x, another = negated(torch, X, cuda), torch.cuda.Stream()
    out = torch.empty(Y.shape, device=cuda)
    nnpool.forward(MAX, x, out=out)
    with torch.cuda.stream(another):
        torch.cuda._sleep(200_000_000)
    nnpool.forward(MAX, x, out=out.zero_(), stream=another)
    torch.zeros(X.shape, device=cuda)  # would take over the copy's memory
    another.synchronize()
    assert_array_equal(out.cpu(), Y)


def test_lazily_negated_tensor_is_not_written_or_written_over(torch, device):
    with pytest.raises(nnpool.InvalidError, match=r"y is written, .* lazily negated"):
        nnpool.forward(MAX, torch.tensor(X, device=device), out=negated(torch, Y, device))
    pairs = torch.zeros(X.shape, dtype=torch.complex64, device=device)
    with pytest.raises(nnpool.InvalidError, match="y overlaps x"):
        nnpool.forward(MAX, pairs.conj().imag, out=pairs.imag[..., :3, :4])


def test_zeros_without_memory(torch, device):
    y = nnpool.forward(MAX, torch._efficientzerotensor(X.shape, device=device)[1:])
    assert_array_equal(y.cpu(), np.zeros_like(Y[1:]))


@pytest.mark.filterwarnings("ignore:.*prototype stage")
def test_tensors_that_are_more_than_their_memory(torch):
    class Computed(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, *_):
            raise NotImplementedError

    x = torch.tensor(X)
    with pytest.raises(nnpool.InvalidError, match="x has a mask"):
        nnpool.forward(MAX, torch.masked.masked_tensor(x, x > 0))
    with pytest.raises(nnpool.UnsupportedError, match="x is a Computed"):
        nnpool.forward(MAX, torch.Tensor._make_subclass(Computed, x), out=torch.tensor(Y))
    forward_mode = torch.autograd.forward_ad
    with forward_mode.dual_level(), pytest.raises(nnpool.UnsupportedError, match="x has a tangent"):
        nnpool.forward(MAX, forward_mode.make_dual(x, x))
    assert_array_equal(nnpool.forward(MAX, torch.nn.Parameter(x, requires_grad=False)), Y)


@pytest.mark.parametrize("role", ["y", "indices", "workspace"])
def test_autograd_notices_a_write(torch, device, role):
    x = torch.tensor(X, device=device)
    y, indices = nnpool.forward(MAX, x, return_indices=True)
    saved = {"y": y, "indices": indices, "workspace": torch.ones(4096, device=device)}[role]
    weight = torch.ones((), device=device, requires_grad=True)
    loss = (weight * saved).sum()
    arguments = {"return_indices": True, "out": (y.detach(), indices)}
    if role == "workspace":
        arguments = {"workspace": saved}
    nnpool.prepare(nnpool.forward, MAX, x, **arguments)
    nnpool.unpool(MAX, y, indices)
    loss.backward(retain_graph=True)  # neither of those wrote it
    nnpool.forward(MAX, x, **arguments)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode(torch, device):
    with torch.inference_mode():
        out = torch.empty(Y.shape, device=device)
        assert_array_equal(nnpool.forward(MAX, torch.tensor(X, device=device), out=out).cpu(), Y)


def test_jax_array_is_never_written(to_jax):
    x, out = to_jax(X), to_jax(np.zeros_like(Y))
    for arguments in ({"out": out}, {"workspace": out.reshape(-1)}):
        with pytest.raises(nnpool.InvalidError, match="immutable"):
            nnpool.forward(MAX, x, **arguments)
    assert not (out + 0).any()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_jax_results_are_arrays_of_their_own(to_jax, dtype):
    x = to_jax(X).astype(dtype)
    results = [nnpool.forward(MAX, x * scale) for scale in (1, 2, 4)]
    for scale, y in zip((1, 2, 4), results, strict=True):
        assert_array_equal(y, scale * to_jax(Y).astype(dtype), strict=True)
    assert not x.__array_namespace__().zeros(Y.shape, dtype, device=x.device).any()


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


@pytest.mark.parametrize("package", ["jaxlib", "pyarrow", "tensorflow"])
def test_immutable_array_whose_capsule_does_not_say_so(package):
    out = np.zeros_like(Y)
    immutable = type("Array", (OldWrapped,), {"__module__": f"{package}.arrays"})
    with pytest.raises(nnpool.InvalidError, match=r"y is written, .* immutable"):
        nnpool.forward(MAX, X, out=immutable(out))
    assert not out.any()


class Edited(Wrapped):
    """Its capsules have these fields changed."""

    def __init__(self, array, **fields):
        super().__init__(array)
        self.fields = fields

    def __dlpack__(self, **arguments):
        capsule = super().__dlpack__(**arguments)
        address = _dlpack._capsule_pointer(capsule, b"dltensor_versioned")
        for name, value in self.fields.items():
            setattr(_dlpack._DLManagedTensorVersioned.from_address(address), name, value)
        return capsule


def test_capsules_version_and_flags():
    version, out = ctypes.c_uint32 * 2, np.empty_like(Y)
    nnpool.forward(MAX, Edited(X, version=version(1, 99), flags=2), out=out)
    assert_array_equal(out, Y)
    with pytest.raises(nnpool.UnsupportedError, match=r"x comes as DLPack 2\.0"):
        nnpool.forward(MAX, Edited(X, version=version(2, 0)), out=out)
    with pytest.raises(nnpool.InvalidError, match=r"y is written, .* only a copy"):
        nnpool.forward(MAX, X, out=Edited(out, flags=2))


def test_capsule_that_was_used():
    class Cached(Wrapped):
        capsule = X.__dlpack__()

        def __dlpack__(self, **_):
            return self.capsule

    np.from_dlpack(Cached(X))
    with pytest.raises(nnpool.InvalidError, match="used_dltensor"):
        nnpool.forward(MAX, Cached(X), out=Y.copy())


@pytest.mark.parametrize("package", ["torch", "cupy"])
def test_arrays_device_is_current_for_its_export(request, monkeypatch, package):
    """With stand-ins for arrays on a second GPU."""
    current, seen = [0], []

    @contextmanager
    def device(number):
        current.append(number)
        yield
        current.pop()

    def export(*_, **__):
        seen.append(current[-1])
        return Y.copy().__dlpack__()

    methods = {"__dlpack__": export, "__dlpack_device__": lambda _: (2, 1)}
    if package == "torch":
        torch = request.getfixturevalue("torch")
        monkeypatch.setattr(torch.cuda, "device", device)
        array = torch.tensor(Y).as_subclass(type("Tensor", (torch.Tensor,), methods))
    else:
        methods |= {"__module__": "cupy", "device": property(lambda _: device(1))}
        array = type("ndarray", (), methods)()
    with pytest.raises(nnpool.InvalidError, match="on cuda:1, not on cpu"):
        nnpool.forward(nnpool.Pool("max", (1, 1)), array, out=array, device="cpu")
    assert (seen, current) == ([1, 1], [0])


def test_tensor_on_a_gpu_that_is_not_current(torch, cuda):
    if torch.cuda.device_count() < 2:
        pytest.skip("there is one GPU")
    assert_array_equal(nnpool.forward(MAX, torch.tensor(X, device="cuda:1")).cpu(), Y)
    assert torch.cuda.current_device() == 0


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
