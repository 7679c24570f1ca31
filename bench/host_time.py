"""Times tiny calls from NumPy, which is nearly all Python's time.

A figure is the least of many short batches, since other work on the machine only adds to it.
"""

import argparse
import importlib
import itertools
import timeit
from pathlib import Path

import numpy as np

from .checkout import LIBRARY_HELP, use_library

CALLS_PER_BATCH = 20
NEW_SHAPES = 4096  # more than the package remembers
STATEMENTS = (
    "nnpool.forward(pool, x)",
    "nnpool.forward(pool, x, out=y)",
    "nnpool.forward(pool, x, return_indices=True)",
    "nnpool.backward(pool, y, x.shape, indices=indices)",
    "nnpool.backward(pool, y, x.shape, indices=indices, check=False)",
    "nnpool.unpool(pool, y, indices)",
    "nnpool.forward(pool, next(never_seen))",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.host_time", description=__doc__)
    parser.add_argument("--library", type=Path, metavar="FILE", help=LIBRARY_HELP)
    parser.add_argument("--batches", type=int, default=500, help="default: 500")
    args = parser.parse_args()
    if args.library:
        use_library(args.library)
    nnpool = importlib.import_module("nnpool")

    pool, x = nnpool.Pool("max", (2, 2)), np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    y, indices = nnpool.forward(pool, x, return_indices=True)
    # They differ in the stride of an axis of one element, so that the work stays the same.
    views = (np.ndarray(x.shape, x.dtype, x, 0, (4 * i, 64, 16, 4)) for i in range(NEW_SHAPES))
    names = {"nnpool": nnpool, "pool": pool, "x": x, "y": y, "indices": indices}
    names["never_seen"] = itertools.cycle(list(views))
    print("A 2x2 max of a 1x1x4x4 f32 array, in microseconds per call:")
    for statement in STATEMENTS:
        times = timeit.repeat(statement, number=CALLS_PER_BATCH, repeat=args.batches, globals=names)
        print(f"{1e6 * min(times) / CALLS_PER_BATCH:7.1f}  {statement}")


if __name__ == "__main__":
    main()
