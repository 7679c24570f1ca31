"""Sums up the results as Markdown."""

import math
from collections.abc import Iterator
from statistics import geometric_mean

from ..cells import DEFAULT_PASSES, LAYOUTS, Key
from ..report import TITLES, Times, absences_table, compared_times, speedups, table
from ..results import Results
from .tensors import NUMPY_NAMES
from .worker import PEERS

PASS_TITLES = {"infer": "forward", "train": "with indices", "backward": "backward"}
CLOSE = 0.8  # the summary counts the cells whose speed-up is under this


def of_type(times: Times, dtype: str) -> Times:
    return {key: cell for key, cell in times.items() if key[1] == dtype}


def groups(times: Times) -> Iterator[tuple[str, Times]]:
    for dtype in NUMPY_NAMES:
        typed = of_type(times, dtype)
        yield f"**{dtype}**", typed
        for pass_ in DEFAULT_PASSES:
            for layout in LAYOUTS:
                cells = {key: cell for key, cell in typed.items() if key[2:] == (layout, pass_)}
                yield f"{dtype}, {PASS_TITLES[pass_]}, channels {layout}", cells


def share(times: Times, source: str) -> str:
    return f"{geometric_mean(cell['floor'] / cell[source] for cell in times.values()):.1%}"


def mean_and_least(ratios: dict[Key, float]) -> list[str]:
    if not ratios:
        return ["", ""]
    key = min(ratios, key=ratios.__getitem__)
    return [f"{geometric_mean(ratios.values()):.2f}x", f"{ratios[key]:.2f}x ({' '.join(key)})"]


def summary_table(times: Times) -> str:
    rows = []
    for title, cells in groups(times):
        if cells:
            ratios = speedups(cells, PEERS)
            count = f"{len(cells)}" + (f" ({len(ratios)} with a peer)" * (len(ratios) < len(cells)))
            floors = [cells[key]["floor"] / (r * cells[key]["nnpool"]) for key, r in ratios.items()]
            theirs = f"{geometric_mean(floors):.1%}" if floors else ""
            behind = sum(ratio < CLOSE for ratio in ratios.values())
            rows.append(
                [title, count, share(cells, "nnpool"), theirs, *mean_and_least(ratios), behind]
            )
    header = ["Cells", "Count", "nnpool's share of the floor", "The fastest peer's"]
    return table([*header, "Speed-up", "Least", f"Under {CLOSE}x"], rows)


def peers_table(times: Times) -> str:
    rows = []
    for dtype in NUMPY_NAMES:
        for peer in PEERS:
            if cells := {key: cell for key, cell in of_type(times, dtype).items() if peer in cell}:
                shares = share(cells, peer), share(cells, "nnpool")
                speedup = mean_and_least(speedups(cells, [peer]))
                rows.append([TITLES[peer], dtype, len(cells), *shares, *speedup])
    header = ["Library", "Type", "Cells", "Its share of the floor", "nnpool's on those cells"]
    return table([*header, "Speed-up", "Least"], rows)


def types_table(times: Times) -> str:
    rows = []
    for dtype in NUMPY_NAMES:
        ratios = {
            key: wide["nnpool"] / cell["nnpool"]
            for key, cell in of_type(times, dtype).items()
            if dtype != "f32" and (wide := times.get((key[0], "f32", key[2], key[3])))
        }
        if ratios:
            rows.append([dtype, len(ratios), *mean_and_least(ratios)])
    return table(["Type", "Cells", "Speed over f32's", "Least"], rows) if rows else "None."


def cells_table(times: Times) -> str:
    """Worst first."""
    ratios = speedups(times, PEERS)
    sources = [s for s in ("floor", "nnpool", *PEERS) if any(s in cell for cell in times.values())]
    rows = []
    for key in sorted(times, key=lambda key: ratios.get(key, math.inf)):
        cell = times[key]
        figures = [f"{cell[source]:.0f}" if source in cell else "" for source in sources]
        speedup = f"{ratios[key]:.2f}x" if key in ratios else "no peer"
        rows.append([" ".join(key), *figures, share({key: cell}, "nnpool"), speedup])
    titles = [f"{TITLES.get(source, 'Floor')} (µs)" for source in sources]
    return table(["Cell", *titles, "Share of the floor", "Speed-up"], rows)


def summary(results: Results) -> str:
    times = compared_times(results)
    sections = [
        "# nnpool and its peers on a CPU",
        "\n".join(
            f"- {TITLES.get(source, 'Floor')}: {results.descriptions[source]}"
            for source in results.sources
            if source in results.descriptions
        ),
        "A cell's share is its memory floor over its time. Figures over several cells are\n"
        f"geometric means. [{results.path.name}]({results.path.name}) names each fastest way.",
    ]
    if times:
        sections += ["## Against the fastest peer, cell by cell", summary_table(times)]
        sections += ["## Against each peer", peers_table(times)]
        sections += ["## nnpool's narrow types", types_table(times)]
    return "\n\n".join(sections) + "\n"


def details(results: Results) -> str:
    sections = ["## Every cell", cells_table(compared_times(results))]
    return "\n\n".join([*sections, "## Cells without a time", absences_table(results)]) + "\n"
