#define VECTOR_BYTES 32
#define LANE_BYTES 8
#define TABLE nnp_avx2_doubles
#include "backend/cpu/vector/table.h"
