"""Every figure of a run, kept in one CSV file that is up to date at all times."""

import csv
import math
import threading
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .cells import Key

KEY_COLUMNS = ("name", "dtype", "layout", "pass")
PEER_TITLES = {
    "eager": "PyTorch eager",
    "cudnn": "cuDNN",
    "cupy": "CuPy",
    "compile": "torch.compile",
    "jax": "JAX",
    "onednn": "oneDNN",
    "onnxruntime": "ONNX Runtime",
    "scipy": "SciPy",
    "opencv": "OpenCV",
}

# How a note begins. A result with neither a time nor a note was not asked for.
# Beside a time, a note names the way that the library ran.
UNSUPPORTED, FAILED, MISSING = "unsupported", "failed", "missing"


class Result(NamedTuple):
    time_us: float | None = None
    note: str = ""

    @property
    def is_gap(self) -> bool:
        """Whether there should have been a time, and is none."""
        return self.note.startswith((FAILED, MISSING))


def parse_time(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if 0 < value < math.inf else None


def read_csv(path: Path, columns: Sequence[str]) -> tuple[list[str], dict[Key, dict[str, str]]]:
    """The file's `#` comments, and its rows by cell."""
    lines = path.read_text(encoding="utf-8").splitlines()
    comments = [line[1:].strip() for line in lines if line.startswith("#")]
    reader = csv.DictReader((line for line in lines if not line.startswith("#")), restval="")
    absent = [name for name in (*KEY_COLUMNS, *columns) if name not in (reader.fieldnames or ())]
    if absent:
        raise ValueError(f"{path}: the header lacks {', '.join(absent)}")
    return comments, {(r["name"], r["dtype"], r["layout"], r["pass"]): r for r in reader}


class Results:
    def __init__(self, path: Path, keys: Iterable[Key], peers: Iterable[str]) -> None:
        self.path = path
        self.sources = ("floor", "nnpool", *peers)
        self.descriptions: dict[str, str] = {}  # each source's version and device
        self.cells = {key: dict.fromkeys(self.sources, Result()) for key in keys}
        self.lock = threading.Lock()

    @classmethod
    def load(cls, saved: Path, path: Path, peers: Collection[str]) -> "Results":
        """A peer that has no column was not asked for."""
        comments, rows = read_csv(saved, ("floor_us", "nnpool_us"))
        results = cls(path, rows, peers)
        for comment in comments:
            source, _, text = comment.partition(": ")
            results.descriptions[source] = text
        for key, row in rows.items():
            for source in results.sources:
                time_us = parse_time(row.get(f"{source}_us", ""))
                results.cells[key][source] = Result(time_us, row.get(f"{source}_note", ""))
        return results

    def take_nnpool(self, path: Path) -> None:
        """Replaces the floors and nnpool's times with those that nnpool-bench --csv wrote."""
        comments, rows = read_csv(path, ("floor_us", "time_us"))
        for key, cell in self.cells.items():
            row = rows.get(key, {})
            time_us = parse_time(row.get("time_us", ""))
            cell["floor"] = Result(parse_time(row.get("floor_us", "")))
            cell["nnpool"] = Result(time_us, "" if time_us else f"{MISSING}: not in {path.name}")
        self.describe("nnpool", comments[0] if comments else path.name)

    def describe(self, source: str, text: str) -> None:
        with self.lock:
            self.descriptions[source] = text
            self.save()

    def record(self, key: Key, source: str, result: Result) -> None:
        with self.lock:
            self.cells[key][source] = result
            self.save()

    def mark(self, keys: Iterable[Key], source: str, note: str) -> None:
        with self.lock:
            for key in keys:
                self.cells[key][source] = Result(note=note)
            self.save()

    def save(self) -> None:
        """Replaces the file in one step, so that a run killed at any moment leaves it whole."""
        draft = self.path.with_suffix(".tmp")
        with draft.open("w", encoding="utf-8", newline="") as file:
            for source in self.sources:
                if source in self.descriptions:
                    file.write(f"# {source}: {self.descriptions[source]}\n")
            noted = self.sources[1:]
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(
                [*KEY_COLUMNS, *(f"{s}_us" for s in self.sources), *(f"{s}_note" for s in noted)]
            )
            for key, cell in self.cells.items():
                times = (cell[source].time_us for source in self.sources)
                figures = (f"{time_us:.2f}" if time_us else "" for time_us in times)
                writer.writerow([*key, *figures, *(cell[source].note for source in noted)])
        draft.replace(self.path)
