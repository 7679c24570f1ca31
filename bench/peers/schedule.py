"""Compiles in all workers at once, then times in one at a time, on an otherwise idle device."""

import sys
import threading
import time
from collections import deque

from .cells import PASSES, Cell
from .results import MISSING, Result, Results
from .worker import PEERS, Worker

START_SECONDS = 120
COMPILE_LIMIT_FACTOR = 4  # a cell's limit for compiling, over its limit for timing
TIMING_SECONDS_PER_CELL = 0.08  # what compiling must leave of a deadline
MAX_STARTS = 3
JAX_SHARE = 0.25  # of the compiling workers: XLA compiles faster than Inductor


def worker_counts(peers: list[str], jobs: int) -> dict[str, int]:
    counts = {peer: jobs if PEERS[peer].compiles else 1 for peer in peers}
    if "compile" in counts and "jax" in counts:
        counts["jax"] = max(round(jobs * JAX_SHARE), 1)
        counts["compile"] = max(jobs - counts["jax"], 1)
    return counts


class Schedule:
    def __init__(self, results: Results, cell_seconds: float, deadline: float) -> None:
        """The deadline is a reading of time.monotonic(), or infinity."""
        self.results = results
        self.cell_seconds = cell_seconds
        self.deadline = deadline
        self.began = time.monotonic()

    def log(self, text: str) -> None:
        sys.stderr.write(f"[{time.monotonic() - self.began:5.1f} s] {text}\n")

    def record(self, peer: str, cell: Cell, result: Result) -> None:
        self.results.record(cell.key, peer, result)
        if result.is_gap:
            self.log(f"{peer} {' '.join(cell.key)}: {result.note}")

    def run(self, plan: dict[str, list[Cell]], device: str, jobs: int) -> None:
        """Measures each peer's cells."""
        for peer, cells in plan.items():
            self.results.mark([cell.key for cell in cells], peer, f"{MISSING}: not reached")
        workers = [
            Worker(peer, device)
            for peer, count in worker_counts(list(plan), jobs).items()
            for _ in range(min(count, len(plan[peer])))
        ]
        try:
            self.prepare_all(workers, plan)
            self.time_all(workers)
        finally:
            self.deadline = 0  # after an interrupt, no thread may start another worker
            for worker in workers:
                worker.stop()

    def start(self, worker: Worker, end: float, cells: list[Cell]) -> bool:
        """Starts the worker unless it is running. If it cannot start, `cells` get the reason."""
        left = min(end, self.deadline) - time.monotonic()
        if not worker.running and worker.starts < MAX_STARTS and left > 0:
            note = worker.start(min(START_SECONDS, left)).note
            self.log(f"{worker.peer}: {note}")
            if worker.running:
                self.results.describe(worker.peer, note)
            else:
                self.results.mark([cell.key for cell in cells], worker.peer, note)
        return worker.running

    def prepare_all(self, workers: list[Worker], plan: dict[str, list[Cell]]) -> None:
        reserve = TIMING_SECONDS_PER_CELL * sum(map(len, plan.values()))
        end = max(self.deadline - reserve, (self.began + self.deadline) / 2)
        # Forward passes compile fastest, so a deadline costs the fewest cells if they go first.
        queues = {
            peer: deque(sorted(cells, key=lambda cell: PASSES.index(cell.pass_)))
            for peer, cells in plan.items()
        }
        threads = [
            threading.Thread(target=self.prepare, args=(w, queues[w.peer], end), daemon=True)
            for w in workers
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        for peer in plan:
            ready = sum(len(worker.cells) for worker in workers if worker.peer == peer)
            self.log(f"{peer}: {ready} of {len(plan[peer])} cells to time")

    def prepare(self, worker: Worker, queue: deque[Cell], end: float) -> None:
        """Takes cells from the queue that a peer's workers share. Each times what it compiled."""
        if not PEERS[worker.peer].compiles:
            if self.start(worker, end, list(queue)):
                worker.cells = list(queue)
            return
        while queue and self.start(worker, end, list(queue.copy())) and time.monotonic() < end:
            try:
                cell = queue.popleft()
            except IndexError:
                return
            limit = min(COMPILE_LIMIT_FACTOR * self.cell_seconds, end - time.monotonic())
            result = worker.ask(cell, limit, timed=False)
            if result.note:
                self.record(worker.peer, cell, result)
            else:
                worker.cells.append(cell)

    def time_all(self, workers: list[Worker]) -> None:
        # A worker that was lost goes last: starting it again takes the time of many cells.
        turns = deque(sorted((w for w in workers if w.cells), key=lambda w: not w.running))
        while turns:
            worker = turns.popleft()
            if not self.start(worker, self.deadline, worker.cells):
                continue
            count = len(worker.cells)
            while worker.cells and worker.running:
                left = self.deadline - time.monotonic()
                if left <= 0:
                    self.log("stopping at the deadline")
                    return
                cell = worker.cells.pop(0)
                result = worker.ask(cell, min(self.cell_seconds, left), timed=True)
                self.record(worker.peer, cell, result)
            self.log(f"{worker.peer}: {count - len(worker.cells)} cells done")
            if worker.cells:
                turns.append(worker)
