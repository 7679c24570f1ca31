import pytest
import torch

from .target import SELECTOR


@pytest.fixture(autouse=True)
def _setting(monkeypatch):
    monkeypatch.setenv("NNPOOL_DEVICE", SELECTOR)
    # With more threads, PyTorch's unpooling leaves it to chance which of two duplicates wins.
    torch.set_num_threads(1)
