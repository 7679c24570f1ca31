"""Counts who pooled."""

from collections import Counter, defaultdict
from typing import NamedTuple

from . import _binding


class Calls(NamedTuple):
    """Calls of one operator or function that went the same way."""

    name: str
    calls: int
    left_because: str | None
    """Why PyTorch ran them, or None if nnpool did."""

    def __str__(self) -> str:
        who = "nnpool" if self.left_because is None else f"PyTorch: {self.left_because}"
        return f"{self.name}: {self.calls} on {who}"


tally: defaultdict[tuple[str, str | None], int] = defaultdict(int)
_served_when_cleared = [0] * len(_binding.REPLACEABLE)


def report(clear: bool = False) -> list[Calls]:
    """Lists what has run on nnpool, and what was left to PyTorch and why, most calls first.

    With `clear`, the next report begins from now.
    """
    counts = Counter(tally)
    for number, name in enumerate(_binding.REPLACEABLE):
        served = _binding.served(number)
        counts[f"aten::{name}", None] = served - _served_when_cleared[number]
        if clear:
            _served_when_cleared[number] = served
    if clear:
        tally.clear()
    return [Calls(name, calls, why) for (name, why), calls in counts.most_common() if calls]
