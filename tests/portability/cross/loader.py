"""Pools from Python on Windows: cross.sh runs this under Wine."""

import tempfile
from pathlib import Path

import numpy as np

import nnpool

x = np.array([[1, 5, 2, 0], [3, 4, 8, 7]], np.float32)
pool = nnpool.Pool("max", (2, 2))
with tempfile.TemporaryDirectory() as temporary:
    cache = Path(temporary, "café")
    for selector in ("cpu", "opencl"):
        with nnpool.Context(selector, cache_dir=cache) as context:
            assert nnpool.forward(pool, x, device=context).tolist() == [[5, 8]]
    assert any(cache.iterdir())
print("Python pooled on cpu and OpenCL")
