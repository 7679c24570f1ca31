"""Sums up the results as Markdown."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from .cells import Key
from .results import PEER_TITLES, Results

TITLES = {"nnpool": "nnpool", **PEER_TITLES}
EAGER_PEERS = ("eager", "cudnn", "cupy")  # which run every type
Times = dict[Key, dict[str, float]]


class Standing(NamedTuple):
    """A source's efficiency, and nnpool's on the same cells."""

    source: str
    cells: int
    efficiency: float
    nnpool_efficiency: float


def compared_times(results: Results) -> Times:
    """The times that exist, for the cells that have a floor and a time of nnpool's."""
    return {
        key: {source: result.time_us for source, result in cell.items() if result.time_us}
        for key, cell in results.cells.items()
        if cell["floor"].time_us and cell["nnpool"].time_us
    }


def standings(times: Times) -> list[Standing]:
    result = []
    for source in TITLES:
        if cells := [cell for cell in times.values() if source in cell]:
            theirs = geometric_mean(cell["floor"] / cell[source] for cell in cells)
            ours = geometric_mean(cell["floor"] / cell["nnpool"] for cell in cells)
            result.append(Standing(source, len(cells), theirs, ours))
    return result


def speedups(times: Times, peers: Iterable[str]) -> dict[Key, float]:
    """nnpool's speed-up over the fastest of these peers, in each cell that one of them ran."""
    return {
        key: min(theirs) / cell["nnpool"]
        for key, cell in times.items()
        if (theirs := [cell[peer] for peer in peers if peer in cell])
    }


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(str(value).replace("|", r"\|") for value in line) + " |" for line in lines
    )


def efficiency_table(times: Times) -> str:
    return table(
        ["Library", "Cells", "Efficiency", "nnpool on the same cells"],
        (
            [TITLES[s.source], s.cells, f"{s.efficiency:.1%}", f"{s.nnpool_efficiency:.1%}"]
            for s in standings(times)
        ),
    )


def speedup_table(results: Results, times: Times) -> str:
    halves = {key: cell for key, cell in times.items() if key[1] == "f16"}
    every = results.sources[2:]
    rows = []
    for scope, cells, peers in (("all", times, EAGER_PEERS), ("f16", halves, every)):
        if ratios := speedups(cells, peers):
            ran = [TITLES[peer] for peer in peers if any(peer in cell for cell in cells.values())]
            gaps = sum(any(results.cells[key][peer].is_gap for peer in peers) for key in ratios)
            count = f"{len(ratios)} ({gaps} lack a peer's time)" if gaps else len(ratios)
            mean, least = geometric_mean(ratios.values()), min(ratios.values())
            rows.append([", ".join(ran), scope, count, f"{mean:.2f}x", f"{least:.2f}x"])
    return table(["Against the fastest of", "Types", "Cells", "Speed-up", "Least"], rows)


def cells_table(times: Times, below: float) -> str:
    """The cells whose speed-up is below that, worst first, with the peers that make it so."""
    rows = []
    for key, ratio in sorted(speedups(times, PEER_TITLES).items(), key=lambda item: item[1]):
        if ratio < below:
            cell = times[key]
            peers = sorted((cell[p], TITLES[p]) for p in PEER_TITLES if p in cell)
            listed = ", ".join(f"{name} {t:.1f}" for t, name in peers if t < below * cell["nnpool"])
            figures = f"{cell['floor']:.1f}", f"{cell['nnpool']:.1f}"
            rows.append([" ".join(key), *figures, listed, f"{ratio:.2f}x"])
    title = "Faster peers" if below == 1 else "Peers"
    header = ["Cell", "Floor (µs)", "nnpool (µs)", f"{title} (µs)", "Speed-up"]
    return table(header, rows) if rows else "None."


def absences_table(results: Results) -> str:
    """Names the cells that failed or were not reached, and counts those that a peer cannot run."""
    groups = defaultdict(list)
    for source in results.sources:
        for key, cell in results.cells.items():
            if cell[source].note and not cell[source].time_us:
                groups[source, cell[source]].append(" ".join(key))
    rows = [
        [TITLES[source], result.note, len(cells), ", ".join(cells) if result.is_gap else ""]
        for (source, result), cells in groups.items()
    ]
    return table(["Library", "Reason", "Cells", "Which"], rows) if rows else "None."


def markdown(results: Results, *, every_cell: bool) -> str:
    times = compared_times(results)
    sections = [
        "# nnpool and its peers",
        "\n".join(
            f"- {title}: {results.descriptions[source]}"
            for source, title in TITLES.items()
            if source in results.descriptions
        ),
        "A cell's efficiency is its memory floor over its time. Figures over several cells are\n"
        f"geometric means. [{results.path.name}]({results.path.name}) has every cell.",
    ]
    if times:
        sections += ["## Efficiency", efficiency_table(times)]
        sections += ["## Speed-up", speedup_table(results, times)]
        if every_cell:
            sections += ["## Every cell", cells_table(times, below=math.inf)]
        else:
            sections += ["## Cells where a peer wins", cells_table(times, below=1)]
    else:
        sections.append("There are no floors or times of nnpool's to compare with.")
    sections += ["## Cells without a time", absences_table(results)]
    return "\n\n".join(sections) + "\n"
