"""What the tests of enable() share."""

import torch

import nnpool.torch as P


def ran():
    """The calls that nnpool has run since this was last asked."""
    return {each.name: each.calls for each in P.report(clear=True) if not each.left_because}


def left():
    return {each.name: each.left_because for each in P.report(clear=True) if each.left_because}


def new_input(device):
    return torch.randn(2, 4, 20, 20, device=device, requires_grad=True)
