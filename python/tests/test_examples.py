"""The picture examples, the manual's figures, and the DLPack adaptor on a real producer."""

import ctypes
import re
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import nnpool

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "examples/unpool_picture.py"
FILTER_SCRIPT = ROOT / "examples/filter_image.py"


@pytest.fixture
def pillow():
    return pytest.importorskip("PIL.Image", minversion="10.1")


def run_script(*arguments, script=SCRIPT):
    command = [sys.executable, script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.usefixtures("pillow")
def test_indices_put_each_maximum_back_and_without_them_it_goes_to_a_corner():
    pixels = np.random.default_rng(0).permutation(np.arange(1, 169, dtype=np.uint8))
    pixels = pixels.reshape(7, 8, 3)  # the last windows overhang
    windows = np.pad(pixels, ((0, 2), (0, 1), (0, 0))).reshape(3, 3, 3, 3, 3)
    maxima = windows.max(axis=(1, 3))
    in_corners = np.zeros_like(pixels)
    in_corners[::3, ::3] = maxima

    panels = runpy.run_path(str(SCRIPT))["pool_and_unpool"](pixels, 3)
    expected = pixels, maxima, pixels * np.isin(pixels, maxima), in_corners
    for found, wanted in zip(panels.values(), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_the_manuals_picture_is_what_the_script_draws(pillow, on_cpu, tmp_path):
    assert run_script(tmp_path / "out.png").returncode == 0
    drawn, shown = (
        np.asarray(pillow.open(path)) for path in (tmp_path / "out.png", ROOT / "docs/unpool.png")
    )
    captions = runpy.run_path(str(SCRIPT))["CAPTION"]  # their pixels depend on FreeType's version
    np.testing.assert_array_equal(drawn[:-captions], shown[:-captions])


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
@pytest.mark.parametrize("size", [(900, 301), (1, 2)])
def test_a_picture_of_the_users_shows_in_every_panel(pillow, on_cpu, tmp_path, mode, size):
    pillow.new("RGB", size, "red").convert(mode).save(tmp_path / "in.png")
    done = run_script(tmp_path / "out.png", "--picture", tmp_path / "in.png", "--window", "2")
    assert done.returncode == 0, done.stderr
    red = (np.asarray(pillow.open(tmp_path / "out.png")) == (255, 0, 0)).all(axis=-1)
    assert all(panel.any() for panel in np.array_split(red, 4, axis=1))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--picture", "absent.png"], "absent.png"),
        (["--picture", SCRIPT], "cannot identify image"),
        (["--window", "0"], "kernel"),
    ],
)
def test_the_script_names_bad_input(pillow, on_cpu, tmp_path, arguments, cause):
    done = run_script(tmp_path / "out.png", *arguments)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "out.png").exists()


@pytest.fixture
def filters(pillow, opencl):
    pytest.importorskip("pyopencl")
    pytest.importorskip("scipy")
    return runpy.run_path(str(FILTER_SCRIPT))


def test_the_manuals_filters_are_what_the_script_draws(filters, pillow, tmp_path):
    done = run_script(tmp_path / "out.png", script=FILTER_SCRIPT)
    assert "equals SciPy's" in done.stdout, done.stderr
    drawn, shown = (
        np.asarray(pillow.open(path)) for path in (tmp_path / "out.png", ROOT / "docs/filters.png")
    )
    np.testing.assert_array_equal(drawn[: -filters["CAPTION"]], shown[: -filters["CAPTION"]])


def test_the_filters_copy_once_each_way(filters, monkeypatch):
    cl, copies = filters["cl"], []
    copy = cl.enqueue_copy
    monkeypatch.setattr(cl, "enqueue_copy", lambda *a, **k: copies.append(a) or copy(*a, **k))
    for name in ("upload", "download"):
        monkeypatch.delattr(nnpool._c, name)
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    image = np.random.default_rng(0).integers(0, 1 << 16, (200, 200), dtype=np.uint16)
    found = filters["filter_on_device"](queue, image, 7)
    np.testing.assert_array_equal(found, filters["filter_with_scipy"](image, 7), strict=True)
    assert [isinstance(target, np.ndarray) for _, target, _ in copies] == [False, True]


