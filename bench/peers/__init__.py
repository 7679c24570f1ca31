"""Times nnpool beside cuDNN, PyTorch eager, torch.compile and JAX."""
