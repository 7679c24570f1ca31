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
