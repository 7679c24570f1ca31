"""The memory floor: the time of a plain copy of a cell's bytes."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from . import host
from .tensors import aligned_bytes, set_count
from .timing import seconds_per_call

CALL_BOUND_US = 20  # under this floor, the cost of a call counts
REPEATS = 4  # so that waking the threads costs little


class Floor:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.memory = aligned_bytes(host.rotation_bytes())
        self.memory[:] = 1  # pages that were never written would all be one page of zeros
        self.readings: list[float] = []
        self.small_copies: dict[int, float] = {}

    def _copy_share(self, shares: int, share: int) -> None:
        half = self.memory.size // 2
        size = half // shares
        source = self.memory.ctypes.data + share * size
        for _ in range(REPEATS if shares > 1 else 1):
            ctypes.memmove(source + half, source, size)  # this releases the GIL

    def take_reading(self) -> None:
        """Times memcpy on one thread and on all. The run's best reading counts."""
        seconds = seconds_per_call([partial(self._copy_share, 1, 0)])
        if self.threads > 1:
            with ThreadPoolExecutor(self.threads) as pool:
                copy, shares = partial(self._copy_share, self.threads), range(self.threads)
                together = seconds_per_call([lambda: list(pool.map(copy, shares))])
            seconds = min(seconds, together / REPEATS)
        self.readings.append(self.memory.size / seconds / 1e9)

    def microseconds(self, moved_bytes: int) -> float:
        time_us = moved_bytes / max(self.readings) / 1e3
        if time_us >= CALL_BOUND_US:
            return time_us
        if moved_bytes not in self.small_copies:
            half, start = moved_bytes // 2, self.memory.ctypes.data
            places = range(start, start + self.memory.size - moved_bytes, moved_bytes)
            calls = [
                partial(ctypes.memmove, place + half, place, half)
                for place in places[: set_count(moved_bytes)]
            ]
            self.small_copies[moved_bytes] = 1e6 * seconds_per_call(calls)
        return self.small_copies[moved_bytes]

    def description(self) -> str:
        return (
            f"memcpy moves {max(self.readings):.1f} GB/s, the best of {len(self.readings)} "
            f"readings from {min(self.readings):.1f}; {host.name()}, "
            f"threads: {self.threads} of {host.cores()}"
        )
