#define VECTOR_BYTES 64
#define LANE_BYTES 8
#define TABLE nnp_avx512_doubles
#include "backend/cpu/vector/table.h"
