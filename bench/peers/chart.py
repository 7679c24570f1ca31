"""Draws each peer's efficiency beside nnpool's, as SVG."""

from collections.abc import Sequence

from .report import TITLES, Standing

# Mid tones on no background, to be legible on light and dark pages alike.
TEXT, PEER, NNPOOL = "#737d88", "#8c959f", "#2f81f7"
WIDTH, LEFT, BAR_SPAN = 640, 120, 400
TOP, BAR_HEIGHT, BAR_PITCH, GROUP_PITCH = 36, 16, 19, 52
CAPTION = "Efficiency: memory floor over time, geometric mean (higher is better)"


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{content}</text>'


def svg(standings: Sequence[Standing], caption: str = CAPTION) -> str:
    """A pair of bars for each peer, since each runs a different set of cells."""
    peers = [s for s in standings if s.source != "nnpool"]
    scale = BAR_SPAN / max([1, *(max(s.efficiency, s.nnpool_efficiency) for s in peers)])
    height = TOP + GROUP_PITCH * len(peers)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="{TEXT}">',
        f"<title>{caption}</title>",
        text(LEFT, 18, caption),
    ]
    for row, standing in enumerate(peers):
        title = TITLES[standing.source]
        y = TOP + GROUP_PITCH * row
        for value, name, colour, side_label, weight in (
            (standing.efficiency, title, PEER, title, "bold"),
            (standing.nnpool_efficiency, "nnpool", NNPOOL, f"{standing.cells} cells", "normal"),
        ):
            length, baseline = value * scale, y + BAR_HEIGHT - 3
            parts += [
                text(LEFT - 10, baseline, side_label, f' text-anchor="end" font-weight="{weight}"'),
                f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR_HEIGHT}" rx="2" '
                f'fill="{colour}"/>',
                text(LEFT + length + 6, baseline, f"{value:.0%} {name}"),
            ]
            y += BAR_PITCH
    return "\n".join([*parts, "</svg>\n"])
