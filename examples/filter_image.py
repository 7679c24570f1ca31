"""Erodes, dilates and box-filters a 16-bit image on an OpenCL device, and checks it against SciPy.

python examples/filter_image.py out.png [--picture scan.tif] [--size 7]
"""

import argparse
from typing import Literal

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import nnpool

FILTERS: dict[str, Literal["min", "max", "avg"]] = {
    "eroded": "min",
    "dilated": "max",
    "box-filtered": "avg",
}
PANEL, GAP, CAPTION = 400, 12, 44  # in pixels


def filter_on_device(queue: cl.CommandQueue, image: np.ndarray, size: int) -> np.ndarray:
    """One upload and one download: each filter writes its own slice of one array."""
    x = cl_array.to_device(queue, image)
    results = cl_array.empty(queue, (len(FILTERS), *image.shape), image.dtype)
    for place, op in enumerate(FILTERS.values()):
        pool = nnpool.Pool(op, (size, size), stride=1, padding="same_lower")
        nnpool.forward(pool, x, out=results[place])
    return results.get()


def filter_with_scipy(image: np.ndarray, size: int) -> np.ndarray:
    """Its mean is taken in floats, so this recovers the exact sum before it rounds."""
    mean = ndimage.uniform_filter(image.astype(np.float64), size, mode="constant")
    box = np.rint(np.rint(mean * size**2) / size**2).astype(image.dtype)
    return np.stack([ndimage.minimum_filter(image, size), ndimage.maximum_filter(image, size), box])


def draw_scan(side: int = 200) -> np.ndarray:
    """Discs and rings of many sizes, under specks of noise."""
    rows, columns = np.mgrid[:side, :side]
    scan = 6000 + 40 * rows
    for place in range(9):
        row, column = (side * (2 * each + 1) // 6 for each in divmod(place, 3))
        distance, radius = np.hypot(rows - row, columns - column), 4 + 3 * place
        scan[(distance < radius) & (distance > (radius - 10) * (place % 2) - 1)] = 48000
    specks = (rows * 7919 + columns * 104729 + rows * columns) % 601
    return np.where(specks == 0, 65535, np.where(specks == 300, 0, scan)).astype(np.uint16)


def side_by_side(panels: dict[str, np.ndarray]) -> Image.Image:
    brightest = max(int(panels["input"].max()), 1)
    sheet = Image.new("L", (len(panels) * (PANEL + GAP) + GAP, GAP + PANEL + CAPTION), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(24)
    for place, (caption, pixels) in enumerate(panels.items()):
        left = GAP + place * (PANEL + GAP)
        height, width = (max(each * PANEL // max(pixels.shape), 1) for each in pixels.shape)
        panel = Image.fromarray((pixels * (255 / brightest)).astype(np.uint8))
        sheet.paste(panel.resize((width, height), Image.Resampling.NEAREST), (left, GAP))
        pen.text((left + PANEL // 2, GAP + PANEL + CAPTION // 2), caption, 0, font, anchor="mm")
    return sheet


def read_grey(path: str) -> np.ndarray:
    picture = Image.open(path)
    grey = np.asarray(picture if picture.mode.startswith(("I", "F")) else picture.convert("L"))
    pixels = grey.astype(np.uint16)
    if not np.array_equal(pixels, grey):
        raise ValueError(f"{path} has pixels that are not whole numbers from 0 to 65535")
    return pixels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", help="the image file to write")
    parser.add_argument("--picture", help="an image file to filter, in place of the drawing")
    parser.add_argument("--size", type=int, default=7, help="the side of a window, in pixels")
    options = parser.parse_args()
    try:
        image = read_grey(options.picture) if options.picture else draw_scan()
        # Not every driver keeps a context alive for its queue.
        context = cl.create_some_context(interactive=False)
        queue = cl.CommandQueue(context)
        results = filter_on_device(queue, image, options.size)
        panels = {"input": image, **dict(zip(FILTERS, results, strict=True))}
        side_by_side(panels).save(options.output)
    except (OSError, ValueError, nnpool.Error, cl.Error) as error:
        parser.error(str(error))
    if not np.array_equal(results, filter_with_scipy(image, options.size)):
        raise SystemExit(f"The results on {queue.device.name} DIFFER from SciPy's")
    print(f"Every pixel from {queue.device.name} equals SciPy's")


if __name__ == "__main__":
    main()
