nnpool-profile 1
# NOT MEASURED: from AMD's documents.
# For RDNA, whose driver counts a pair of compute units as one.
vendor = amd
architecture = wave32

wave = 32
# 128 KiB of local memory to the pair, and lines of 128 bytes.
box_bytes = 32768
large_box_bytes = 49152
fewest_box_tasks = 64
line_bytes = 128
