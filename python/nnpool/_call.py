"""One call of the library, on tensors that lie on its device or are copied there and back."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._context import Context, shared_context
from ._footprint import Footprint


class Call:
    """A pass with its arguments. One thread may change their memory and run it again."""

    def __init__(
        self, context: Context, name: str, desc: _c.Desc, tensors: dict[str, _c.Tensor], **args: Any
    ) -> None:
        self.context = context
        self.name = name
        self.desc = desc
        self.tensors = tensors
        self.args = _c.Args(**args)
        for role, tensor in tensors.items():
            setattr(self.args, role, ctypes.pointer(tensor))

    def run(self, check: bool = False) -> None:
        if check:
            self.check_indices()
        _c.passes[self.name](self.context, self.desc, self.args)

    def check_indices(self) -> None:
        _c.check_indices(self.context, _c.PASSES[self.name], self.desc, self.args)

    def on_cpu(self) -> Call:
        """The same pass on the same host tensors. Raises if it breaks a rule."""
        call = Call(shared_context("cpu"), self.name, self.desc, self.tensors)
        call.args.converted_layout = self.args.converted_layout
        call.workspace_size()
        return call

    def prepare(self, flags: int) -> None:
        _c.prepare(self.context, _c.PASSES[self.name], self.desc, self.args, flags)

    def workspace_size(self) -> int:
        size = ctypes.c_size_t()
        _c.workspace_size(self.context, _c.PASSES[self.name], self.desc, self.args, size)
        return size.value

    @contextmanager
    def staged(self, results: Collection[str], copy: bool = True) -> Iterator[None]:
        """Stands dense tensors on the device in for those on the host, and brings back `results`.

        Without `copy` they have no memory, which is enough to plan with.
        """
        self.on_cpu()  # the copies would hide what is wrong with the views, such as an overlap
        with ExitStack() as cleanup:
            downloads = []
            for role, tensor in self.tensors.items():
                cleanup.callback(setattr, self.args, role, ctypes.pointer(tensor))
                view = Footprint.of_tensor(tensor).elements()
                dense = view if _is_dense(view) else np.empty_like(view)
                remote = _c.Tensor(dtype=tensor.dtype, rank=tensor.rank, shape=tensor.shape)
                if copy and view.size and tensor.memory:
                    _c.alloc(self.context, remote, 0)
                    cleanup.callback(_c.free, self.context, remote)
                remote.strides = tuple(step // dense.itemsize for step in dense.strides)
                setattr(self.args, role, ctypes.pointer(remote))
                if remote.memory and (role not in results or self.args.accumulate):
                    if dense is not view:
                        dense[...] = view
                    _c.upload(self.context, remote, dense.ctypes.data)
                if remote.memory and role in results:
                    downloads.append((remote, dense, view))
            yield
            _c.wait(self.context, self.args.stream)
            for remote, dense, view in downloads:
                _c.download(self.context, remote, dense.ctypes.data)
                if dense is not view:
                    view[...] = dense


def _is_dense(array: NDArray[Any]) -> bool:
    return bool(array.transpose(np.argsort(array.strides)).flags.f_contiguous)
