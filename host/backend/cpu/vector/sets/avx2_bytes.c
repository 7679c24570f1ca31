#define VECTOR_BYTES 32
#define LANE_BYTES 1
#define TABLE nnp_avx2_bytes
#include "backend/cpu/vector/ranks/table.h"
