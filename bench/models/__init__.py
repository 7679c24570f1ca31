"""Whole networks, with and without nnpool.torch."""
