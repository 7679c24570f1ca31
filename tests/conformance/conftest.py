import pytest
import torch

from .target import SELECTOR


@pytest.fixture(autouse=True)
def _setting(monkeypatch):
    monkeypatch.setenv("NNPOOL_DEVICE", SELECTOR)
    # With more threads, PyTorch's unpooling leaves it to chance which of two duplicates wins.
    torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the other workers need not wait for it."""
    items.sort(key=lambda item: item.path.name != "test_distributed.py")
