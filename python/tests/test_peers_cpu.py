"""bench.peers.cpu: its cells, which results earn a time, and a whole run. No time is judged."""

import csv
import importlib
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench.peers.cells import DEFAULT_PASSES, Cell, Unsupported, cells_of
from bench.peers.cpu import host, measure, report, tensors, worker
from bench.peers.cpu.cut import cut
from bench.peers.cpu.peer import Peer, Settings, Way
from bench.peers.cpu.peer_nnpool import Nnpool, pool_of
from bench.peers.report import compared_times
from bench.peers.results import Result, Results
from bench.peers.workload_file import parse_workload, read_workloads

ROOT = Path(__file__).parents[2]
TINY_FILE = ROOT / "bench/peers/tiny.tsv"
TINY = {workload.name: workload for workload in read_workloads(TINY_FILE)}
ONE_THREAD = Settings(threads=1)


@pytest.fixture
def untimed(monkeypatch):
    """Each way runs once on one set, and seems faster than the last, so that all are checked."""

    def run_once(calls, to_beat):
        calls[0]()
        return min(to_beat, 1) / 2

    monkeypatch.setattr(host, "rotation_bytes", lambda: 1)
    monkeypatch.setattr(measure, "seconds_per_call", run_once)


def prepared(cell):
    given = tensors.lay_out(cell, np.zeros(tensors.room_for(cell), np.uint8))
    Nnpool(ONE_THREAD).prepare(cell, given)
    return given


@pytest.mark.parametrize(
    ("shape", "wanted"),
    [
        ("128x64x112x112", (8, 64)),
        ("2x32x128x128x128", (1, 4)),
        ("8x480x64x56x56", (1, 32)),
        ("4x3x4096x4096", (1, 1)),
        ("2x3x8x8", (2, 3)),
    ],
)
def test_the_batch_is_cut_and_then_the_channels(shape, wanted):
    workload = parse_workload({"name": "a", "op": "max", "shape": shape, "kernel": "2"})
    assert cut(workload, 32 * 10**6).shape == wanted + workload.sizes


@pytest.mark.parametrize("path", sorted(ROOT.glob("bench/workloads/*.tsv")), ids=lambda p: p.name)
def test_pooled_sizes_are_the_librarys(path):
    for workload in read_workloads(path):
        if not workload.obstacle:
            assert pool_of(workload).output_shape(workload.shape)[2:] == workload.pooled_sizes


@pytest.mark.parametrize(
    ("pass_", "kind", "per_window"),
    [("infer", "int64", 4), ("train", "int64", 12), ("backward", "window", 5)],
)
def test_the_floor_counts_each_tensor_once(pass_, kind, per_window):
    cell = Cell(TINY["max-3d"], "f32", "last", pass_)
    elements = 2 * 8 * 8 * 12 * 12
    moved = tensors.moved_bytes(cell, tensors.index_bytes(cell, kind))
    assert moved == 4 * elements + per_window * elements // 8


class Gives(Peer):
    def __init__(self, **ways):
        self.ways = ways

    def builders(self, cell):
        return [
            lambda _, name=name: Way(name, [list], lambda: self.ways[name]) for name in self.ways
        ]


@pytest.mark.usefixtures("untimed")
@pytest.mark.parametrize(
    ("name", "pass_", "role"),
    [("max-2d", "infer", "result"), ("max-2d", "train", "indices"), ("avg-1d", "infer", "result")],
)
def test_one_wrong_element_costs_a_way_its_time(name, pass_, role):
    cell = Cell(TINY[name], "f32", "last", pass_)
    given = prepared(cell)
    right = {each: getattr(given, each).copy() for each in tensors.writes(cell)}
    wrong = right | {role: right[role].copy()}
    wrong[role][1, 2, 0, 3] += 1
    with pytest.raises(measure.Mismatch, match=f"{role}: .*differ"):
        measure.time_cell(Gives(wrong=wrong.values()), cell, given)
    result = measure.time_cell(Gives(right=right.values(), wrong=wrong.values()), cell, given)
    assert result.note.startswith("right; left out: wrong")


@pytest.mark.usefixtures("untimed")
@pytest.mark.parametrize("name", worker.CLASSES)
def test_every_way_of_a_library_agrees_with_nnpool(name):
    module, class_name = worker.CLASSES[name]
    try:
        found = importlib.import_module(module, "bench.peers.cpu")
    except (ModuleNotFoundError, Unsupported) as error:
        pytest.skip(str(error))
    peer, notes = getattr(found, class_name)(Settings(1, indices="window")), []
    for workload in TINY.values():
        for cell in cells_of(workload, ["f32", "uint8"], DEFAULT_PASSES):
            try:
                notes.append(measure.time_cell(peer, cell, prepared(cell)).note)
            except (Unsupported, NotImplementedError):
                continue
    assert len(notes) >= 4
    assert [note for note in notes if "left out" in note] == []


def test_the_summary_takes_each_cells_fastest_peer(tmp_path):
    times = {
        ("a", "f32", "first", "infer"): {"floor": 1, "nnpool": 2, "onednn": 16, "eager": 50},
        ("b", "f32", "first", "infer"): {"floor": 1, "nnpool": 8, "onednn": 9, "eager": 4},
    }
    results = Results(tmp_path / "peers.csv", times, worker.PEERS)
    for key, cell in times.items():
        results.cells[key] |= {source: Result(time) for source, time in cell.items()}
    row = "| **f32** | 2 | 25.0% | 12.5% | 2.00x | 0.50x (b f32 first infer) | 1 |"
    assert row in report.summary_table(compared_times(results))


def test_a_worker_is_stopped_between_requests():
    cell = Cell(TINY["max-2d"], "f32", "first", "infer")
    shared = multiprocessing.RawArray("B", tensors.room_for(cell))
    process = worker.StoppedWorker("nnpool", ONE_THREAD, shared)
    try:
        process.start(120)
        assert process.ask(cell, 120, timed=False) == Result()
        state = os.waitid(os.P_PID, process.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert state.si_code == os.CLD_STOPPED
    finally:
        process.stop()
    assert (
        tensors.lay_out(cell, np.frombuffer(shared, "u1")).result == prepared(cell).result
    ).all()


def test_a_whole_run(tmp_path):
    pytest.importorskip("torch")
    command = [sys.executable, "-m", "bench.peers.cpu", "--workloads", TINY_FILE, "--threads", "1"]
    command += ["--peers", "eager", "--dtypes", "f32", "--cells", "^max-2d", "--out", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    lines = (tmp_path / "peers.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    assert len(rows) == 6
    assert all(row["floor_us"] and row["nnpool_us"] and row["eager_us"] for row in rows)
    assert "| **f32** | 6 |" in done.stdout
    assert "PyTorch eager" in (tmp_path / "peers.svg").read_text()
