"""Takes the cells in turn, and times every library on one before the next, so that all see the
machine in much the same state."""

import itertools
import math
import multiprocessing
import sys
import time
from collections.abc import Sequence

from ..cells import Cell
from ..results import MISSING, UNSUPPORTED, Result, Results
from .floor import Floor
from .peer import Settings
from .tensors import index_bytes, moved_bytes, room_for
from .worker import StoppedWorker

START_SECONDS = 120
CHOOSES_ITS_LAYOUT = "onednn"  # so one time serves a cell's two layouts
CONTENDER = 2  # times the fastest peer's time, up to which a peer gets further rounds


class Schedule:
    def __init__(
        self,
        results: Results,
        cells: Sequence[Cell],
        settings: Settings,
        cell_seconds: float,
        rounds: int,
    ) -> None:
        self.results, self.cells, self.rounds = results, cells, rounds
        self.settings, self.cell_seconds = settings, cell_seconds
        self.floor = Floor(settings.threads)
        self.refusals: dict[str, Result] = {}  # of the libraries that do not start

    def run(self, peers: Sequence[str], deadline: float) -> None:
        """The deadline is a reading of time.monotonic(), or infinity."""
        began = time.monotonic()
        shared = multiprocessing.RawArray("B", max(map(room_for, self.cells)))
        workers = [StoppedWorker(name, self.settings, shared) for name in ("nnpool", *peers)]
        for worker in workers:
            self.results.mark(self.results.cells, worker.peer, f"{MISSING}: not reached")
        try:
            if not self.start(workers[0]):
                raise ValueError(f"nnpool does not load: {self.refusals['nnpool'].note}")
            for workload, cells in itertools.groupby(self.cells, lambda cell: cell.workload):
                shape = "x".join(map(str, workload.shape))
                print(
                    f"[{time.monotonic() - began:5.1f} s] {workload.name} {shape}", file=sys.stderr
                )
                self.floor.take_reading()
                for cell in cells:
                    if time.monotonic() > deadline:
                        return
                    self.time_cell(workers, cell)
                    for _ in range(1, self.rounds):
                        self.time_contenders_again(workers, cell)
                self.set_floors()
        finally:
            for worker in workers:
                worker.stop()
            if self.floor.readings:
                self.set_floors()

    def set_floors(self) -> None:
        for cell in self.cells:
            if self.results.cells[cell.key]["nnpool"].time_us:
                moved = moved_bytes(cell, index_bytes(cell, self.settings.indices))
                self.results.cells[cell.key]["floor"] = Result(self.floor.microseconds(moved))
        self.results.describe("floor", self.floor.description())

    def start(self, worker: StoppedWorker) -> bool:
        """Starts it unless it is running, as it is until it crashes or overruns."""
        if not worker.running and worker.peer not in self.refusals:
            result = worker.start(START_SECONDS)
            if worker.running:
                self.results.describe(worker.peer, result.note)
            else:
                self.refusals[worker.peer] = result
        return worker.running

    def ask(self, worker: StoppedWorker, cell: Cell, *, timed: bool) -> Result:
        if not self.start(worker):
            return self.refusals[worker.peer]
        return worker.ask(cell, self.cell_seconds, timed=timed)

    def time_cell(self, workers: Sequence[StoppedWorker], cell: Cell) -> None:
        row = self.results.cells[cell.key]
        name, dtype, _, pass_ = cell.key
        twin = self.results.cells.get((name, dtype, "first", pass_), row)
        if cell.workload.obstacle:
            preparation = Result(note=f"{UNSUPPORTED}: {cell.workload.obstacle}")
        else:
            preparation = self.ask(workers[0], cell, timed=False)
        for worker in workers:
            if preparation.note:
                row[worker.peer] = preparation if worker is workers[0] else Result()
            elif worker.peer == CHOOSES_ITS_LAYOUT and twin[worker.peer].time_us:
                row[worker.peer] = twin[worker.peer]
            else:
                row[worker.peer] = self.ask(worker, cell, timed=True)
            if row[worker.peer].is_gap or "left out" in row[worker.peer].note:
                print(worker.peer, *cell.key, row[worker.peer].note, file=sys.stderr)

    def time_contenders_again(self, workers: Sequence[StoppedWorker], cell: Cell) -> None:
        """Each keeps its least time, since other work on the machine only adds to one."""
        row = self.results.cells[cell.key]
        times = {worker: time_us for worker in workers if (time_us := row[worker.peer].time_us)}
        fastest = min((times[peer] for peer in workers[1:] if peer in times), default=math.inf)
        for worker, time_us in times.items():
            if worker is workers[0] or time_us <= CONTENDER * fastest:
                again = self.ask(worker, cell, timed=True)
                if again.time_us and again.time_us < time_us:
                    row[worker.peer] = again
