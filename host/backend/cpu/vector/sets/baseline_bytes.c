#define VECTOR_BYTES 16
#define LANE_BYTES 1
#define TABLE nnp_baseline_bytes
#include "backend/cpu/vector/ranks/table.h"
