"""One exception for each failing nnpool_status."""


class Error(RuntimeError):
    """The base of nnpool's exceptions."""


class InvalidError(Error, ValueError):
    """An argument breaks a rule."""


class UnsupportedError(Error, NotImplementedError):
    """A valid request that this device or this version cannot serve."""


class NoDeviceError(Error):
    """The back end is missing, or no device matches."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has no memory left."""


class CompileError(Error):
    """A kernel did not compile. The message holds the compiler's log."""


class DeviceError(Error):
    """The driver reported a failure."""


BY_STATUS: dict[int, type[Error]] = {
    1: InvalidError,
    2: UnsupportedError,
    3: NoDeviceError,
    4: OutOfMemoryError,
    5: CompileError,
    6: DeviceError,
}

for _error in (Error, *BY_STATUS.values()):
    _error.__module__ = "nnpool"  # as tracebacks name them
