"""comgr.py LIBRARY HEADERS GPU PROGRAM prints the assembly that ROCm's compiler library makes.

ROCm's OpenCL compiles through that library. HEADERS is the folder of clang's opencl-c-base.h, since
the precompiled header of conda-forge's build does not load.
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_size_t, c_uint64
from pathlib import Path

# From amd_comgr.h.
OPENCL_1_2 = 1
SOURCE, LOG = 1, 5
COMPILE_WITH_DEVICE_LIBRARIES, GENERATE_ASSEMBLY = 15, 7

library_file, headers, gpu, program = sys.argv[1:]
library = ctypes.CDLL(library_file)


def call(name: str, *arguments: object) -> None:
    if status := library[f"amd_comgr_{name}"](*arguments):
        sys.exit(f"amd_comgr_{name} failed with status {status}")


def create(name: str, *arguments: object) -> c_uint64:
    handle = c_uint64()
    call(f"create_{name}", *arguments, byref(handle))
    return handle


def text_in(results: c_uint64, kind: int) -> str:
    data, size = c_uint64(), c_size_t()
    call("action_data_get_data", results, kind, c_size_t(0), byref(data))
    call("get_data", data, byref(size), None)
    text = ctypes.create_string_buffer(size.value)
    call("get_data", data, byref(size), text)
    return text.raw.decode()


def act(action: int, inputs: c_uint64, *options: str) -> c_uint64:
    info, results = create("action_info"), create("data_set")
    call("action_info_set_isa_name", info, f"amdgcn-amd-amdhsa--{gpu}".encode())
    call("action_info_set_language", info, OPENCL_1_2)
    call("action_info_set_logging", info, True)
    words = (c_char_p * len(options))(*map(str.encode, options))
    call("action_info_set_option_list", info, words, c_size_t(len(options)))
    if library.amd_comgr_do_action(action, info, inputs, results):
        sys.exit(text_in(results, LOG))
    return results


def main() -> None:
    text = Path(program).read_bytes()
    source, sources = create("data", SOURCE), create("data_set")
    call("set_data", source, c_size_t(len(text)), text)
    call("set_data_name", source, b"program.cl")
    call("data_set_add", sources, source)
    options = ("-O3", "-cl-std=CL1.2", "-w", "-include", f"{headers}/opencl-c-base.h")
    options += ("-Xclang", "-fdeclare-opencl-builtins")
    bitcode = act(COMPILE_WITH_DEVICE_LIBRARIES, sources, *options)
    print(text_in(act(GENERATE_ASSEMBLY, bitcode, "-O3"), SOURCE))


if __name__ == "__main__":
    main()
