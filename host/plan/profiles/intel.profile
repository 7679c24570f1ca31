nnpool-profile 1
# NOT MEASURED: from Intel's documents.
# For Iris Xe and Arc, whose driver counts each vector engine as a compute unit.
vendor = intel

# An engine runs 7 or 8 threads of 16 work-items, and 16 engines share their groups.
wave = 16
resident_per_unit = 128
groups_per_unit = 1
spare_windows_per_unit = 1
# A thread's 4 KiB of registers leave a work-item 128 where it is one of 8.
registers = 96
result_registers = 32
banks = 16
line_bytes = 64
box_bytes = 16384
large_box_bytes = 32768
