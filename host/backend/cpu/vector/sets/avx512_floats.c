#define VECTOR_BYTES 64
#define LANE_BYTES 4
#define TABLE nnp_avx512_floats
#include "backend/cpu/vector/table.h"
