#define VECTOR_BYTES 32
#define LANE_BYTES 2
#define TABLE nnp_avx2_shorts
#include "backend/cpu/vector/ranks/table.h"
