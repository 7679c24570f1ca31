"""Times one library on one cell, and checks what it computed against nnpool's result."""

import math
from collections.abc import Sequence

import numpy as np

from ..cells import Cell, Unsupported
from ..results import Result
from .peer import Inputs, Peer, Way
from .tensors import Array, Tensors, writes
from .timing import seconds_per_call

# Mean error over mean magnitude. Some libraries add in 16 bits. A wrong window is off by about 1.
TOLERANCE = {"f32": 1e-4, "f16": 1e-2, "bf16": 5e-2}
NO_WAY = Way("", [], list)


class Mismatch(Exception):
    """A library and nnpool disagree."""


def relative_error(got: Array, want: Array) -> float:
    wide, errors = want.astype(np.float32), got.astype(np.float32)
    errors -= wide
    return float(np.abs(errors, out=errors).sum() / np.abs(wide, out=wide).sum())


def check(cell: Cell, outputs: Sequence[Array], given: Tensors) -> None:
    """Compares every element. A library whose indices are opaque gives only its values."""
    workload = cell.workload
    only_selects = workload.op == "unpool" or (workload.is_max and cell.pass_ != "backward")
    for role, got in zip(writes(cell), outputs, strict=False):
        want = getattr(given, role)
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            raise Mismatch(f"{got.dtype} {got.shape} where nnpool has {want.dtype} {want.shape}")
        bits = f"u{want.itemsize}"
        if np.array_equal(got.view(bits), want.view(bits)):
            continue
        if only_selects:
            if count := np.count_nonzero(got != want):
                raise Mismatch(f"{role}: {count} of {want.size} elements differ from nnpool's")
        elif not (error := relative_error(got, want)) <= TOLERANCE[cell.dtype]:
            raise Mismatch(f"{role}: differs from nnpool's by {error:.2%}")


def time_cell(peer: Peer, cell: Cell, given: Tensors) -> Result:
    """By the library's fastest way that agrees with nnpool."""
    inputs = Inputs(cell, given)
    best, name = math.inf, ""
    absences: list[Exception] = []
    faults: list[str] = []
    for build in peer.builders(cell):
        try:
            way = build(inputs)
            if (seconds := seconds_per_call(way.calls, best)) < best:
                check(cell, way.outputs(), given)
                best, name = seconds, way.name
        except (Unsupported, NotImplementedError) as error:
            absences.append(error.with_traceback(None))
        except Mismatch as error:
            faults.append(f"{way.name} took {1e6 * seconds:.0f} us, but {error}")
        way = NO_WAY  # its threads must not spin on while the next is timed
    if math.isfinite(best):
        return Result(1e6 * best, "; left out: ".join([name, *faults]))
    raise Mismatch(faults[0]) if faults else absences[0]
