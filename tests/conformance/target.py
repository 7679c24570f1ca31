"""The device under test, and how many random cases it gets."""

import os
import random

SELECTOR = os.environ.get("NNPOOL_DEVICE", "cpu")
BACKEND = SELECTOR.partition(":")[0].strip().lower()
# OpenCL is reached with tensors in host memory.
TENSORS = SELECTOR if BACKEND == "cuda" else "cpu"
SCALE = int(os.environ.get("NNPOOL_TEST_SCALE", "1"))
SEED = int(os.environ.get("NNPOOL_TEST_SEED", "1"))


def cases(subjects, on_cpu, compiled):
    """(subject, number) pairs, as many in all as `on_cpu` or `compiled` says.

    The back ends that compile kernels for each case get fewer. The subjects take turns, in a
    seeded order.
    """
    order = random.Random(SEED).sample(list(subjects), len(subjects))
    count = SCALE * (on_cpu if BACKEND == "cpu" else compiled)
    return [(order[case % len(order)], case // len(order)) for case in range(count)]
