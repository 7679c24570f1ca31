"""Devices, contexts and their options, threads and processes."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nnpool

MAX = nnpool.Pool("max", (2, 2))
X = np.random.default_rng(0).standard_normal((2, 3, 4, 6), np.float32)
Y = X.reshape(2, 3, 2, 2, 3, 2).max(axis=(3, 5))


def report_of(**options):
    report = nnpool.Report()
    assert_array_equal(nnpool.forward(MAX, X, report=report, **options), Y)
    return report


def test_every_device_listed_pools_host_arrays():
    devices = nnpool.devices()
    assert devices[-1:] == nnpool.devices("cpu")
    assert (devices[-1].backend, devices[-1].is_gpu, devices[-1].has_f64) == ("cpu", False, True)
    for device in devices:
        assert report_of(device=device).device == device


def test_missing_back_end_says_why(run_python):
    program = """
        import nnpool
        try:
            nnpool.devices("cuda")
        except nnpool.NoDeviceError as error:
            print(error)
    """
    assert "CUDA" in run_python(program, CUDA_VISIBLE_DEVICES="")


def test_a_profile_is_named_by_the_option_or_the_environment(monkeypatch, opencl, tmp_path):
    path = tmp_path / "mine.profile"
    path.write_text("nnpool-profile 1\nstrip = 4\n")
    monkeypatch.setenv("NNPOOL_PROFILE", "amd")
    assert nnpool.Context(opencl).profile == "amd"
    assert nnpool.Context(opencl, profile=path).profile == str(path)
    assert nnpool.Context("cpu").profile == ""
    path.write_text("nnpool-profile 1\nstrip = many\n")
    with pytest.raises(nnpool.InvalidError, match="line 2: strip"):
        nnpool.Context(opencl, profile=path)


def test_host_arrays_run_on_cpu_unless_told(monkeypatch, opencl):
    monkeypatch.delenv("NNPOOL_DEVICE", raising=False)
    assert report_of().family == "cpu"
    monkeypatch.setenv("NNPOOL_DEVICE", opencl)
    assert report_of().device.selector == opencl
    assert report_of(device="cpu").device.selector == "cpu"


@pytest.mark.parametrize(
    ("selector", "options", "error", "message"),
    [
        ("cuda:99", {}, nnpool.NoDeviceError, "(?i)cuda"),
        ("tpu", {}, nnpool.InvalidError, "begin with cuda, opencl or cpu"),
        ("cpu", {"cpu_threads": -1}, nnpool.InvalidError, "cpu_threads = -1"),
        ("cpu", {"cpu_threads": 2**32 + 1}, nnpool.InvalidError, "does not fit 32 bits"),
        ("cpu", {"max_group_size": -1}, nnpool.InvalidError, "max_group_size = -1"),
        ("cpu", {"max_local_bytes": 5}, nnpool.InvalidError, "max_local_bytes = 5"),
        ("cpu", {"threads": 1}, TypeError, "'threads'"),
    ],
)
def test_opening_fails(selector, options, error, message):
    with pytest.raises(error, match=message):
        nnpool.Context(selector, **options)


def test_closed_context():
    with nnpool.Context("cpu", cpu_threads=2) as context:
        assert report_of(device=context).family == "cpu"
        with pytest.raises(TypeError, match="cannot be copied"):
            pickle.dumps(context)
    context.close()
    for use in (context.wait, lambda: report_of(device=context)):
        with pytest.raises(nnpool.InvalidError, match="closed"):
            use()


def test_cache_dir_and_generic_only(opencl, tmp_path):
    for expected in [(1, 0), (0, 1)]:
        with nnpool.Context(opencl, cache_dir=tmp_path, generic_only=True) as context:
            report = report_of(device=context)
        assert report.family == "generic"
        assert (report.kernels_compiled, report.kernels_loaded) == expected
    assert any(tmp_path.iterdir())


def test_prepare(opencl):
    with nnpool.Context(opencl, never_compile=True) as context:
        with pytest.raises(nnpool.InvalidError, match="never_compile"):
            report_of(device=context)
        out = np.zeros_like(Y)
        nnpool.prepare(nnpool.forward, MAX, X, out=out, device=context, fixed_shape=True)
        assert not out.any()
        report = report_of(device=context)
        assert report.fixed_shape and not report.fallback
        assert report.kernels_compiled == report.kernels_loaded == 0


def test_prepare_covers_the_check(opencl):
    y, indices = nnpool.forward(MAX, X, return_indices=True, device="cpu")
    with nnpool.Context(opencl, never_compile=True, generic_only=True) as context:
        nnpool.prepare(nnpool.unpool, MAX, y, indices, device=context)
        found = nnpool.unpool(MAX, y, indices, device=context)
    assert_array_equal(found, nnpool.unpool(MAX, y, indices, device="cpu"))


def test_workspace():
    arguments = {"x": X, "device": "cpu"}
    assert nnpool.workspace_size(nnpool.forward, MAX, X, device="cpu") == 0
    for size in (0, 1):
        assert report_of(device="cpu", workspace=np.empty(size, np.uint8)).family == "cpu"
    workspace = np.empty(nnpool.workspace_size(nnpool.backward, MAX, Y, **arguments), np.uint8)
    found = nnpool.backward(MAX, Y, workspace=workspace, **arguments)
    assert_array_equal(found, nnpool.backward(MAX, Y, **arguments))
    for bad, message in [(workspace[:-1], "too small"), (workspace[::2], "no gaps")]:
        with pytest.raises(nnpool.InvalidError, match=message):
            nnpool.backward(MAX, Y, workspace=bad, **arguments)


def test_joined_opencl_queue(opencl):
    with nnpool.Context(opencl) as own, nnpool.Context.join_opencl(own.native_stream) as joined:
        assert joined.native_context == own.native_context != 0
        assert report_of(device=joined, stream=own.native_stream).device.name == own.device.name
        joined.wait()


def test_cpu_has_no_streams():
    with pytest.raises(nnpool.InvalidError, match="cpu has no streams"):
        report_of(device="cpu", stream=8)


def test_threads_get_their_own_results_and_errors():
    def work(number):
        for _ in range(20):
            assert_array_equal(nnpool.forward(MAX, X + number), Y + number)
            with pytest.raises(nnpool.InvalidError, match=f"= {number} leaves"):
                nnpool.forward(nnpool.Pool("max", (2, 2), padding=number), X)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(2, 6)))


FORKING = """
    import os, signal, numpy, nnpool
    pool, x = nnpool.Pool("max", (2, 2)), numpy.ones((8, 8, 128, 128), numpy.float32)
    context = nnpool.Context()
    nnpool.forward(pool, x), nnpool.forward(pool, x, device=context)
    if os.fork() == 0:
        signal.alarm(60)
        for device in (None, context, "cpu"):
            try:
                print(nnpool.forward(pool, x, device=device).min(), flush=True)
            except nnpool.Error as error:
                print(type(error).__name__, "fork()" in str(error), flush=True)
        del context
        os._exit(0)
    print(os.wait()[1], nnpool.forward(pool, x).min())
