nnpool-profile 1
# For OpenCL runtimes on a CPU.
vendor = cpu

staged_channels = 0
