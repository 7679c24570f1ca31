"""Edits the header in memory, to show that the ABI check refuses breaks and allows additions."""

import re
import sys

import abi

END = r"(?=#ifdef __cplusplus\n}\n)"


def append_to(struct: str, field: str = "int64_t added;") -> tuple[str, str]:
    return rf"(?=\}} nnpool_{struct};)", field


STRUCTS = ("device", "options", "tensor", "desc", "report", "args")
GROW_ALL = [append_to(struct) for struct in STRUCTS]
NEW_FUNCTION = END, "NNPOOL_API int nnpool_added(const nnpool_desc *pool);\n"

ALLOWED = {
    "no change": [],
    "a new function": [NEW_FUNCTION],
    "a new enumerator": [("NNPOOL_AVG = 2,", r"\g<0> NNPOOL_ADDED = 99,")],
    "a new flag": [(END, "#define NNPOOL_ADDED 64u\n")],
    "a new version": [('(NNPOOL_VERSION) ".*"', r'\1 "0.99.0"')],
    "a renamed parameter": [(r"(nnpool_device_at\(size_t) \w+", r"\1 renamed")],
    "a field appended to each struct": GROW_ALL,
    "an appended field of a new type": [
        ("(?=typedef enum nnpool_status)", "typedef enum nnpool_new { NNPOOL_NEW } nnpool_new;"),
        append_to("desc", "nnpool_new added;"),
    ],
}

# What the report must name, and the edit. Each is tried alone, and among allowed changes.
BREAKS = {
    "a removed function": ("nnpool_wait", (r"NNPOOL_API \w+ nnpool_wait\([^;]*;", "")),
    "another parameter": ("nnpool_close", (r"(nnpool_close\(nnpool_context[^)]*)", r"\1, int a")),
    "a retyped parameter": ("nnpool_device_at", (r"(nnpool_device_at\()size_t", r"\1int")),
    "a retyped result": ("nnpool_dtype_size", ("size_t( nnpool_dtype_size)", r"int\1")),
    "a lost const": ("nnpool_context_device", (r"(nnpool_context_device\()const ", r"\1")),
    "swapped fields": ("is_gpu", (r"(int is_gpu;)([^}]*?)(int has_f64;)", r"\3\2\1")),
    "an inserted field": ("nnpool_tensor", ("(?=void \\*memory;)", "void *inserted;")),
    "a removed field": ("byte_offset", ("size_t byte_offset;", "")),
    "a renamed field": ("ceil_mode", ("int ceil_mode;", "int renamed;")),
    "a field of another size": ("wait_count", ("size_t( wait_count;)", r"unsigned\1")),
    "a field of another type": ("nnpool_desc", ("double p;", "int64_t p;")),
    "a field of another sign": ("cpu_threads", ("int cpu_threads;", "unsigned cpu_threads;")),
    "a longer array": ("NNPOOL_MAX_RANK", (r"(define NNPOOL_MAX_RANK) \d+", r"\1 6")),
    "a changed enumerator": ("NNPOOL_AVG", ("NNPOOL_AVG = 2", "NNPOOL_AVG = 99")),
    "a removed enumerator": ("NNPOOL_AVG", ("NNPOOL_AVG = 2,", "")),
    "a renamed enumerator": ("NNPOOL_AVG", ("NNPOOL_AVG = 2", "NNPOOL_RENAMED = 2")),
    "a changed flag": ("FIXED_SHAPE", (r"(define \w+_FIXED_SHAPE) \w+", r"\1 64u")),
    "a removed flag": ("FIXED_SHAPE", (r"#define \w+_FIXED_SHAPE \w+", "")),
}


def edited(header: str, *edits: tuple[str, str]) -> str:
    for pattern, replacement in edits:
        header, count = re.subn(pattern, replacement, header)
        if count != 1:
            sys.exit(f"the header has {count} matches of {pattern!r}, and should have one")
    return header


def main() -> None:
    header = abi.HEADER.read_text()
    record = abi.describe(header)
    wrong = []
    for name, edits in ALLOWED.items():
        if report := abi.breaks(edited(header, *edits), record):
            wrong.append(f"refused {name}:\n{report}")
    for name, (culprit, edit) in BREAKS.items():
        for company, edits in {"alone": [], "among additions": [*GROW_ALL, NEW_FUNCTION]}.items():
            if culprit not in abi.breaks(edited(header, edit, *edits), record):
                wrong.append(f"missed {name}, {company}")

    padded = edited(header, append_to("report", "int64_t aligned; int last;"))
    if "added" not in abi.breaks(
        edited(padded, append_to("report", "int added;")), abi.describe(padded)
    ):
        wrong.append("missed a field in a struct's trailing padding")

    if wrong:
        sys.exit("\n".join(wrong))
    print(f"allowed {len(ALLOWED)} kinds of change and refused {len(BREAKS) + 1}")


if __name__ == "__main__":
    main()