"""


def test_fork_after_threads_on_cpu(run_python):
    printed = run_python(FORKING, NNPOOL_DEVICE="cpu", OMP_NUM_THREADS="2")
    assert printed.splitlines() == ["1.0", "1.0", "1.0", "0 1.0"]


def test_fork_after_opencl(run_python, opencl):
    printed = run_python(FORKING, NNPOOL_DEVICE=opencl)
    assert printed.splitlines() == ["NoDeviceError True", "NoDeviceError True", "1.0", "0 1.0"]


def test_child_is_the_first_to_import_after_threaded_pytorch(run_python):
    pytest.importorskip("torch")
    program = """
        import os, signal, numpy, torch
        torch.set_num_threads(2)
        torch.ones(1 << 22).exp()
        if os.fork() == 0:
            signal.alarm(60)
            import nnpool
            before, x = len(os.listdir("/proc/self/task")), numpy.ones((8, 8, 128, 128), "f4")
            y = nnpool.forward(nnpool.Pool("max", (2, 2)), x)
            print(y.min(), len(os.listdir("/proc/self/task")) - before, flush=True)
            os._exit(0)
        print(os.wait()[1])
    """
    printed = run_python(program, NNPOOL_DEVICE="cpu", OMP_NUM_THREADS="2")
    assert printed.splitlines() == ["1.0 1", "0"]


def test_unloading_the_library_ends_its_threads(run_python):
    program = """
        import _ctypes, os, pathlib, time, numpy, nnpool
        def count_threads():
            return len(os.listdir("/proc/self/task"))
        before = count_threads()
        with nnpool.Context("cpu", cpu_threads=3) as cpu:
            nnpool.forward(nnpool.Pool("max", (2, 2)), numpy.ones((64, 128, 128)), device=cpu)
        started = count_threads() - before
        _ctypes.dlclose(nnpool._c._library._handle)
        while count_threads() > before:  # one that was left would crash on waking
            time.sleep(0.01)
        print(started, "libnnpool" in pathlib.Path("/proc/self/maps").read_text())
    """
    assert run_python(program) == "2 False"


def test_exit_while_a_thread_pools(run_python):
    program = """
        import threading, numpy, nnpool
        pool, x, ran = nnpool.Pool("avg", (3, 3), 1), numpy.ones((8, 256, 256)), threading.Event()
        def work():
            while nnpool.forward(pool, x).all():
                ran.set()
        threading.Thread(target=work, daemon=True).start()
        print(ran.wait())
    """
    assert run_python(program, NNPOOL_DEVICE="cpu", OMP_NUM_THREADS="3") == "True"


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_bundle_serves_a_context_with_no_cache(opencl, tmp_path, in_memory):
    pool, x = nnpool.Pool("min", (2,)), np.array([3, 1, 2, 5], np.int16)
    path, report = tmp_path / "kernels.bundle", nnpool.Report()
    with nnpool.Context(opencl, for_bundle=True) as writer:
        nnpool.prepare(nnpool.forward, pool, x, device=writer)
        writer.write_bundle(path)
    bundle = path.read_bytes() if in_memory else path
    with nnpool.Context(opencl, bundle=bundle, cache_dir="") as context:
        assert nnpool.forward(pool, x, device=context, report=report).tolist() == [1, 2]
    assert (report.kernels_compiled, report.kernels_loaded, report.fallback) == (0, 1, False)


def test_a_bundle_for_cuda_needs_no_gpu(opencl, tmp_path):
    try:
        writer = nnpool.Context.for_architecture("sm_90")
    except nnpool.NoDeviceError as error:
        if "nvrtc" in os.environ.get("NNPOOL_TEST_REQUIRE", ""):
            raise
        pytest.skip(str(error))
    nnpool.prepare(nnpool.forward, nnpool.Pool("max", (2,)), np.ones(4, np.float32), device=writer)
    writer.write_bundle(tmp_path / "sm_90.bundle")
    with pytest.raises(nnpool.UnsupportedError, match=r"on CUDA sm_90\. This is .* on OpenCL"):
        nnpool.Context(opencl, bundle=tmp_path / "sm_90.bundle")
