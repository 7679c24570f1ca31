"""bench.peers has a reader of its own, which must take the files that nnpool-bench takes."""

import hashlib
from pathlib import Path

import pytest

from bench.peers.cells import DEFAULT_DTYPES, DEFAULT_PASSES, Window, cells_of
from bench.peers.workload_file import format_workloads, read_workloads
from bench.workloads.draw_workloads import draw_lines

BENCH = Path(__file__).parents[2] / "bench"
HEADER = "name\top\tshape\tkernel\tstride\tpad\tceil\tnote\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        path = tmp_path / "table.tsv"
        path.write_bytes(text.encode())
        return read_workloads(path)

    return read_text


def test_the_built_in_list_has_the_cells_of_nnpool_bench():
    workloads = read_workloads(BENCH / "workloads" / "workloads.tsv")
    assert sum(len(cells_of(each, DEFAULT_DTYPES, DEFAULT_PASSES)) for each in workloads) == 272


@pytest.mark.parametrize("path", sorted(BENCH.rglob("*.tsv")), ids=lambda path: path.name)
def test_a_shipped_file_is_written_as_it_was_read(path, read):
    workloads = read_workloads(path)
    assert read(format_workloads(workloads)) == workloads


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "stem\tmax\t2x3x8x9\t3x3\t2x2\t1x1\t1",
        "\ufeff# A title\r\n" + HEADER + '"stem"\tMAX\t2X3x8x9\t 3\t2\t1\tTRUE\t"wide" windows\r\n',
        HEADER + 'stem\tmax\t2x3x8x9\t3.0\t2.0\t1.0\t1.0\ta 7" screen\n',
    ],
)
def test_every_spelling_reads_alike(text, read):
    (stem,) = read(text)
    assert (stem.name, stem.op, stem.shape) == ("stem", "max", (2, 3, 8, 9))
    assert stem.window == Window((3, 3), (2, 2), (1, 1), (1, 1), ceil=True)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a\tmax\t1x1x8\t2.000\t-\t-\t-", "kernel '2.000'"),
        ('a\tmax\t1x1x8\t2\t-\t-\t-\t"two\nlines"', "line break"),
    ],
)
def test_a_fault_is_named_with_its_line(row, cause, read):
    with pytest.raises(ValueError, match=f"line 2: .*{cause}"):
        read(HEADER + row)


def test_a_seed_draws_the_layers_that_it_always_has(read):
    text = "".join(line + "\n" for line in draw_lines(seed=1, rows=60))
    assert len(read(text)) == 60
    assert hashlib.sha256(text.encode()).hexdigest().startswith("f6c41c9e717430af")
