"""Min, integers, bool and quantisation, as Python spells them."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nnpool
from nnpool import Pool

pytestmark = pytest.mark.usefixtures("on_cpu")


def test_a_min_has_indices_a_gradient_and_an_unpool():
    pool, x = Pool("min", (2,)), np.array([3, 1, 2, 2], np.float32)
    y, indices = nnpool.forward(pool, x, return_indices=True)
    assert (y.tolist(), indices.tolist()) == ([1, 2], [1, 2])
    assert nnpool.backward(pool, y, x=x).tolist() == [0, 1, 2, 0]
    assert nnpool.unpool(pool, y, indices).tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize(("dtype", "large"), [("int32", 2**24), ("int64", 2**62)])
def test_integers_keep_their_last_bit(dtype, large):
    x = np.array([large + 1, large], dtype)
    assert_array_equal(nnpool.forward(Pool("max", (2,)), x), x[:1], strict=True)
    assert_array_equal(nnpool.forward(Pool("min", (2,)), x), x[1:], strict=True)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_a_mask_stays_a_mask(library):
    mask = pytest.importorskip(library).asarray([True, False, False, False, True, True])
    for _ in range(2):  # the second call is replayed
        grown, indices = nnpool.forward(Pool("max", (2,)), mask, return_indices=True)
        shrunk = nnpool.forward(Pool("min", (2,)), mask)
        unpooled = nnpool.unpool(Pool("max", (2,)), grown, indices)
        assert grown.dtype == shrunk.dtype == unpooled.dtype == mask.dtype
        assert (grown.tolist(), shrunk.tolist()) == ([1, 0, 1], [0, 0, 1])
        assert unpooled.tolist() == [1, 0, 0, 0, 1, 0]


def test_bytes_are_not_written_into_a_mask():
    with pytest.raises(nnpool.InvalidError, match=r"y\.dtype = bool must be uint8"):
        nnpool.forward(Pool("max", (2,)), np.array([7, 9], np.uint8), out=np.empty(1, bool))


def test_averages_of_integers():
    x = np.array([250, 254, 1, 2, 90], np.uint8)
    assert nnpool.forward(Pool("avg", (2,), ceil_mode=True), x).tolist() == [252, 2, 90]
    scales = {"x_scale": 0.5, "x_zero_point": 10, "y_scale": 0.25, "y_zero_point": 40}
    pool = Pool("avg", (2,), ceil_mode=True, clamp=[0, 220], **scales)
    assert nnpool.forward(pool, x).tolist() == [220, 23, 200]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"x_scale": 0}, "x_scale must not be 0"),
        ({"clamp": (0, 0)}, "clamp must not be"),
        ({"clamp": 5}, "must be a pair"),
        ({"y_zero_point": 2**40}, "y_zero_point"),
        ({"x_zero_point": 200}, "from -128 to 127"),
    ],
)
def test_a_bad_quantisation(fields, message):
    with pytest.raises(nnpool.InvalidError, match=message):
        nnpool.forward(Pool("avg", (2,), **fields), np.zeros(2, np.int8))


@pytest.mark.parametrize("refused", ["bool", "uint32", "int64", "complex64"])
@pytest.mark.parametrize("op", ["max", "min", "avg", "lp"])
def test_a_refusal_lists_only_types_that_work(op, refused):
    pool = Pool(op, (2,), p=2 if op == "lp" else None)
    if op in ("max", "min") and refused in ("bool", "int64"):
        refused = "uint64"
    with pytest.raises(nnpool.InvalidError, match=refused) as error:
        nnpool.forward(pool, np.ones(2, refused))
    listed = re.findall(r"\b(bool|u?int\d+|f(?:loat)?\d+)\b", str(error.value).split("must be")[1])
    assert len(listed) >= 3
    for name in listed:
        x = np.ones(2, re.sub(r"^f(?=\d)", "float", name))
        assert nnpool.forward(pool, x).dtype == x.dtype
