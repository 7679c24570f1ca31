#define VECTOR_BYTES 32
#define LANE_BYTES 4
#define TABLE nnp_avx2_floats
#include "backend/cpu/vector/table.h"
