nnpool-profile 1
# NOT MEASURED: these keep Mesa 26.2's compiler for an Adreno 740 from using scratch memory.
vendor = qualcomm

wave = 64
line_bytes = 64
# A work-item has 96 registers where two waves run as one.
registers = 40
result_registers = 32
sweep_registers = 16
paired_components = 2
strip = 6
vector_strip = 4
# It unrolls no loop of over 32 turns.
slots = 100
results = 32
offers = 100
vector_offers = 250
vector_slots = 200
vector_powers = 32
