"""Whole networks, before and after nnpool.torch.convert."""
