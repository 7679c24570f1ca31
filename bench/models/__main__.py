"""Times whole networks on a CUDA GPU under bf16 autocast: with PyTorch's own pooling, under
enable() and after convert(). It prints Markdown tables."""

import argparse
import itertools
import statistics
import sys
import traceback

import torch

from .host_time import print_host_times
from .networks import CLASSIFIERS, NETWORKS
from .runner import MODES, ROUTES, Case, can_run, measure
from .tables import print_heads, print_row


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.models", description=__doc__)
    parser.add_argument("--networks", choices=NETWORKS, default=list(CLASSIFIERS), nargs="*")
    parser.add_argument("--batches", type=int, default=[256], nargs="+", help="default: 256")
    parser.add_argument(
        "--layouts", choices=("first", "last"), default=["first", "last"], nargs="+"
    )
    parser.add_argument("--steps", choices=MODES, default=["train", "infer"], nargs="+")
    parser.add_argument("--routes", choices=ROUTES, default=list(ROUTES), nargs="+")
    parser.add_argument("--rounds", type=int, default=9, help="default: 9")
    parser.add_argument("--compile", action="store_true", help="run all under torch.compile")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA GPU")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    mode = "compiled" if arguments.compile else "eager"
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {mode}.\n")
    print_host_times()
    print(f"\nTimes and speed-ups are medians of {arguments.rounds} alternating rounds.\n")
    routes = arguments.routes
    peaks = [f"{route}, MiB" for route in ("PyTorch", *routes)]
    print_heads("Network", "Batch", "Channels", "Step", "PyTorch, ms", *routes, *peaks)
    gains_of: dict[tuple[str, int, str], list[float]] = {}
    status = 0
    cases = itertools.product(
        arguments.networks, arguments.batches, arguments.layouts, arguments.steps
    )
    for case in filter(can_run, itertools.starmap(Case, cases)):
        try:
            stock, *others = measure(case, routes, arguments.rounds, arguments.compile)
        except RuntimeError:
            print(f"{case} failed:\n{traceback.format_exc()}", file=sys.stderr)
            status = 1
            continue
        cells = [f"{statistics.median(stock.milliseconds):.2f}"]
        for route, other in zip(routes, others, strict=True):
            gain = other.gain_over(stock)
            gains_of.setdefault((route, case.batch, case.step), []).append(gain)
            cells.append(f"{gain:.2f}")
        print_row(*case, *cells, *[f"{each.peak_mebibytes:.0f}" for each in (stock, *others)])
    print()
    print_heads("Route", "Batch", "Step", "Geometric mean", "Least")
    for key, gains in gains_of.items():
        print_row(*key, f"{statistics.geometric_mean(gains):.2f}", f"{min(gains):.2f}")
    return status


if __name__ == "__main__":
    sys.exit(main())
