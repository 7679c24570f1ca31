"""enable() under torch.compile: which pools its pass takes out of Inductor's graph."""

import os
import pickle
import threading

import pytest

torch = pytest.importorskip("torch")
import torch.nn.functional as F
from enabling import left, new_input, ran
from torch import nn
from torch.testing import assert_close

import nnpool.torch as P
from nnpool.torch import _steering

pytestmark = pytest.mark.usefixtures("on_cpu", "disabled_afterwards")


class TestUnderCompile:
    @staticmethod
    def network(x):
        x = nn.MaxPool2d(3, 2, 1)(x.relu())
        return F.max_pool2d(F.avg_pool2d(x, 3, stride=1, count_include_pad=False, padding=1), 2)

    @pytest.mark.parametrize("trains", [False, True])
    def test_overlapping_windows_go_to_nnpool(self, trains):
        graphs = []

        def backend(module, _inputs):
            torch._inductor.config.pre_grad_custom_pass(module.graph)
            module.recompile()
            graphs.append(module.code)
            return module

        x = new_input("cpu").requires_grad_(trains)
        expected = self.network(x)
        torch.compiler.reset()
        P.enable()
        assert_close(torch.compile(self.network, backend=backend, fullgraph=True)(x), expected)
        assert graphs[0].count("nnpool.forward") == 1 + trains
        assert "overlap so little" in left()["compiled max_pool2d"]

    def test_an_earlier_pass_still_runs_and_comes_back(self):
        from torch._inductor import config

        seen = []
        with config.patch(pre_grad_custom_pass=seen.append):
            with P.enabled():
                config.pre_grad_custom_pass(graph := torch.fx.Graph())
            assert seen == [graph] and config.pre_grad_custom_pass == seen.append

    def test_the_pass_can_be_pickled_into_a_cache_key(self):
        with P.enabled():
            steering = torch._inductor.config.pre_grad_custom_pass
            while_on = pickle.dumps(steering)
            assert pickle.loads(while_on).uuid() == steering.uuid()
        assert pickle.dumps(steering) != while_on

    @staticmethod
    def graph_of_a_pool(x):
        graph = torch.fx.Graph()
        source = graph.placeholder("x")
        pool = graph.call_function(F.max_pool2d, (source, 3, 1))
        pool.meta["example_value"] = torch.empty(2, 4, 18, 18)
        if x is not None:
            source.meta["example_value"] = x
        return graph

    def test_inputs_that_cannot_be_steered(self):
        from torch.testing._internal.two_tensor import TwoTensor

        x = new_input("cpu").detach()
        P.enable()
        for input, why in ((None, "did not record"), (TwoTensor(x, x), "subclass")):
            torch._inductor.config.pre_grad_custom_pass(self.graph_of_a_pool(input))
            assert why in left()["compiled max_pool2d"]

    @pytest.mark.parametrize("is_dynamic", [False, True])
    def test_a_gpu_gets_only_large_inputs(self, monkeypatch, is_dynamic):
        from torch._subclasses import FakeTensorMode
        from torch.fx.experimental.symbolic_shapes import ShapeEnv

        monkeypatch.setattr(_steering, "serves_accelerator", lambda _device: True)
        P.enable()
        for batch in (2, 32768):
            mode = FakeTensorMode(shape_env=ShapeEnv())
            x = torch.empty(batch, 4, 20, 20, device="meta")
            x = mode.from_tensor(x, static_shapes=not is_dynamic)
            _steering.steer(self.graph_of_a_pool(x))
        reasons = {each.left_because for each in P.report()}
        assert len(reasons) == 2 and "too small" in (reasons - {None}).pop() and None in reasons

    def test_disabling_from_another_thread_ends_the_steering(self):
        P.enable()
        steering = torch._inductor.config.pre_grad_custom_pass
        steering(self.graph_of_a_pool(new_input("cpu")))
        assert ran() == {"compiled max_pool2d": 1}
        (thread := threading.Thread(target=P.disable)).start()
        thread.join()
        steering(self.graph_of_a_pool(new_input("cpu")))
        assert not P.report()

    @pytest.mark.skipif(not os.environ.get("NNPOOL_TEST_SLOW"), reason="Inductor is slow")
    def test_inductor_steers_only_while_enabled(self, device, calls, monkeypatch):
        monkeypatch.setattr(_steering, "_LEAST_GPU_BYTES", 0)
        x = new_input(device)
        expected = self.network(x)
        for on in (False, True, False):
            torch.compiler.reset()
            (P.enable if on else P.disable)()
            calls.clear()
            y = torch.compile(self.network, fullgraph=True)(x)
            assert_close(y, expected)
            assert_close(
                torch.autograd.grad(y.sum(), x),
                torch.autograd.grad(expected.sum(), x, retain_graph=True),
            )
            assert len(calls) == (4 if on else 0)
