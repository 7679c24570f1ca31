"""Shows what a max pool's indices are for, by unpooling a picture with them and without.

python examples/unpool_picture.py out.png [--picture photo.jpg] [--window 3]
"""

import argparse

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import nnpool

PANEL, GAP, CAPTION = 400, 12, 44  # in pixels


def pool_and_unpool(pixels: np.ndarray, window: int) -> dict[str, np.ndarray]:
    """Takes a picture shaped (height, width, colours), and gives four such under their captions."""
    x = np.moveaxis(pixels, -1, 0)  # a view: nnpool reads the pixels where they lie
    pool = nnpool.Pool("max", kernel=(window, window), ceil_mode=True, index_layout="window")
    y, indices = nnpool.forward(pool, x, return_indices=True)
    corners = np.zeros_like(indices)  # window index 0 is the top left
    planes = {
        "input": x,
        f"{window}x{window} max pool": y,
        "unpooled with indices": nnpool.unpool(pool, y, indices, x.shape),
        "unpooled without": nnpool.unpool(pool, y, corners, x.shape),
    }
    return {caption: np.moveaxis(each, 0, -1) for caption, each in planes.items()}


def draw_spiral(side: int = 99, turns: int = 8, pitch: float = 5.6) -> Image.Image:
    """A thin line whose turns lie so close that the maxima alone do not tell them apart."""
    rows, columns = np.mgrid[:side, :side] - side // 2
    angle = np.arctan2(rows, columns) / (2 * np.pi)
    phase = np.hypot(rows, columns) / pitch - angle  # a whole number on the line
    brightness = np.exp(-(((phase - phase.round()) * pitch / 0.7) ** 2))
    brightness[phase.round() + angle > turns] = 0
    return Image.fromarray((255 * brightness).round().astype(np.uint8))


def side_by_side(panels: dict[str, np.ndarray]) -> Image.Image:
    size = panels["input"].shape[:2]
    height, width = (PANEL // max(size) * each for each in size)
    cell = PANEL + GAP
    sheet = Image.new("RGB", (len(panels) * cell + GAP, GAP + height + CAPTION), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(24)
    for place, (caption, pixels) in enumerate(panels.items()):
        centre = place * cell + (cell + GAP) // 2
        panel = Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST)
        sheet.paste(panel, (centre - width // 2, GAP))
        pen.text((centre, GAP + height + CAPTION // 2), caption, "black", font, anchor="mm")
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("output", help="the image file to write")
    parser.add_argument("--picture", help="an image file to pool, in place of the drawing")
    parser.add_argument("--window", type=int, default=3, help="the side of a window, in pixels")
    options = parser.parse_args()
    try:
        picture = Image.open(options.picture) if options.picture else draw_spiral()
        picture = ImageOps.exif_transpose(picture).convert("RGB")
        picture.thumbnail((PANEL // 2, PANEL // 2))  # so that single pixels show
        side_by_side(pool_and_unpool(np.asarray(picture), options.window)).save(options.output)
    except (OSError, ValueError, nnpool.Error) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
