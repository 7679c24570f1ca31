"""Times nnpool's cpu back end beside oneDNN, ONNX Runtime, PyTorch, SciPy and OpenCV."""
