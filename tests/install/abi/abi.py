"""Records the ABI that nnpool.h declares, or checks the header against the record.

libabigail reads a stub library made from the header, so the record holds nothing private and does
not depend on the back ends that a build has. run.sh checks that the real libraries export exactly
the stub's functions.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HEADER = Path(__file__).resolve().parents[3] / "include/nnpool/nnpool.h"
RECORD = Path(__file__).with_name("nnpool.abi")
# Debugging information names the basic types differently in Clang.
COMPILER = "gcc"
EXPORTED = re.compile(r'__attribute__\(\(visibility\("default"\)\)\)([^;]*);')
NAMED_ENUM = re.compile(r"enum (nnpool_\w+) \{[^}]*\}")


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def preprocess(header: str, *flags: str) -> str:
    return output_of(COMPILER, "-std=c11", "-E", "-P", *flags, "-", text=header)


def functions(header: str) -> list[str]:
    return [re.findall(r"(\w+)\s*\(", found)[0] for found in EXPORTED.findall(preprocess(header))]


def stub_source(header: str) -> str:
    """Gives each function a body, and each enum and integer macro a variable that records it."""
    code = preprocess(header)
    lines = [header, *(f"{prototype} {{}}" for prototype in EXPORTED.findall(code))]
    lines += [f"enum {name} enum_{name};" for name in NAMED_ENUM.findall(code)]
    macros = re.findall(r"^#define (NNPOOL_\w+) [-(~\dN]", preprocess(header, "-dM"), re.MULTILINE)
    in_unnamed_enums = re.findall(r"\bNNPOOL_\w+", NAMED_ENUM.sub("", code))
    # An enum each: abidiff misses the loss of an enumerator whose value another has too.
    for name in sorted({*macros, *in_unnamed_enums}):
        lines.append(f"enum of_{name} {{value_of_{name} = {name}}} constant_{name};")
    return "\n".join(lines)


def describe(header: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        stub = Path(folder, "stub.so")
        flags = ["-std=c11", "-g", "-w", "-shared", "-fPIC", "-nostdlib"]
        output_of(COMPILER, *flags, "-o", stub, "-xc", "-", text=stub_source(header))
        without = ["architecture", "comp-dir-path", "corpus-path", "parameter-names", "show-locs"]
        # With hashes for names, a new type does not renumber the others.
        return output_of(
            "abidw", *(f"--no-{what}" for what in without), "--type-id-style", "hash", stub
        )


def named(corpus: ElementTree.Element, tag: str) -> dict[str, ElementTree.Element]:
    return {element.attrib["name"]: element for element in corpus.iter(tag)}


def may_grow(struct: ElementTree.Element) -> bool:
    return struct.get("name") == "nnpool_device" or "struct_size" in named(struct, "var-decl")


def drop_additions(new: ElementTree.Element, old: ElementTree.Element) -> None:
    """Removes the enumerators and fields that a program built against `old` cannot notice.

    A suppression file could allow them too, but would hide other changes to the same struct.
    """
    old_enumerators = named(old, "enumerator")
    for enum in new.iter("enum-decl"):
        for name, enumerator in named(enum, "enumerator").items():
            if name not in old_enumerators:
                enum.remove(enumerator)

    old_structs = named(old, "class-decl")
    for name, struct in named(new, "class-decl").items():
        if name not in old_structs or not may_grow(old_structs[name]):
            continue
        # A field in what was padding stays, to be reported: old programs leave anything there.
        old_bits = old_structs[name].attrib["size-in-bits"]
        for field in struct.findall("data-member"):
            if int(field.attrib["layout-offset-in-bits"]) >= int(old_bits):
                struct.remove(field)
                struct.set("size-in-bits", old_bits)


def breaks(header: str, record: str) -> str:
    """abidiff's report of what the header breaks, or nothing."""
    old, new = ElementTree.fromstring(record), ElementTree.fromstring(describe(header))
    drop_additions(new, old)
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "old"), Path(folder, "new")
        for corpus, file in zip((old, new), files, strict=True):
            ElementTree.ElementTree(corpus).write(file)
        # What abidiff calls harmless, such as a renamed field, breaks the callers' source.
        command = ["abidiff", "--harmless", "--no-added-syms", *map(str, files)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    tool_failed = 0b11
    if done.returncode & tool_failed or done.returncode < 0:
        done.check_returncode()
    return done.stdout if done.returncode else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["check", "record", "functions"])
    command, header = parser.parse_args().command, HEADER.read_text()
    if command == "record":
        RECORD.write_text(describe(header))
    elif command == "functions":
        print(*functions(header), sep="\n")
    elif report := breaks(header, RECORD.read_text()):
        sys.exit(f"{report}nnpool.h breaks the recorded ABI; see Compatibility in docs/install.md")


if __name__ == "__main__":
    main()
