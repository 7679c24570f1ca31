"""Times calls that take turns on sets of buffers."""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Sequence

BATCH_SECONDS = 0.002
LEAST_BATCHES, MOST_BATCHES = 3, 15
ENOUGH_SECONDS = 0.06  # past the least batches, no other starts once so much time is spent
SLOW_SECONDS = 0.5  # a call that takes so long gains nothing from a warm-up
HOPELESS = 1.5


def seconds_per_call(calls: Sequence[Callable[[], object]], to_beat: float = math.inf) -> float:
    """The median of some batches. It gives up early on calls that are far slower than `to_beat`."""
    turns = itertools.cycle(calls)

    def batch(count: int) -> float:
        start = time.perf_counter()
        for call in itertools.islice(turns, count):
            call()
        return (time.perf_counter() - start) / count

    if (first := batch(1)) > SLOW_SECONDS:
        return first
    second = batch(1)
    if min(first, second) > HOPELESS * to_beat + BATCH_SECONDS:
        return second
    count = math.ceil(BATCH_SECONDS / second)
    times = [second] if count == 1 else []
    times += [batch(count) for _ in range(LEAST_BATCHES - len(times))]
    while len(times) < MOST_BATCHES and count * sum(times) < ENOUGH_SECONDS:
        if min(times) > HOPELESS * to_beat:
            break
        times.append(batch(count))
    return statistics.median(times)
