"""Times nnpool beside cuDNN, PyTorch eager, CuPy, torch.compile and JAX, where installed.

Writes peers.csv (every cell), peers.md and peers.svg. The exit status is 1 if a cell failed or
was not reached, and 2 for bad input. `python3 -m bench.peers.cpu` compares libraries for CPUs.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import chart, report
from .cells import DEFAULT_DTYPES, DEFAULT_PASSES, DTYPES, PASSES, Cell, cells_of
from .flags import CELLS_HELP, pattern, positive
from .results import FAILED, Results
from .schedule import Schedule
from .worker import PEERS
from .workload_file import format_workloads, read_workloads


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m bench.peers", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="where the three files go")
    add("--report", type=Path, metavar="CSV", help="time no peer: take them from this peers.csv")
    add("--every-cell", action="store_true", help="list all cells, not only those that a peer wins")

    add = parser.add_mutually_exclusive_group().add_argument
    add("--bench", metavar="PROGRAM", help="nnpool-bench, for floors and nnpool's times")
    add("--nnpool-csv", type=Path, metavar="CSV", help="or its --csv output from the same machine")

    add = parser.add_argument_group("what to measure").add_argument
    workloads = Path(__file__).parents[1] / "workloads" / "workloads.tsv"
    add("--workloads", type=Path, default=workloads, metavar="FILE", help="as for nnpool-bench")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="default: cuda")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="default: all")
    add("--dtypes", nargs="+", choices=DTYPES, default=DEFAULT_DTYPES, help="default: f32 f16")
    add("--passes", nargs="+", choices=PASSES, default=DEFAULT_PASSES, help="default: the first 3")
    add("--cells", type=pattern, default="", metavar="REGEX", help=CELLS_HELP)
    add(
        "--compiled-dtypes",
        nargs="+",
        choices=DTYPES,
        default=["f16"],
        help="the types that torch.compile and JAX run (default: f16)",
    )
    add("--smoke", action="store_true", help="only the first workload's f16 channels-last cells")

    add = parser.add_argument_group("time").add_argument
    add("--deadline", type=positive, default=math.inf, metavar="SECONDS", help="stop and report")
    add(
        "--cell-limit",
        type=positive,
        default=15,
        metavar="SECONDS",
        help="for timing one cell; compiling gets four times as long (default: 15)",
    )
    add(
        "--jobs",
        type=positive,
        default=min(max((os.cpu_count() or 1) - 2, 1), 14),
        help="compiling processes, each with a few GB of device memory (default: %(default)s)",
    )
    return parser


def chosen_cells(args: argparse.Namespace) -> list[Cell]:
    cells = [
        cell
        for workload in read_workloads(args.workloads)
        for cell in cells_of(workload, args.dtypes, args.passes)
        if args.cells.search(",".join(cell.key))
    ]
    if args.smoke:
        cells = [cell for cell in cells if cell.key[:3] == (cells[0].workload.name, "f16", "last")]
    if not cells:
        raise ValueError(f"no cell of {args.workloads} is selected")
    return cells


def run_bench(args: argparse.Namespace, cells: list[Cell], results: Results) -> None:
    """Runs nnpool-bench on the cells' workloads, for at most half of the deadline."""
    output = args.out / "nnpool.csv"
    limit = args.deadline / 2 if math.isfinite(args.deadline) else None
    with tempfile.NamedTemporaryFile(suffix=".tsv") as workloads, output.open("wb") as file:
        workloads.write(format_workloads(dict.fromkeys(cell.workload for cell in cells)).encode())
        workloads.flush()
        command = [args.bench, "--device", args.device, "--workloads", workloads.name, "--csv"]
        command += ["--dtype", ",".join({cell.dtype for cell in cells})]
        command += ["--pass", ",".join({cell.pass_ for cell in cells})]
        try:
            subprocess.run(command, stdout=file, timeout=limit, check=True)
        except subprocess.SubprocessError as error:
            print(f"{error} Going on with the rows that it wrote.", file=sys.stderr)
    try:
        results.take_nnpool(output)
    except ValueError:
        results.mark(results.cells, "nnpool", f"{FAILED}: nnpool-bench wrote no table")


def run(args: argparse.Namespace) -> Results:
    deadline = time.monotonic() + args.deadline
    path = args.out / "peers.csv"
    if args.report:
        if args.bench:
            raise ValueError("--report runs nothing: give it --nnpool-csv in place of --bench")
        cells = []
        results = Results.load(args.report, path, PEERS)
    else:
        cells = chosen_cells(args)
        results = Results(path, (cell.key for cell in cells), PEERS)
    args.out.mkdir(parents=True, exist_ok=True)
    if args.nnpool_csv:
        results.take_nnpool(args.nnpool_csv)
    elif args.bench:
        run_bench(args, cells, results)
    if cells:
        compiled = [cell for cell in cells if cell.dtype in args.compiled_dtypes]
        plan = {peer: compiled if PEERS[peer].compiles else cells for peer in args.peers}
        Schedule(results, args.cell_limit, deadline).run(plan, args.device, args.jobs)
    return results


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    try:
        results = run(args)
        results.save()
        summary = report.markdown(results, every_cell=args.every_cell)
        picture = chart.svg(report.standings(report.compared_times(results)))
        (args.out / "peers.md").write_text(summary, encoding="utf-8")
        (args.out / "peers.svg").write_text(picture, encoding="utf-8")
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    print(summary, end="")
    return int(any(result.is_gap for cell in results.cells.values() for result in cell.values()))


if __name__ == "__main__":
    sys.exit(main())
