"""PyTorch eager. Its operators allocate their outputs, from a heap that stays warm."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from .. import aten, form
from ..cells import BYTE_DTYPES, Cell, Unsupported, Window
from .peer import Builder, Inputs, Peer, Settings, Way, refuse_many_taps
from .tensors import Array, Tensors, numpy_type


def as_tensor(array: Array) -> Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view("int16")).view(torch.bfloat16)
    return torch.from_numpy(array)


def as_array(tensor: Tensor) -> Array:
    if tensor.dtype == torch.bfloat16:
        return as_array(tensor.view(torch.int16)).view(numpy_type("bf16"))
    return tensor.detach().numpy()


def as_inputs(t: Tensors) -> form.Inputs:
    # With two axes, PyTorch takes the width's sample first.
    samples = t.samples[..., ::-1].copy() if t.samples.shape[-1] == 2 else t.samples
    return form.Inputs._make(map(as_tensor, (t.full, t.pooled, t.indices, samples)))


def build(name: str, written: form.Form, inputs: Inputs) -> Way:
    bound = [form.bind(written, as_inputs(t)) for t in inputs.sets()]
    kept: dict[int, Sequence[Tensor]] = {}  # so that the outputs take turns too

    def call(turn: int) -> None:
        kept[turn] = bound[turn]()

    calls = [partial(call, turn) for turn in range(len(bound))]
    return Way(name, calls, lambda: [as_array(output) for output in kept[0]])


def through_channels_first(cell: Cell, written: form.Form) -> form.Form:
    layout = aten.memory_format(cell)

    def run(t: form.Inputs) -> Sequence[Tensor]:
        # PyTorch goes by the strides, also by that of a lone channel, which contiguous() keeps.
        first = form.Inputs._make(each.reshape(-1).view(each.shape) for each in t.row_major())
        return [output.contiguous(memory_format=layout) for output in written(first)]

    return run


def lacks_channels_last(cell: Cell) -> bool:
    """Such kernels refuse 8-bit planes of over 127 elements, and some misplace gradients."""
    workload = cell.workload
    if cell.dtype in BYTE_DTYPES:
        return workload.is_max
    misplaces = workload.fractional_kernel or (len(workload.out) == 3 and workload.is_max)
    return bool(misplaces) and cell.pass_ == "backward"


def usual_ways(cell: Cell) -> dict[str, form.Form]:
    ways = {f"form {number}": each for number, each in enumerate(aten.forms(cell), 1)}
    if cell.layout == "last" and lacks_channels_last(cell):
        ways["form 1"] = through_channels_first(cell, ways["form 1"])
    return ways


def forward_shortcuts(cell: Cell, w: Window) -> dict[str, form.Form]:
    """Ways that a CPU has beside the usual operator."""
    workload, ways = cell.workload, {}
    axes = (w.kernel, w.stride, w.pad, w.dilation)
    if workload.is_worth_separating:
        steps = aten.axis_by_axis(workload, w)
        detour = cell.layout == "last" and lacks_channels_last(cell)
        ways["axis by axis"] = through_channels_first(cell, steps) if detour else steps
    if workload.op != "max" or len(workload.sizes) != 2:
        return ways
    if workload.sizes[0] == w.kernel[0] == 1 and cell.layout == "first":
        line = [values[1] for values in axes]
        ways["max_pool1d"] = lambda t: [
            torch.max_pool1d(t.full[:, :, 0], *line, w.ceil)[:, :, None]
        ]
    if cell.dtype == "uint8" and cell.layout == "last":
        ways["quantized"] = lambda t: [torch.ops.quantized.max_pool2d(t.full, *axes, w.ceil)]
    return ways


class Eager(Peer):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        torch.set_num_threads(settings.threads)
        capability = torch.backends.cpu.get_cpu_capability()
        self.description = f"{torch.__version__}, {capability}, outputs from a warm allocator"

    def builders(self, cell: Cell) -> list[Builder]:
        workload, ways = cell.workload, {}
        if workload.fractional_kernel and cell.dtype != "f32":
            raise Unsupported("samples of the values' type make other windows")
        usual = usual_ways(cell)
        if cell.pass_ == "infer" and workload.window:
            ways = forward_shortcuts(cell, workload.window)
        try:
            if not (workload.is_max and cell.pass_ == "backward"):  # which is a scatter
                refuse_many_taps(workload)
            ways |= usual
        except Unsupported:
            if not ways:
                raise
        return [partial(build, name, each) for name, each in ways.items()]
