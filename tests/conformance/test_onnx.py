"""Every pooling case of the onnx package's node tests."""

import importlib
import pkgutil

import numpy as np
import onnx
import pytest
import torch
from onnx.backend.test.case import node as node_cases

from .compare import assert_equal, assert_within
from .onnx_nodes import run_node

# A module per operator, whose import makes its cases: newer packages hold no files of them.
MODULES = [each.name for each in pkgutil.iter_modules(node_cases.__path__) if "pool" in each.name]
CASES_IN_1_21 = {
    "averagepool": 20,
    "globalaveragepool": 2,
    "globalmaxpool": 2,
    "lppool": 8,
    "maxpool": 19,
    "maxunpool": 2,
}
UNPOOL_TO_A_SHAPE = "test_maxunpool_export_with_output_shape"


def cases_of(module):
    importlib.import_module(f"{node_cases.__name__}.{module}")
    # collect_testcases() would make the cases of every other operator too, which is slow.
    cases = node_cases._NodeTestCases
    return [case for case in cases if case.model.graph.node[0].op_type.lower() == module]


def check(case):
    (node,), ((inputs, outputs),) = case.model.graph.node, case.data_sets
    for got, want in zip(run_node(node, *inputs), outputs, strict=True):
        assert got.dtype == want.dtype
        got, want = torch.tensor(got), torch.tensor(want)
        if "Max" in node.op_type:
            assert_equal(case.name, got, want)
        else:
            # The case's own tolerance, since some expected values are typed in to a few digits.
            assert_within(case.name, got, want, case.atol + case.rtol * want.abs())


@pytest.mark.runs_no_pass
def test_no_operator_is_missed():
    assert CASES_IN_1_21.keys() <= set(MODULES)


@pytest.mark.parametrize("module", MODULES)
def test_node_cases(module):
    cases, failures = cases_of(module), []
    assert len(cases) >= CASES_IN_1_21.get(module, 1), f"onnx {onnx.__version__} has lost cases"
    for case in cases:
        try:
            if case.name != UNPOOL_TO_A_SHAPE:
                check(case)
        except (AssertionError, RuntimeError) as error:
            failures.append(f"{case.name}: {error}")
    assert not failures, "\n".join(failures)


def test_unpooling_to_a_shape():
    """The case's indices count in the 4x4 plane that the windows cover, not in its 5x5 output."""
    (case,) = (case for case in cases_of("maxunpool") if case.name == UNPOOL_TO_A_SHAPE)
    (node,), (((x, indices, shape), (want,)),) = case.model.graph.node, case.data_sets
    (y,) = run_node(node, x, indices, shape)
    assert np.array_equal(y.ravel()[indices], x) and np.count_nonzero(y) == x.size
    if not np.array_equal(y, want):
        (small,) = run_node(node, x, indices)
        assert np.array_equal(np.pad(small, [(0, 0), (0, 0), (0, 1), (0, 1)]), want)
        pytest.xfail("ONNX unpools to the default shape, and then pads to output_shape")
