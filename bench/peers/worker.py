"""A process that runs one peer, so that its crash or hang costs one cell and no more."""

import contextlib
import importlib
import multiprocessing
import os
import signal
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

from .cells import Cell, Unsupported
from .results import FAILED, UNSUPPORTED, Result

GRACE_SECONDS = 4  # between interrupting a worker and killing it


class PeerInfo(NamedTuple):
    module: str
    class_name: str
    compiles: bool


PEERS = {
    "eager": PeerInfo(".peer_torch", "Eager", compiles=False),
    "cudnn": PeerInfo(".peer_cudnn", "Cudnn", compiles=False),
    "cupy": PeerInfo(".peer_cupy", "Cupy", compiles=False),
    "compile": PeerInfo(".peer_torch", "Compiled", compiles=True),
    "jax": PeerInfo(".peer_jax", "Jax", compiles=True),
}


class OutOfTime(BaseException):
    """Not an Exception, which the compilers would catch and carry on from."""


def interrupt(*_: object) -> None:
    raise OutOfTime("out of time")


def explain(error: BaseException) -> Result:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    absent = isinstance(error, Unsupported | NotImplementedError | ModuleNotFoundError)
    kind = UNSUPPORTED if absent else FAILED
    return Result(note=f"{kind}: {' '.join(lines[:2])[:200]}")


def serve(pipe: Connection, name: str, device: str) -> None:
    """Answers with (result, whether it can go on): once when started, then once per request."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    signal.signal(signal.SIGALRM, interrupt)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    try:
        from . import measure  # only workers need PyTorch

        measure.probe(device)
        info = PEERS[name]
        peer = getattr(importlib.import_module(info.module, __package__), info.class_name)(device)
    except Exception as error:
        pipe.send((explain(error), False))
        return
    pipe.send((Result(note=f"{peer.version} on {measure.device_name(device)}"), True))

    while True:
        cell, timed, seconds = pipe.recv()
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            try:
                if cell.workload.obstacle:
                    raise Unsupported(cell.workload.obstacle)
                result = Result((measure.time_cell if timed else measure.compile_cell)(peer, cell))
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except (Exception, OutOfTime) as error:
            result = explain(error)
        pipe.send((result, measure.tidy(device)))


class Worker:
    """The parent's end. `cells` are those that this worker has yet to time."""

    def __init__(self, peer: str, device: str) -> None:
        self.peer = peer
        self.device = device
        self.cells: list[Cell] = []
        self.starts = 0
        self.running = False

    def program(self) -> Callable[[Connection], None]:
        """What the process runs, given its end of the pipe."""
        return partial(serve, name=self.peer, device=self.device)

    def start(self, seconds: float) -> Result:
        """The result's note gives the peer's version if the worker is running, else the reason."""
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        self.pipe, theirs = context.Pipe()
        process = context.Process(target=self.program(), args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        self.process, self.running = process, True
        self.starts += 1
        return self.answer(seconds)

    def ask(self, cell: Cell, seconds: float, *, timed: bool) -> Result:
        """Times the cell, or only compiles it."""
        with contextlib.suppress(ConnectionError):  # answer() reports the death
            self.pipe.send((cell, timed, max(seconds, 0.01)))
        return self.answer(seconds + GRACE_SECONDS)

    def answer(self, seconds: float) -> Result:
        result, healthy = Result(note=f"{FAILED}: no answer in {seconds:.0f} s"), False
        try:
            if self.pipe.poll(max(seconds, 0)):
                result, healthy = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join(GRACE_SECONDS)
            result = Result(note=f"{FAILED}: the worker died, exit code {self.process.exitcode}")
        if not healthy:
            self.stop()
            self.process.join(GRACE_SECONDS)  # its kernels must not run into the next timing
        return result

    def stop(self) -> None:
        if self.running:
            self.running = False
            self.process.kill()
