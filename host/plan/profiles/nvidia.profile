nnpool-profile 1
# Measured on an H100 and an H200, as the defaults were.
vendor = nvidia

# Tiles come from measurement, and the compiler is told how many registers it may take.
registers = 65536
sweep_registers = 64
resident_lines = 2
