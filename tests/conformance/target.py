"""The device under test, and how many random cases it gets."""

import os

SELECTOR = os.environ.get("NNPOOL_DEVICE", "cpu")
BACKEND = SELECTOR.partition(":")[0].strip().lower()
# OpenCL is reached with tensors in host memory.
TENSORS = SELECTOR if BACKEND == "cuda" else "cpu"
SCALE = int(os.environ.get("NNPOOL_TEST_SCALE", "1"))
SEED = int(os.environ.get("NNPOOL_TEST_SEED", "1"))


def draws(on_cpu, compiled):
    """Numbers a test's cases. The back ends that compile a kernel for each get fewer."""
    return range(SCALE * (on_cpu if BACKEND == "cpu" else compiled))
