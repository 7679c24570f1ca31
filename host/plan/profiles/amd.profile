nnpool-profile 1
# NOT MEASURED: from AMD's documents.
# For waves of 64, as on GCN and CDNA, and for an AMD GPU whose driver does not tell.
vendor = amd

wave = 64
# Four SIMDs to a compute unit, each with four or more waves.
resident_per_unit = 1024
# 64 KiB of local memory to a compute unit, which three or four groups should share.
box_bytes = 16384
large_box_bytes = 32768
fewest_box_tasks = 128
line_bytes = 64
