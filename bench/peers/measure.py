"""Times one peer on one cell, and checks what it computed."""

import math
import platform
import statistics
import sys
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from . import aten
from .cells import Cell
from .form import Inputs, bind
from .peer import Peer, Round

CACHE_MULTIPLE = 8  # a round's tensors over the last-level cache
HOST_CACHE_BYTES = 32 << 20  # assumed: PyTorch does not report it
MIN_SETS, MAX_SETS = 2, 64
BATCHES = 5
CELL_SECONDS = 0.06  # no further batch starts once so much time is spent

# Mean error over mean magnitude. A wrong window or layout is off by about 1.
ROUNDING_TOLERANCE = {"f32": 1e-4, "f16": 1e-2}
# Random f16 values tie in about 1% of wide windows, and each peer breaks ties its own way.
TIE_TOLERANCE = 0.05


def device_name(device: str) -> str:
    return torch.cuda.get_device_name() if device == "cuda" else f"{platform.machine()} CPU"


def probe(device: str) -> None:
    """Raises if the device is missing or unusable."""
    torch.randn(1, device=device).item()


def tidy(device: str) -> bool:
    """Frees memory for the other workers. False after a device fault or a broken graph capture."""
    try:
        probe(device)
        torch.cuda.empty_cache()
    except RuntimeError:
        return False
    return True


def input_sets(cell: Cell, device: str) -> list[Inputs]:
    on_gpu = device == "cuda"
    cache = torch.cuda.get_device_properties(0).L2_cache_size if on_gpu else HOST_CACHE_BYTES
    first = aten.random_inputs(cell, device)
    wanted = math.ceil(CACHE_MULTIPLE * cache / (first.full.nbytes + first.pooled.nbytes))
    count = min(max(wanted, MIN_SETS), MAX_SETS)
    copies = [first.clone() for _ in range(count - 1)]
    if on_gpu:
        torch.cuda.synchronize()  # JAX reads them on a stream of its own
    return [first, *copies]


def seconds_per_round(round_: Round, batch_seconds: float) -> float:
    estimate = round_.repeat(1)  # also the warm-up
    rounds = math.ceil(batch_seconds / estimate)
    batches = [round_.repeat(rounds)]
    while len(batches) < BATCHES and sum(batches) < CELL_SECONDS + batch_seconds:
        batches.append(round_.repeat(rounds))
    return statistics.median(batches) / rounds


def mismatch(cell: Cell, outputs: Sequence[Tensor], reference: Sequence[Tensor]) -> str | None:
    """Compares the types, the shapes, and the values of the batch's first and last items."""
    for got, want in zip(outputs, reference, strict=True):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"{got.dtype} {list(got.shape)} where eager has {want.dtype} {list(want.shape)}"
        ends = slice(None, None, max(len(want) - 1, 1))
        if want.is_floating_point():
            a, b = got[ends].float(), want[ends].float()
            error = ((a - b).abs().sum() / b.abs().sum()).item()
            follows_ties = cell.workload.is_max and cell.pass_.startswith("backward")
        else:
            error = (got[ends] != want[ends]).float().mean().item()
            follows_ties = want.dtype == torch.int64
        if not error <= (TIE_TOLERANCE if follows_ties else ROUNDING_TOLERANCE.get(cell.dtype, 0)):
            return f"{want.dtype} output differs from eager's by {error:.2%}"
    return None


def references(cell: Cell, inputs: Inputs) -> list[Sequence[Tensor]]:
    """Eager's results in the cell's layout and with channels first. They differ where eager has a
    fault in one layout, and either will do, so that no peer loses its time by that."""
    form = aten.forms(replace(cell, layout="first"))[-1]
    return [bind(aten.forms(cell)[-1], inputs)(), bind(form, inputs.row_major())()]


def compile_cell(peer: Peer, cell: Cell) -> None:
    for build in peer.builders(cell):
        build(input_sets(cell, peer.device))


def time_cell(peer: Peer, cell: Cell) -> float:
    """Microseconds per call, by the peer's fastest way that gives the right result."""
    builders = peer.builders(cell)
    sets = input_sets(cell, peer.device)
    accepted = references(cell, sets[-1])
    times, faults = [], []
    for build in builders:
        try:
            round_ = build(sets)
            time_us = 1e6 * seconds_per_round(round_, peer.batch_seconds) / len(sets)
            differences = [mismatch(cell, round_.outputs(), reference) for reference in accepted]
            if all(differences):
                raise RuntimeError(f"took {time_us:.1f} us but {differences[0]}")
            times.append(time_us)
        except RuntimeError as error:
            faults.append(error)
    if not times:
        raise faults[-1]
    for cause in faults:
        print(f"{' '.join(cell.key)}: one form is left out: {cause}", file=sys.stderr)
    return min(times)
