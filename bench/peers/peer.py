"""What every peer provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor

from .cells import Cell
from .form import Inputs


class Round(NamedTuple):
    """One call on each set of inputs, compiled and ready to repeat."""

    repeat: Callable[[int], float]  # runs so many rounds and returns their seconds
    outputs: Callable[[], Sequence[Tensor]]  # of the latest call, with axes in N, C, spatial order
    held: object = None  # tensors that `repeat` reads by their addresses alone


Builder = Callable[[Sequence[Inputs]], Round]


class Peer(ABC):
    version: str
    batch_seconds = 0.003  # long enough to hide the cost of starting and stopping the clock

    def __init__(self, device: str) -> None:
        self.device = device

    @abstractmethod
    def builders(self, cell: Cell) -> list[Builder]:
        """One for each way to run the cell, of which the fastest counts. May raise Unsupported."""
