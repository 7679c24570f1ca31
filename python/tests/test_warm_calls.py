"""A call whose signature was seen before is replayed, and still makes every check."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nnpool
from nnpool import _replay
from nnpool._call import Call

MAX, AVG = nnpool.Pool("max", (2, 2)), nnpool.Pool("avg", (2, 2))
FRACTIONAL = nnpool.Pool("max", (2, 2), output=(3, 4))
SHAPE, POOLED = (2, 3, 4, 6), (2, 3, 2, 3)


@pytest.fixture(autouse=True)
def nothing_remembered(on_cpu):
    _replay._idle_replays.cache_clear()


@pytest.fixture
def calls(monkeypatch):
    """Those that are worked out, and not replayed."""
    made, run = [], Call.run

    def recorded(call, *args, **kwargs):
        made.append(call)
        return run(call, *args, **kwargs)

    monkeypatch.setattr(Call, "run", recorded)
    return made


@pytest.fixture
def warm(calls):
    """Makes a call twice, and shows that the second was a replay."""

    def run_twice(function, *args, **kwargs):
        function(*args, **kwargs)
        before = len(calls)
        result = function(*args, **kwargs)
        assert len(calls) == before
        return result

    return run_twice


def values(seed, shape=SHAPE):
    return np.random.default_rng(seed).random(shape, np.float32)


def maxima(x):
    return x.reshape(*x.shape[:-2], 2, 2, 3, 2).max(axis=(-1, -3))


def indices_of(seed):
    return nnpool.forward(MAX, values(seed), return_indices=True)[1]


def channels_last(array):
    return np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)


# Each makes a pass and its arguments from a seed.
CALLS = {
    "forward": lambda s: (nnpool.forward, (MAX, values(s)), {}),
    "by keywords": lambda s: (nnpool.forward, (), {"x": values(s), "pool": AVG}),
    "empty": lambda s: (nnpool.forward, (MAX, values(s)[:0]), {}),
    "no channels": lambda s: (nnpool.forward, (MAX, channels_last(values(s))[:, :0]), {}),
    "gaps": lambda s: (nnpool.forward, (MAX, values(s)[1, 1:, :, 2:]), {}),
    "channels last": lambda s: (
        nnpool.forward,
        (MAX, channels_last(values(s))),
        {"return_indices": True, "index_dtype": np.int32},
    ),
    "half of out": lambda s: (
        nnpool.forward,
        (MAX, values(s)),
        {"return_indices": True, "out": (None, np.zeros(POOLED, np.int32))},
    ),
    "samples": lambda s: (
        nnpool.forward,
        (FRACTIONAL, values(s)),
        {"samples": values(s, (2, 3, 2))},
    ),
    "backward": lambda s: (
        nnpool.backward,
        (MAX, values(s, POOLED), [4, 6]),
        {"indices": indices_of(s)},
    ),
    "from x": lambda s: (nnpool.backward, (MAX, values(s, POOLED)), {"x": values(s)}),
    "accumulate": lambda s: (
        nnpool.backward,
        (AVG, values(s, POOLED)),
        {"out": values(s), "accumulate": True},
    ),
    "double": lambda s: (nnpool.double_backward, (MAX, values(s)), {"indices": indices_of(s)}),
    "unpool": lambda s: (nnpool.unpool, (MAX, values(s, POOLED), indices_of(s)), {}),
    "unpool backward": lambda s: (nnpool.unpool_backward, (MAX, values(s), indices_of(s)), {}),
    "convert": lambda s: (nnpool.convert_indices, (MAX, indices_of(s), SHAPE, "window"), {}),
}


@pytest.mark.parametrize("make", CALLS.values(), ids=list(CALLS))
def test_a_replay_on_other_arrays_gives_what_a_first_call_gives(make, calls):
    def run(seed):
        function, args, kwargs = make(seed)
        calls.clear()
        result = function(*args, **kwargs)
        return result if isinstance(result, tuple) else (result,)

    cold = run(1)
    assert len(calls) == 1
    other, again = run(2), run(1)
    assert not calls
    for first, between, replayed in zip(cold, other, again, strict=True):
        assert_array_equal(replayed, first, strict=True)
        assert replayed.strides == first.strides and replayed.flags.writeable
        assert not np.shares_memory(replayed, between)


def test_out_is_what_is_returned(warm):
    warm(nnpool.forward, MAX, values(0), out=np.zeros(POOLED, np.float32))
    out = np.zeros(POOLED, np.float32)
    assert nnpool.forward(MAX, values(1), out=out) is out
    assert_array_equal(out, maxima(values(1)))


def test_each_pool_type_and_stride_has_its_own_signature(warm):
    x = values(0, (2, 3, 6, 6))
    for pool in (MAX, AVG, nnpool.Pool("max", (2, 2), stride=1)):
        for each in (x, x.swapaxes(2, 3), x[:, :, :3], x[:, :, ::2], x.astype(np.float16)):
            wanted = nnpool.forward(pool, each, report=nnpool.Report())
            assert_array_equal(warm(nnpool.forward, pool, each), wanted, strict=True)
    with pytest.raises(nnpool.InvalidError, match="dtype"):
        nnpool.forward(MAX, x.view(np.uint32))


def test_masked_arrays(warm):
    x, out = values(0)[:], np.zeros(POOLED, np.float32)[:]  # views, with the flags of masked ones
    warm(nnpool.forward, MAX, x, out=out)
    with pytest.raises(nnpool.InvalidError, match="x has a mask"):
        nnpool.forward(MAX, np.ma.array(x), out=out)
    with pytest.raises(nnpool.InvalidError, match="y has a mask"):
        nnpool.forward(MAX, x, out=np.ma.array(out))


def test_an_output_that_has_become_read_only(warm):
    out = np.zeros(POOLED, np.float32)
    warm(nnpool.forward, MAX, values(0), out=out)
    out.flags.writeable = False
    with pytest.raises(nnpool.InvalidError, match="read-only"):
        nnpool.forward(MAX, values(1), out=out)
    assert_array_equal(out, maxima(values(0)))


def at(memory, offset, shape, dtype=np.float32):
    return np.ndarray(shape, dtype, memory, offset)


def test_overlaps(warm):
    memory = np.zeros(4096, np.uint8)
    x, y, indices = at(memory, 0, SHAPE), at(memory, 1024, POOLED), at(memory, 2048, POOLED, "i8")
    warm(nnpool.forward, MAX, x, return_indices=True, out=(y, indices))
    for offset, other in [(8, "x"), (2056, "indices")]:
        with pytest.raises(nnpool.InvalidError, match=f"y overlaps {other}|{other} overlaps y"):
            nnpool.forward(MAX, x, return_indices=True, out=(at(memory, offset, POOLED), indices))
    warm(nnpool.backward, MAX, y, indices=indices, out=x)
    with pytest.raises(nnpool.InvalidError, match="dx overlaps dy") as raised:
        nnpool.backward(MAX, y, indices=indices, out=at(memory, 1000, SHAPE))
    assert "check=False" not in str(raised.value)


@pytest.mark.parametrize(("offset", "dtype"), [(1, "f4"), (0, np.dtype("f4").newbyteorder())])
def test_arrays_that_need_a_copy_always_get_one(offset, dtype, warm):
    memory = np.zeros(2048, np.uint8)
    warm(nnpool.forward, MAX, at(memory, 0, SHAPE), out=at(memory, 1024, POOLED))
    x, y = at(memory, offset, SHAPE, dtype), at(memory, 1024 + offset, POOLED, dtype)
    for seed in range(3):
        x[...] = values(seed)
        nnpool.forward(MAX, x, out=y)
        assert_array_equal(y, maxima(values(seed)))


@pytest.mark.parametrize("name", ["backward", "double", "unpool", "unpool backward", "convert"])
def test_bad_indices(name, warm):
    function, args, kwargs = CALLS[name](0)
    warm(function, *args, **kwargs)
    (indices,) = (a for a in (*args, *kwargs.values()) if getattr(a, "dtype", "f4") == "i8")
    good, indices[1, 2, 1, 1] = indices[1, 2, 1, 1], 24
    with pytest.raises(nnpool.InvalidError, match="check=False skips"):
        function(*args, **kwargs)
    indices[1, 2, 1, 1] = good
    warm(function, *args, **kwargs)


def test_values_that_equal_valid_ones(warm):
    dy, out = values(0, POOLED), (np.zeros(POOLED, np.float32), None)
    warm(nnpool.backward, AVG, dy, (4, 6))
    with pytest.raises(TypeError, match="must be an integer"):
        nnpool.backward(AVG, dy, (4.0, 6))
    warm(nnpool.forward, MAX, values(0), return_indices=True, out=out)
    with pytest.raises(TypeError, match="must be a tuple"):
        nnpool.forward(MAX, values(0), return_indices=True, out=list(out))


def test_arguments_that_are_not_tensors_in_place():
    dy, line = values(0, POOLED), nnpool.Pool("max", [2])
    for size in (6, 6, 7):
        assert nnpool.backward(AVG, dy, np.array([4, size])).shape == (2, 3, 4, size)
    for value in (1, 2, 3):
        x = np.full((1, 1), value, np.float32)
        assert nnpool.unpool(line, x, [[1]]).tolist() == [[0, value]]


def test_one_array_in_two_roles():
    same = nnpool.Pool("lp", (1, 1), p=2)
    x, dy = values(0) + 1, values(1)
    nnpool.backward(same, x, x=x)
    np.testing.assert_allclose(nnpool.backward(same, dy, x=x), dy, rtol=1e-5)


def test_a_workspace_and_a_report_are_always_used(calls):
    x, dy = values(0), values(0, POOLED)
    size = nnpool.workspace_size(nnpool.backward, MAX, dy, x=x) + 1
    for _ in range(3):
        workspace, report = np.zeros(size, np.uint8), nnpool.Report()
        nnpool.backward(MAX, dy, x=x, workspace=workspace)
        assert calls[-1].args.workspace == workspace.ctypes.data
        nnpool.forward(MAX, x, report=report)
        assert report.family


def test_rehearsals_run_nothing(warm):
    out = np.zeros(POOLED, np.float32)
    warm(nnpool.forward, MAX, values(0), out=out)
    nnpool.prepare(nnpool.forward, MAX, values(1), out=out)
    assert nnpool.workspace_size(nnpool.forward, MAX, values(1), out=out) == 0
    assert_array_equal(out, maxima(values(0)))


def test_a_closed_context(warm):
    with nnpool.Context("cpu") as context:
        warm(nnpool.forward, MAX, values(0), device=context)
    with pytest.raises(nnpool.InvalidError, match="closed"):
        nnpool.forward(MAX, values(0), device=context)
    assert_array_equal(nnpool.forward(MAX, values(1)), maxima(values(1)))


def test_the_device_is_looked_up_each_time(warm, monkeypatch):
    warm(nnpool.forward, MAX, values(0))
    monkeypatch.setenv("NNPOOL_DEVICE", "tpu")
    with pytest.raises(nnpool.InvalidError, match="begin with cuda, opencl or cpu"):
        nnpool.forward(MAX, values(0))


def test_another_device_gets_its_copies(warm, calls, opencl):
    warm(nnpool.forward, MAX, values(0))
    for seed in (1, 2):
        calls.clear()
        assert_array_equal(nnpool.forward(MAX, values(seed), device=opencl), maxima(values(seed)))
        assert [call.context.device.backend for call in calls] == ["opencl"]


def test_nothing_of_the_callers_is_kept_alive():
    x, indices, context = values(0, POOLED), indices_of(0), nnpool.Context("cpu")
    results = [nnpool.unpool(MAX, x, indices, device=context) for _ in range(2)]
    references = [weakref.ref(each) for each in (x, indices, context, *results)]
    del x, indices, context, results
    gc.collect()
    assert [each() for each in references] == [None] * 5


def test_old_signatures_are_forgotten(calls):
    for batch in range(_replay.MOST_SIGNATURES + 1):
        nnpool.forward(MAX, np.zeros((batch, 1, 2, 2), np.float32))
    calls.clear()
    nnpool.forward(MAX, np.zeros((1, 1, 2, 2), np.float32))
    assert not calls
    nnpool.forward(MAX, np.zeros((0, 1, 2, 2), np.float32))
    assert len(calls) == 1


def test_threads_share_a_signature_but_no_addresses():
    def work(seed):
        x = values(seed)
        return all((nnpool.forward(MAX, x) == maxima(x)).all() for _ in range(500))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)


def test_a_call_that_interrupts_another(warm, monkeypatch):
    """As a signal handler's may."""
    warm(nnpool.forward, MAX, values(0))
    address_of, inner = _replay.address_of, []

    def interrupted(array):
        if array.shape == POOLED:
            monkeypatch.setattr(_replay, "address_of", address_of)
            inner.append(nnpool.forward(MAX, values(2)))
        return address_of(array)

    monkeypatch.setattr(_replay, "address_of", interrupted)
    assert_array_equal(nnpool.forward(MAX, values(1)), maxima(values(1)))
    assert_array_equal(inner[0], maxima(values(2)))


def test_fork_while_a_thread_replays(run_python):
    program = """
        import os, signal, threading, numpy, nnpool
        pool, x = nnpool.Pool("max", (2, 2)), numpy.ones((8, 8, 64, 64), numpy.float32)
        indices, warm = nnpool.forward(pool, x, return_indices=True)[1], threading.Event()
        def unpool(value):
            return nnpool.unpool(pool, numpy.full(indices.shape, value, "f4"), indices).max()
        def work():
            while unpool(1) and unpool(1):
                warm.set()
        threading.Thread(target=work, daemon=True).start()
        warm.wait()
        if os.fork() == 0:
            signal.alarm(60)
            print(unpool(2), unpool(3), flush=True)
            os._exit(0)
        print(os.wait()[1])
    """
    assert run_python(program, OMP_NUM_THREADS="2").splitlines() == ["2.0 3.0", "0"]
