"""The package as installed, and its ctypes against the C header."""

import ctypes
import dataclasses
import doctest
import os
import re
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

import nnpool
from nnpool import _c, _errors

ROOT = Path(__file__).parents[2]
INCLUDE = ROOT / "include"
STRUCTS = (_c.Device, _c.Options, _c.Tensor, _c.Desc, _c.Report, _c.Args)


def c_constants():
    yield from {"MAX_DIMS": _c.MAX_DIMS, "MAX_RANK": _c.MAX_RANK}.items()
    yield "PREPARE_FIXED_SHAPE", _c.PREPARE_FIXED_SHAPE
    yield "PREPARE_CHECK", _c.PREPARE_CHECK
    yield "TENSOR_REPEATS", _c.TENSOR_REPEATS
    for table in (_c.BACKENDS, _c.OPS, _c.WINDOWS, _c.PASSES):
        yield from table.items()
    yield from ((f"PAD_{name}", value) for name, value in _c.SAME_PADDINGS.items())
    yield from ((f"{name}_INDICES", value) for name, value in _c.INDEX_LAYOUTS.items())
    yield from ((re.sub("loat|u?nt|(?<=u)i", "", name), value) for name, value in _c.DTYPES.items())
    statuses = {
        nnpool.InvalidError: "INVALID",
        nnpool.UnsupportedError: "UNSUPPORTED",
        nnpool.NoDeviceError: "NO_DEVICE",
        nnpool.OutOfMemoryError: "OUT_OF_MEMORY",
        nnpool.CompileError: "COMPILE_FAILED",
        nnpool.DeviceError: "DEVICE_ERROR",
    }
    yield from ((statuses[error], value) for value, error in _errors.BY_STATUS.items())


def test_ctypes_match_the_header():
    claims = [f"NNPOOL_{name.upper()} == {value}" for name, value in c_constants()]
    for struct in STRUCTS:
        name = f"nnpool_{struct.__name__.lower()}"
        claims.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, _ in struct._fields_:
            claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            claims.append(f"sizeof((({name} *)0)->{field}) == {getattr(struct, field).size}")
    source = "#include <nnpool/nnpool.h>\n"
    source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    command = [os.environ.get("CC", "cc"), "-fsyntax-only", f"-I{INCLUDE}", "-xc", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_report_has_every_field():
    shown = [field.name for field in dataclasses.fields(nnpool.Report)]
    assert shown == ["device", *(name for name, _ in _c.Report._fields_[1:])]


def test_version_and_types():
    assert f'NNPOOL_VERSION "{nnpool.__version__}"' in (INCLUDE / "nnpool/nnpool.h").read_text()
    assert (files("nnpool") / "py.typed").is_file()


def test_example_in_the_docstring():
    assert doctest.testmod(nnpool) == (0, 3)


@pytest.mark.usefixtures("on_cpu")
def test_examples_in_the_manual():
    examples = re.findall("```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec("".join(examples), names)
    assert names["y"].shape == (8, 16, 16, 16)


def test_needs_only_numpy(run_python):
    program = """
        import sys, numpy
        before = set(sys.modules)
        import nnpool
        nnpool.forward(nnpool.Pool("max", [1]), [[1.0]])
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(loaded - sys.stdlib_module_names - {"numpy"})
    """
    assert run_python(program, NNPOOL_DEVICE="cpu") == "{'nnpool'}"


@pytest.mark.parametrize("folder", ["cu13", "cuda_nvrtc"])
def test_nvrtc_from_a_wheel_is_found_by_name(run_python, tmp_path, folder):
    file = tmp_path / "nvidia" / folder / "lib" / "libnvrtc.so.99"
    file.parent.mkdir(parents=True)
    command = [os.environ.get("CC", "cc"), "-shared", f"-Wl,-soname,{file.name}", "-xc", "-"]
    subprocess.run([*command, "-o", file], input="int mark = 7;", text=True, check=True)
    program = f"""
        import ctypes, sys, nnpool
        sys.path.append({str(tmp_path)!r})
        nnpool.devices()
        print(ctypes.c_int.in_dll(ctypes.CDLL({file.name!r}), "mark").value)
    """
    assert run_python(program, NNPOOL_NVRTC="") == "7"
