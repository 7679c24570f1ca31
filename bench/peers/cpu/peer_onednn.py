"""oneDNN in whichever layout suits it best. Reorders into and out of that are not timed."""

from ctypes import c_float
from functools import partial

import numpy as np

from ..cells import Cell, Unsupported
from . import dnnl
from .dnnl import DIFF_DST, DIFF_SRC, DST, ENGINE, SRC, WORKSPACE, Memory, Primitive
from .peer import Builder, Inputs, Peer, Way, poison, refuse_many_taps
from .tensors import Array, forms, set_count

LANES = 16
MOST_PADDING = 4  # a blocked layout's channels over the layer's


def plain_tag(cell: Cell, layout: str) -> str:
    spatial = "cde"[: len(cell.workload.sizes)]
    return f"ab{spatial}" if layout == "first" else f"a{spatial}b"


def tags(cell: Cell) -> list[str]:
    channels, spatial = cell.workload.shape[1], "cde"[: len(cell.workload.sizes)]
    blocked = [f"aB{spatial}{block}b" for block in (16, 8) if block <= MOST_PADDING * channels]
    return [plain_tag(cell, "last"), *blocked, plain_tag(cell, "first")]


class Pooling:
    """A cell's primitives in one layout."""

    def __init__(self, cell: Cell, tag: str, reduction: bool = False) -> None:
        self.cell, self.tag = cell, tag
        each, workload = forms(cell), cell.workload
        self.full = dnnl.describe(each["full"].shape, cell.dtype, tag)
        self.pooled = dnnl.describe(each["pooled"].shape, cell.dtype, tag)
        if reduction:
            kind = dnnl.REDUCTION_MAX if workload.is_max else dnnl.REDUCTION_MEAN
            unused = c_float(0), c_float(0)
            self.timed = Primitive("reduction", ENGINE, kind, self.full, self.pooled, *unused)
            return
        w = workload.as_sliding()
        overhang = w.overhang(workload.sizes)
        kind = dnnl.POOLING_MAX if workload.is_max else dnnl.POOLING_AVG_WITH_PADDING
        if any(overhang) and not workload.is_max:
            if any(w.pad):
                raise Unsupported("a divisor that counts padding but not ceil mode's overhang")
            kind = dnnl.POOLING_AVG_WITHOUT_PADDING
        pad_end = [p + extra for p, extra in zip(w.pad, overhang, strict=True)]
        axes = map(dnnl.dims, (w.stride, w.kernel, [d - 1 for d in w.dilation], w.pad, pad_end))
        problem = (kind, self.full, self.pooled, *axes)
        purpose = dnnl.INFERENCE if cell.pass_ == "infer" else dnnl.TRAINING
        self.timed = self.forward = Primitive("pooling_forward", ENGINE, purpose, *problem)
        if cell.pass_ == "backward":
            self.timed = Primitive("pooling_backward", ENGINE, *problem, self.forward.desc)

    def as_given(self, array: Array) -> Memory:
        tag = plain_tag(self.cell, self.cell.layout)
        return Memory(dnnl.describe(array.shape, self.cell.dtype, tag), array)

    def first_set(self, inputs: Inputs) -> tuple[dict[int, Memory], dict[int, Memory]]:
        """What the timed primitive reads, and what it writes."""
        full, pooled, pass_ = Memory(self.full), Memory(self.pooled), self.cell.pass_
        keeps_indices = self.cell.workload.is_max and pass_ != "infer"
        indices = {WORKSPACE: Memory(self.forward.workspace)} if keeps_indices else {}
        dnnl.reorder(self.as_given(inputs.given.full), full)
        if pass_ != "backward":
            return {SRC: full}, {DST: pooled, **indices}
        if indices:
            self.forward.bind({SRC: full, DST: pooled, **indices})()
        dnnl.reorder(self.as_given(inputs.given.pooled), pooled)
        return {DIFF_DST: pooled, **indices}, {DIFF_SRC: full}

    def build(self, inputs: Inputs) -> Way:
        read, written = self.first_set(inputs)
        result = written.get(DST) or written[DIFF_SRC]
        poison(result.array)
        sets = [read | written]
        for _ in range(1, set_count(sum(memory.array.size for memory in sets[0].values()))):
            sets.append({role: Memory(memory.desc) for role, memory in sets[0].items()})
            for role, memory in read.items():
                np.copyto(sets[-1][role].array, memory.array)

        def outputs() -> list[Array]:
            return [dnnl.reorder(result, self.as_given(forms(self.cell)["result"].empty())).array]

        name = f"{self.tag} {self.timed.implementation}"
        return Way(name, [self.timed.bind(each) for each in sets], outputs)


class Onednn(Peer):
    description = f"{dnnl.version()}, in its best layout, preallocated outputs"

    def builders(self, cell: Cell) -> list[Builder]:
        workload = cell.workload
        workload.as_sliding()
        refuse_many_taps(workload, min(workload.shape[1], LANES))
        is_reduction = workload.is_global and cell.pass_ == "infer" and max(workload.sizes) > 1
        reduces = (False, True) if is_reduction else (False,)
        found, refusal = [], None
        for make in (partial(Pooling, cell, tag, each) for each in reduces for tag in tags(cell)):
            try:
                found.append(make())
            except Unsupported as error:
                refusal = error
        if not found:
            raise Unsupported(refusal)
        # Its reference code takes up to seconds, and runs only where there is nothing else.
        tuned = [each for each in found if not each.timed.implementation.startswith("ref")]
        return [each.build for each in tuned or found[:1]]
