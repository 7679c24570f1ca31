"""The workloads file, and the cells that it stands for."""

import contextlib
import csv
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

COLUMNS = (
    *("name", "op", "shape", "kernel", "stride", "pad", "dilation"),
    *("ceil", "out", "divisor", "p"),
)
OPS = (
    *("max", "avg", "lp", "adaptive_max", "adaptive_avg", "adaptive_lp"),
    *("fractional_max", "unpool"),
)
DEFAULT_DTYPES, BYTE_DTYPES = ("f32", "f16"), ("int8", "uint8")
DTYPES = (*DEFAULT_DTYPES, *BYTE_DTYPES)
LAYOUTS = ("first", "last")
DEFAULT_PASSES = ("infer", "train", "backward")
PASSES = (*DEFAULT_PASSES, "backward-from-x", "convert", "check-indices")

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
    def is_max(self) -> bool:
        return self.op.endswith("max")

    @property
    def is_lp(self) -> bool:
        return self.op.endswith("lp")

    @property
    def is_global(self) -> bool:
        return self.op.startswith("adaptive") and math.prod(self.out) == 1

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
    def exists(self) -> bool:
        """Whether nnpool has the pass for this operator and type."""
        is_max, is_unpool = self.workload.is_max, self.workload.op == "unpool"
        if self.dtype in BYTE_DTYPES:
            return self.pass_ in (("infer", "train") if is_max else ("infer",) if is_unpool else ())
        if self.pass_ == "check-indices":
            return is_max or is_unpool
        return is_max or self.pass_ in ("infer", "backward")


def parse_axes(column: str, text: str, least: int = 1) -> Axes:
    parts = text.lower().split("x")
    if not all(part.isdecimal() and int(part) >= least for part in parts):
        raise ValueError(f"{column} '{text}' is not whole numbers from {least}, as in 3 or 3x3")
    return tuple(map(int, parts))


def parse_p(text: str) -> float:
    with contextlib.suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise ValueError(f"p '{text}' is not inf or a number above 0, as in 2 or 2.5")


def parse_workload(row: dict[str, str]) -> Workload:
    """`row` has the fields that were given."""

    def field_of(column: str, default: str | None = None, choices: Sequence[str] = ()) -> str:
        text = row.get(column, default)
        if text is None:
            raise ValueError(f"{column} is missing")
        if choices and text.lower() not in choices:
            raise ValueError(f"{column} is '{text}', not {' or '.join(choices)}")
        return text.lower() if choices else text

    shape = parse_axes("shape", field_of("shape"))
    dims = len(shape) - 2
    if not 1 <= dims <= 3:
        raise ValueError(f"shape '{row['shape']}' is not N, C and 1 to 3 spatial sizes")

    def axes(column: str, default: str | None = None, unit: int = 1) -> Axes:
        values = parse_axes(column, field_of(column, default), least=unit)
        if len(values) not in (1, dims):
            raise ValueError(f"{column} has {len(values)} axes, but the shape has {dims} spatial")
        return (unit,) * (dims == 1) + values * (dims // len(values))

    shape = shape[:2] + (1,) * (dims == 1) + shape[2:]
    workload = Workload(field_of("name"), field_of("op", choices=OPS), shape, row)
    if workload.is_lp:
        workload = replace(workload, p=parse_p(field_of("p")))
    if workload.op == "fractional_max":
        return replace(workload, out=axes("out"), fractional_kernel=axes("kernel"))
    if workload.op.startswith("adaptive"):
        return replace(workload, out=axes("out"))
    if ":" in row.get("pad", "") or row.get("pad", "").lower().startswith("same"):
        return replace(workload, obstacle="peers are timed with symmetric padding only")
    if field_of("divisor", "padding", choices=["padding", "input"]) == "input":
        return replace(workload, obstacle="peers are timed with padding counted only")
    window = Window(
        kernel=axes("kernel"),
        stride=axes("stride", row["kernel"]),
        pad=axes("pad", "0", unit=0),
        dilation=axes("dilation", "1"),
        ceil=field_of("ceil", "0", choices=["0", "1", "false", "true"]) in ("1", "true"),
    )
    return replace(workload, window=window)


def split_fields(line: str) -> list[str]:
    fields = next(csv.reader([line], delimiter="\t", skipinitialspace=True))
    return [text.strip() for text in fields]


def parse_header(fields: list[str]) -> list[str]:
    if len(fields) == 1:
        raise ValueError("expected the header, with tabs between its column names")
    if unknown := [name for name in fields if name.lower() not in (*COLUMNS, "note")]:
        raise ValueError(f"column '{unknown[0]}' is not one of: {', '.join(COLUMNS)}, note")
    names = [name.lower() for name in fields]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"column '{repeated[0]}' is there twice")
    return names


def parse_row(header: list[str], fields: list[str]) -> Workload:
    needed = len(header) - (header[-1] == "note")
    if len(fields) < needed or any(fields[len(header) :]):
        raise ValueError(f"{len(fields)} tab-separated fields, not {len(header)}")
    given = zip(header, fields, strict=False)
    return parse_workload({name: text for name, text in given if text not in ("", "-")})


def read_workloads(path: Path) -> list[Workload]:
    header: list[str] = []
    workloads: dict[str, Workload] = {}
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        if line.lstrip(' \t"')[:1] in ("", "#"):
            continue
        try:
            if not header:
                header = parse_header(split_fields(line.rstrip()))
                continue
            workload = parse_row(header, split_fields(line))
            if workloads.setdefault(workload.name, workload) is not workload:
                raise ValueError(f"name '{workload.name}' is already taken")
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    if not workloads:
        raise ValueError(f"{path} holds no workload")
    return list(workloads.values())


def format_workloads(workloads: Iterable[Workload]) -> str:
    rows = [COLUMNS, *([w.fields.get(column, "-") for column in COLUMNS] for w in workloads)]
    return "".join("\t".join(row) + "\n" for row in rows)


def cells_of(workload: Workload, dtypes: Sequence[str], passes: Sequence[str]) -> list[Cell]:
    cells = (Cell(workload, *rest) for rest in itertools.product(dtypes, LAYOUTS, passes))
    return [cell for cell in cells if cell.exists]
