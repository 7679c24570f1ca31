"""Where a caller's arrays have their channels, if the library would look for them elsewhere."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from . import _c
from ._errors import InvalidError


class Axes:
    """Translates between a caller's order of axes and the library's: (N,) C, *spatial."""

    def __init__(self, rank: int, dims: int, channel_axis: int | None) -> None:
        self._rank, self.dims = rank, dims
        self._usual = rank - dims - 1
        self.channel: int | None = self._usual if rank > dims else None
        """In the caller's order; None if the arrays have only spatial axes."""
        if channel_axis is None and rank < dims:
            raise InvalidError(f"an array of rank {rank} lacks some of the {dims} spatial axes")
        if channel_axis is None:
            return
        channel_axis = _c.integer("channel_axis", channel_axis)
        if rank - dims not in (1, 2):
            raise InvalidError(
                f"with channel_axis, an array of {dims} spatial axes must have {dims + 1} axes in "
                f"all, or {dims + 2} with a batch, not {rank}"
            )
        if not -rank <= channel_axis < rank:
            raise InvalidError(f"channel_axis = {channel_axis} is not one of the {rank} axes")
        self.channel = channel_axis % rank

    @property
    def _are_the_librarys(self) -> bool:
        return self.channel == self._usual

    def to_library(self, name: str, entries: Sequence[int]) -> tuple[int, ...]:
        """Takes a shape, or strides."""
        if self._are_the_librarys:
            return tuple(entries)
        if len(entries) != self._rank:
            raise InvalidError(f"{name} has {len(entries)} axes, and must have {self._rank}")
        moved = list(entries)
        if self.channel is None:
            return (1, *moved)
        moved.insert(self._usual, moved.pop(self.channel))
        return tuple(moved)

    def to_caller(self, shape: Sequence[int]) -> tuple[int, ...]:
        if self._are_the_librarys:
            return tuple(shape)
        moved = list(shape)
        if self.channel is None:
            return tuple(moved[1:])
        moved.insert(self.channel, moved.pop(self._usual))
        return tuple(moved)

    def arranged(self, role: str, tensor: _c.Tensor) -> _c.Tensor:
        """The same memory, as the library takes it."""
        if self._are_the_librarys or role == "samples":
            return tensor
        view = _c.Tensor.from_buffer_copy(tensor)
        shape = self.to_library(role, tensor.sizes)
        view.rank, view.shape = len(shape), shape
        view.strides = self.to_library(role, tensor.strides[: tensor.rank])
        return view

    @contextmanager
    def explained(self) -> Iterator[None]:
        """The library's errors name axes in its own order."""
        try:
            yield
        except InvalidError as error:
            if self._are_the_librarys:
                raise
            how = "added" if self.channel is None else "moved"
            note = f"these axes are counted with the channel axis {how} before the spatial ones"
            raise InvalidError(f"{error} ({note})") from None

    def memory_order(self, channels_last: bool) -> list[int]:
        """The caller's axes from the outermost in memory, in one of the two fast layouts."""
        order = [axis for axis in range(self._rank) if axis != self.channel]
        if self.channel is not None:
            order.insert(self._rank if channels_last else self._usual, self.channel)
        return order
