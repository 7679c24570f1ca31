"""Devices, and contexts on them."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _c, _drivers, _system
from ._errors import InvalidError

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Device:
    """A device that nnpool can run on. Sizes are 0 where unknown."""

    backend: str
    selector: str
    name: str
    vendor: str
    driver: str
    is_gpu: bool
    has_f64: bool
    compute_units: int
    memory_bytes: int
    cache_bytes: int


def read_device(found: _c.Device) -> Device:
    texts = (found.selector, found.name, found.vendor, found.driver)
    selector, name, vendor, driver = (text.decode(errors="replace") for text in texts)
    return Device(
        _c.name_of(found.backend, _c.BACKENDS),
        selector,
        name,
        vendor,
        driver,
        bool(found.is_gpu),
        bool(found.has_f64),
        found.compute_units,
        found.memory_bytes,
        found.cache_bytes,
    )


def devices(backend: Literal["cpu", "cuda", "opencl"] | None = None) -> list[Device]:
    """CUDA's devices, then OpenCL's, then cpu.

    With `backend`, only its devices; if it has none, NoDeviceError says why.
    """
    _drivers.start()
    if backend is not None:
        _c.probe(_c.constant("backend", backend, _c.BACKENDS))
    listed = itertools.takewhile(bool, map(_c.device_at, itertools.count()))
    found = [read_device(device.contents) for device in listed]
    return [device for device in found if backend in (None, device.backend)]


class ContextOptions(TypedDict, total=False):
    """The fields of nnpool_options."""

    cache_dir: str | os.PathLike[str] | None
    cpu_threads: int
    generic_only: bool
    never_compile: bool
    max_group_size: int
    max_local_bytes: int
    no_inline_ptx: bool
    profile: str | os.PathLike[str] | None
    bundle: bytes | str | os.PathLike[str] | None
    """A bundle's bytes, or its path."""
    for_bundle: bool


def reject_unknown(given: Any, known: Any) -> None:
    """Does for `**options` what Python does for named arguments."""
    for name in given.keys() - known.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")


def _write_options(options: ContextOptions) -> _c.Options:
    reject_unknown(options, ContextOptions)
    given = {"cache_dir": options.pop("cache_dir", None), "profile": options.pop("profile", None)}
    bundle, in_memory = options.pop("bundle", None), {}
    if isinstance(bundle, bytes):
        in_memory = {"bundle": bundle, "bundle_size": len(bundle)}
    else:
        given["bundle_path"] = bundle
    paths = {name: _system.encode_path(path) for name, path in given.items() if path is not None}
    numbers = {name: _c.integer(name, value, 32) for name, value in options.items()}
    return _c.Options(**paths, **in_memory, **numbers)


class Context:
    """An open device with its compiled kernels. Threads may share it."""

    device: Device

    def __init__(self, selector: str = "auto", **options: Unpack[ContextOptions]) -> None:
        """Opens "auto", "cpu", "cuda", "cuda:1", "opencl", "opencl:gpu", "opencl:amd" or such."""
        if not isinstance(selector, str):
            raise TypeError(f"a device's selector is a str, not {type(selector).__name__}")
        chosen = selector.strip().lower()
        if chosen in ("", "auto"):
            chosen = os.environ.get("NNPOOL_DEVICE", "").strip().lower()
        if not chosen.startswith("cpu"):
            _drivers.start()
        self._open(_c.open_with, selector.encode(), options)

    @classmethod
    def join_cuda(cls, cuda_context: int = 0, **options: Unpack[ContextOptions]) -> Context:
        """Works in the CUcontext at that address; 0 is this thread's current one."""
        return cls._join(_c.join_cuda, cuda_context, options)

    @classmethod
    def join_opencl(cls, queue: int, **options: Unpack[ContextOptions]) -> Context:
        """Works on the cl_command_queue at that address, such as PyOpenCL's `queue.int_ptr`."""
        return cls._join(_c.join_opencl, queue, options)

    @classmethod
    def for_architecture(
        cls, architecture: str, multiprocessors: int = 0, **options: Unpack[ContextOptions]
    ) -> Context:
        """Stands for a CUDA GPU such as "sm_90", to prepare calls for a bundle without one."""
        _drivers.start()
        count, context = _c.integer("multiprocessors", multiprocessors, 32), cls.__new__(cls)
        opening = functools.partial(_c.open_architecture, architecture.encode())
        context._open(opening, count, options)
        return context

    @classmethod
    def _join(cls, function: Any, native: int, options: ContextOptions) -> Context:
        _drivers.start()
        context = cls.__new__(cls)
        context._open(function, _c.integer("the handle", native, 65), options)
        return context

    def _open(self, function: Any, what: bytes | int, options: ContextOptions) -> None:
        self._handle = ctypes.c_void_p()
        function(what, _write_options(options), self._handle)
        self._finalizer = weakref.finalize(self, _c.close, self._handle)
        # At exit, daemon threads may still be at work.
        self._finalizer.atexit = False  # type: ignore[misc]
        self.device = read_device(_c.context_device(self._handle).contents)

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        """What ctypes passes for a context."""
        return self._handle

    def _require_open(self) -> Context:
        if not self._finalizer.alive:
            raise InvalidError("the context is closed")
        return self

    @property
    def profile(self) -> str:
        """The name or path of the tuning profile in use; "" on cpu."""
        return _system.decode_path(_c.context_profile(self._require_open()))

    @property
    def native_context(self) -> int:
        """The address of the CUcontext or cl_context; 0 on cpu."""
        return _c.native_context(self._require_open()) or 0

    @property
    def native_stream(self) -> int:
        """The address of the cl_command_queue; 0 on CUDA and cpu."""
        return _c.native_stream(self._require_open()) or 0

    def wait(self, stream: Any = None) -> None:
        """Blocks until the stream is idle; None is the context's own."""
        _c.wait(self._require_open(), stream_address(stream))

    def write_bundle(self, path: str | os.PathLike[str]) -> None:
        """Saves the kernels so far, for the option `bundle`. The context must be `for_bundle`."""
        _c.write_bundle(self._require_open(), _system.encode_path(path))

    def close(self) -> None:
        """Unloads the kernels. No call may be running, and no CUDA graph may hold one."""
        self._finalizer()

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a Context cannot be copied or pickled: pass its device.selector")

    def __repr__(self) -> str:
        return f"<nnpool.Context on {self.device.selector} ({self.device.name})>"


def stream_address(stream: Any) -> int:
    """Takes an address, or a stream of PyTorch, CuPy, cuda.core or PyOpenCL."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for attribute in ("cuda_stream", "ptr", "int_ptr"):
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    return 0 if stream is None else _c.integer("stream", stream, 65)


_shared: dict[str, Context] = {}
_system.call_in_forked_children(_shared.clear)


def shared_context(selector: str) -> Context:
    """The process's context for a selector. It stays open, since graphs may hold its kernels."""
    return _shared.get(selector) or _shared.setdefault(selector, Context(selector))


def host_selector() -> str:
    """Where host arrays run unless the caller says."""
    return os.environ.get("NNPOOL_DEVICE", "").strip() or "cpu"


def resolve(device: str | Device | Context) -> Context:
    if isinstance(device, Context):
        return device._require_open()
    return shared_context(device.selector if isinstance(device, Device) else device)
