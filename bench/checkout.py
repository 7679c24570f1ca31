"""Runs this checkout's Python package on a library that was built but not installed."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

LIBRARY_HELP = "run this checkout's package on this libnnpool.so (default: the installed nnpool)"


def use_library(library: Path) -> None:
    """Call it before importing nnpool, which asks the import system where its library is."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
    spec = ModuleSpec("nnpool.libnnpool", None, origin=str(library.resolve(strict=True)))
    sys.modules[spec.name] = module_from_spec(spec)
