"""Checks the library's structure: no folder uses one above it, and no two files need each other.

A source file and the header of its name count as one file. It uses what it includes, and what its
object file takes from other object files. Usage: layers.py BUILD_FOLDER
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# From the top down. The host uses the kernels' shared folder, and no other of theirs.
HOST = ["api", "validate", "runtime", "backend", "plan", "problem", "base"]
KERNEL = ["routines", "elementwise", "boxed", "axial", "tiled", "core", "shared"]

Uses = dict[Path, set[Path]]


def unit_of(file: Path) -> Path:
    """An operating system's file counts as the one whose header it implements."""
    parts = file.resolve().relative_to(ROOT).with_suffix("").parts
    return Path(*[part for part in parts if part not in ("posix", "windows")])


def add_includes(uses: Uses) -> None:
    for file in [*ROOT.glob("host/**/*.[ch]"), *ROOT.glob("include/kernel/**/*.h")]:
        for name in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE):
            places = (file.parent / name, ROOT / "host" / name, ROOT / "include" / name)
            uses[unit_of(file)].update([unit_of(place) for place in places if place.exists()][:1])


def add_symbols(uses: Uses, build: Path) -> None:
    objects = build / "host/CMakeFiles/nnpool_objects.dir"
    definer: dict[str, Path] = {}
    needs: list[tuple[Path, str]] = []
    for source in ROOT.glob("host/**/*.c"):
        file = objects / f"{source.relative_to(ROOT / 'host')}.o"
        if not file.exists():  # a back end that this build lacks, or its stand-in
            continue
        listing = subprocess.check_output(["nm", "--extern-only", "--portability", file], text=True)
        for name, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                needs.append((unit_of(source), name))
            else:
                definer[name] = unit_of(source)
    if not definer:
        sys.exit(f"{objects} holds no object file: build the library first")
    for unit, name in needs:
        if name in definer:
            uses[unit].add(definer[name])


def may_use(user: Path, used: Path) -> bool:
    if user.parts[0] == "host":
        if used.parts[0] != "host":
            return used.parts[2] == "shared"
        return HOST.index(user.parts[1]) <= HOST.index(used.parts[1])
    return used.parts[0] != "host" and KERNEL.index(user.parts[2]) <= KERNEL.index(used.parts[2])


def main() -> None:
    uses: Uses = defaultdict(set)
    add_includes(uses)
    add_symbols(uses, Path(sys.argv[1]))
    graph = {user: used - {user} for user, used in uses.items()}
    faults = [
        f"{user} uses {one}, which is above it"
        for user, used in graph.items()
        for one in used
        if not may_use(user, one)
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        faults.append("a circle: " + " is used by ".join(map(str, error.args[1])))
    if faults:
        sys.exit("\n".join(sorted(faults)))


if __name__ == "__main__":
    main()
