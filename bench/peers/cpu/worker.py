"""A process for each library, which is stopped while it is not being timed.

Libraries keep their threads spinning after a call, which is fair to them and to no other.
"""

import contextlib
import ctypes
import importlib
import os
import signal
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from ...checkout import use_library
from ..cells import Cell
from ..results import Result
from ..worker import Worker, explain
from . import host
from .measure import time_cell
from .peer import Settings
from .tensors import lay_out

CLASSES = {
    "nnpool": (".peer_nnpool", "Nnpool"),
    "onednn": (".peer_onednn", "Onednn"),
    "onnxruntime": (".peer_onnxruntime", "OnnxRuntime"),
    "eager": (".peer_torch", "Eager"),
    "scipy": (".peer_scipy", "Scipy"),
    "opencv": (".peer_opencv", "Opencv"),
}
PEERS = tuple(CLASSES)[1:]

# glibc then keeps all that is freed, on huge pages as NumPy's arrays are, so that a library that
# allocates its outputs pays for no page faults.
WARM_HEAP = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}:glibc.malloc.hugetlb=1"
WARM_ROTATIONS = 2
PR_SET_PDEATHSIG = 1


def serve(pipe: Connection, name: str, settings: Settings, shared: Any) -> None:
    """Answers as bench.peers.worker.serve() does. An untimed request fills the shared arrays."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    # A stopped process would not notice that its parent is gone.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    try:
        if name == "nnpool" and settings.library:
            use_library(settings.library)
        module, class_name = CLASSES[name]
        peer = getattr(importlib.import_module(module, __package__), class_name)(settings)
    except Exception as error:
        pipe.send((explain(error), False))
        return
    np.ones(WARM_ROTATIONS * host.rotation_bytes(), np.uint8)  # leaves its pages in the heap
    memory = np.frombuffer(shared, np.uint8)
    pipe.send((Result(note=peer.description), True))

    while True:
        cell, timed, _ = pipe.recv()
        result = Result()
        try:
            if timed:
                result = time_cell(peer, cell, lay_out(cell, memory))
            else:
                peer.prepare(cell, lay_out(cell, memory))
        except Exception as error:
            result = explain(error)
        pipe.send((result, True))


@contextlib.contextmanager
def environment(**variables: str) -> Iterator[None]:
    before = os.environ.copy()
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


class StoppedWorker(Worker):
    def __init__(self, peer: str, settings: Settings, shared: Any) -> None:
        """`shared` is the RawArray that holds each cell's tensors in turn."""
        super().__init__(peer, "cpu")
        self.settings, self.shared = settings, shared

    def program(self) -> Callable[[Connection], None]:
        return partial(serve, name=self.peer, settings=self.settings, shared=self.shared)

    def start(self, seconds: float) -> Result:
        threads = str(self.settings.threads)
        with environment(
            GLIBC_TUNABLES=WARM_HEAP, OMP_NUM_THREADS=threads, OPENBLAS_NUM_THREADS="1"
        ):
            return super().start(seconds)

    def ask(self, cell: Cell, seconds: float, *, timed: bool) -> Result:
        self._signal(signal.SIGCONT)
        return super().ask(cell, seconds, timed=timed)

    def answer(self, seconds: float) -> Result:
        result = super().answer(seconds)
        self._signal(signal.SIGSTOP)
        return result

    def _signal(self, number: int) -> None:
        if self.running and self.process.pid and self.process.is_alive():
            os.kill(self.process.pid, number)
