nnpool-profile 1
# For OpenCL runtimes on a CPU. Measured on PoCL.
vendor = cpu

# Local memory is ordinary memory there, so staging is only one more copy.
staged_channels = 0
awkward_staged_channels = 0
staged_lanes = 0
launch_kilobytes = 256
