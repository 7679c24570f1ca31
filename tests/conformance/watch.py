"""Sees who pools. A call that nnpool.torch left to PyTorch would compare PyTorch with itself."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest import mock

from nnpool import _c
from nnpool.torch import _binding, _routing


@dataclass
class Seen:
    passes: int = 0
    """Those that the library ran to the end."""
    left_to_pytorch: list = field(default_factory=list)

    def assert_nnpool_alone_ran(self):
        assert not self.left_to_pytorch, f"PyTorch was given {sorted(set(self.left_to_pytorch))}"
        assert self.passes, "nnpool ran no pass"


def served_under_aten():
    return sum(map(_binding.served, range(len(_binding.REPLACEABLE))))


@contextmanager
def watching():
    seen, hand_over = Seen(), _routing.hand_over

    def counted(function):
        def run(*arguments):
            result = function(*arguments)
            seen.passes += 1
            return result

        return run

    def noted(theirs, args, *others):
        result = hand_over(theirs, args, *others)
        if args[0].numel():  # PyTorch's versions differ in which empty inputs they take
            seen.left_to_pytorch.append(theirs.__name__)
        return result

    def counting(functions):
        return mock.patch.dict(functions, {name: counted(each) for name, each in functions.items()})

    with (
        counting(_c.passes),
        counting(_binding.operators),
        mock.patch.object(_routing, "hand_over", noted),
    ):
        served = served_under_aten()
        yield seen
        seen.passes += served_under_aten() - served
