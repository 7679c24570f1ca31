"""Which results earn a peer its time in bench.peers."""

from functools import partial
from pathlib import Path

import pytest

pytest.importorskip("torch")

from bench.peers import aten, measure
from bench.peers.cells import Cell
from bench.peers.peer import Peer
from bench.peers.peer_torch import form_round
from bench.peers.workload_file import read_workloads

TINY = Path(__file__).parents[2] / "bench/peers/tiny.tsv"
CELL = Cell(read_workloads(TINY)[0], "f32", "last", "infer")
RIGHT = aten.forms(CELL)[-1]


def wrong_with_channels_last(inputs):
    return [y if inputs.full.is_contiguous() else -y for y in RIGHT(inputs)]


class OneForm(Peer):
    def __init__(self, form):
        super().__init__("cpu")
        self.form = form

    def builders(self, cell):
        return [partial(form_round, self.form)]


@pytest.fixture(autouse=True)
def faulty_eager(monkeypatch):
    monkeypatch.setattr(aten, "forms", lambda cell: [wrong_with_channels_last])


@pytest.mark.parametrize("form", [RIGHT, wrong_with_channels_last], ids=["right", "as eager"])
def test_a_fault_of_eager_in_one_layout_costs_no_peer_its_time(form):
    assert measure.time_cell(OneForm(form), CELL) > 0


def test_any_other_result_is_not_timed():
    peer = OneForm(lambda inputs: [2 * y for y in RIGHT(inputs)])
    with pytest.raises(RuntimeError, match="differs from eager's"):
        measure.time_cell(peer, CELL)
