"""Times nnpool beside other libraries: on a GPU here, and on a CPU in `cpu`."""
