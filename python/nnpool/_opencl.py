"""PyOpenCL's arrays, which are pooled where they lie and in the order of their events.

Nothing here imports PyOpenCL: if an array is its, it is loaded.
"""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from . import _c, _system
from ._context import Context
from ._errors import InvalidError, UnsupportedError

_MOST_CONTEXTS = 8  # each keeps its cl_context alive


def is_array(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("pyopencl.array"), "Array", ()))


def queue_for(role: str, array: Any, stream: int) -> Any:
    """The queue at the address `stream`, or else the array's own."""
    queue = sys.modules["pyopencl"].CommandQueue.from_int_ptr(stream) if stream else array.queue
    if queue is None:
        raise InvalidError(f"{role} has no queue: give it one by with_queue(), or pass stream=")
    if queue.context != array.context:
        raise InvalidError(f"stream is a queue of another OpenCL context than {role}")
    return queue


@functools.lru_cache(_MOST_CONTEXTS)
def _joined(context: Any, device: Any) -> Context:
    queue = sys.modules["pyopencl"].CommandQueue(context, device)
    return Context.join_opencl(queue.int_ptr)


_system.call_in_forked_children(_joined.cache_clear)


def context_for(queue: Any, wanted: object) -> Context:
    """All queues of one device in one cl_context share their kernels."""
    if wanted is None:
        return _joined(queue.context, queue.device)
    if not isinstance(wanted, Context) or wanted.native_context != queue.context.int_ptr:
        raise InvalidError(
            "PyOpenCL arrays run in their own OpenCL context: leave device out, "
            "or pass Context.join_opencl(queue.int_ptr)"
        )
    return wanted


def view(role: str, array: Any, dtype: str) -> _c.Tensor:
    buffer, size = array.base_data, array.dtype.itemsize
    if hasattr(buffer, "svm_ptr"):
        raise UnsupportedError(f"{role} is in shared virtual memory: nnpool takes only buffers")
    steps = [step * (count > 1) for count, step in zip(array.shape, array.strides, strict=True)]
    if not array.dtype.isnative or any(step % size for step in steps):
        raise UnsupportedError(f"{role} has swapped bytes, or strides of part of an element")
    address = 0 if buffer is None else buffer.int_ptr
    tensor = _c.tensor(role, array.shape, dtype, [step // size for step in steps], address)
    tensor.byte_offset = array.offset
    return tensor


def empty(like: Any, queue: Any, shape: Sequence[int], dtype: Any) -> Any:
    return sys.modules["pyopencl.array"].empty(queue, tuple(shape), dtype, allocator=like.allocator)


@contextmanager
def in_order(args: _c.Args, arrays: Collection[Any]) -> Iterator[None]:
    """The call waits for the arrays' events, and joins them, so that an input is not overwritten
    from another queue while it is read."""
    pending = [event for array in arrays for event in array.events]
    handles = (ctypes.c_void_p * len(pending))(*[event.int_ptr for event in pending])
    done = ctypes.c_void_p()
    args.wait_list, args.wait_count = ctypes.addressof(handles), len(pending)
    args.event = ctypes.addressof(done)
    yield
    if done:
        event = sys.modules["pyopencl"].Event.from_int_ptr(done.value, retain=False)
        for array in arrays:
            array.add_event(event)
