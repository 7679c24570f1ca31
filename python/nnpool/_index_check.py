"""Checks the indices of host arrays, chiefly for having been made from another shape."""

from collections.abc import Callable
from math import prod

from . import _c
from ._call import Call
from ._errors import InvalidError

# Per pass, the tensor in whose shape plane indices count.
_COUNTED_IN = {
    "backward": "dx",
    "double_backward": "ddx",
    "unpool": "y",
    "unpool_backward": "dy",
    "convert_indices": "x",
}


def _without_memory(role: str, shape: tuple[int, ...], dtype: str) -> _c.Tensor:
    return _c.tensor(role, shape, dtype, [prod(shape[axis + 1 :]) for axis in range(len(shape))])


def _as_backward(call: Call, shape: tuple[int, ...]) -> Call:
    """Only for backward does the library hold each index to its own window."""
    tensors = {role: call.tensors[role] for role in ("indices", "samples") if role in call.tensors}
    wide = "samples" in tensors and tensors["samples"].dtype == _c.DTYPES["float64"]
    for role, sizes in (("dy", tensors["indices"].sizes), ("dx", shape)):
        tensors[role] = _without_memory(role, sizes, "float64" if wide else "float32")
    return Call(call.context, "backward", call.desc, tensors)


def host_index_check(call: Call) -> Callable[[], None]:
    """A test of whatever memory the call's tensors have when it is run.

    It raises for an index outside its plane or, unless the pass unpools, outside its window.
    """
    checked = whole = call.on_cpu()
    shape = call.tensors[_COUNTED_IN[call.name]].sizes
    in_planes = call.desc.index_layout == _c.INDEX_LAYOUTS["plane"]
    if in_planes and call.name in ("double_backward", "convert_indices"):
        checked = _as_backward(whole, shape)

    def check() -> None:
        try:
            checked.check_indices()
            return
        except InvalidError as error:
            fault = str(error)
        whole.workspace_size()  # raises if the fault is in the tensors, such as an overlap
        raise InvalidError(
            f"{fault}. Were the indices made from the shape {shape}? check=False skips this test"
        )

    return check