def test_the_filters_read_16_bits_and_refuse_more(filters, pillow, tmp_path):
    pixels = np.array([[0, 300, 65535]])
    pillow.fromarray(pixels.astype(np.uint16)).save(tmp_path / "scan.png")
    np.testing.assert_array_equal(filters["read_grey"](tmp_path / "scan.png"), pixels)
    pillow.fromarray(pixels.astype(np.int32) + 1).save(tmp_path / "scan.tif")
    with pytest.raises(ValueError, match="from 0 to 65535"):
        filters["read_grey"](tmp_path / "scan.tif")


def test_the_manuals_figure_of_index_layouts_holds_the_librarys_numbers(on_cpu):
    figure = (ROOT / "docs/semantics.md").read_text().split("```text\n")[1].split("```")[0]
    # A name begins a block of rows, in which the four planes stand side by side.
    blocks = {}
    for block in re.split(r"\n+(?=[a-z])", figure)[1:]:
        rows = [re.findall(r"\d+", line) for line in block.splitlines()]
        planes = np.array(rows, dtype=np.int64).reshape(len(rows), 2, 2, -1)
        blocks[block.split()[0]] = np.moveaxis(planes, 0, 2)
    x, expected_y = blocks.pop("x").astype(np.float32), blocks.pop("y")

    pool = nnpool.Pool("max", kernel=(2, 2))
    y, indices = nnpool.forward(pool, x, return_indices=True)
    np.testing.assert_array_equal(y, expected_y)
    assert len(blocks) == 6
    for layout, expected in blocks.items():
        found = nnpool.convert_indices(pool, indices, x.shape, layout)
        np.testing.assert_array_equal(found, expected, err_msg=layout)


POOL_A_DLTENSOR = """
#include <ATen/dlpack.h>
#include <nnpool/dlpack.h>

_Static_assert(DLPACK_MAJOR_VERSION == 1, "the C tests have the system's version");

const char *pool(const DLManagedTensorVersioned *in, const DLManagedTensorVersioned *out) {
    const nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .kernel = {2, 2});
    nnpool_tensor x, y;
    nnpool_context *ctx = NULL;
    const char *reason = NULL;
    if (nnpool_from_dlpack(&in->dl_tensor, NNPOOL_CPU, &x, &reason) ||
        nnpool_from_dlpack(&out->dl_tensor, NNPOOL_CPU, &y, &reason))
        return reason;
    if (nnpool_open("cpu", &ctx) || nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)))
        return nnpool_last_error();
    nnpool_close(ctx);
    return NULL;
}
"""


def test_the_c_adaptor_takes_pytorchs_tensors_with_its_dlpack_1_header(tmp_path):
    torch = pytest.importorskip("torch")
    from torch.utils.cpp_extension import include_paths

    ctypes.CDLL(find_spec("nnpool.libnnpool").origin, ctypes.RTLD_GLOBAL)
    folders = [f"-I{folder}" for folder in (ROOT / "include", *include_paths())]
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-xc", "-"]
    command = ["cc", *folders, *flags, "-o", tmp_path / "pool.so"]
    subprocess.run(command, input=POOL_A_DLTENSOR, text=True, check=True)
    pool = ctypes.CDLL(str(tmp_path / "pool.so")).pool
    pool.restype, pool.argtypes = ctypes.c_char_p, [ctypes.c_void_p] * 2
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )

    def run(*tensors):
        capsules = [each.__dlpack__(max_version=(1, 0)) for each in tensors]
        return pool(*(unwrap(each, b"dltensor_versioned") for each in capsules))

    for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16):
        x = torch.randn(2, 6, 8, 5).to(dtype).permute(0, 3, 1, 2)[:, 1:4]
        y = torch.empty(2, 3, 3, 4, dtype=dtype)
        assert run(x, y) is None
        assert torch.equal(y, torch.nn.functional.max_pool2d(x, 2))
    for dtype in (torch.bool, torch.complex64, torch.uint32):
        assert b"source.dtype must be" in run(torch.zeros(1, 1, 2, 2, dtype=dtype), y)
