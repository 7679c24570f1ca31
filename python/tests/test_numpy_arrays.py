"""NumPy arrays however they lie in memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nnpool

MAX = nnpool.Pool("max", (2, 2))
X = np.random.default_rng(0).standard_normal((2, 3, 4, 6), np.float32)


def maxima(x):
    return x.reshape(*x.shape[:-2], 2, 2, 3, 2).max(axis=(-1, -3))


def in_field(shape):
    return np.zeros(shape, [("flag", np.uint8), ("value", np.float32)])["value"]


def unaligned(shape):
    return np.zeros(np.prod(shape) * 4 + 1, np.uint8)[1:].view(np.float32).reshape(shape)


def zeros(*shape):
    return np.zeros(shape, np.float32)


MAKERS = {
    "fortran": lambda shape: np.zeros(shape, np.float32, order="F"),
    "reversed": lambda shape: zeros(*shape)[::-1, :, :, ::-1],
    "gaps": lambda shape: zeros(*shape, 3)[..., 1],
    "swapped bytes": lambda shape: np.zeros(shape, np.dtype(np.float32).newbyteorder()),
    "unaligned": unaligned,
    "field": in_field,
}
each_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=list(MAKERS))


@each_maker
def test_input(make):
    x = make(X.shape)
    x[...] = X
    x.flags.writeable = False
    assert_array_equal(nnpool.forward(MAX, x), maxima(X), strict=True)


@each_maker
def test_output_that_is_added_to(make):
    out = make(X.shape)
    out[...] = X
    dy = np.full((2, 3, 2, 3), 4, np.float32)
    assert nnpool.backward(nnpool.Pool("avg", (2, 2)), dy, out=out, accumulate=True) is out
    assert_array_equal(out, X + 1)


def test_interleaved_outputs_leave_the_rest_alone():
    whole = np.full((2, 3, 2, 3, 3), 7, np.int32)
    out = (whole[..., 0].view(np.float32), whole[..., 2])
    nnpool.forward(MAX, X, return_indices=True, out=out)
    assert_array_equal(out[0], maxima(X))
    assert_array_equal(out[1], nnpool.forward(MAX, X, return_indices=True)[1])
    assert (whole[..., 1] == 7).all()


def test_broadcast_input():
    x = np.broadcast_to(X[0, 0], X.shape)
    assert_array_equal(nnpool.forward(MAX, x), maxima(x))
    assert nnpool.forward(MAX, x).flags.c_contiguous


def test_input_of_one_repeated_element():
    x = np.broadcast_to(np.float32(5), X.shape)
    assert_array_equal(nnpool.forward(MAX, x), maxima(x))


def test_read_only_output():
    out = maxima(X)
    out.flags.writeable = False
    with pytest.raises(nnpool.InvalidError, match="y is written, but its array is read-only"):
        nnpool.forward(MAX, X, out=out)


@pytest.mark.parametrize("batch", [slice(None), 0])
@pytest.mark.usefixtures("on_cpu")
def test_channels_last_stays_so(batch):
    x = np.moveaxis(np.moveaxis(X, 1, -1).copy(), -1, 1)[batch]
    y, indices = nnpool.forward(MAX, x, return_indices=True)
    assert_array_equal(y, maxima(x))
    mean = nnpool.Pool("max", windows="global", dims=2)
    dx = nnpool.backward(mean, nnpool.forward(mean, x), x=x)
    assert all(np.moveaxis(each, -3, -1).flags.c_contiguous for each in (y, indices, dx))


@pytest.mark.parametrize("x", [X[:0], X[:, :0]])
def test_empty(x):
    report = nnpool.Report()
    assert nnpool.forward(MAX, x, report=report).shape == maxima(x).shape
    assert report.family == "none"


@pytest.mark.usefixtures("on_cpu")
def test_lists():
    assert nnpool.forward(MAX, [[[1.0, 4.0], [3.0, 2.0]]]).tolist() == [[[4.0]]]


class ReadsMasked:
    """As a netCDF variable does."""

    def __array__(self, *_, **__):
        return np.ma.masked_equal([[2.0, -9999, 4, 6]], -9999)


MASKED = ReadsMasked().__array__()
PLAIN = MASKED.filled(0)
MEAN = nnpool.Pool("avg", [2])


@pytest.mark.parametrize(
    ("role", "call"),
    [
        ("x", lambda: nnpool.forward(MEAN, MASKED)),
        ("x", lambda: nnpool.forward(MEAN, np.ma.array(PLAIN))),
        ("x", lambda: nnpool.forward(MEAN, [MASKED, MASKED])),
        ("x", lambda: nnpool.forward(MEAN, ([2.0, np.ma.masked, 4, 6],))),
        ("x", lambda: nnpool.forward(MEAN, ReadsMasked())),
        ("y", lambda: nnpool.forward(MEAN, PLAIN, out=np.ma.masked_all((1, 2)))),
        ("x", lambda: nnpool.backward(nnpool.Pool("max", [2]), PLAIN[:, :2], x=MASKED)),
        ("indices", lambda: nnpool.unpool(nnpool.Pool("max", [2]), [[1.0]], np.ma.array([[0]]))),
    ],
)
def test_masked_array(role, call):
    with pytest.raises(nnpool.InvalidError, match=f"^{role} has a mask"):
        call()


@pytest.mark.usefixtures("on_cpu")
def test_subclass_without_a_mask():
    assert nnpool.forward(MEAN, PLAIN.view(np.recarray)).tolist() == [[1, 5]]


def as_bytes(memory, offset, dtype, count):
    return np.ndarray((1, count), dtype, memory, offset)


# Each gives 4-byte elements that begin within the first 20 bytes, and that must be copied.
COPIED = {
    "reversed": lambda memory, dtype, count: as_bytes(memory, 0, dtype, count)[:, ::-1],
    "unaligned": lambda memory, dtype, count: as_bytes(memory, 1, dtype, count),
    "swapped bytes": lambda memory, dtype, count: as_bytes(
        memory, 0, np.dtype(dtype).newbyteorder(), count
    ),
}
LINE = nnpool.Pool("max", [2])


@pytest.mark.parametrize("copied", COPIED.values(), ids=list(COPIED))
def test_overlap_that_a_copy_would_hide(copied):
    memory, x = np.zeros(64, np.uint8), np.array([[1, 5, 8, 2]], np.float32)
    y, indices = as_bytes(memory, 4, np.float32, 2), as_bytes(memory, 4, np.int32, 2)
    calls = [
        ("y overlaps indices", x, (y, copied(memory, np.int32, 2))),
        ("y overlaps indices", x, (copied(memory, np.float32, 2), indices)),
        ("y overlaps x", copied(memory, np.float32, 4), (y, None)),
        ("y overlaps x", as_bytes(memory, 4, np.float32, 4), (copied(memory, np.float32, 2), None)),
    ]
    for message, source, out in calls:
        with pytest.raises(nnpool.InvalidError, match=message):
            nnpool.forward(LINE, source, return_indices=True, out=out)
    with pytest.raises(nnpool.InvalidError, match="dx overlaps workspace"):
        out = copied(memory, np.float32, 4)
        nnpool.backward(LINE, x[:, :2], x=x, out=out, workspace=memory, device="cpu")
    assert not memory.any()


@pytest.mark.parametrize("strides", [(0, -4), (4, -4), (8, 2)])
def test_copied_output_that_overlaps_itself(strides):
    out = np.ndarray((2, 2), np.float32, np.zeros(32, np.uint8), 4, strides)
    with pytest.raises(nnpool.InvalidError, match="y overlaps itself"):
        nnpool.forward(LINE, zeros(2, 4), out=out)


@pytest.mark.usefixtures("on_cpu")
def test_copied_outputs_may_interleave():
    whole = np.zeros((1, 2, 2), np.int32)
    out = (whole[:, ::-1, 0].view(np.float32), whole[..., 1])
    nnpool.forward(LINE, np.array([[1, 5, 8, 2]], np.float32), return_indices=True, out=out)
    assert [each.tolist() for each in out] == [[[5, 8]], [[1, 2]]]


@pytest.mark.usefixtures("on_cpu")
def test_backward_may_write_over_an_x_that_it_does_not_read():
    x = zeros(1, 4)[:, ::-1]
    nnpool.backward(MEAN, np.array([[2, 4]], np.float32), x=x, out=x)
    assert x.tolist() == [[1, 1, 2, 2]]


def test_another_devices_array_is_refused_unread():
    class GPUArray:
        __cuda_array_interface__ = None

        def __len__(self):
            raise AssertionError("it was read")

        __getitem__ = __len__

    with pytest.raises(nnpool.UnsupportedError, match=r"x is a .*GPUArray: of a device's arrays"):
        nnpool.forward(nnpool.Pool("max", (2, 2)), GPUArray())
