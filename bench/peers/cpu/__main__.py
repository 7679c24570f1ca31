"""Times nnpool's cpu back end beside oneDNN, ONNX Runtime, PyTorch, SciPy and OpenCV.

Writes peers.csv (every cell), peers.md and peers.svg. The exit status is 1 if a cell failed or
was not reached, and 2 for bad input.
"""

import argparse
import math
import sys
import time
from pathlib import Path

from ...checkout import LIBRARY_HELP
from .. import chart
from ..cells import DEFAULT_PASSES, Cell, cells_of
from ..flags import CELLS_HELP, pattern, positive
from ..report import compared_times, standings
from ..results import Results
from ..workload_file import read_workloads
from . import host, report
from .cut import cut
from .peer import Settings
from .schedule import Schedule
from .tensors import NUMPY_NAMES
from .worker import PEERS


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m bench.peers.cpu", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="where the three files go")
    add("--library", type=Path, metavar="FILE", help=LIBRARY_HELP)
    add("--report", type=Path, metavar="CSV", help="time nothing: report on this peers.csv")

    add = parser.add_argument_group("what to measure").add_argument
    workloads = Path(__file__).parents[2] / "workloads" / "workloads.tsv"
    add("--workloads", type=Path, default=workloads, metavar="FILE", help="as for nnpool-bench")
    add("--threads", type=positive, default=host.cores(), help="for all (default: %(default)s)")
    add("--megabytes", type=positive, default=32, help="of a layer's x and y in f32 (default: 32)")
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all")
    dtypes = ["f32", "bf16", "uint8"]
    add("--dtypes", nargs="+", choices=NUMPY_NAMES, default=dtypes, help="default: f32 bf16 uint8")
    add("--passes", nargs="+", choices=DEFAULT_PASSES, default=DEFAULT_PASSES, help="default: all")
    add("--cells", type=pattern, default="", metavar="REGEX", help=CELLS_HELP)
    add("--indices", choices=("int64", "window"), default="int64", help="nnpool's (default: int64)")

    add = parser.add_argument_group("time").add_argument
    add("--deadline", type=positive, default=math.inf, metavar="SECONDS", help="stop and report")
    add("--rounds", type=positive, default=3, help="of which the fastest counts (default: 3)")
    limit = "for one library on one cell (default: 30)"
    add("--cell-limit", type=positive, default=30, metavar="SECONDS", help=limit)
    return parser


def chosen_cells(args: argparse.Namespace) -> list[Cell]:
    cells = []
    for workload in read_workloads(args.workloads):
        if min(workload.pooled_sizes, default=1) < 1:
            raise ValueError(f"{workload.name}: its window is larger than its padded input")
        cells += cells_of(cut(workload, args.megabytes * 10**6), args.dtypes, args.passes)
    if not (cells := [cell for cell in cells if args.cells.search(",".join(cell.key))]):
        raise ValueError(f"no cell of {args.workloads} is selected")
    return cells


def run(args: argparse.Namespace) -> Results:
    deadline = time.monotonic() + args.deadline
    path = args.out / "peers.csv"
    args.out.mkdir(parents=True, exist_ok=True)
    if args.report:
        return Results.load(args.report, path, PEERS)
    if args.threads > host.cores():
        raise ValueError(f"--threads {args.threads}: this process has {host.cores()} cores")
    cells = chosen_cells(args)
    results = Results(path, (cell.key for cell in cells), PEERS)
    settings = Settings(args.threads, args.library, args.indices)
    Schedule(results, cells, settings, args.cell_limit, args.rounds).run(args.peers, deadline)
    return results


def picture(results: Results) -> str:
    """Of the first type that was timed, since the peers differ in the types that they have."""
    times = compared_times(results)
    dtype = next((key[1] for key in times), "f32")
    caption = f"Share of the memory floor in {dtype}, geometric mean (higher is better)"
    return chart.svg(standings(report.of_type(times, dtype)), caption)


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    try:
        results = run(args)
        results.save()
        summary = report.summary(results)
        (args.out / "peers.md").write_text(f"{summary}\n{report.details(results)}", "utf-8")
        (args.out / "peers.svg").write_text(picture(results), "utf-8")
    except (ModuleNotFoundError, OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    print(summary, end="")
    return int(any(result.is_gap for cell in results.cells.values() for result in cell.values()))


if __name__ == "__main__":
    sys.exit(main())
