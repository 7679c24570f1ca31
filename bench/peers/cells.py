"""Workloads, and the cells that they stand for."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

DEFAULT_DTYPES, BYTE_DTYPES = ("f32", "f16"), ("int8", "uint8")
DTYPES = (*DEFAULT_DTYPES, *BYTE_DTYPES)
LAYOUTS = ("first", "last")
DEFAULT_PASSES = ("infer", "train", "backward")
PASSES = (*DEFAULT_PASSES, "backward-from-x", "convert", "check-indices")
LONG_KERNEL = 7

Axes = tuple[int, ...]
Key = tuple[str, str, str, str]


class Unsupported(Exception):
    """The peer has no way to run the cell."""


@dataclass(frozen=True)
class Window:
    kernel: Axes
    stride: Axes
    pad: Axes
    dilation: Axes
    ceil: bool = False

    @property
    def dilated(self) -> bool:
        return max(self.dilation) > 1

    def overhang(self, sizes: Axes) -> Axes:
        """How far ceil mode's last window reaches past the padding, on each axis."""
        result = []
        for n, k, s, p, d in zip(
            sizes, self.kernel, self.stride, self.pad, self.dilation, strict=True
        ):
            room = n + 2 * p - (d * (k - 1) + 1)
            extra = -room % s
            result.append(extra if self.ceil and room + extra < n + p else 0)
        return tuple(result)


@dataclass(frozen=True)
class Workload:
    """A layer with two or three spatial axes: 1-D has a unit axis, as the peers give it."""

    name: str
    op: str
    shape: Axes
    fields: dict[str, str] = field(compare=False)  # as the file gave them
    window: Window | None = None  # None for adaptive and fractional pooling
    out: Axes = ()
    fractional_kernel: Axes = ()
    p: float = 0
    obstacle: str = ""  # why only nnpool-bench can time it

    @property
    def sizes(self) -> Axes:
        return self.shape[2:]

    @property
    def pooled_sizes(self) -> Axes:
        if not (w := self.window):
            return self.out
        axes = (self.sizes, w.kernel, w.stride, w.pad, w.dilation, w.overhang(self.sizes))
        return tuple(
            (n + 2 * p + extra - d * (k - 1) - 1) // s + 1
            for n, k, s, p, d, extra in zip(*axes, strict=True)
        )

    @property
    def is_max(self) -> bool:
        return self.op.endswith("max")

    @property
    def is_lp(self) -> bool:
        return self.op.endswith("lp")

    @property
    def is_global(self) -> bool:
        return self.op.startswith("adaptive") and math.prod(self.out) == 1

    @property
    def has_long_windows(self) -> bool:
        if self.op not in ("max", "avg") or not (w := self.window):
            return False
        return any(k >= LONG_KERNEL and s < k for k, s in zip(w.kernel, w.stride, strict=True))

    @property
    def is_worth_separating(self) -> bool:
        """Whether pooling one axis at a time may be faster."""
        kernel = self.window.kernel if self.window else ()
        return self.has_long_windows and sum(k > 1 for k in kernel) > 1

    def as_sliding(self) -> Window:
        """The same pooling by a sliding window, for peers that have no other kind."""
        if self.op in ("unpool", "fractional_max") or self.is_lp:
            raise Unsupported(self.op)
        return self.window or self.even_window()

    def even_window(self) -> Window:
        if any(n % o for n, o in zip(self.sizes, self.out, strict=True)):
            raise Unsupported("uneven adaptive windows")
        kernel = tuple(n // o for n, o in zip(self.sizes, self.out, strict=True))
        return Window(kernel, kernel, (0,) * len(kernel), (1,) * len(kernel))


@dataclass(frozen=True)
class Cell:
    workload: Workload
    dtype: str
    layout: str
    pass_: str

    @property
    def key(self) -> Key:
        return (self.workload.name, self.dtype, self.layout, self.pass_)

    @property
    def memory_order(self) -> Axes:
        """The axes, from the outermost in memory to the innermost."""
        spatial = range(2, len(self.workload.shape))
        return (0, 1, *spatial) if self.layout == "first" else (0, *spatial, 1)

    @property
    def exists(self) -> bool:
        """Whether nnpool has the pass for this operator and type."""
        is_max, is_unpool = self.workload.is_max, self.workload.op == "unpool"
        if self.dtype in BYTE_DTYPES:
            return self.pass_ in (("infer", "train") if is_max else ("infer",) if is_unpool else ())
        if self.pass_ == "check-indices":
            return is_max or is_unpool
        return is_max or self.pass_ in ("infer", "backward")


def cells_of(workload: Workload, dtypes: Sequence[str], passes: Sequence[str]) -> list[Cell]:
    cells = (Cell(workload, *rest) for rest in itertools.product(dtypes, LAYOUTS, passes))
    return [cell for cell in cells if cell.exists]
