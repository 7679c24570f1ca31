"""What every library provides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..cells import Cell, Unsupported, Workload
from .tensors import Array, Tensors, rotation

# Seconds of work for a library that visits every tap of every window.
MOST_TAPS = 2_000_000_000


class Settings(NamedTuple):
    threads: int
    library: Path | None = None  # libnnpool.so
    indices: str = "int64"  # nnpool's kind


class Inputs:
    """A cell's arrays as nnpool's process left them. They must not be written."""

    def __init__(self, cell: Cell, given: Tensors) -> None:
        self.cell, self.given = cell, given
        self._sets: list[Tensors] = []

    def sets(self) -> list[Tensors]:
        """Copies in the cell's layout, which a library's ways share. Outputs hold no result."""
        self._sets = self._sets or rotation(self.cell, self.given)
        poison(self._sets[0].result)
        return self._sets


def poison(array: Array) -> None:
    """Reused memory may hold the right result from before."""
    array.view(f"i{array.itemsize}")[...] = -1


class Way(NamedTuple):
    """One way to run a cell, ready to be timed."""

    name: str
    calls: Sequence[Callable[[], object]]  # one for each set of buffers
    outputs: Callable[[], Sequence[Array]]  # of the first call: the result, and any plane indices


Builder = Callable[[Inputs], Way]


class Peer(ABC):
    description: str  # its version, and where its outputs go

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def builders(self, cell: Cell) -> list[Builder]:
        """One for each way, of which the fastest counts. It and they may raise Unsupported."""


def refuse_many_taps(workload: Workload, taps_at_once: int = 1) -> None:
    if workload.window:
        windows = math.prod(workload.shape[:2]) * math.prod(workload.pooled_sizes)
        if windows * math.prod(workload.window.kernel) > MOST_TAPS * taps_at_once:
            raise Unsupported("not tried: too many taps to visit each")
