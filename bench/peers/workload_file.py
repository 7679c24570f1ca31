"""Reads and writes the workloads files of nnpool-bench. docs/bench.md gives the format."""

import contextlib
import csv
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from .cells import Axes, Window, Workload

COLUMNS = (
    *("name", "op", "shape", "kernel", "stride", "pad", "dilation"),
    *("ceil", "out", "divisor", "p"),
)
OPS = (
    *("max", "avg", "lp", "adaptive_max", "adaptive_avg", "adaptive_lp"),
    *("fractional_max", "unpool"),
)
BOOLEANS = {"0": False, "1": True, "false": False, "true": True, "0.0": False, "1.0": True}


def parse_axes(column: str, text: str, least: int = 1) -> Axes:
    parts = text.lower().split("x")
    if len(parts) == 1:  # pandas writes a column with gaps as floats
        parts = [text.removesuffix(".0")]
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
        ceil=BOOLEANS[field_of("ceil", "0", choices=list(BOOLEANS))],
    )
    return replace(workload, window=window)


def split_fields(line: str) -> list[str]:
    if any(text.lstrip(" ").startswith('"') and text.count('"') % 2 for text in line.split("\t")):
        raise ValueError("a quoted field is not closed: no field may hold a tab or a line break")
    fields = next(csv.reader([line], delimiter="\t", skipinitialspace=True))
    return [text.strip() for text in fields]


def parse_header(fields: list[str]) -> list[str]:
    if len(fields) == 1:
        raise ValueError("expected the header, with tabs between its column names")
    names = [name.lower() for name in fields]
    if unknown := [name for name in fields if name.lower() not in (*COLUMNS, "note")]:
        print(f"ignoring unknown columns: {', '.join(map(repr, unknown))}", file=sys.stderr)
    if repeated := [name for name in (*COLUMNS, "note") if names.count(name) > 1]:
        raise ValueError(f"column '{repeated[0]}' is there twice")
    return names


def parse_row(header: list[str], fields: list[str]) -> Workload:
    needed = max((place for place, name in enumerate(header, 1) if name in COLUMNS), default=0)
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
