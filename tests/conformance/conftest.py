import pytest
import torch

from .target import SELECTOR
from .watch import watching


@pytest.fixture(autouse=True)
def _setting(monkeypatch):
    monkeypatch.setenv("NNPOOL_DEVICE", SELECTOR)
    # With more threads, PyTorch's unpooling leaves it to chance which of two duplicates wins.
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seen(request):
    """Fails each test in which nnpool did not run, or left a call to PyTorch."""
    with watching() as seen:
        yield seen
    if request.node.get_closest_marker("runs_no_pass"):
        assert not seen.passes
    else:
        seen.assert_nnpool_alone_ran()


def pytest_configure(config):
    config.addinivalue_line("markers", "runs_no_pass: the test compares no result of nnpool's")


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the other workers need not wait for it."""
    items.sort(key=lambda item: item.path.name != "test_distributed.py")
