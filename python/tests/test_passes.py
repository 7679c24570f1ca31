"""Each pass and each field of a pool, on NumPy arrays."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nnpool
from nnpool import Pool

MAX = Pool("max", (2,))


def row(*values, dtype=np.float32):
    return np.array([[values]], dtype)


def assert_same(found, expected):
    assert_array_equal(found, expected, strict=True)


X = row(1, 5, 8, 2)
Y = row(5, 8)
INDICES = row(1, 2, dtype=np.int64)


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        (Pool("max", 2, dims=1), (2, 4)),
        (Pool("max", [2], 1), (2, 3, 4, 5)),
        (Pool("max", [2], 1, dilation=3), (4, 5)),
        (Pool("max", [2], ceil_mode=True), (2, 4, 5)),
        (Pool("max", [2], padding=1), (1, 3, 5)),
        (Pool("max", [2], padding=1, pad_end=0), (1, 3, 5)),
        (Pool("max", [2], pad_end=1), (2, 4, 5)),
        (Pool("max", [2], padding="same_upper"), (2, 4, 5)),
        (Pool("max", [2], padding="same_lower"), (1, 3, 5)),
        (Pool("avg", [2], padding=1), (0.5, 2.5, 4.5)),
        (Pool("avg", [2], padding=1, count_padding=False), (1, 2.5, 4.5)),
        (Pool("avg", [2], divisor_override=4), (0.75, 1.75)),
        (Pool("avg", windows="adaptive", output=[2]), (2, 4)),
        (Pool("avg", output=[2]), (2, 4)),
        (Pool("avg", windows="global", dims=1), (3,)),
        (Pool("lp", [2], p=2), (5**0.5, 5)),
        (Pool("lp", [2], p=np.inf), (2, 4)),
    ],
)
@pytest.mark.usefixtures("on_cpu")
def test_fields_of_a_pool(pool, expected):
    assert pool.output_shape((1, 1, 5)) == (1, 1, len(expected))
    assert_allclose(nnpool.forward(pool, row(1, 2, 3, 4, 5)), row(*expected), rtol=2e-6)


def test_axes_are_outermost_first():
    pool = Pool("max", (1, 2, 3), padding=(0, 0, 1), pad_end=(0, 1, 2))
    assert pool.output_shape((7, 4, 5, 9)) == (7, 4, 3, 4)
    assert pool.unpool_shape((7, 4, 3, 4)) == (7, 4, 5, 9)


def test_pools_are_values():
    assert {Pool("max", [2, 2]), Pool("max", 2, dims=2), Pool("max", np.array([2, 2]))} == {
        Pool("max", (2, 2))
    }


def test_fractional_windows_follow_the_samples():
    pool = Pool("max", [2], windows="fractional", output=3)
    x = np.arange(14, dtype=np.float32).reshape(2, 7)
    samples = np.array([[0], [0.3]], np.float32)
    assert pool == Pool("max", [2], output=3)
    assert nnpool.forward(pool, x, samples=samples).tolist() == [[1, 3, 6], [8, 11, 13]]


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16", "int8", "uint8"])
@pytest.mark.usefixtures("on_cpu")
def test_value_types(dtype):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    assert_same(nnpool.forward(MAX, X.astype(dtype)), Y.astype(dtype))


@pytest.mark.parametrize(
    ("layout", "dtype", "expected"),
    [
        ("plane", None, INDICES),
        ("plane", np.int32, row(1, 2, dtype=np.int32)),
        ("window", None, row(1, 0, dtype=np.uint8)),
        ("window", "uint16", row(1, 0, dtype=np.uint16)),
    ],
)
@pytest.mark.usefixtures("on_cpu")
def test_index_types(layout, dtype, expected):
    pool = dataclasses.replace(MAX, index_layout=layout)
    _, indices = nnpool.forward(pool, X, return_indices=True, index_dtype=dtype)
    assert_same(indices, expected)


def test_narrowest_index_type():
    found = [Pool("max", [k], index_layout="window").index_dtype((1, 300)) for k in (256, 257)]
    assert [*found, MAX.index_dtype((1, 300))] == [np.uint8, np.uint16, np.int32]


@pytest.mark.usefixtures("on_cpu")
def test_backward():
    dy, dx = row(10, 20), row(0, 10, 20, 0)
    assert_same(nnpool.backward(MAX, dy, X.shape, indices=INDICES), dx)
    assert_same(nnpool.backward(MAX, dy, [4], indices=INDICES), dx)
    assert_same(nnpool.backward(MAX, dy, x=X), dx)
    assert_same(nnpool.backward(Pool("avg", [2]), dy, [5]), row(5, 5, 10, 10, 0))
    found = nnpool.backward(Pool("lp", [2], p=2), row(10), x=row(3, -4))
    assert_allclose(found, row(6, -8), rtol=2e-6)


def test_accumulate():
    total = row(1, 1, 1, 1)
    assert nnpool.backward(MAX, Y, indices=INDICES, out=total, accumulate=True) is total
    assert_same(total, row(1, 6, 9, 1))
    assert_same(nnpool.unpool_backward(MAX, X, INDICES, out=row(1, 2), accumulate=True), row(6, 10))


@pytest.mark.usefixtures("on_cpu")
def test_gathers():
    assert_same(nnpool.double_backward(MAX, -X, indices=INDICES), -Y)
    assert_same(nnpool.double_backward(Pool("avg", [2]), X), row(3, 5))
    assert_same(nnpool.unpool_backward(MAX, -X, INDICES), -Y)


@pytest.mark.usefixtures("on_cpu")
def test_unpool():
    assert_same(nnpool.unpool(MAX, Y, INDICES), row(0, 5, 8, 0))
    assert_same(nnpool.unpool(MAX, Y, INDICES, [5]), row(0, 5, 8, 0, 0))
    assert_same(nnpool.unpool(MAX, Y, INDICES, out=row(9, 9, 9, 9, 9)), row(0, 5, 8, 0, 0))


def test_bad_indices():
    out, bad = row(9, 9, 9, 9), row(1, 2**32 + 3, dtype=np.int64)
    with pytest.raises(nnpool.InvalidError, match=str(2**32 + 3)):
        nnpool.unpool(MAX, Y, bad, out=out)
    assert_same(out, row(9, 9, 9, 9))
    assert_same(nnpool.unpool(MAX, Y, bad, check=False), row(0, 5, 0, 0))
    assert_same(nnpool.backward(MAX, Y, [4], indices=bad, check=False), row(0, 5, 0, 0))
    for check in (None, True):
        with pytest.raises(nnpool.InvalidError, match=str(2**32 + 3)):
            nnpool.backward(MAX, Y, [4], indices=bad, check=check)


SQUARE = Pool("max", (2, 2))
GIVEN_A_SHAPE = {
    "backward": lambda y, i, full, **more: nnpool.backward(
        SQUARE, y, full.shape, indices=i, **more
    ),
    "double": lambda y, i, full, **more: nnpool.double_backward(SQUARE, full, indices=i, **more),
    "convert": lambda y, i, full, **more: nnpool.convert_indices(
        SQUARE, i, full.shape, "tensor_column_major", **more
    ),
    "unpool": lambda y, i, full, **more: nnpool.unpool(SQUARE, y, i, full.shape, **more),
    "gather": lambda y, i, full, **more: nnpool.unpool_backward(SQUARE, full, i, **more),
}


@pytest.mark.parametrize(
    ("name", "true", "given"),
    [(name, 9, 8) for name in GIVEN_A_SHAPE]
    + [(name, 8, 9) for name in ("backward", "double", "convert")],
)
@pytest.mark.usefixtures("on_cpu")
def test_plane_indices_with_a_wrong_shape(name, true, given):
    x, call = (
        np.arange(true * true, dtype=np.float32).reshape(1, 1, true, true),
        GIVEN_A_SHAPE[name],
    )
    y, indices = nnpool.forward(SQUARE, x, return_indices=True)
    assert_same(call(y, indices, x), call(y, indices, x, check=False))
    with pytest.raises(nnpool.InvalidError, match=rf"made from the shape \(1, 1, {given}, {given}"):
        call(y, indices, np.zeros((1, 1, given, given), np.float32))


def test_wrong_shape_is_found_before_another_device_runs(opencl):
    with pytest.raises(nnpool.InvalidError, match="made from the shape"):
        nnpool.backward(MAX, Y, [5], indices=row(1, 4, dtype=np.int64), device=opencl)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.usefixtures("on_cpu")
def test_fractional_indices_are_held_to_their_own_windows(dtype):
    pool, x = Pool("max", [2], output=3), np.arange(14, dtype=dtype).reshape(2, 7)
    samples = np.array([[0], [0.3]], np.promote_types(dtype, np.float32))
    y, indices = nnpool.forward(pool, x, samples=samples, return_indices=True)
    assert_same(nnpool.double_backward(pool, x, indices=indices, samples=samples), y)
    with pytest.raises(nnpool.InvalidError, match="no element of its window"):
        nnpool.double_backward(pool, x, indices=indices[::-1], samples=samples)


def test_check_concerns_only_indices_that_are_read():
    out = (None, row(-1, -1, dtype=np.int64))
    assert_same(nnpool.forward(MAX, X, return_indices=True, out=out, check=True)[1], INDICES)
    assert_same(nnpool.backward(MAX, Y, x=X, check=True), row(0, 5, 8, 0))


@pytest.mark.parametrize(
    "layout", ["window", "tensor", "tensor_column_major", "interleaved", "interleaved_batch"]
)
def test_convert_indices(layout):
    shape, pool = (2, 2, 2, 3), Pool("max", (2, 2))
    plane = np.array([1, 3, 4, 0]).reshape(2, 2, 1, 1)
    place = {
        "window": lambda n, c, h, w: 2 * h + w,
        "tensor": lambda n, c, h, w: np.ravel_multi_index((n, c, h, w), shape),
        "tensor_column_major": lambda n, c, h, w: np.ravel_multi_index((n, c, w, h), (2, 2, 3, 2)),
        "interleaved": lambda n, c, h, w: np.ravel_multi_index((h, w, c), (2, 3, 2)),
        "interleaved_batch": lambda n, c, h, w: np.ravel_multi_index((n, h, w, c), (2, 2, 3, 2)),
    }[layout]
    converted = nnpool.convert_indices(pool, plane, shape, layout)
    assert_array_equal(converted, place(*np.indices(plane.shape)[:2], *divmod(plane, 3)))
    assert converted.dtype == (np.uint8 if layout == "window" else np.int64)
    back = dataclasses.replace(pool, index_layout=layout)
    assert_same(nnpool.convert_indices(back, converted, shape[2:], "plane"), plane)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pool("mean", [2]), "op = 'mean' must be one of max, avg, lp, min"),
        (lambda: Pool("max", 2), "dims = 0 must be 1, 2 or 3"),
        (lambda: Pool("max", [2] * 4), "dims = 4"),
        (lambda: Pool("max", [2, 2], [1]), r"stride = \(1,\) must have 2 entries"),
        (lambda: Pool("max", [2], 0), "stride"),
        (lambda: Pool("max", [2], padding="same"), "same_upper, same_lower"),
        (lambda: Pool("max", [2**64 + 2]), "does not fit 64 bits"),
        (lambda: Pool("max", [2], count_padding=False), "count_padding is for an average"),
        (lambda: Pool("avg", [2], divisor_override=0), "divisor_override"),
        (lambda: nnpool.forward(Pool("max", [2], padding=2), X), r"pad_begin\[0\] = 2 leaves"),
        (lambda: nnpool.forward(Pool("max", (2, 2)), X[0, 0]), "rank 1 lacks some of the 2"),
        (lambda: nnpool.forward(MAX, X[None, None, None]), "x has 6 axes"),
        (lambda: nnpool.forward(MAX, X.astype(complex)), "x.dtype = 'complex128'"),
        (lambda: nnpool.forward(Pool("avg", (2,)), X.astype(np.int64)), "x.dtype = int64"),
        (lambda: nnpool.forward(MAX, X, out=X.copy()), r"\(1, 1, 4\) must be \(1, 1, 2\)"),
        (lambda: nnpool.forward(MAX, X, out=Y.astype(float)), "y.dtype = f64"),
        (lambda: nnpool.forward(MAX, X, out=X[..., :2]), "y overlaps x"),
        (lambda: nnpool.forward(MAX, X, index_dtype="int32"), "return_indices is False"),
        (lambda: nnpool.backward(MAX, Y, indices=INDICES), "give shape, x or out"),
        (lambda: nnpool.backward(MAX, Y, [-4], indices=INDICES), "must not be negative"),
        (lambda: nnpool.backward(MAX, Y, [4]), "indices"),
        (lambda: nnpool.backward(MAX, Y, x=X, accumulate=True), "out, which is None"),
        (
            lambda: nnpool.convert_indices(
                MAX, INDICES, [4], "plane", index_dtype="i4", out=-INDICES
            ),
            "have a type already",
        ),
        (lambda: nnpool.convert_indices(MAX, INDICES, [4], "onnx"), "layout = 'onnx'"),
    ],
)
def test_invalid(call, message):
    with pytest.raises(nnpool.InvalidError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pool("max", [2.0]), "kernel must be an integer"),
        (lambda: nnpool.forward(X, MAX), "pool must be an nnpool.Pool"),
        (lambda: nnpool.forward(MAX, X, devise="cpu"), "unexpected keyword argument 'devise'"),
        (lambda: nnpool.forward(MAX, X, device=0), "selector is a str"),
        (lambda: nnpool.forward(MAX, X, out=[[[0, 0]]]), "must be an array, not list"),
        (lambda: nnpool.forward(MAX, X, return_indices=True, out=Y.copy()), "must be a tuple"),
        (lambda: nnpool.prepare(print, MAX, X), "must be a pass"),
    ],
)
def test_wrong_types(call, message):
    with pytest.raises(TypeError, match=message):
        call()
