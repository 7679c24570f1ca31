"""Arrays as imaging libraries hold them: without a channel axis, or with it anywhere."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nnpool
from nnpool import Pool

pytestmark = pytest.mark.usefixtures("on_cpu")

MAX = Pool("max", (3, 2), stride=2, padding=(1, 0))


def picture(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype(np.float32)


def every_pass(x, **options):
    y, indices = nnpool.forward(MAX, x, return_indices=True, **options)
    size = (9, 8)
    return (
        y,
        indices,
        nnpool.backward(MAX, y, size, indices=indices, **options),
        nnpool.backward(MAX, y, x.shape, indices=indices, **options),
        nnpool.backward(MAX, y, x=x, **options),
        nnpool.double_backward(MAX, x, indices=indices, **options),
        nnpool.unpool(MAX, y, indices, size, **options),
        nnpool.unpool_backward(MAX, x, indices, **options),
        nnpool.convert_indices(MAX, indices, size, "window", **options),
        nnpool.convert_indices(MAX, indices, size, "interleaved", **options),
    )


def test_spatial_axes_alone():
    x = picture(9, 8)
    for _ in range(2):  # the second call is replayed
        for found, expected in zip(every_pass(x), every_pass(x[None]), strict=True):
            assert_array_equal(found, expected[0], strict=True)


@pytest.mark.parametrize(
    ("batch", "axis"), [((), a) for a in range(-3, 3)] + [((2,), a) for a in range(-4, 4)]
)
def test_channels_on_any_axis(batch, axis):
    usual = picture(*batch, 5, 9, 8)
    x = np.ascontiguousarray(np.moveaxis(usual, -3, axis))
    for _ in range(2):
        pairs = zip(every_pass(x, channel_axis=axis), every_pass(usual), strict=True)
        for found, expected in pairs:
            assert_array_equal(found, np.moveaxis(expected, -3, axis), strict=True)
    assert MAX.output_shape(x.shape, axis) == nnpool.forward(MAX, x, channel_axis=axis).shape


@pytest.mark.parametrize("channels", [1, 3])
def test_a_colour_image_stays_contiguous(channels):
    assert nnpool.forward(MAX, picture(9, 8, channels), channel_axis=-1).flags.c_contiguous


def test_on_another_device_and_into_out(opencl):
    x, out = picture(9, 8, 3), np.empty((5, 4, 3), np.float32)
    nnpool.forward(MAX, x, channel_axis=2, device=opencl, out=out)
    assert_array_equal(out, nnpool.forward(MAX, x, channel_axis=2))
    assert_array_equal(nnpool.forward(MAX, x[..., 0], device=opencl), out[..., 0])


def test_another_librarys_image():
    torch = pytest.importorskip("torch")
    x = picture(9, 8, 3)
    y = nnpool.forward(MAX, torch.from_numpy(x), channel_axis=-1)
    assert y.is_contiguous()
    assert_array_equal(y.numpy(), nnpool.forward(MAX, x, channel_axis=-1))


@pytest.mark.parametrize(
    ("shape", "axis", "message"),
    [
        ((9, 8), 0, "must have 3 axes in all, or 4 with a batch, not 2"),
        ((9, 8, 3), 3, "channel_axis = 3 is not one of the 3 axes"),
        ((9, 8, 3), -4, "channel_axis = -4"),
    ],
)
def test_a_bad_channel_axis(shape, axis, message):
    with pytest.raises(nnpool.InvalidError, match=message):
        nnpool.forward(MAX, picture(*shape), channel_axis=axis)


def test_arrays_that_differ_in_rank():
    y, indices = nnpool.forward(MAX, picture(9, 8), return_indices=True)
    with pytest.raises(nnpool.InvalidError, match="indices has 3 axes, and must have 2"):
        nnpool.unpool(MAX, y, indices[None])


def test_errors_say_how_they_count_axes():
    x = picture(9, 8, 3)
    y, indices = nnpool.forward(MAX, x, return_indices=True, channel_axis=-1)
    nnpool.backward(MAX, y, x.shape, indices=indices, channel_axis=-1)
    indices[0, 3, 2] = -1
    for _ in range(2):
        with pytest.raises(nnpool.InvalidError, match=r"\[2\]\[0\]\[3\].*channel axis moved"):
            nnpool.backward(MAX, y, x.shape, indices=indices, channel_axis=-1)
    with pytest.raises(nnpool.InvalidError, match="channel axis added"):
        nnpool.backward(Pool("avg", (2, 2)), picture(3, 4), (10, 8))


@pytest.fixture
def recipes():
    """The functions that the manual defines."""
    manual = (Path(__file__).parents[2] / "docs/migrating.md").read_text()
    names = {}
    exec("".join(re.findall("```python\n(.*?)```", manual, re.DOTALL)), names)
    return names


SIZES = [((40,), (5,)), ((31, 40), (3, 4)), ((31, 40), (20, 21)), ((9, 10, 11), (2, 3, 6))]


@pytest.mark.parametrize(("shape", "size"), SIZES)
def test_the_recipes_for_scipy(recipes, shape, size):
    ndimage = pytest.importorskip("scipy.ndimage")
    image = picture(*shape)
    assert_array_equal(recipes["maximum_filter"](image, size), ndimage.maximum_filter(image, size))
    assert_array_equal(recipes["minimum_filter"](image, size), ndimage.minimum_filter(image, size))
    exact = ndimage.uniform_filter(image.astype(np.float64), size, mode="constant")
    assert_allclose(recipes["uniform_filter"](image, size), exact, atol=2e-6)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint16", "int32", "int64"])
@pytest.mark.parametrize(("shape", "size"), SIZES)
def test_the_recipes_take_scans_labels_and_masks(recipes, shape, size, dtype):
    ndimage = pytest.importorskip("scipy.ndimage")
    noise = picture(*shape)
    image = noise > 2 if dtype == "bool" else (noise * 2**28).astype(np.int64).astype(dtype)
    for name, source in (("maximum_filter", image), ("minimum_filter", ~image)):
        expected = getattr(ndimage, name)(source, size)
        assert_array_equal(recipes[name](source, size), expected, strict=True)
    if dtype != "bool" and image.itemsize <= 2:
        exact = ndimage.uniform_filter(image.astype(np.float64), size, mode="constant")
        assert_allclose(recipes["uniform_filter"](image, size), exact, rtol=0, atol=0.5 + 1e-6)


@pytest.mark.parametrize(("shape", "size"), SIZES)
def test_the_recipes_for_scikit_image(recipes, shape, size):
    block_reduce = pytest.importorskip("skimage.measure").block_reduce
    image = picture(*shape)
    largest = block_reduce(image, size, np.max, cval=-np.inf)
    assert_array_equal(recipes["block_max"](image, size), largest)
    exact = block_reduce(image.astype(np.float64), size, np.mean)
    assert_allclose(recipes["block_mean"](image, size), exact, atol=2e-6)
