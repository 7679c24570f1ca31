"""PyOpenCL's arrays, which stay on their device."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nnpool
from nnpool import Pool

cl = pytest.importorskip("pyopencl")
import pyopencl.array as cla

MAX = Pool("max", (2, 2))
IMAGE = np.random.default_rng(0).standard_normal((3, 8, 10)).astype(np.float32)
POOLED = IMAGE.reshape(3, 4, 2, 5, 2).max((2, 4))


@pytest.fixture
def queue(opencl):
    with nnpool.Context(opencl) as context:
        yield cl.CommandQueue.from_int_ptr(context.native_stream)


def test_passes_stay_on_the_device(queue, monkeypatch):
    for copy in ("upload", "download"):
        monkeypatch.delattr(f"nnpool._c.{copy}")
    x, report = cla.to_device(queue, IMAGE), nnpool.Report()
    y, indices = nnpool.forward(MAX, x, return_indices=True, report=report)
    dx = nnpool.backward(MAX, y, x.shape, indices=indices, check=True)
    assert report.device.backend == "opencl"
    assert all(isinstance(each, cla.Array) and each.queue is queue for each in (y, indices, dx))
    assert_array_equal(y.get(), POOLED)
    spread = POOLED.repeat(2, 1).repeat(2, 2)
    assert_array_equal(dx.get(), np.where(spread == IMAGE, IMAGE, 0))


def test_views_at_an_offset(queue):
    out = cla.zeros(queue, (3, 4, 5), np.float32)
    nnpool.forward(MAX, cla.to_device(queue, IMAGE)[1:], out=out[1:])
    assert_array_equal(out.get(), np.concatenate([np.zeros((1, 4, 5)), POOLED[1:]]))


def test_a_colour_image(queue):
    x = cla.to_device(queue, np.moveaxis(IMAGE, 0, -1).copy())
    expected = np.moveaxis(POOLED, 0, -1)
    assert_array_equal(nnpool.forward(MAX, x, channel_axis=-1).get(), expected)
    planes = nnpool.forward(MAX, x.transpose((2, 0, 1)))
    assert_array_equal(planes.transpose((1, 2, 0)).get(), expected)


def test_a_contiguous_input_gives_a_result_that_can_be_downloaded(queue):
    assert_array_equal(nnpool.forward(MAX, cla.to_device(queue, IMAGE.copy("F"))).get(), POOLED)
    batches = cla.to_device(queue, np.stack([IMAGE, IMAGE], 1))
    assert_array_equal(nnpool.forward(MAX, batches, channel_axis=0).get()[:, 1], POOLED)


def test_an_empty_batch(queue):
    assert nnpool.forward(MAX, cla.empty(queue, (0, 3, 8, 10), np.float32)).shape == (0, 3, 4, 5)


def test_events_are_honoured_and_extended(queue):
    x, other = cla.zeros(queue, IMAGE.shape, np.float32), cl.CommandQueue(queue.context)
    nnpool.forward(MAX, x).finish()
    gate = cl.UserEvent(queue.context)
    x.add_event(cl.enqueue_copy(other, x.data, IMAGE, is_blocking=False, wait_for=[gate]))
    try:
        y = nnpool.forward(MAX, x)
        (event,) = y.events
        assert event in x.events
        assert event.command_execution_status != cl.command_execution_status.COMPLETE
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert_array_equal(y.get(other), POOLED)


def test_stream_names_another_queue_with_the_same_kernels(queue):
    x, other, report = cla.to_device(queue, IMAGE), cl.CommandQueue(queue.context), nnpool.Report()
    nnpool.prepare(nnpool.forward, MAX, x)
    y = nnpool.forward(MAX, x.with_queue(None), stream=other, report=report)
    assert y.queue == other and y.events[0].command_queue == other
    assert report.kernels_compiled == report.kernels_loaded == 0
    assert_array_equal(y.get(), POOLED)


def test_a_context_of_ones_own_and_a_workspace(queue):
    x, report = cla.to_device(queue, IMAGE), nnpool.Report()
    with nnpool.Context.join_opencl(queue.int_ptr, generic_only=True) as context:
        dy = nnpool.forward(MAX, x, device=context, report=report)
        size = nnpool.workspace_size(nnpool.backward, MAX, dy, x=x, device=context)
        room = cla.zeros(queue, 64 + size, np.uint8)
        dx = nnpool.backward(MAX, dy, x=x, device=context, workspace=room[64:]).get()
    assert report.family == "generic"
    assert_array_equal(dx, nnpool.backward(MAX, POOLED, x=IMAGE, device="cpu"))
    assert not room.get()[:64].any() and room.get()[64:].any()


def test_nothing_is_kept(queue):
    x = cla.to_device(queue, IMAGE)
    for _ in range(3):
        nnpool.forward(MAX, x).finish()
    queue.finish()
    event = x.events[-1]
    x.finish()
    gc.collect()
    assert x.data.reference_count == 1
    assert event.reference_count <= 2  # the driver may hold its latest


def test_refusals(queue):
    x = cla.to_device(queue, IMAGE)
    other_context = cl.Context([queue.device])
    elsewhere = cl.CommandQueue(other_context)
    calls = {
        "y is on the host, but x on the OpenCL context": lambda: nnpool.forward(MAX, x, out=POOLED),
        "y is on the OpenCL context at .*, but x on the OpenCL": lambda: nnpool.forward(
            MAX, x, out=cla.to_device(elsewhere, POOLED)
        ),
        "x has no queue": lambda: nnpool.forward(MAX, x.with_queue(None)),
        "another OpenCL context": lambda: nnpool.forward(MAX, x, stream=elsewhere),
        "leave device out": lambda: nnpool.forward(MAX, x, device="cpu"),
        "overlaps": lambda: nnpool.forward(Pool("max", (1, 1)), x, out=x),
        "strides": lambda: nnpool.forward(MAX, x[::-1]),
        r"x is a pyopencl\..*Buffer": lambda: nnpool.forward(MAX, x.data),
    }
    for message, call in calls.items():
        with pytest.raises(nnpool.Error, match=message):
            call()


def test_shared_virtual_memory_is_refused(queue):
    x = cla.to_device(queue, IMAGE)
    x.base_data = SimpleNamespace(svm_ptr=4096)
    with pytest.raises(nnpool.UnsupportedError, match="shared virtual memory"):
        nnpool.forward(MAX, x)
